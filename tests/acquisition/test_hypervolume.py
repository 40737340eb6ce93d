import numpy as np
import pytest

from gasbfo.acquisition.hypervolume import HypervolumeImprovement
from gasbfo.space.goals import pareto_mask

moocore = pytest.importorskip("moocore")


def gain(front, point, reference):
    return moocore.hypervolume(np.vstack([front, point]), ref=reference) - moocore.hypervolume(front, ref=reference)


@pytest.mark.parametrize("m", [2, 3, 4])
@pytest.mark.parametrize("digits", [1, 12])  # one digit makes ties and equal points
def test_a_sure_point_gains_what_an_independent_library_says(m, digits):
    rng = np.random.default_rng(m)
    points = (1.6 * rng.dirichlet(np.ones(m), 40)).round(digits)
    front, reference, candidates = points[pareto_mask(points)], np.full(m, 1.1), rng.uniform(-0.2, 1.2, (60, m))
    expected = [gain(front, point, reference) for point in candidates]
    assert np.count_nonzero(np.round(expected, 9)) > 10
    found = HypervolumeImprovement(front, reference, np.ones(m)).expected(candidates, np.full_like(candidates, 1e-12))
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("m", [2, 3])
def test_the_expectation_agrees_with_sampling(m):
    rng = np.random.default_rng(0)
    front, reference, mean, sd = rng.dirichlet(np.ones(m), 8), np.ones(m), np.full(m, 0.45), np.linspace(0.1, 0.3, m)
    sampled = np.mean([gain(front, point, reference) for point in rng.normal(mean, sd, (4000, m))])
    assert HypervolumeImprovement(front, reference, np.ones(m)).expected(mean[None], sd[None]) == pytest.approx(
        [sampled], rel=0.07
    )


def test_a_front_beyond_the_reference_dominates_nothing():
    frontier = HypervolumeImprovement(np.array([[2.0, 0.0]]), np.ones(2), np.ones(2))
    assert frontier.expected(np.array([[0.5, 0.2]]), np.full((1, 2), 1e-12)) == pytest.approx([0.4])
