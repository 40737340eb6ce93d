import json
import math
from collections import namedtuple

import numpy as np
import pytest

from gasbfo import Float
from gasbfo.space.goals import Goals, define, pareto_mask

SPACE = {"span": (0, 2), "flap": ["none", "slotted"], "angle": Float(0, 40, when={"flap": "slotted"})}


@pytest.mark.parametrize("returned", [2, np.float32(2), np.array(2), np.array([[2.0]]), [2], {"value": 2}])
def test_one_number_in_any_wrapping(returned):
    assert repr(Goals().read(returned)) == "{'value': 2.0}"


@pytest.mark.parametrize("returned", [None, "2", (1, 2), np.zeros(2), 1j, {"value": "high"}])
def test_anything_else_is_refused(returned):
    with pytest.raises(TypeError, match="a number"):
        Goals().read(returned)


def test_named_metrics():
    goals = Goals({"lift": "max"})
    assert goals.read(3) == {"lift": 3}
    assert goals.read({"lift": 3, "drag": np.float64(1), "log": "run.txt"}) == {"lift": 3, "drag": 1}
    assert goals.losses({"lift": 3}).tolist() == Goals("max").losses({"value": 3}).tolist() == [-3]
    assert Goals().read({"loss": 1}) == {"loss": 1, "value": 1}
    with pytest.raises(ValueError, match="Did you mean 'Lift'"):
        goals.read({"Lift": 3})
    with pytest.raises(ValueError, match="objectives="):
        Goals().read({"lift": 3, "drag": 1})


def test_several_objectives():
    goals = Goals({"drag": "min", "lift": "max"})
    for returned in ((1, 2), np.array([1, 2]), {"lift": 2, "drag": 1}, namedtuple("Forces", "lift drag")(2, 1)):
        assert goals.losses(goals.read(returned)).tolist() == [1, -2]
    assert np.isnan(goals.losses(goals.read(math.nan))).all()
    with pytest.raises(TypeError, match="2 numbers"):
        goals.read(1.0)


@pytest.mark.parametrize("objectives", [{}, dict.fromkeys("abcde", "min"), {"a": "up"}, {1: "min"}, ["a"], "loss"])
def test_bad_objectives(objectives):
    with pytest.raises((ValueError, TypeError), match=r"[Oo]bjective"):
        Goals(objectives)


def test_constraints_are_split_by_what_they_name():
    space, goals = define(
        SPACE, {"drag": "min"}, ["span <= 1", "0.4 <= lift / span <= 2", "angle * lift <= 10", len_ok]
    )
    assert [each.label for each in space.constraints] == ["span <= 1", "len_ok"]
    goals = Goals.from_plain(json.loads(json.dumps(goals.to_plain()))).bind(space)
    metrics = goals.read({"drag": 1, "lift": 0.5})
    assert goals.violations({"span": 0.5, "flap": "slotted", "angle": 30}, metrics) == pytest.approx([-0.6, -1, 5])
    assert goals.violations({"span": 0.5, "flap": "none"}, metrics)[2] == 0
    assert len(goals.constraint_labels) == 3


def len_ok(point):
    return len(point) <= 3


def test_an_undefined_constraint_is_broken():
    _, goals = define(SPACE, None, ["sqrt(lift) >= 1"])
    assert [goals.violations({}, {"lift": lift})[0] for lift in (-1, math.nan, 4)] == [1, 1, -1]


def test_a_mistyped_name_gets_a_suggestion():
    _, goals = define(SPACE, None, ["spam <= 1"])
    with pytest.raises(ValueError, match=r"'spam <= 1'.*Did you mean 'span'"):
        goals.read(1.0)
    assert math.isnan(goals.read(math.nan)["value"])
    with pytest.raises(ValueError, match="'x2' is not among the parameters"):
        define([(0, 1)] * 2, None, ["x1 + x2 <= 1"])


def test_the_pareto_filter_agrees_with_the_definition():
    losses = np.random.default_rng(0).integers(6, size=(200, 3)).astype(float)
    losses = losses[losses.sum(axis=1) > 5]
    expected = [not ((losses <= row).all(axis=1) & (losses < row).any(axis=1)).any() for row in losses]
    assert pareto_mask(losses).tolist() == expected
    assert pareto_mask(np.empty((0, 2))).shape == (0,)
