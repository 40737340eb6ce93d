"""A spreadsheet campaign from start to end, with a made-up reaction in place of the lab.

Run it in a folder that holds a copy of study.toml. It leaves the workbooks there, to be looked at.
"""

import math
import shlex
from pathlib import Path

from openpyxl import load_workbook

from gasbfo.cli import main


def gasbfo(arguments: str) -> None:
    print(f"\n$ gasbfo {arguments}", flush=True)
    if code := main(shlex.split(arguments)):
        raise SystemExit(code)


def reaction(temperature: float, catalyst: float, minutes: float, solvent: str) -> float:
    """The yield in per cent: heat and catalyst make the product faster, and heat also destroys it."""
    forms = 0.01 * catalyst**0.5 * 2 ** ((temperature - 80) / 15) * {"toluene": 0.5, "dioxane": 1, "DMF": 0.8}[solvent]
    decays = 0.001 * 2 ** ((temperature - 80) / 8)
    return round(100 * (1 - math.exp(-forms * minutes)) * math.exp(-decays * minutes), 1)


def fill_in(path: Path) -> None:
    """What a person does in a spreadsheet program."""
    book = load_workbook(path)
    for _, *settings, result in book.active.iter_rows(min_row=2, max_col=6):  # then come a note and the predictions
        result.value = reaction(*(cell.value for cell in settings))
    book.save(path)


if __name__ == "__main__":
    for week in (1, 2, 3, 4):
        gasbfo(f"ask study.toml -n 6 -o week-{week}.xlsx")
        fill_in(Path(f"week-{week}.xlsx"))
        gasbfo(f"import study.toml week-{week}.xlsx")
    gasbfo("status study.toml")
    gasbfo("export study.toml -o all.csv")
