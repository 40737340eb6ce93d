"""Writes format_2.db, the stored study that every later version must read.

Run it again only while format 2 is unreleased: python tests/store/make_format_2.py
"""

from pathlib import Path

from gasbfo import Choice, Int, Study

POLARITY = {"water": {"polarity": 10.2, "odour": None}, "DMF": {"polarity": 6.4, "odour": 1}}
SPACE = {"hours": Int(1, 9), "solvent": Choice(["water", "DMF"], descriptors=POLARITY)}
SHELF = [{"hours": hours, "solvent": solvent} for hours in (2, 4, 8) for solvent in POLARITY]
EARLIER = [row | {"made": row["hours"] ** 0.5, "purity": 99} for row in SHELF]


def main(path):
    path.unlink(missing_ok=True)
    goals = {"formulas": {"rate": "made / hours"}, "objectives": {"rate": "max"}, "constraints": ["purity >= 90"]}
    with Study(SPACE, seed=7, storage=path, related={"last year": EARLIER}, candidates=SHELF, **goals) as study:
        study.tell(SHELF[0], {"made": 3, "purity": 95})
        study.tell(SHELF[1], {"made": 5, "purity": None})


if __name__ == "__main__":
    main(Path(__file__).with_name("format_2.db"))
