import math
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gasbfo
from gasbfo.pheromone.emission import Emission

BOX = [(-1, 1)] * 2


def sphere(x):
    return x @ x


def scripted(values):
    return lambda _: values[gasbfo.current_trial().number]


def test_it_spends_the_budget_and_says_so(capsys):
    result = gasbfo.minimize(sphere, BOX, budget=25, seed=0)
    assert result.nfev == 25
    assert result.fun == sphere(result.x) < 0.02
    assert "budget" in result.message.lower()
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"budget": 0}, "budget"),
        ({"budget": None}, "budget"),
        ({"workers": 0}, "workers"),
        ({"workers": 2.5}, "workers"),
        ({"timeout": -1}, "timeout"),
        ({"max_time": "1h"}, "max_time"),
        ({"target": math.nan}, "target"),
        ({"target": 0, "objectives": {"a": "min", "b": "min"}}, "target"),
        ({"patience": True}, "patience"),
        ({"callback": 3}, "callback"),
        ({"executor": ThreadPoolExecutor}, "executor"),
        ({"progress": "yes"}, "progress"),
        ({"worker": 2}, "'workers'"),
    ],
)
def test_a_bad_option_is_refused_by_name_before_any_evaluation(options, named):
    calls = []
    with pytest.raises((TypeError, ValueError), match=named):
        gasbfo.minimize(calls.append, BOX, **{"budget": 5} | options)
    assert not calls


def test_failures_are_recorded_and_the_first_is_shown(caplog):
    def objective(x):
        return [lambda: 1 / 0, lambda: math.nan, lambda: None, lambda: exit(3), lambda: 2.0][
            gasbfo.current_trial().number
        ]()

    result = gasbfo.minimize(objective, BOX, budget=5)
    assert [trial.state for trial in result.trials] == ["failed"] * 4 + ["complete"]
    assert result.trials[0].message == "ZeroDivisionError: division by zero"
    assert "return statement" in result.trials[2].message
    assert (result.fun, result.success) == (2.0, True)
    assert caplog.text.count("Traceback") == 1


@pytest.mark.parametrize(("budget", "tried"), [(100, 10), (3, 3)])
def test_when_everything_fails_the_first_error_is_the_reason(budget, tried):
    def objective(x):
        raise OSError(f"no licence for trial {gasbfo.current_trial().number}")

    result = gasbfo.minimize(objective, BOX, budget=budget)
    assert (result.nfev, result.x, result.success) == (tried, None, False)
    assert "no licence for trial 0" in result.message


@pytest.mark.parametrize("seed", range(3))
def test_a_failing_third_of_the_box_does_not_stop_a_run(seed):
    result = gasbfo.minimize(lambda x: math.nan if x[0] > 1 / 3 else sphere(x), BOX, budget=20, seed=seed)
    assert result.nfev == 20
    assert result.x[0] <= 1 / 3


@pytest.mark.parametrize(("sense", "sign"), [("min", 1), ("max", -1)])
def test_target_follows_the_direction(sense, sign):
    objective = scripted([sign * value for value in (5, 4, 3, 2)])
    result = gasbfo.minimize(objective, BOX, target=3 * sign, objectives={"value": sense})
    assert (result.nfev, result.fun) == (3, 3 * sign)
    assert "target" in result.message


def test_an_infeasible_value_does_not_reach_the_target():
    objective = scripted([{"value": 0, "lift": 0}, {"value": 1, "lift": 1}])
    assert gasbfo.minimize(objective, BOX, target=2, constraints=["lift >= 0.5"]).nfev == 2


def test_patience_counts_ties_and_failures_and_survives_a_resume(tmp_path):
    objective = scripted([5, 6, 4, 4, math.nan, 7, 0])
    gasbfo.minimize(objective, BOX, budget=4, storage=tmp_path / "s.db")
    result = gasbfo.minimize(objective, BOX, budget=9, patience=3, storage=tmp_path / "s.db")
    assert result.nfev == 6
    assert "No progress" in result.message


def test_a_new_pareto_point_is_progress():
    objective = scripted([(1, 5), (5, 1), (3, 3), (4, 4), (3, 3), (0, 0)])
    assert gasbfo.minimize(objective, BOX, patience=2, objectives={"a": "min", "b": "min"}).nfev == 5


def test_max_time_keeps_the_running_evaluation():
    result = gasbfo.minimize(lambda x: time.sleep(0.6) or 1.0, BOX, budget=50, max_time=0.5)
    assert (result.nfev, result.fun) == (1, 1.0)
    assert "max_time" in result.message


