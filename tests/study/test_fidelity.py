"""A Fidelity: its levels and costs, and the search that chooses among them."""

import pickle

import numpy as np
import pytest

import gasbfo
from gasbfo import Fidelity
from gasbfo.space.space import Space

SPACE = {"a": (0.0, 1.0), "b": (0.0, 1.0)}
SHARE = SPACE | {"level": Fidelity(0.03, 1.0)}


def truth(params):
    return (params["a"] - 0.25) ** 2 + (params["b"] - 0.7) ** 2


def flattering(params):
    return truth(params) - (1 - params["level"]) * (5 + 0.05 * params["a"])


@pytest.mark.parametrize("budget", [2, 5])
@pytest.mark.parametrize(
    ("fidelity", "full"),
    [
        (Fidelity(0, 1), 1.0),
        (Fidelity(80, 200), 200),
        (Fidelity(0.1, 0.01, costs=(1, 100)), 0.01),
        (Fidelity({"fine": 20, "coarse": 1, "medium": 4}), "fine"),
        (Fidelity(["small", "large"], costs=[1e-6, 1]), "large"),
    ],
)
def test_a_run_uses_cheap_levels_and_ends_with_a_full_result_within_its_budget(fidelity, full, budget):
    def objective(params):
        return truth(params) - (params["level"] != full)

    result = gasbfo.minimize(objective, SPACE | {"level": fidelity}, budget=budget, seed=0)
    assert result.x["level"] == full and type(result.x["level"]) is type(full) and result.fun >= 0
    assert budget - 1 < result.cost == pytest.approx(sum(trial.cost for trial in result.trials))
    assert result.cost <= budget < result.nfev < 200
    assert all(trial.cost > 0 and trial.is_cheap == (trial.point["level"] != full) for trial in result.trials)


@pytest.mark.parametrize(
    ("fidelity", "level", "cost"),
    [
        (Fidelity(80, 200), 100, 0.5),
        (Fidelity(0, 1), 0.25, 0.25),
        (Fidelity(0, 1), 0, 0.01),
        (Fidelity(10, 40, costs=(1, 64)), 20, 1 / 8),
        (Fidelity(0.1, 0.01, costs=(1, 100)), 0.02, 1 / 4),
        (Fidelity([10, 50, 100]), 50, 0.5),
        (Fidelity({"coarse": 1, "fine": 20}), "coarse", 0.05),
    ],
)
def test_costs(fidelity, level, cost):
    space = Space({"level": fidelity})
    for copy in (space, Space(space), Space.from_plain(space.to_plain()), pickle.loads(pickle.dumps(space))):
        assert copy.fidelity.cost(level) == pytest.approx(cost) and copy.to_plain() == space.to_plain()


@pytest.mark.parametrize(
    ("space", "complaint"),
    [
        ({"m": Fidelity(1.0, 0.1)}, "give the costs of both ends"),
        ({"m": Fidelity(1, 1)}, "must cost more"),
        ({"m": Fidelity(-1, 1)}, "more than 0"),
        ({"m": Fidelity(["coarse", "fine"])}, "give each level its cost"),
        ({"m": Fidelity({"a": 1, "b": 1})}, "must cost more"),
        ({"m": Fidelity({"a": 1})}, "from 2 to 20 levels"),
        ({"m": Fidelity(0.5)}, "write a range"),
        ({"m": Fidelity("coarse", "fine")}, "two numbers"),
        ({"m": Fidelity(1, 2, costs=[1])}, "2 finite numbers"),
        ({"m": Fidelity(1, 9), "n": Fidelity(1, 9)}, "one Fidelity at most"),
        ({"m": Fidelity({"a": 1, "b": 2}), "x": gasbfo.Float(0, 1, when={"m": ["a"]})}, "cannot depend on a Fidelity"),
    ],
)
def test_bad_declarations(space, complaint):
    with pytest.raises((TypeError, ValueError), match=complaint):
        gasbfo.Study(space)


def test_a_good_cheap_level_pays():
    def gap(space, objective):
        return np.mean([gasbfo.minimize(objective, space, budget=5, seed=seed).fun for seed in range(4)])

    assert gap(SHARE, flattering) < gap(SPACE, truth) / 4


def test_a_level_that_misleads_is_found_out():
    def objective(params):  # best at the opposite corner
        return truth(params if params["level"] == 1 else {"a": 1 - params["a"], "b": 1 - params["b"]})

    result = gasbfo.minimize(objective, SHARE, budget=25, seed=0)
    assert result.fun < 1e-3 and sum(trial.cost for trial in result.trials if trial.is_cheap) < 6


def test_a_level_that_always_fails_is_given_up():
    def objective(params):
        return np.nan if params["level"] == "coarse" else truth(params)

    space = SPACE | {"level": Fidelity({"coarse": 1, "medium": 5, "fine": 20})}
    result = gasbfo.minimize(objective, space, budget=6, seed=0)
    assert len(result.failures) == 3 and result.fun < 0.01


