import numpy as np
import pytest
from colony_runs import archive
from pytest import approx

from gasbfo.surrogate.observations import Observations


def values(y, g=None, seed=0):
    return Observations(archive(np.zeros(len(y)), y, 1, g=g), [seed])


def test_plain_values_are_only_shifted_and_scaled():
    found = values([5, 1, 5, 1])
    assert found.regret == approx([2, 0, 2, 0])
    assert found.loss(found.regret) == approx([5, 1, 5, 1])


@pytest.mark.parametrize("bad", [[np.nan], [1e50], [1e50] * 9, [1e308, 1e9], [np.nan, 1e50]])
def test_failures_and_penalties_rank_just_behind_the_rest(bad):
    found = values([1, 2, 3, *bad])
    natural = found.loss(found.regret)
    assert natural[:3] == approx([1, 2, 3])
    assert ((natural[3:] > 3) & (natural[3:] < 4)).all()


def test_convergence_is_no_penalty():
    found = values([0, 1e-12, 1, 2, 3, 4])
    assert found.loss(found.regret) == approx([0, 1e-12, 1, 2, 3, 4])


def test_infeasible_trials_rank_behind_feasible_ones_by_violation():
    assert values([0, 1, 5, 9], g=[2, 1, 0, -1]).regret.argsort().tolist() == [2, 3, 1, 0]


def test_several_objectives_take_turns_and_a_dominated_trial_never_leads():
    leaders = {values([[0, 100], [1, 0], [1, 100]], seed=seed).regret.argmin() for seed in range(20)}
    assert leaders == {0, 1}


def test_without_limits_models_see_exactly_the_ranking_values():
    found = values(np.random.default_rng(0).lognormal(size=20))
    assert (found.values == found.regret).all()
    assert len(found.scalarised) == 20
    assert not found.infeasible.any()


def test_models_see_an_infeasible_trials_own_value_and_no_failure():
    found = values([0, 1, 5, 9, np.nan], g=[2, 1, 0, -1, np.nan])
    assert found.scalarised.rows.tolist() == [2, 3, 1, 0]
    assert found.loss(found.scalarised.y) == approx([5, 9, 1, 0])
    assert found.infeasible.tolist() == [True, True, False, False, True]


@pytest.mark.parametrize("penalties", [[1e50], [1e9, 1e9], [1e308, 1e50]])
def test_a_penalty_counts_as_a_failure(penalties):
    assert values([1, 2, 3, *penalties]).failed.tolist() == [False] * 3 + [True] * len(penalties)


@pytest.mark.parametrize("y", [[1, 2, 3, 1e9], [0, 1e-12, 2e-12, 1, 2], [100, 100 + 1e-9, 101, 101]])
def test_a_steep_wall_or_a_plateau_is_no_failure(y):
    assert not values(y).failed.any()


def test_an_objective_is_not_trusted_where_a_flag_is_broken():
    assert values([3, 4, 5, -1, -1], g=[0, 0, 0, 1, 1]).scalarised.rows.tolist() == [0, 1, 2]
