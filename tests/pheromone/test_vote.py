import math

import pytest
from pytest import approx

from gasbfo.pheromone.emission import Emission, Region
from gasbfo.pheromone.vote import clip_weights, vote


def draw(*centres, weight=0.5, **more):
    return Emission(tuple(Region((centre,), 0.05, weight) for centre in centres), **more)


def test_a_majority_keeps_a_region_and_averages_it():
    draws = [draw(0.20, 0.8, weight=0.3), draw(0.22, 0.8, weight=0.4), draw(0.24, weight=0.8), draw(0.5), draw()]
    (region,) = vote(draws, 1).regions
    assert (*region.centre, region.lengthscale, region.weight) == approx((0.22, 0.05, 0.5))


def test_a_draw_votes_once_a_cluster():
    assert vote([draw(0.2, 0.21, 0.22), draw(), draw()], 1).regions == ()


def test_the_five_heaviest_survive():
    regions = [Region((i / 7,), 0.02, 0.1 + i / 10) for i in range(6)]
    draws = [Emission(tuple(regions[:i] + regions[i + 1 :])) for i in range(5)]
    assert [r.weight for r in vote(draws, 1).regions] == approx([0.6, 0.5, 0.4, 0.3, 0.2])


def test_confidence_and_focus_need_a_majority():
    sure = [draw(0.5, confident=True, focus=(focus,)) for focus in (0.1, 0.5, 0.6)]
    most, few = vote([*sure, draw(), draw()], 1), vote([*sure, draw(), draw(), draw()], 1)
    assert (most.confident, most.focus, few.confident, few.focus) == (True, (0.5,), False, None)


@pytest.mark.parametrize(
    "region",
    [Region((0.1, 0.2), 0.1, 1), Region((math.nan,), 0.1, 1), Region((0.1,), math.nan, 1), Region((0.1,), 0.1, -1)],
)
def test_a_malformed_region_has_no_vote(region):
    assert vote([Emission((region,))], 1).regions == ()


def test_numbers_are_brought_into_range():
    voted = vote([Emission((Region((7,), 0, math.inf),), focus=(-3,))], 1)
    assert (voted.regions, voted.focus) == ((Region((1,), 0.01, 1),), (0,))


@pytest.mark.parametrize(
    ("weights", "expected", "fired"),
    [([0.1, 0.1], [0.5, 0.5], False), ([0.4, 0.1], [0.6, 0.2], True), ([0.2], [0.6], True)],
)
def test_weights_are_normalised_and_capped(weights, expected, fired):
    emission, clipped = clip_weights(Emission(tuple(Region((0.5,), 0.1, weight) for weight in weights)))
    assert [r.weight for r in emission.regions] == approx(expected)
    assert clipped == fired
