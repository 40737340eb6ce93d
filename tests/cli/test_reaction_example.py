import csv
import itertools
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from doc_blocks import ROOT

from gasbfo import Study


def read(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def write_made_up_yields(folder):
    """In the published table's form. Longer SMILES do better, on both substrates."""
    smiles = {row["name"]: row["smiles"] for row in read(folder / "molecules.csv")}
    parameters = tomllib.loads((folder / "study.toml").read_text())["parameters"]
    levels = [[smiles[name] for name in parameter["choices"]] for parameter in parameters.values()]
    wells = itertools.product(["BrC1=CN=CC=C1", "BrC1=CC=C(OC)C=C1"], *levels)
    with (folder / "DreherDoyle.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["aryl halide", *parameters, "yield"], *([*w, len("".join(w)) / 3] for w in wells)])


@pytest.mark.needs(module="rdkit", program="bash")
def test_the_campaign_runs_as_its_page_says(tmp_path):
    folder = Path(shutil.copytree(ROOT / "examples" / "reaction", tmp_path / "reaction"))
    write_made_up_yields(folder)
    _download, *steps = re.findall(r"```sh\n(.*?)```", (folder / "README.md").read_text(), re.DOTALL)
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(["bash", "-ec", "".join(steps)], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr

    plates = [read(folder / f"plate-{number}.csv") for number in (1, 2, 3, 4)]
    assert [(len(plate), len({well["base"] for well in plate})) for plate in plates] == [(6, 1)] * 4
    assert ["yield_expected" in plate[0] for plate in plates] == [False, True, True, True]
    assert "earlier.csv: 48 results, borne out" in done.stdout
    assert "earlier.csv is borne out" in re.sub("<[^>]+>", "", (folder / "study.html").read_text())
    with Study.open(folder / "study.db") as study:
        assert study.best.point.items() >= {"ligand": "AdBrettPhos", "base": "P2Et"}.items()
