"""Writes format_3.db, the stored study that every later version must read.

Run it again only while format 3 is unreleased: python tests/store/make_format_3.py
"""

from pathlib import Path

from gasbfo import Fidelity, Float, Match, Study

SPACE = {"rate": Float(0, 1), "mesh": Fidelity({"coarse": 1, "fine": 4})}
MEASURED = Match([1, None, 3], errors=0.5, at=[0, 10, 20])


def main(path):
    path.unlink(missing_ok=True)
    with Study(SPACE, budget=10, seed=7, storage=path, steps=4, objectives={"level": MEASURED}) as study:
        full = study.tell({"rate": 0.5, "mesh": "fine"}, {"level": [1, 5, 4], "log": "run0/out.txt"})
        study.note(full, node=7)
        study.tell({"rate": 0.4, "mesh": "coarse"}, {"level": [1, 2, 3]})
        hopeless = study.begin({"rate": 0.9, "mesh": "fine"})
        study.tell(hopeless, 90, step=1)
        study.tell(hopeless, 80, step=2)
        study.prune(hopeless)
        study.tell(study.begin({"rate": 0.4, "mesh": "fine"}), 9, step=1)


if __name__ == "__main__":
    main(Path(__file__).with_name("format_3.db"))
