"""Constraints on metrics, optima on constraints, and failing regions, as users meet them."""

import math

import numpy as np
import pytest
from pytest import approx

import gasbfo
from gasbfo import Choice, Float, Int, Study

CUBE = [(0, 1)] * 3
CORNER = 3**-0.5  # where the unit ball is furthest along the diagonal


def run(f, space=CUBE, budget=40, **options):
    result = gasbfo.minimize(f, space, budget=budget, seed=0, progress=False, **options)
    assert "numerical fault" not in result.guards
    return result


def ball(x):
    return {"value": -x.sum(), "size": x @ x}


def bowl(x):
    return ((x - [0.62, 0.3, 0.4]) ** 2).sum()


def lost(trials):
    return sum(trial.state == "failed" or trial.value == 1e50 for trial in trials)


@pytest.mark.parametrize("scale", [1, 1e-18, 1e18])
def test_an_optimum_on_a_curved_constraint_is_found_precisely_in_any_units(scale):
    result = run(lambda x: {"value": -x.sum() / scale, "size": x @ x * scale}, constraints=[f"size <= {scale}"])
    assert result.x == approx([CORNER] * 3, abs=0.01)
    assert -3 * CORNER <= result.fun * scale < -3 * CORNER + 1e-4


def test_the_best_is_feasible_in_every_view_though_better_values_were_seen():
    result = run(ball, budget=15, constraints=["size <= 1"])
    assert min(trial.value for trial in result.trials) < result.fun
    for trial in [result.best, result.recommended, result.study.best, *result.pareto]:
        assert trial.metrics["size"] <= 1


def test_a_feasible_region_too_small_to_hit_by_chance_is_sought_first():
    result = run(lambda x: {"value": x.sum(), "miss": bowl(x)}, budget=30, constraints=["miss <= 0.0004"])
    assert result.fun == approx(1.32 - 0.02 * 3**0.5, abs=0.002)


def test_with_nothing_feasible_the_search_nears_it_and_says_so():
    result = run(lambda x: {"value": x.sum(), "miss": bowl(x)}, budget=25, constraints=["miss <= -0.01"])
    assert (result.x, result.fun, result.success) == (None, None, False)
    assert "miss <= -0.01" in result.message
    assert min(trial.metrics["miss"] for trial in result.trials) < 0.01


def test_a_narrow_band_stands_in_for_an_equality():
    result = run(lambda x: {"value": x[0] + 2 * x[1] + x[2], "size": x @ x}, constraints=["1.499 <= size <= 1.501"])
    assert result.fun == approx(1 + 0.499**0.5, abs=0.001)


def test_a_constant_objective_leaves_a_search_for_feasible_points():
    result = run(lambda x: {"value": 7, "miss": bowl(x)}, budget=30, constraints=["miss <= 0.01"])
    assert sum(trial.metrics["miss"] <= 0.01 for trial in result.trials) >= 5


@pytest.mark.parametrize(
    "metric",
    [
        lambda x: float(x[0] > 0.66),
        lambda x: max(x[0] - 0.66, 0),
        lambda x: math.ceil(10 * (x[0] - 0.66)),
        lambda x: 1e50 if x[0] > 0.8 else x[0] - 0.66,
        lambda x: math.nan if x[0] > 0.8 else x[0] - 0.66,
        lambda x: math.exp(40 * (x[0] - 0.66)) - 1,
    ],
    ids=["flag", "cut off", "count", "penalty", "undefined", "steep"],
)
def test_metrics_as_people_report_them(metric):
    result = run(lambda x: {"value": bowl(x) - 0.2 * x[0], "g": metric(x)}, budget=50, constraints=["g <= 0"])
    assert result.x == approx([0.66, 0.3, 0.4], abs=0.03)


def test_a_mixture_ends_on_its_face():
    target = np.array([0.7, 0.5, 0.1, -0.3, 0.4])
    result = run(lambda x: ((x - target) ** 2).sum(), [(0, 1)] * 5, constraints=["x0 + x1 + x2 + x3 + x4 == 1"])
    assert result.x == approx([0.5, 0.3, 0, 0, 0.2], abs=0.002)


def test_constraints_on_parameters_and_on_metrics_meet():
    result = run(ball, constraints=["size <= 1", lambda x: x[0] ** 2 - 0.04])
    assert result.fun == approx(-0.2 - 2 * 0.48**0.5, abs=1e-4)