def test_limits_on_metrics_are_learnt_on_cheap_levels_and_met_in_full():
    def objective(params):
        return {"value": truth(params), "size": 1 - params["a"] - 0.05 * (1 - params["level"])}

    result = gasbfo.minimize(objective, SHARE, budget=8, seed=0, constraints="size <= 0.5")
    assert result.x["a"] >= 0.5 and result.fun < 0.25**2 + 0.02


def test_a_constraint_may_name_the_level():
    result = gasbfo.minimize(truth, SHARE, budget=5, seed=0, constraints="level >= a / 2")
    assert all(trial.point["level"] >= trial.point["a"] / 2 for trial in result.trials)
    with pytest.raises(ValueError, match="at that level"):
        gasbfo.Study(SHARE, constraints="level >= a / 2").ask({"level": 0.1})


def test_a_front_has_only_full_results():
    def objective(params):
        return {"f": truth(params) + params["level"], "g": params["a"] + params["level"]}

    result = gasbfo.minimize(objective, SHARE, budget=7, seed=0, objectives={"f": "min", "g": "min"})
    assert result.pareto and all(trial.point["level"] == 1 for trial in result.pareto)


def test_a_small_space_is_exhausted_at_the_full_level():
    space = {"n": gasbfo.Int(1, 4), "level": Fidelity({"coarse": 1, "fine": 9})}
    result = gasbfo.minimize(lambda p: p["n"], space, budget=20, seed=0)
    assert "exhausted" in result.message and result.x == {"n": 1, "level": "fine"}
    assert len({tuple(trial.point.values()) for trial in result.trials}) == result.nfev <= 8


def test_a_level_can_be_held_and_only_a_start_may_leave_it_out():
    study = gasbfo.Study(SHARE, budget=20, seed=0, x0={"a": 0.1, "b": 0.1})
    assert study.tell(study.ask(), 1.0).feasible
    with pytest.raises(ValueError, match="'level' has no value"):  # it may be a cheap result
        study.tell({"a": 0.9, "b": 0.9}, 2.0)
    for level in (0.5, 1.0):
        trials = [study.tell(trial := study.ask({"level": level}), truth(trial.point)) for _ in range(7)]
        assert {trial.point["level"] for trial in trials} == {level}
        assert len({trial.point["a"] for trial in trials}) > 3
    assert study.spent == 11.5


def test_predictions_are_of_the_full_level():
    study = gasbfo.minimize(flattering, SHARE, budget=12, seed=0).study
    bare, cheap = (study.predict({"a": 0.25, "b": 0.7} | level).mean for level in ({}, {"level": 0.1}))
    assert bare == cheap and abs(bare.item()) < 0.1


def test_pending_trials_differ_and_keep_to_the_budget():
    study = gasbfo.Study(SHARE, budget=6, seed=0)
    while study.spent + 1 <= 6:
        for trial in study.ask_batch(4):
            study.tell(trial, flattering(trial.point))
    assert study.best.value < 0.02 and study.spent <= 6
    assert len({tuple(trial.point.values()) for trial in study.trials}) == study.finished


def test_a_fidelity_and_steps_together():
    def train(params):
        for step in range(1, 10):
            gasbfo.current_trial().report(loss := truth(params) + 1 / step + 1 - params["level"], step)
        return loss

    result = gasbfo.minimize(train, SHARE, budget=5, seed=0, steps=9)
    assert (result.x["level"], result.best.step) == (1, 9) and truth(result.x) < 0.02 and result.cost <= 5


def test_a_resumed_study_asks_the_same(tmp_path):
    whole = gasbfo.minimize(flattering, SHARE, budget=6, seed=1)
    for stop in (4, 15, 26, None):
        options = {"storage": tmp_path / "s.db", "callback": lambda _, trial, stop=stop: trial.number == stop}
        resumed = gasbfo.minimize(flattering, SHARE, budget=6, seed=1, **options)
    assert [trial.point for trial in resumed.trials] == [trial.point for trial in whole.trials]
    with pytest.raises(ValueError, match="holds another study"):
        gasbfo.Study(SPACE | {"level": gasbfo.Float(0.03, 1.0)}, storage=tmp_path / "s.db")


def test_raising_the_full_level_makes_earlier_results_cheap():
    study = gasbfo.Study(SPACE, seed=0)
    study.tell(study.ask(), 1.0)
    study.change_space(SPACE | {"cells": Fidelity(10, 100)}, past={"cells": 100})
    assert study.best and study.spent == 1
    study.change_space(SPACE | {"cells": Fidelity(10, 200)})
    assert study.best is None and study.spent == 0.5 and "No trial has run in full" in study.result().message
    study.change_space(constraints="a <= 0.9")
    assert study.space.fidelity.full == 200
