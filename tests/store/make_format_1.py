"""Writes format_1.db, the stored study that every later version must read.

Run it again only while format 1 is unreleased: python tests/store/make_format_1.py
"""

from pathlib import Path

from gasbfo import Choice, Float, Int, Study
from gasbfo.pheromone.emission import Emission, Region

SPACE = {
    "rate": Float(1e-3, 1, log=True, unit="1/s", note="how fast"),
    "depth": Int(1, 12),
    "kind": Choice([None, True, "dart", (1, 2), 250]),
    "drop": Float(0, 0.5, step=0.1, when={"kind": ["dart"]}),
}
FIRST = {"rate": 0.1, "depth": 3, "kind": (1, 2)}


def adviser(digest):
    return Emission((Region((0.5,) * digest.dimension, 0.2, 1.0, "the middle looks good"),), "a bowl")


def main(path):
    path.unlink(missing_ok=True)
    goals = {"objectives": {"score": "max"}, "constraints": ["rate * depth <= 8", "cost <= 20"]}
    with Study(
        SPACE, budget=40, seed=7, storage=path, x0=FIRST, description="A fixture", llm=adviser, **goals
    ) as study:
        for number in range(24):
            trial = study.ask()
            if number in (2, 11):
                study.fail(trial, "out of memory")
            else:
                study.tell(trial, {"score": number, "cost": number}, error=0.5 if number == 5 else None)
        study.guess({"depth": 4}, 0.7, by="lab", note="worked before")
        study.correct(20, {"score": 19.5})
        study.drop(3)
        study.tell({"rate": 2.0, "depth": 1, "kind": None}, {"score": 99, "cost": 1}, message="outside the bounds")
        study.ask()
        with study.owner() as owner:
            study.ask(owner=owner)


if __name__ == "__main__":
    main(Path(__file__).with_name("format_1.db"))
