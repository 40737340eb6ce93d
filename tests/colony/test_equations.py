"""Equations 5 to 12, against values worked out by hand."""

import math
from dataclasses import replace

import numpy as np
import pytest
from colony_runs import archive
from pytest import approx

from gasbfo.acquisition.swarm import Candidates
from gasbfo.colony import chemotaxis
from gasbfo.colony.context import Audit, Context
from gasbfo.colony.gate import admit, confident_point
from gasbfo.colony.paper import agents as life
from gasbfo.colony.paper.information import information
from gasbfo.colony.settings import PAPER
from gasbfo.colony.state import ChannelState, ColonyState
from gasbfo.pheromone import memory
from gasbfo.pheromone.emission import Region
from gasbfo.pheromone.field import Field
from gasbfo.space.box import Box
from gasbfo.surrogate.observations import Observations


def rows(vector, n=1):
    return np.tile(np.array(vector, dtype=float), (n, 1))


def test_eq5_blends_unit_gradients():
    # (-0.6, -0.8) + 0.5 * (0, 1) = (-0.6, -0.3), which points along (-2, -1).
    direction = chemotaxis.run_direction(rows([0, 7]), rows([30, 40]), 0.5)
    assert direction[0] == approx([-2 / math.sqrt(5), -1 / math.sqrt(5)])


def test_eq6_tumbling_grows_with_disagreement():
    assert chemotaxis.tumble_probability(np.array([1, 0.75, 0, -1]), PAPER) == approx([0.1, 0.25, 0.7, 0.7])


def test_eq12_is_the_cosine_with_the_descent():
    assert chemotaxis.agreement(rows([3, 4]), rows([-12, -5])) == approx([56 / 65])


@pytest.mark.parametrize(
    ("pull", "guard", "fires", "runs"),
    [([0, 0], True, False, 0.9), ([3, 4], True, False, 0.66), ([1, 7], True, True, 0), ([-1, 1], False, False, 0.3)],
)
def test_share_of_agents_that_run(pull, guard, fires, runs):
    pull, gradient = rows(pull, 20_000), rows([-1, 0], 20_000)
    heading, guarded = chemotaxis.directions(pull, gradient, replace(PAPER, guard=guard), np.random.default_rng(0))
    assert (guarded == fires).all()
    assert np.linalg.norm(heading, axis=1) == approx(1)
    assert (heading == chemotaxis.run_direction(pull, gradient, 0.5)).all(1).mean() == approx(runs, abs=0.01)


def test_steps_shrink_from_8_to_1_percent_of_the_diagonal():
    assert [chemotaxis.step_length(t, 4, PAPER.first_step, PAPER.last_step) for t in (0, 1 / 3, 1)] == approx(
        [0.16, 0.08, 0.02]
    )


def test_walls_reflect():
    assert chemotaxis.reflect(np.array([-0.1, 0, 0.4, 1, 1.25, 2.5])) == approx([0.1, 0, 0.4, 1, 0.75, 0.5])


def test_eq7_pays_only_good_surprises():
    agents = life.hatch(np.zeros((2, 1)))
    agents.health[:] = [1, 2]
    life.reward(agents, 0, 0.5, 0.9)
    assert agents.health == approx([1.4, 1.8])
    life.reward(agents, 1, -3, 0.9)
    assert agents.health == approx([1.26, 1.62])


def test_eq8_is_a_softmax():
    assert life.parent_probability(1000 + np.log([1, 2, 5]), 1) == approx([1 / 8, 2 / 8, 5 / 8])
    assert life.parent_probability(np.log([1, 3]), 2) == approx([0.1, 0.9])


def test_children_of_the_healthy_replace_the_weaker_half():
    agents = life.hatch(np.array([[0.1], [0.3], [0.5], [0.9]]))
    agents.health[:] = [1, 3, 2, 50]
    life.reproduce(agents, PAPER, np.random.default_rng(0))
    assert agents.position[:, 0] == approx([0.9, 0.3, 0.9, 0.9], abs=0.04)
    assert len(np.unique(agents.position)) == 4
    assert agents.health.tolist() == [0, 3, 0, 50]


def test_eq9_is_half_uniform_and_half_the_field():
    # The bump on the wall has half its mass outside, so the inner one holds 2/3 of the field; 68.27% is within 1 sd.
    field = Field([Region((0.0,), 0.05, 0.5), Region((0.6,), 0.05, 0.5)], 1)
    x = life.restarts(40_000, field, np.random.default_rng(0))
    assert (abs(x - 0.6) < 0.05).mean() == approx(0.5 * 0.1 + 0.5 * 2 / 3 * 0.6827, abs=0.007)
    assert ((x > 0) & (x < 1)).all()


def test_a_quarter_of_the_agents_disperse():
    agents = life.hatch(np.zeros((10_000, 2)))
    life.disperse(agents, Field([], 2), PAPER, np.random.default_rng(0))
    assert agents.position.any(1).mean() == approx(0.25, abs=0.015)


def gate(improvements, *, spent=0, idle=0, tried=(), order=None):
    state = ColonyState(ChannelState(memory.empty(1), confident_of=order), idle=idle)
    tried = np.array([*tried, *[0.9] * spent]).reshape(-1, 1)
    context = Context(
        Box.unit(1), PAPER, state, Audit(), Observations(archive([], [], 1)), tried, 100 - len(tried), 0, 0
    )
    confident = confident_point(context)
    assert state.channel.confident_of is None
    if confident is not None:
        return confident[0], "confidence"
    candidates = Candidates(np.array([[0.1], [0.2]]), np.log(improvements))
    chosen = admit(context, candidates)
    return (
        None
        if chosen is None
        else (candidates.x[chosen, 0], "stall" if context.audit.guards["stall"] else "improvement")
    )


def test_eq10_admits_the_best_candidate_above_a_falling_threshold():
    assert gate([0.011, 0.02]) == (0.2, "improvement")
    assert gate([0.011, 0.02], tried=[0.2]) == (0.1, "improvement")
    assert gate([0.0041, 0.001], spent=58) is None
    assert gate([0.0041, 0.001], spent=60) == (0.1, "improvement")


def test_the_stall_guard_admits_after_five_idle_iterations():
    assert gate([1e-9, 1e-8], idle=4) is None
    assert gate([1e-9, 1e-8], idle=5) == (0.2, "stall")


def test_confidence_orders_one_untested_point():
    assert gate([1e-9, 1e-8], order=(0.7,)) == (0.7, "confidence")
    assert gate([1e-9, 1e-8], order=(0.7,), tried=[0.7]) is None


@pytest.mark.parametrize(
    ("counts", "bits"),
    [([0, 0, 0, 0], 0), ([5, 0, 0, 5], 1), ([1, 2, 3, 6], 0), ([3, 1, 1, 3], 0.188722), ([2, 0, 1, 1], 0.311278)],
)
def test_eq11_is_mutual_information_in_bits(counts, bits):
    assert information(counts) == approx(bits, abs=1e-6)