def test_an_exhausted_space_stops_the_run():
    result = gasbfo.minimize(lambda p: p["n"], {"n": gasbfo.Int(1, 4)}, budget=5)
    assert sorted(trial.value for trial in result.trials) == [1, 2, 3, 4]
    assert "exhaust" in result.message.lower()


@pytest.mark.parametrize(
    ("callback", "nfev"),
    [(lambda study, trial: trial.number == 2, 3), (lambda *_: next(iter(())), 1), (lambda *_: 17, 5)],
)
def test_a_callback_stops_by_true_or_stop_iteration(callback, nfev):
    result = gasbfo.minimize(sphere, BOX, budget=5, callback=callback)
    assert result.nfev == nfev
    assert ("callback" in result.message) == (nfev < 5)


@pytest.mark.parametrize(
    ("options", "hint"),
    [
        ({}, "objectives="),
        ({"objectives": {"darg": "min"}}, "'drag'?"),
        ({"objectives": {"drag": "min"}, "constraints": ["lfit >= 1"]}, "'lift'?"),
    ],
)
def test_a_mistaken_metric_name_costs_one_evaluation_whose_result_is_kept(options, hint):
    result = gasbfo.minimize(lambda x: {"drag": 0.125, "lift": 2}, BOX, budget=9, **options)
    assert result.nfev == 1
    assert hint in result.message
    assert "0.125" in result.trials[0].message


def test_a_result_without_the_objective_may_be_an_ordinary_failure():
    objective = scripted([{"converged": 0}, {"converged": 1, "drag": 2}])
    assert gasbfo.minimize(objective, BOX, budget=2, objectives={"drag": "min"}).fun == 2


def test_a_standard_error_can_be_told():
    result = gasbfo.minimize(lambda x: {"value": 1.0, "standard_error": 0.25}, BOX, budget=1)
    assert (result.trials[0].metrics, result.trials[0].errors) == ({"value": 1.0}, {"value": 0.25})


def test_changing_its_argument_does_not_reach_the_study():
    def array_objective(x):
        value = x[0]
        x[:] = 99
        return value

    for trial in gasbfo.minimize(array_objective, BOX, budget=3).trials:
        assert trial.params[0] == trial.value

    space = {"layers": gasbfo.Choice([[8], [8, 8]]), "x": gasbfo.Float(0, 1)}
    result = gasbfo.minimize(lambda p: p["layers"].append(1) or p.pop("x"), space, budget=4)
    assert all(trial.params["x"] == trial.value and 1 not in trial.params["layers"] for trial in result.trials)


def test_current_trial_outside_an_objective_says_why():
    gasbfo.minimize(sphere, BOX, budget=1)
    with pytest.raises(RuntimeError, match="inside an objective"):
        gasbfo.current_trial()


def test_the_bar_shows_the_best_the_count_and_the_condenser(capsys):
    gasbfo.minimize(scripted([3, 1.25, 2]), BOX, budget=3, progress=True)
    last = capsys.readouterr().err.split("\r")[-1]
    assert all(part in last for part in ("3/3", "left", "best 1.25", "numeric"))


def test_workers_take_a_lambda_and_a_crash_costs_one_trial():
    result = gasbfo.minimize(
        lambda x: os.abort() if gasbfo.current_trial().number == 3 else {"value": x[0], "pid": os.getpid()},
        BOX,
        budget=12,
        workers=2,
    )
    assert [trial.number for trial in result.trials if trial.state != "complete"] == [3]
    assert "signal 6" in result.trials[3].message
    assert os.getpid() not in {trial.metrics.get("pid") for trial in result.trials}


def test_a_slow_model_leaves_no_worker_idle():
    consulted, answered, finished = threading.Event(), threading.Event(), threading.Event()

    def model(digest):
        consulted.set()
        finished.wait(60)
        answered.set()
        return Emission(regions=[])

    with ThreadPoolExecutor(2) as executor:
        result = gasbfo.minimize(sphere, BOX, budget=30, seed=0, llm=model, executor=executor)
    assert (result.nfev, consulted.is_set(), answered.is_set()) == (30, True, False)
    finished.set()


def test_it_runs_outside_the_main_thread():
    with ThreadPoolExecutor(1) as executor:
        assert np.isfinite(executor.submit(gasbfo.minimize, sphere, BOX, 3).result().fun)


def test_a_constraint_on_a_name_that_the_objective_never_gives_costs_two_evaluations():
    result = gasbfo.minimize(lambda p: p["a"], {"a": (0, 1)}, budget=20, constraints=["a + z <= 1"])
    assert (result.nfev, result.success) == (2, False)
    assert "'z' is neither" in result.message
    assert all(repr(trial.params["a"]) in trial.message for trial in result.trials)
