"""Descriptors of molecules, by RDKit: python describe.py molecules.csv descriptors.csv"""

import csv
import sys

from rdkit import Chem
from rdkit.Chem import Descriptors

source, target = sys.argv[1:]
rows = []
with open(source, newline="", encoding="utf-8-sig") as file:
    for entry in csv.DictReader(file):
        molecule = Chem.MolFromSmiles(entry["smiles"])
        if molecule is None:
            sys.exit(f"RDKit cannot read the SMILES of {entry['name']}.")
        rows.append({"name": entry["name"]} | Descriptors.CalcMolDescriptors(molecule))

with open(target, "w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, rows[0])
    writer.writeheader()
    writer.writerows(rows)
print(f"Wrote {len(rows[0]) - 1} descriptors of {len(rows)} molecules to {target}.")
