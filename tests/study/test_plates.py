import itertools

import numpy as np
import pandas as pd
import pytest

from gasbfo import Choice, Float, Study, StudyFinished

SPACE = {"heat": Float(20, 120), "time": Float(0, 1), "acid": Float(0, 1), "solvent": Choice(["a", "b", "c"])}


def loss(p):
    return ((p["heat"] - 95) / 50) ** 2 + (p["time"] - 0.3) ** 2 + (p["acid"] - 0.6) ** 2 + 0.2 * (p["solvent"] != "b")


def values(trials, *names):
    return {tuple(trial.point.get(name) for name in names) for trial in trials}


def test_the_shared_value_is_one_for_a_plate_and_moves_to_the_optimum():
    study = Study(SPACE, seed=0, budget=40)
    for _ in range(5):
        plate = study.ask_batch(8, shared=["heat"])
        assert (len(values(plate, "heat")), len(values(plate, *SPACE))) == (1, 8)
        for trial in plate:
            study.tell(trial, loss(trial.params))
    assert study.best.point["heat"] == pytest.approx(95, abs=8)
    assert study.best.value < 0.03


def test_a_plate_goes_where_many_wells_can_gain_and_not_where_one_can():
    """Line x has one promising row among poor ones; line y has only good rows."""
    grid = np.linspace(0, 1, 21)
    rows = pd.DataFrame([("x", 0.52), *itertools.product("x", grid[:8]), *itertools.product("y", grid)])
    rows.columns = ["line", "t"]
    study = Study({"line": Choice(["x", "y"]), "t": Float(0, 1)}, seed=0, candidates=rows)
    for t in grid[:8].tolist():
        study.tell({"line": "x", "t": t}, 1 - t)
    study.tell({"line": "y", "t": 0.0}, 1.5)
    assert values(study.ask_batch(6, shared="line"), "line") == {("y",)}


def test_a_plate_has_room_in_a_constrained_space():
    space = {"big": Choice([True, False]), "n": range(10)}
    study = Study(space, seed=0, constraints=["big == False or n <= 4"])
    for n, big in [(0, True), (1, True), (2, True), (0, False), (1, False)]:
        study.tell({"big": big, "n": n}, -n - 5 * big)
    assert len(study.ask_batch(6, shared=["big"])) == 6


def test_sharing_goes_with_held_values_conditions_and_constraints():
    space = SPACE | {"drops": Float(0, 1, when={"solvent": ["b"]})}
    study = Study(space, seed=1, constraints=["time + heat / 120 <= 1.2"])
    for _ in range(3):
        plate = study.ask_batch(6, shared=["heat", "drops"], fixed={"acid": 0.5})
        assert len(values(plate, "heat", "acid")) == 1 and plate[0].point["acid"] == 0.5
        assert len(values(plate, "drops") - {(None,)}) <= 1
        assert all(study.tell(trial, loss(trial.params)).feasible for trial in plate)


def test_the_last_batch_is_what_the_budget_leaves():
    study = Study(SPACE, budget=5)
    assert [len(study.ask_batch(3, "heat")) for _ in range(2)] == [3, 2]
    with pytest.raises(StudyFinished, match="budget"):
        study.ask_batch(3)


@pytest.mark.parametrize(
    ("arguments", "cause"), [((4, ["haet"]), "Did you mean 'heat'"), ((0,), "at least 1"), ((None,), "whole number")]
)
def test_bad_arguments_ask_nothing(arguments, cause):
    study = Study(SPACE)
    with pytest.raises((ValueError, TypeError), match=cause):
        study.ask_batch(*arguments)
    assert study.trials == []


def test_an_interrupted_batch_is_asked_again():
    def interrupting(point):
        if armed and len(study.trials) == 2:
            raise KeyboardInterrupt
        return True

    armed = False
    study = Study(SPACE, seed=0, constraints=[interrupting])
    armed = True
    with pytest.raises(KeyboardInterrupt):
        study.ask_batch(4, "heat")
    armed = False
    plate = study.ask_batch(4, "heat")
    assert ([trial.number for trial in plate], len(values(plate, "heat"))) == ([0, 1, 2, 3], 1)


def test_a_corner_of_a_mixture_has_no_room_for_a_plate():
    study = Study({name: Float(0, 1) for name in "abc"}, seed=0, constraints=["a + b + c == 1"])
    for _ in range(4):
        plate = study.ask_batch(5, "a")
        assert len(plate) == 5
        for trial in plate:
            study.tell(trial, trial.params["b"] ** 2 - trial.params["a"])
