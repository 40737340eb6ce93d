"""Constraints on parameters and conditional parameters together, through every way of running a study."""

import json

import pandas as pd
import pytest
from scipy.optimize import LinearConstraint, NonlinearConstraint

import gasbfo
from gasbfo import Choice, Float, Int, Study
from gasbfo.cli import main

SPACE = {
    "a": Float(0, 1),
    "b": Float(0, 1),
    "c": Float(0, 1, step=0.05),
    "oven": Choice(["dry", "steam"]),
    "jets": Int(1, 6, when={"oven": "steam"}),
}
CONSTRAINTS = ["a + b + c == 1", "a * b <= 0.1", "jets * c <= 1"]
TOML = f"""
budget = 20
seed = 0
constraints = {json.dumps(CONSTRAINTS)}
[parameters]
a = {{ low = 0, high = 1 }}
b = {{ low = 0, high = 1 }}
c = {{ low = 0, high = 1, step = 0.05 }}
oven = {{ choices = ["dry", "steam"] }}
jets = {{ type = "int", low = 1, high = 6, when = {{ oven = ["steam"] }} }}
[run]
command = ["awk", "-v", "a={{{{a}}}}", "BEGIN {{ print (a - 0.5) ^ 2 }}"]
workers = 2
"""


def loss(p):
    return (p["a"] - 0.5) ** 2 + (p["b"] - 0.4) ** 2 + 0.1 / p.get("jets", 0.5)


def check(trials, count):
    assert len({repr(trial.point) for trial in trials}) == len(trials) == count
    assert {trial.point["oven"] for trial in trials} == {"dry", "steam"}
    for trial in trials:
        p = trial.point
        assert trial.feasible
        assert p["a"] + p["b"] + p["c"] == pytest.approx(1, abs=1e-9)
        assert p["a"] * p["b"] <= 0.1
        assert p["c"] == round(p["c"] * 20) / 20
        assert ("jets" in p) == (p["oven"] == "steam")
        assert p.get("jets", 0) * p["c"] <= 1 + 1e-12


@pytest.mark.parametrize("strategy", ["default", "paper"])
def test_a_stopped_run_resumes_exactly_and_repeats_nothing_under_a_raised_budget(tmp_path, strategy):
    def run(budget, **options):
        return gasbfo.minimize(loss, SPACE, budget, seed=0, constraints=CONSTRAINTS, strategy=strategy, **options)

    path = tmp_path / "s.db"
    assert run(26, storage=path, callback=lambda _, trial: trial.number == 17).nfev == 18
    assert [t.point for t in run(26, storage=path).trials] == [t.point for t in run(26).trials]
    check(run(30, storage=path).trials, 30)


def test_workers_with_functions_and_scipys_objects(tmp_path):
    constraints = [
        "a + b + c == 1",
        NonlinearConstraint(lambda p: p["a"] * p["b"], -1, 0.1),
        lambda p: p["jets"] * p["c"] - 1,
    ]
    for budget in (14, 20):
        options = {"constraints": constraints, "workers": 2, "storage": tmp_path / "s.db"}
        result = gasbfo.minimize(lambda p: p["a"], SPACE, budget, seed=0, **options)
    check(result.trials, 20)


def test_a_linear_constraint_is_stored_with_the_study(tmp_path):
    Study([(0, 1)] * 3, seed=0, constraints=LinearConstraint([[1, 2, 3]], 1, 1), storage=tmp_path / "s.db")
    study = Study.open(tmp_path / "s.db")
    assert [study.ask().params @ [1, 2, 3] for _ in range(5)] == pytest.approx([1] * 5, abs=1e-9)


def test_a_study_file_run_and_then_continued_in_a_spreadsheet(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.toml").write_text(TOML)
    assert main(["run"]) == 0
    (tmp_path / "study.toml").write_text(TOML.replace("budget = 20", "budget = 24"))
    assert main(["ask", "study.toml", "-n", "4", "-o", "batch.csv"]) == 0
    pd.read_csv("batch.csv", dtype=str).assign(value="0.5").to_csv("batch.csv", index=False)
    assert main(["import", "study.toml", "batch.csv"]) == 0
    check(Study.open("study.db").trials, 24)