def test_integers_and_conditions():
    space = {
        "ribs": Int(1, 8),
        "skin": Float(0.1, 2),
        "core": Choice(["none", "foam"]),
        "depth": Float(0, 1, when={"core": "foam"}),
    }

    def panel(p):
        depth = p.get("depth", 0)
        return {"value": p["ribs"] + 4 * p["skin"] + depth, "stiffness": p["ribs"] * p["skin"] * (1 + depth)}

    result = run(panel, space, 60, constraints=["stiffness >= 4.5"])
    assert result.x == {"ribs": 3, "skin": approx(0.75, abs=0.01), "core": "foam", "depth": approx(1, abs=0.02)}


def test_batches_stay_distinct_and_converge():
    study = Study(CUBE, budget=48, seed=0, constraints=["size <= 1"])
    for _ in range(12):
        for trial in [study.ask() for _ in range(4)]:
            study.tell(trial, ball(trial.params))
    assert len({tuple(trial.params) for trial in study.trials}) == 48
    assert study.best.value == approx(-3 * CORNER, abs=0.002)


def test_a_noisy_constraint_is_followed_to_within_its_noise():
    rng = np.random.default_rng(0)
    result = run(lambda x: {"value": -x.sum(), "size": x @ x + rng.normal(0, 0.02)}, constraints=["size <= 1"])
    assert result.x @ result.x == approx(1, abs=0.08)
    assert result.fun < -3 * CORNER + 0.05


def test_a_noisy_objective_with_a_constraint_and_failures():
    rng = np.random.default_rng(0)

    def f(x):
        return math.nan if x[1] > 0.8 else {"value": -x.sum() + rng.normal(0, 0.05), "size": x @ x}

    result = run(f, budget=60, constraints=["size <= 1"])
    assert result.x @ result.x <= 1
    assert result.x.sum() > 3 * CORNER - 0.1


def test_two_objectives_with_a_constraint_and_failures():
    def f(x):
        return math.nan if x[2] > 0.7 else {"a": x[0], "b": x[1], "size": x[:2] @ x[:2]}

    result = run(f, objectives={"a": "max", "b": "max"}, constraints=["size <= 1"])
    assert all(trial.metrics["size"] <= 1 for trial in result.pareto)
    assert sum(trial.metrics["size"] > 0.95 for trial in result.pareto) >= 8


@pytest.mark.parametrize("failure", [lambda: math.nan, lambda: -math.inf, lambda: 1 / 0, lambda: 1e50])
def test_a_failing_third_next_to_the_optimum_is_avoided(failure):
    result = run(lambda x: failure() if x[0] > 0.66 else bowl(x))
    assert 0 <= result.fun < 1e-4
    assert lost(result.trials[:10]) >= 3
    assert lost(result.trials[10:]) <= 5


def test_a_slope_that_leads_into_failures_is_followed_to_the_edge():
    result = run(lambda x: math.nan if x[0] > 0.5 else bowl(x), budget=70)
    assert result.x == approx([0.5, 0.3, 0.4], abs=0.02)
    assert lost(result.trials[10:]) < 30  # bisecting the edge would lose half


def test_random_failures_do_not_stall_the_search():
    rng = np.random.default_rng(0)
    assert run(lambda x: math.nan if rng.random() < 0.25 else bowl(x), budget=60).fun < 1e-4


def test_a_single_success_is_enough_to_go_on_from():
    result = run(lambda x: bowl(x) if bowl(x) < 0.04 else math.nan, budget=60, x0=[0.5, 0.35, 0.45])
    assert result.fun < 1e-3


def test_a_stopped_run_resumes_exactly(tmp_path):
    def f(x):
        return math.nan if x[1] > 0.7 else ball(x)

    options = {"budget": 24, "constraints": ["size <= 1"]}
    with Study(CUBE, seed=0, storage=tmp_path / "study.db", **options) as study:
        for _ in range(16):
            trial = study.ask()
            study.tell(trial, f(trial.params))
    resumed, whole = run(f, storage=tmp_path / "study.db", **options), run(f, **options)
    assert [trial.point for trial in resumed.trials] == [trial.point for trial in whole.trials]
