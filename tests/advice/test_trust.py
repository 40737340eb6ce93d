"""A source's allowance, replayed from the archive."""

import numpy as np
import pytest

from gasbfo.advice.trust import FIRST, MOST, RIVALS, Trust, trust
from gasbfo.surrogate.archive import Archive


def archive(*rows, pending=0):
    """Each row is (source, objectives) or (source, objectives, constraint). A design row comes several times."""
    rows = [each for row in rows for each in [row] * (RIVALS if row[0] == "design" else 1)]
    n = len(rows)
    y = np.array([np.atleast_1d(row[1]) for row in rows], dtype=float).reshape(n, -1 if n else 1)
    g = np.array([row[2:] or (0,) for row in rows], dtype=float).reshape(n, 1)
    sources = tuple(row[0] for row in rows)
    return Archive(np.zeros((n, 1)), y, g, y * np.nan, np.arange(n), sources, np.zeros((pending, 1)), ("a",) * pending)


def test_a_new_source_has_a_small_allowance_which_pending_trials_use():
    assert trust(archive(), "a", [0]) == Trust(0, 0, 0, FIRST)
    assert trust(archive(pending=2), "a", [0]) == Trust(2, 0, 0, FIRST - 2)


def test_it_grows_with_new_bests_up_to_a_limit_and_shrinks_without():
    wins = [("a", -value) for value in range(1, 9)]
    assert trust(archive(("design", 0), wins[0]), "a", [0]) == Trust(1, 1, 1, FIRST + 1, last_win=3)
    assert trust(archive(("design", 0), *wins), "a", [0]) == Trust(8, 8, 8, MOST, last_win=10)
    assert trust(archive(("design", 0), *wins, *[("a", -8)] * MOST), "a", [0]).allowance == 0


def test_coming_before_the_design_is_no_merit():
    assert trust(archive(("x0", 9), ("a", 5), ("a", 4)), "a", [0]).wins == 0
    assert trust(archive(("a", 5), ("a", 4), ("design", 3)), "a", [0]).wins == 0
    assert trust(archive(("a", 1), ("design", 3), ("local", 0)), "a", [0]) == Trust(1, 1, 2, FIRST + 1, last_win=0)


def test_new_advice_buys_one_trial_however_often_it_is_given():
    spent = [("design", 0), *[("a", 1)] * FIRST]
    assert trust(archive(*spent), "a", [0]).allowance == 0
    assert trust(archive(*spent), "a", [0, 6, 7, 8]).allowance == 1
    assert trust(archive(*spent, ("a", 1)), "a", [0, 6]).allowance == 0
    assert trust(archive(*spent, ("a", -1)), "a", [0, 6]).allowance == 2


@pytest.mark.parametrize(
    ("before", "bought", "wins", "gain"),
    [
        ((1, -1), (0, 1), 0, 0),  # better, but infeasible
        ((1, 2), (9, 1), 1, 0),  # nearer to feasible
        ((1, 2), (9, -1), 1, 0),  # the first feasible one
        ((1, 0), (np.nan, np.nan), 0, 0),
        ((np.nan, np.nan), (np.nan, np.nan), 0, 0),
        ((np.nan, np.nan), (1, 0), 1, 0),
        (((1, 1), 0), ((2, 0), 0), 1, 0),  # a new point of the front
        (((1, 1), 0), ((2, 1), 0), 0, 0),
    ],
)
def test_constraints_failures_and_several_objectives(before, bought, wins, gain):
    earned = trust(archive(("design", *before), ("a", *bought)), "a", [0])
    assert (earned.wins, earned.gain) == (wins, gain)


def test_advice_that_cut_the_design_short_is_judged_against_the_first_trials_of_others():
    def wins(last):
        return trust(archive(("a", 1), ("surveyor", 5), ("surveyor", 4), ("surveyor", last)), "a", [0]).wins

    assert (wins(3), wins(0)) == (1, 0)
