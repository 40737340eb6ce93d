"""What a model is told of a described problem."""

import re

import numpy as np
import pytest

from gasbfo.advice.dialogue import prompt as prompts
from gasbfo.space.goals import define
from gasbfo.space.parameters import Choice, Float, Int
from gasbfo.store.trial import Trial

SPACE, GOALS = define(
    {
        "heat": Float(20, 180, unit="°C", note="The solvent boils\nat 153."),
        "loading": Float(1e-3, 1, log=True),
        "hours": Int(2, 24, step=2),
        "metal": Choice(["Pd", "Ni"]),
        "ligand": Choice(["XPhos", None], when={"metal": ["Pd"]}),
    },
    {"conversion": "max"},
    ["heat * hours <= 3000", "impurity <= 0.5"],
)
POINT = {"heat": 80.123456, "loading": 0.0123456, "hours": 4, "metal": "Ni"}
TRIALS = [
    Trial(0, POINT, "complete", "design", metrics={"conversion": 40.0, "impurity": 0.1}, feasible=True),
    Trial(1, POINT, "complete", "design", metrics={"conversion": 99.0, "impurity": 0.9}),
    Trial(2, POINT, "complete", "design", metrics={"conversion": 70.0, "impurity": 0.2, "ph": 7.0}, feasible=True),
    Trial(3, POINT | {"metal": "Pd", "ligand": None}, "failed", "design", message="boiled\ndry " + "x" * 999),
    Trial(4, POINT, "dropped", "design", metrics={"conversion": 12345.0}),
    Trial(5, POINT, "pending", "design"),
]


def described_prompt(*problem):
    return prompts.described_prompt(*problem, prompts.Background())


def test_the_described_prompt_before_the_first_evaluation():
    prompt = described_prompt(SPACE, GOALS, "A Suzuki coupling", [])
    for line in [
        "A Suzuki coupling",
        "Goal: maximise conversion.",
        "Constraints: heat * hours <= 3000; impurity <= 0.5",
        "heat: 20 to 180 °C. The solvent boils at 153.",
        "loading: 0.001 to 1, log scale",
        "hours: integer 2 to 24, in steps of 2",
        'ligand: one of "XPhos", "None", only if metal is Pd',
        "Nothing has been evaluated yet.",
    ]:
        assert line in prompt.splitlines()


def test_the_evidence_is_true_evaluations_best_first_and_failures():
    evidence = described_prompt(SPACE, GOALS, None, TRIALS).split("# Evidence\n")[1].split("\n\n")[0].splitlines()
    assert evidence[1:5] == [
        "trial,heat,loading,hours,metal,ligand -> conversion, impurity, ph",
        "2,80.1,0.0123,4,Ni,- -> 70, 0.2, 7",
        "0,80.1,0.0123,4,Ni,- -> 40, 0.1, -",
        "1,80.1,0.0123,4,Ni,- -> 99, 0.9, - (infeasible)",
    ]
    assert evidence[6].startswith("3,80.1,0.0123,4,Pd,None -> boiled dry xxx")
    assert len(evidence) == 7
    assert len(evidence[6]) < 150


def complete(points, metrics):
    return [
        Trial(i, p, "complete", "", metrics=m, feasible=True)
        for i, (p, m) in enumerate(zip(points, metrics, strict=True))
    ]


def test_numbers_far_from_zero_keep_the_digits_that_tell_them_apart():
    trials = complete([{"f": 1000.012}, {"f": 1000.034}], [{"value": 1e9 + 1}, {"value": 1e9 + 2}])
    assert "1,1000.034 -> 1000000002" in described_prompt(*define({"f": (1000, 1000.1)}), None, trials)


def test_the_pareto_front_comes_first():
    metrics = [{"a": a, "b": b} for a, b in [(2, 2), (1, 1), (0, 9), (9, 0)]]
    prompt = described_prompt(*define([(0, 1)], {"a": "min", "b": "min"}), None, complete([{"x0": 0.5}] * 4, metrics))
    assert re.findall(r"^(\d),", prompt, re.MULTILINE)[-1] == "0"


@pytest.mark.parametrize("count", [200, 5000])
def test_the_digest_is_small_however_long_the_study(count):
    space, goals = define([(-5, 10)] * 6)
    points = [space.decode(u) for u in np.random.default_rng(0).random((count, 6))]
    values = [sum(x**2 for x in point.values()) for point in points]
    prompt = described_prompt(space, goals, None, complete(points, [{"value": value} for value in values]))
    rows = [int(row) for row in re.findall(r"^(\d+),", prompt, re.MULTILINE)]
    assert (rows[0], rows[-1]) == (np.argmin(values), np.argmax(values))
    assert count - 1 in rows
    assert len(prompt) < 2500
