"""What is known, plates, formulas and partly measured trials, in one search."""

import numpy as np
import pandas as pd
import pytest

from gasbfo import Choice, Float, Study
from gasbfo.report import Report

SPACE = {"a": Float(0, 1), "b": Float(0, 1)}
TWO = {"yield": "max", "purity": "max"}


def measure(p):
    return {"yield": 90 - 80 * (p["a"] - 0.7) ** 2 - 50 * (p["b"] - 0.4) ** 2, "purity": 99 - 30 * p["a"] ** 2 - p["b"]}


@pytest.mark.parametrize(
    "goals", [{"objectives": TWO}, {"objectives": {"yield": "max"}, "constraints": ["purity >= 90"]}], ids=str
)
def test_ten_rows_have_only_the_yield_and_ten_only_the_purity(goals):
    study = Study(SPACE, seed=0, **goals)
    for row, (a, b) in enumerate(np.random.default_rng(0).random((20, 2)).tolist()):
        study.tell({"a": a, "b": b}, measure({"a": a, "b": b}) | {"purity" if row < 10 else "yield": None})
    assert study.pareto == [] and "purity" in study.result().message
    assert study.predict({"a": 0.5, "b": 0.5}, "yield").mean == pytest.approx(86.3, abs=2)
    assert study.predict({"a": 0.5, "b": 0.5}, "purity").mean == pytest.approx(91, abs=1)

    for _ in range(5):
        trial = study.ask()
        study.tell(trial, measure(trial.params))
    assert "design" not in {trial.source for trial in study.trials}
    near_the_front = [trial for trial in study.trials[20:] if trial.point["a"] < 0.75 and 0.25 < trial.point["b"] < 0.5]
    assert study.pareto and len(near_the_front) >= 4  # one turn in a few ventures beyond its ends
    assert not any("failure" in name for name in study._search._colony.state.fits)

    point = study.trials[0].point
    study.tell(0, {"purity": measure(point)["purity"] - 5})
    assert study.spent == 25
    assert study.predict(point, "purity").low <= measure(point)["purity"] - 5


def test_a_trial_that_cannot_be_judged_yet_is_no_failure_and_is_not_asked_again():
    space = {"n": range(8)}
    study = Study(space, seed=0, formulas={"rate": "made / hours"}, objectives={"rate": "max"})
    for _ in range(8):
        n = (trial := study.ask()).params["n"]
        study.tell(trial, {"made": n, "hours": None if n % 2 else 2})
    assert sorted(trial.point["n"] for trial in study.trials) == list(range(8))
    assert not study.archive().failed.any()
    assert study.best.metrics["rate"] == 3


def test_formulas_are_predicted_and_one_of_parameters_exactly():
    formulas = {"cost": "2 * a + b", "worth": "yield - 10 * cost"}
    study = Study(SPACE, seed=0, formulas=formulas, objectives={"worth": "max"})
    for _ in range(8):
        trial = study.ask()
        study.tell(trial, measure(trial.params))
    assert np.concatenate(study.predict({"a": 0.25, "b": 0.5}, "cost")).tolist() == [1.0] * 3
    assert list(study.expected([study.ask()])) == ["worth", "yield"]


@pytest.mark.parametrize("objectives", [{"rate": "max"}, {"rate": "max", "purity": "max"}], ids=len)
def test_everything_at_once_resumes_exactly_and_shows_in_the_report(objectives, tmp_path):
    rng = np.random.default_rng(0)
    polarity = pd.DataFrame({"polarity": [0.1, 0.4, 0.5, 0.9]}, index=list("wxyz"))
    space = SPACE | {"solvent": Choice(list("wxyz"), descriptors=polarity), "drops": Float(0, 1, when={"solvent": "z"})}
    rows = pd.DataFrame(rng.integers(0, 11, (400, 3)) / 10, columns=["a", "b", "drops"])
    rows["solvent"] = rng.choice(list("wxyz"), 400)
    earlier = pd.concat([rows[:40], pd.DataFrame(map(measure, rows[:40].to_dict("records")))], axis=1)
    options = {
        "seed": 0,
        "objectives": objectives,
        "formulas": {"rate": "yield / (b + 1)"},
        "constraints": ["a + b <= 1.5", "purity >= 80"],
        "related": {"<b>old</b>": earlier},
        "candidates": rows,
    }

    def campaign(study_for_plate):
        for _ in range(4):
            study = study_for_plate()
            plate = study.ask_batch(4, shared=["a"])
            assert (len(plate), len({trial.point["a"] for trial in plate})) == (4, 1)
            for trial in plate:
                result = measure(trial.params)
                result["yield"] += np.sin(trial.number)
                study.tell(trial, result | ({} if trial.number % 3 else {"purity": None}), error={"yield": 1.0})
        return study

    unbroken, path = Study(space, **options), tmp_path / "s.db"
    Study(space, storage=path, **options).close()
    resumed = campaign(lambda: Study.open(path))
    assert [trial.point for trial in resumed.trials] == [trial.point for trial in campaign(lambda: unbroken).trials]
    assert "numerical fault" not in resumed.result().guards
    assert resumed.pareto and not any(trial.waits_for for trial in resumed.pareto)
    answer = Report(resumed).answers["What was known beforehand?"]
    assert "<b>old</b> is borne out" in answer and "solvent" in answer and "candidates" in answer
