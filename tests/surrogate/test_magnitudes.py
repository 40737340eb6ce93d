import numpy as np
import pytest

from gasbfo.surrogate.magnitudes import reports_failure, without_penalties

SCORE = np.float32(0.99)
NEXT_SCORE = np.nextafter(SCORE, np.float32(1))
TIES = {
    "a sum": [0.3, 0.1 + 0.2],
    "long sums": 0.3 + np.spacing(0.3) * np.arange(40),
    "a difference": [0, 0.1 + 0.2 - 0.3],
    "both precisions": [0.3, np.float32(0.3)],
    "printed float32": [0.3, 0.30000001, 0.30000004],
    "scores": [-SCORE, -NEXT_SCORE],
    "error rates": [1 - SCORE, 1 - NEXT_SCORE],
    "no errors": [0, np.finfo(np.float32).epsneg],
}


@pytest.mark.parametrize("tie", TIES)
@pytest.mark.parametrize("others", [[1, 2], [1, 1], [0.5]])
def test_round_off_makes_no_cliff(tie, others):
    y = np.array([*TIES[tie], *others], dtype=float)
    assert without_penalties(y).tolist() == y.tolist()
    assert not reports_failure(y).any()


@pytest.mark.parametrize("tie", TIES)
@pytest.mark.parametrize("others", [[], [1, 2]])
def test_a_penalty_beyond_a_tie_is_flattened_and_stays_last(tie, others):
    y = np.array([*TIES[tie], *others, 1e50], dtype=float)
    found = without_penalties(y)
    assert found[:-1].tolist() == y[:-1].tolist()
    assert y[:-1].max() < found[-1] < 2.5
    assert reports_failure(y).nonzero()[0].tolist() == [len(y) - 1]


@pytest.mark.parametrize(
    ("results", "penalty"),
    [
        ([1e9 + 1, 1e9 + 2, 1e9 + 3], 1e20),
        (-1e7 + np.linspace(0, 0.3, 10), 0),
        ([1e-9, 2e-9, 3e-9], 1),
        ([0.3, 0.30001], 1),
        ([0, 1, 2], 1e5),
    ],
)
def test_small_differences_that_are_real_still_show_a_penalty(results, penalty):
    found = without_penalties(np.array([*results, penalty], dtype=float))
    assert found[:-1].tolist() == list(results)
    assert (found[-1] - max(results)) / np.ptp(results) == pytest.approx(0.1, rel=1e-5)
