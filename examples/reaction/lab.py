"""Stands in for the lab, with the published yields in DreherDoyle.csv.

python lab.py earlier.csv    writes an earlier campaign on another substrate
python lab.py plate-1.csv    fills in the yields of an asked sheet
"""

import csv
import random
import sys
from pathlib import Path

SUBSTRATE, EARLIER_SUBSTRATE = "BrC1=CN=CC=C1", "BrC1=CC=C(OC)C=C1"  # 3-bromopyridine and 4-bromoanisole
EARLIER_WELLS = 48
PARAMETERS = ("ligand", "base", "additive")


def read(path: Path) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def published(substrate: str) -> dict[tuple[str, ...], str]:
    """The yields in per cent, by the names of the ligand, the base and the additive."""
    names = {entry["smiles"]: entry["name"] for entry in read(Path("molecules.csv"))}
    wells = (well for well in read(Path("DreherDoyle.csv")) if well["aryl halide"] == substrate)
    return {tuple(names[well[each]] for each in PARAMETERS): f"{float(well['yield']):.1f}" for well in wells}


sheet = Path(sys.argv[1])
if sheet.name == "earlier.csv":
    chosen = random.Random(0).sample(list(published(EARLIER_SUBSTRATE).items()), EARLIER_WELLS)
    rows = [dict(zip(PARAMETERS, setting, strict=True)) | {"yield": result} for setting, result in chosen]
else:
    yields = published(SUBSTRATE)
    rows = [row | {"yield": yields[tuple(row[each] for each in PARAMETERS)]} for row in read(sheet)]

with sheet.open("w", newline="", encoding="utf-8") as file:
    writer = csv.DictWriter(file, rows[0])
    writer.writeheader()
    writer.writerows(rows)
