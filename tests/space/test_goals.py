import json
import math

import numpy as np
import pytest

from gasbfo import Float
from gasbfo.space.goals import Goals, define, pareto_mask

SPACE = {"span": (0, 2), "flap": ["none", "slotted"], "angle": Float(0, 40, when={"flap": "slotted"})}


def test_losses_are_minimised():
    assert Goals({"drag": "min", "lift": "max"}).losses({"lift": 2, "drag": 1}).tolist() == [1, -2]
    assert Goals("max").losses({"value": 3}).tolist() == [-3]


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
    metrics = {"drag": 1, "lift": 0.5}
    assert goals.violations({"span": 0.5, "flap": "slotted", "angle": 30}, metrics) == pytest.approx([-0.6, -1, 5])
    assert goals.violations({"span": 0.5, "flap": "none"}, metrics)[2] == 0
    assert len(goals.constraint_labels) == 3


def len_ok(point):
    return len(point) <= 3


def test_an_undefined_constraint_is_broken():
    _, goals = define(SPACE, None, ["sqrt(lift) >= 1"])
    assert [goals.violations({}, {"lift": lift})[0] for lift in (-1, math.nan, 4)] == [1, 1, -1]


def test_a_name_past_the_end_of_an_array_is_no_metric():
    with pytest.raises(ValueError, match="'x2' is not among the parameters"):
        define([(0, 1)] * 2, None, ["x1 + x2 <= 1"])


def test_the_pareto_filter_agrees_with_the_definition():
    losses = np.random.default_rng(0).integers(6, size=(200, 3)).astype(float)
    losses = losses[losses.sum(axis=1) > 5]
    expected = [not ((losses <= row).all(axis=1) & (losses < row).any(axis=1)).any() for row in losses]
    assert pareto_mask(losses).tolist() == expected
    assert pareto_mask(np.empty((0, 2))).shape == (0,)
