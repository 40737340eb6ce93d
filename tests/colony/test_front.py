"""Several objectives, through the interfaces that users call."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from gasbfo import Choice, Float, Int, Study, minimize
from gasbfo.colony.strains import front

TWO = {"f": "min", "g": "min"}


def concave(x):
    """The front is g = 1 - f ** 2, where all but x[0] are 0.4. No weighted sum finds its inside."""
    return x[0], 1 - x[0] ** 2 + 4 * ((x[1:] - 0.4) ** 2).sum()


def values(trials):
    return np.array([list(trial.metrics.values()) for trial in trials])


def test_a_concave_front_is_found_evenly_and_to_its_ends():
    f, g = values(minimize(concave, [(0, 1)] * 3, budget=50, seed=0, objectives=TWO).pareto).T
    assert np.median(g - 1 + f**2) < 1e-3
    assert f[0] < 0.01 and f[-1] > 0.99
    assert np.diff(f).max() < 0.15


def test_directions_and_units_do_not_matter():
    def scaled(x):
        f, g = concave(x)
        return 1e-18 * f, -1e18 * g

    result = minimize(scaled, [(0, 1)] * 3, budget=40, seed=0, objectives={"f": "min", "g": "max"})
    f, g = (values(result.pareto) * [1e18, -1e-18]).T
    assert len(f) > 15
    assert np.median(g - 1 + f**2) < 3e-3


@pytest.mark.parametrize("m", [3, 4])
def test_each_objective_gets_near_its_own_best(m):
    centres = np.random.default_rng(0).uniform(0.1, 0.9, (m, 3))
    goals = {f"f{j}": "min" for j in range(m)}
    result = minimize(lambda x: tuple(((x - centres) ** 2).sum(1)), [(0, 1)] * 3, budget=45, seed=0, objectives=goals)
    assert len(result.pareto) > 25
    assert (values(result.pareto).min(0) < 0.05).all()


@pytest.mark.parametrize("second", [lambda f: 2 * f, lambda f: 7.0], ids=["agreeing", "constant"])
def test_objectives_that_do_not_conflict_share_their_best(second):
    def both(x):
        f = ((x - 0.3) ** 2).sum()
        return f, second(f)

    result = minimize(both, [(0, 1)] * 2, budget=35, seed=0, objectives=TWO)
    assert values(result.pareto)[0, 0] < 1e-4
    assert "numerical fault" not in result.guards


def test_constraints_failures_and_conditions_combine():
    space = {"a": Float(0, 1), "b": Float(0, 1), "kind": Choice(["x", "y"]), "n": Int(0, 5, when={"kind": "y"})}

    def f(p):
        extra = 0.1 * abs(p["n"] - 2) if "n" in p else 0.3
        return np.nan if p["b"] > 0.75 else {"f": p["a"], "g": 1 - p["a"] + p["b"] + extra, "lift": p["b"] ** 2}

    result = minimize(f, space, budget=60, seed=0, objectives=TWO, constraints=["lift >= 0.09", "a + b <= 1.2"])
    found = values(result.pareto)
    assert len(found) > 15
    assert np.median(found[:, 0] + found[:, 1]) < 1.31
    assert sum(trial.state == "failed" for trial in result.trials[25:]) <= 2


def test_a_feasible_point_is_sought_first():
    def f(x):
        return {"f": x[0], "g": -x[0] + x[1], "miss": ((x - 0.8) ** 2).sum()}

    result = minimize(f, [(0, 1)] * 3, budget=50, seed=0, objectives=TWO, constraints=["miss <= 0.01"])
    assert not any(trial.feasible for trial in result.trials if trial.source == "design")
    assert len(result.pareto) > 8


def test_a_batch_spreads_along_the_front():
    study = Study([(0, 1)] * 2, budget=60, seed=0, objectives=TWO)
    for _ in range(20):
        trial = study.ask()
        study.tell(trial, concave(trial.params))
    assert pdist([study.ask().params for _ in range(11)]).min() > 0.005


def test_a_grid_is_exhausted_without_repeats():
    space = {"a": Int(0, 4), "b": Int(0, 4)}
    result = minimize(lambda p: (p["a"], p["b"] - p["a"]), space, budget=30, seed=0, objectives=TWO)
    assert len({repr(trial.point) for trial in result.trials}) == result.nfev == 25
    assert [trial.point for trial in result.pareto] == [{"a": a, "b": 0} for a in range(5)]


def test_under_noise_the_search_stays_on_the_true_front():
    rng = np.random.default_rng(0)
    result = minimize(
        lambda x: tuple(concave(x) + rng.normal(0, [0, 0.05])), [(0, 1)] * 3, budget=70, seed=0, objectives=TWO
    )
    late = np.array([trial.params for trial in result.trials[45:]])
    assert [trial.source for trial in result.trials].count("probe") == 2
    assert np.median(4 * ((late[:, 1:] - 0.4) ** 2).sum(1)) < 0.03
    assert np.ptp(late[:, 0]) > 0.5


def test_a_front_too_large_for_one_ask_is_still_filled(monkeypatch):
    monkeypatch.setattr(front, "MOST_ROWS", 30)
    monkeypatch.setattr(front, "MOST_POINTS", 8)
    f, g = values(minimize(concave, [(0, 1)] * 2, budget=60, seed=0, objectives=TWO).pareto).T
    assert len(f) > 35
    assert np.median(g - 1 + f**2) < 1e-3
    assert np.diff(f).max() < 0.15
