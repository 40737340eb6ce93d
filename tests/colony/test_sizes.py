"""Many labels, and results of extreme size."""

import math
import tracemalloc

import numpy as np
import pytest

import gasbfo
from gasbfo import Choice, Study
from gasbfo.domain import Domain
from gasbfo.gp.metric import Metric

SQUARE = {"x": (0, 1), "y": (0, 1)}
SIZES = [1e308, 1e160, 1e-160, 1e-305]


def bowl(p):
    return (p["x"] - 0.3) ** 2 + (p["y"] - 0.6) ** 2


def run(objective, error=None, **options):
    study = Study(SQUARE, budget=25, seed=0, **options)
    for _ in range(25):
        trial = study.ask()
        study.tell(trial, objective(trial.params), error=error)
    result = study.result()
    assert "numerical fault" not in result.guards
    return result


@pytest.mark.parametrize(("axes", "labels"), [(1, 4_000), (1, 10_000), (40, 250)])
def test_memory_is_linear_in_the_labels_through_a_run_and_its_resumption(axes, labels, tmp_path):
    space = {f"c{j}": Choice([f"compound {i}" for i in range(labels)]) for j in range(axes)} | SQUARE
    Study(SQUARE).ask()  # loads the libraries
    tracemalloc.start()
    try:
        for budget in (40, 55):
            result = gasbfo.minimize(bowl, space, budget=budget, seed=0, storage=tmp_path / "study.db")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert result.nfev == 55 and result.fun < 0.02 and peak < 40e6


def test_labels_that_share_columns_still_lie_about_equally_far_apart():
    embedded = Metric(Domain.of(10_000)).embed((np.arange(0, 400)[:, None] + 0.5) / 10_000)
    distances = np.linalg.norm(embedded[1:] - embedded[0], axis=1)
    np.testing.assert_allclose(distances, 0.5**0.5, rtol=0.2)


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("strategy", ["default", "paper"])
def test_the_size_of_the_results_does_not_matter(size, strategy):
    assert run(lambda p: size * p["x"], strategy=strategy).x["x"] < 0.01
    assert run(lambda p: -size * p["x"], strategy=strategy).x["x"] > 0.99
    assert bowl(run(lambda p: size * (3 * bowl(p) - 1.5), strategy=strategy).x) < 1e-3


@pytest.mark.parametrize("size", SIZES)
def test_nor_that_of_a_constrained_metric_or_of_one_of_several_objectives(size):
    result = run(lambda p: {"value": bowl(p), "load": size * (2 * p["x"] - 1)}, constraints=f"load >= {size / 2}")
    assert result.x == pytest.approx({"x": 0.75, "y": 0.6}, abs=0.01)
    result = run(lambda p: (size * (2 * p["x"] - 1), bowl(p)), objectives={"a": "max", "b": "min"})
    assert len(result.pareto) >= 12


@pytest.mark.parametrize("size", SIZES)
def test_the_estimate_under_noise_comes_back_in_the_objectives_units(size):
    rng = np.random.default_rng(0)
    result = run(lambda p: size * (bowl(p) - 0.5 + 0.01 * rng.normal()), error=0.01 * size)
    assert result.interval[0] < result.fun < result.interval[1]
    assert result.fun / size == pytest.approx(-0.5, abs=0.03)


@pytest.mark.parametrize("error", SIZES)
def test_a_standard_error_out_of_all_proportion_leaves_the_estimate_finite(error):
    result = run(bowl, error=error)
    assert all(map(math.isfinite, (result.fun, *result.interval)))


def test_a_huge_penalty_does_not_flatten_the_other_results():
    assert run(lambda p: bowl(p) if p["x"] < 0.6 else 1.7e308).fun < 1e-6
