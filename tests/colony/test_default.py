"""The default strategy, as users meet it."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from colony_runs import Run, bowl
from pytest import approx
from scipy.spatial.distance import pdist
from threadpoolctl import threadpool_info, threadpool_limits

import gasbfo
from gasbfo.colony.settings import DEFAULT
from gasbfo.pheromone.emission import Emission, Region
from gasbfo.space.box import Box


def run(f, space, budget, **options):
    space = [(0, 1)] * space if isinstance(space, int) else space
    result = gasbfo.minimize(f, space, budget=budget, **{"seed": 0, "progress": False, **options})
    assert "numerical fault" not in result.guards
    return result


def points(trials):
    return np.array([list(trial.point.values()) for trial in trials])


def sources(result):
    return Counter(trial.source for trial in result.trials)


def test_the_default_uses_strains_and_the_paper_preset_its_forager():
    assert sources(run(bowl, 3, 30)).keys() >= {"local", "wide"}
    assert sources(run(bowl, 3, 30, strategy="paper")).keys() <= {"design", "forager", "numeric"}


def test_a_rotated_narrow_valley_is_solved_mostly_by_the_local_strains():
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]
    result = run(lambda x: np.geomspace(1, 1e4, 4) @ (turn @ (x - 0.4)) ** 2, 4, 80)
    assert result.fun < 1e-4
    assert sources(result)["local"] + sources(result)["wide"] > 3 * sources(result)["additive"]


def test_separate_dips_on_each_axis_are_found():
    def dips(x):
        return np.sum((x - 0.5) ** 2 - 2 * np.exp(-(((x - [0.1, 0.85, 0.2, 0.9]) / 0.07) ** 2)))

    assert run(dips, 4, 120).fun < -7


def test_the_scout_leaves_a_shallow_basin():
    def basins(x):
        return -np.exp(-np.sum((x - 0.25) ** 2) / 0.02) - 1.5 * np.exp(-np.sum((x - 0.8) ** 2) / 0.02)

    inside = 0.25 + 0.05 * np.random.default_rng(0).normal(size=(10, 2))
    assert sum(run(basins, 2, 100, x0=inside, seed=seed).fun < -1.49 for seed in range(60)) >= 48


def test_one_integer_parameter_is_never_paid_for_twice():
    result = run(lambda p: abs(p["n"] - 71), {"n": gasbfo.Int(1, 120)}, 100)
    assert len(np.unique(points(result.trials))) == 100
    assert result.x == {"n": 71}


def test_four_settings_are_each_evaluated_once():
    result = run(lambda p: p["a"] + p["b"], {"a": gasbfo.Choice([0, 2]), "b": gasbfo.Int(0, 1)}, 5)
    assert (result.nfev, result.fun) == (4, 0)
    assert "exhausted" in result.message


def test_thirty_integers_with_nearly_equal_rows():
    space = {f"n{i}": gasbfo.Int(0, 5) for i in range(30)}
    result = run(lambda p: sum((n - 2) ** 2 for n in p.values()), space, 500)
    assert len(np.unique(points(result.trials), axis=0)) == 500
    assert result.fun == 0


def test_categories_and_floats_are_searched_together():
    space = {"kind": gasbfo.Choice(list("abcde")), "n": gasbfo.Int(1, 20), "rate": gasbfo.Float(1e-4, 1, log=True)}
    result = run(lambda p: (p["kind"] != "d") + (p["n"] - 13) ** 2 / 50 + math.log10(p["rate"] / 0.02) ** 2, space, 50)
    assert result.x == {"kind": "d", "n": 13, "rate": approx(0.02, rel=0.02)}


@pytest.mark.parametrize("told", [0, 12])
def test_a_batch_is_spread_out(told):
    study = gasbfo.Study([(0, 1)] * 3, budget=60, seed=0)
    for _ in range(told):
        study.tell(trial := study.ask(), bowl(trial.params))
    assert pdist([study.ask().params for _ in range(11)]).min() > 0.02


@pytest.mark.parametrize("bad", [math.nan, math.inf, 1e50])
def test_failures_and_huge_penalties_neither_win_nor_flatten_the_model(bad):
    result = run(lambda x: bad if x[0] > 0.55 else bowl(x), 3, 50)
    assert result.fun < 1e-4
    assert (points(result.trials[25:])[:, 0] > 0.55).mean() < 0.25


def test_a_constant_objective_fills_the_space():
    assert pdist(points(run(lambda x: 7.0, 2, 30).trials)).min() > 0.05


@pytest.mark.parametrize(("scale", "shift"), [(1e-18, 0), (1e18, 0), (1, 1e6)])
def test_the_objectives_units_do_not_matter(scale, shift):
    assert bowl(run(lambda x: scale * bowl(x) + shift, 3, 40).x) < 1e-5


@pytest.mark.parametrize("d", [1, 6])
def test_an_optimum_on_the_bounds_is_reached_exactly(d):
    assert run(lambda x: np.exp(x).sum(), d, 30).x.tolist() == [0] * d


def test_the_objective_keeps_its_blas_threads():
    def threads():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]

    seen = []
    with threadpool_limits(2):
        run(lambda x: seen.append(threads()) or bowl(x), 2, 13)
        assert seen[-1] == threads()


def test_the_field_steers_the_coarse_strain_and_its_guard_resists_a_wrong_one():
    def search(centre):
        settings = replace(DEFAULT, strains=("coarse",), cadence=1)
        return Run(bowl, Box.unit(4), 20, settings, adviser=lambda _: [Emission((Region((centre,) * 4, 0.5, 1.0),))])

    right, wrong = search(0.3), search(0.9)
    assert right.y.min() < wrong.y.min()
    assert wrong.guards("hallucination") > right.guards("hallucination")
