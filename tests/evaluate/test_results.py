"""What is no result never becomes one."""

import enum
import math
import threading
from collections import namedtuple
from concurrent.futures import ProcessPoolExecutor
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import gasbfo

BOX = [(-1, 1)] * 2
Status = enum.IntEnum("Status", "FAILED")


def run(*values, **options):
    options.setdefault("budget", len(values))
    return gasbfo.minimize(lambda _: values[gasbfo.current_trial().number % len(values)], BOX, **options)


@pytest.mark.parametrize(
    "returned",
    [
        2,
        np.float32(2),
        np.array(2),
        np.array([[2.0]]),
        np.ma.array([2.0]),
        [2],
        Decimal(2),
        Fraction(2),
        {"value": 2},
        {"value": [2], "converged": False, "log": None},
        {"loss": 2},
        {"loss": 2.0, "status": "ok", "model": object()},
        {"loss": 2.0, "standard_error": 0.1},
        pd.Series({"loss": 2.0}),
    ],
    ids=lambda returned: type(returned).__name__,
)
def test_one_number_in_any_wrapping(returned):
    assert repr(run(returned).best.value) == "2.0"


@pytest.mark.parametrize(
    ("returned", "seen"),
    [
        ({"value": None, "iters": 3}, "None"),
        ({"value": "diverged", "iters": 3}, "diverged"),
        ({"loss": None, "seconds": 3.5}, "None"),
        ({"loss": "NaN", "seconds": 3.5}, "NaN"),
        ({"error": "no mesh", "seconds": 3.5}, "no mesh"),
        ({"status": "stalled", "iters": 3}, "stalled"),
        ({"loss": [0.5, 0.25], "epochs": 2}, "0.25"),
        ({"loss": pd.NA, "epochs": 2.0}, "<NA>"),
        ({"converged": False}, "False"),
        ({"converged": np.True_}, "True"),
        ({"diverged": True, "seconds": 3.5}, "diverged"),
        ({}, "none"),
        (False, "False"),
        (np.array([True]), "True"),
        (None, "None"),
        ("2", "'2'"),
        (b"2", "b'2'"),
        (np.array(["2"]), "'2'"),
        (1j, "1j"),
        (np.complex128(1), "1+0j"),
        ({2.0}, "{2.0}"),
        (np.ma.masked, "nan"),
        (np.ma.array([7.0], mask=True), "nan"),
        ({"value": np.ma.masked_invalid([math.nan]).mean()}, "nan"),
        (pd.NA, "<NA>"),
        (pd.NaT, "NaT"),
        (np.timedelta64("NaT", "ns"), "NaT"),
        (np.timedelta64(5, "ns"), "timedelta"),
        (Status.FAILED, "FAILED"),
        (10**400, "inf"),
    ],
    ids=lambda each: repr(each)[:30],
)
def test_what_is_no_result_fails_and_says_what_was_seen(returned, seen):
    result = run(returned)
    assert (result.fun, result.trials[0].state) == (None, "failed")
    assert seen in result.trials[0].message


@pytest.mark.parametrize("usual", [0.5, {"value": 0.5}, {"loss": 0.5}, {"value": 0.5, "iters": 9}])
def test_no_other_number_stands_in_for_the_usual_one(usual):
    assert [trial.value for trial in run(usual, {"iters": 3}, usual).trials] == [0.5, None, 0.5]


def test_a_flag_counts_where_it_is_named():
    assert run({"converged": False}, objectives={"converged": "max"}).fun == 0
    results = {"value": 1, "converged": False}, {"value": 2, "converged": True}
    assert run(*results, constraints=["converged == 1"]).fun == 2


def test_a_masked_metric_meets_no_limit():
    assert run({"value": 1, "mass": np.ma.masked}, constraints=["mass <= 5"]).trials[0].state == "failed"


def test_named_metrics():
    lift = {"objectives": {"lift": "max"}}
    assert run(3, **lift).best.metrics == {"lift": 3}
    assert run({"lift": 3, "drag": np.float64(1), "log": "run.txt"}, **lift).best.metrics == {"lift": 3, "drag": 1}
    assert run({"loss": 1}).best.metrics == {"loss": 1, "value": 1}


def test_several_objectives():
    forms = (1, 2), np.array([1, 2]), {"lift": 2, "drag": 1}, namedtuple("Forces", "lift drag")(2, 1)
    trials = run(*forms, math.nan, 1.0, (1, None), objectives={"drag": "min", "lift": "max"}).trials
    assert [trial.metrics for trial in trials] == [{"drag": 1, "lift": 2}] * 4 + [{}] * 3
    assert "2 numbers" in trials[5].message


@pytest.mark.parametrize(
    ("value", "kind", "message"),
    [
        (None, TypeError, "a number"),
        ((1, 2), TypeError, "a number"),
        ({"value": "high"}, TypeError, "a number"),
        ({"value": None, "iters": 3}, TypeError, "a number"),
        ({"lift": 3, "drag": 1}, ValueError, "objectives="),
        (1.0, ValueError, r"'spam <= 1'.*Did you mean 'span'"),
    ],
)
def test_tell_refuses_and_the_trial_waits(value, kind, message):
    study = gasbfo.Study({"span": (0, 2)}, constraints=["spam <= 1"])
    trial = study.ask()
    with pytest.raises(kind, match=message):
        study.tell(trial, value)
    assert study.tell(trial, math.nan).state == "failed"


@pytest.mark.parametrize(
    ("returned", "objectives", "hint"),
    [
        ([0.5, 0.25], None, "must return a number"),
        (np.zeros(300), None, "must return a number"),
        ("0.5", None, "must return a number"),
        ((1.0, 2.0, 3.0), {"a": "min", "b": "min"}, "2 numbers"),
        ({"yield": 80.0, "cost": 2.0}, {"yield / cost": "max"}, "work it out"),
        ({"y": 80.0, "c": 2.0}, {"y-0.1*c": "max"}, "work it out"),
    ],
)
def test_a_result_that_can_fit_nowhere_costs_one_evaluation(returned, objectives, hint):
    result = run(returned, budget=20, objectives=objectives)
    assert (result.nfev, result.success) == (1, False)
    assert hint in result.message


def test_a_metric_that_a_constraint_would_take_for_arithmetic_is_refused():
    returned = {"value": 1.0, "peak": 5.0, "load": 4.0, "peak-load": 9.0}
    result = run(returned, budget=20, constraints=["peak-load <= 3"])
    assert (result.nfev, result.fun) == (1, None)
    assert "backticks" in result.message


def test_other_metrics_than_the_named_one_cost_two_evaluations():
    assert run({"f1": 0.5}, {"f1": 0.6}, budget=20, objectives={"accuracy": "max"}).nfev == 2


@pytest.mark.parametrize(
    "failure", [lambda r: {"converged": False, "residual": r}, lambda r: {"error": "stalled", "residual": r}]
)
def test_an_objectives_own_failures_do_not_stop_a_run(failure):
    assert run(failure(0.1), failure(0.2), None, "diverged", {"value": 2}).fun == 2


@pytest.mark.parametrize("where", ["here", "workers", "timeout", "executor"])
def test_an_entry_that_cannot_be_pickled_changes_nothing(where):
    def objective(x):
        return {"value": 0.5, "size": np.int64(3), "lock": threading.Lock(), "rows": (each for each in x)}

    with ProcessPoolExecutor(1) as executor:
        options = {"workers": 2, "timeout": 60, "executor": executor}
        result = gasbfo.minimize(objective, BOX, budget=1, **{where: options[where]} if where in options else {})
    assert result.best.metrics == {"value": 0.5, "size": 3}
