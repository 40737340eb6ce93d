import copy
import json
import math
import pickle
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import Bounds

from gasbfo import Choice, Float, Int
from gasbfo.space.space import Space


def through_json(plain):
    return json.loads(json.dumps(plain, allow_nan=False))


@pytest.mark.parametrize(
    ("parameter", "cause"),
    [
        (Float(0, 1, log=True), "above 0"),
        (Int(-1, 5, log=True), "above 0"),
        (Float(2, 1), "above high"),
        ((2, 1), "above high"),
        (Float(0, math.inf), "finite"),
        (Float(math.nan, 1), "finite"),
        (Float(-1e308, 1e308), "finite"),
        (Int(0, 10**400), "finite"),
        (Float("0", 1), "not a number"),
        (Float(None, 1), "not a number"),
        (Int(0.5, 3), "whole"),
        (Int(0, 3, step=0), "step"),
        (Float(0, 1, step=2), "wider"),
        (Float(0, 1, log="yes"), "True or False"),
        (Choice([]), "from 1 to"),
        (Choice(range(10**12)), "100,000"),
        (Choice("abc"), "list"),
        (Choice({"a", "b"}), "list"),
        (Choice(["a", "b", "a"]), "twice"),
        (Choice([(1, 2), tuple([1, 2])]), "twice"),  # noqa: C409
        ((1, 100, "log"), "must be a Float"),
        (3, "must be a Float"),
    ],
)
def test_a_bad_parameter_is_refused_by_name(parameter, cause):
    with pytest.raises((ValueError, TypeError), match=f"'rate'.*{cause}"):
        Space({"fine": (0, 1), "rate": parameter})


@pytest.mark.parametrize("spec", [{}, [], None, "ab", (0, 1), {1: (0, 1)}, [(0, 1)] * 1001, [Choice(["a"])]])
def test_a_bad_space_is_refused(spec):
    with pytest.raises((ValueError, TypeError), match=r"space|x0|name"):
        Space(spec)


def test_short_forms():
    space = Space({"a": (0, 1), "b": range(2, 9, 3), "c": ["x", None], "d": (True, False)})
    assert list(space.parameters.values()) == [
        Float(0, 1),
        Int(2, 8, step=3),
        Choice(("x", None)),
        Choice((True, False)),
    ]


@pytest.mark.parametrize("spec", [[(0, 1), (2, 4)], np.array([[0, 1], [2, 4]]), Bounds([0, 2], [1, 4])])
def test_pairs_make_an_array_space(spec):
    space = Space(spec)
    assert space.names == ("x0", "x1")
    assert space.is_array and space.decode(np.array([0.5, 0.5])) == {"x0": 0.5, "x1": 3}


@st.composite
def parameters(draw):
    log = draw(st.booleans())
    if draw(st.booleans()):
        low = draw(st.integers(1 if log else -(10**20), 10**20))
        step = draw(st.integers(1, 50))
        return Int(low, low + step * draw(st.integers(0, 10**6) | st.integers(0, 10**30)), log=log, step=step)
    low = draw(st.floats(1e-3, 1) if log else st.floats(-1, 1).map(lambda x: round(x, 3)))
    scale = 10.0 ** draw(st.integers(-18, 18))
    width = draw(st.floats(0.1, 100))
    step = draw(st.none() | st.sampled_from([0.1, 0.03, 1 / 30, 1e-7]))
    return Float(low * scale, (low + width) * scale, log=log, step=step and step * scale)


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(parameters())
def test_every_point_is_inside_and_can_be_told_back_after_saving(parameter):
    space = Space({"p": parameter})
    stored = Space.from_plain(through_json(space.to_plain()))
    box = space.box()
    u = box.snap(np.array([[-1, 0, 1e-17, 0.123, 0.5, 0.77, 1 - 1e-16, 1, 2]]).T)
    points = [space.decode(row) for row in u]
    for point in points:
        assert type(point["p"]) is (int if isinstance(parameter, Int) else float)
        assert parameter.low <= point["p"] <= parameter.high
        assert stored.check(stored.params_from_plain(through_json(space.params_to_plain(point)))) == point
    np.testing.assert_allclose(space.encode(points), u, rtol=0, atol=1e-12)
    np.testing.assert_allclose(box.snap(u), u, rtol=0, atol=1e-15)


def test_bounds_are_reached_exactly():
    space = Space({"a": Float(1e-5, 0.3, log=True), "b": Float(0.1, 0.7), "n": Int(1, 2**70)})
    assert space.decode(np.zeros(3)) == {"a": 1e-5, "b": 0.1, "n": 1}
    assert space.decode(np.ones(3)) == {"a": 0.3, "b": 0.7, "n": 2**70}


def values_of(parameter):
    space = Space({"p": parameter})
    return [space.decode(u)["p"] for u in space.box().grid()]


def test_steps_give_the_numbers_that_people_write():
    assert values_of(Float(0, 0.7, step=0.1)) == [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
    assert values_of(Float(0, 1, step=0.3)) == [0, 0.3, 0.6, 0.9]
    assert values_of(Float(0, 1, step=1 / 3))[-1] == 1
    assert values_of(Int(1, 40, log=True)) == list(range(1, 41))
    assert values_of(Int(10**18, 10**18 + 2)) == [10**18, 10**18 + 1, 10**18 + 2]


@pytest.mark.parametrize("parameter", [Float(2.5, 2.5), Float(0, 0), Float(3, 3, log=True), Int(4, 4), Choice([7])])
def test_equal_bounds_give_one_value(parameter):
    assert values_of(parameter) == [getattr(parameter, "low", 7)]
    assert not Space({"p": parameter}).box().free.any()


def test_levels_are_equally_likely_and_a_log_scale_spreads_over_decades():
    space = Space({"n": Int(0, 3), "size": Int(1, 10**4, log=True)})
    points = [space.decode(u) for u in space.box().sample(2000, np.random.default_rng(0))]
    assert np.bincount([p["n"] for p in points]).min() > 450
    assert 50 < np.median([p["size"] for p in points]) < 100


CHOICES = [None, True, False, 1, 0, 1.0, 250, 500, "1", "None", "", (1, 2), [1, 2], (1, (2, None)), {"k": 1}, math.inf]


def test_choices_come_back_unchanged_also_from_storage():
    space = Space({"c": Choice(CHOICES)})
    stored = Space.from_plain(through_json(space.to_plain()))
    for u, choice in zip(space.box().grid(), CHOICES, strict=True):
        point = space.decode(u)
        assert point["c"] is choice
        back = stored.params_from_plain(through_json(space.params_to_plain(point)))
        assert repr(back["c"]) == repr(choice)
        assert stored.encode([back]) == u


def test_a_number_matches_a_choice_of_another_numeric_type_but_a_boolean_does_not():
    space = Space({"n": Choice([1, 250, 500])})
    assert repr(space.check({"n": np.float32(250)})) == "{'n': 250}"
    with pytest.raises(ValueError, match="'n': True is not among its choices: 1, 250, 500"):
        space.check({"n": True})


class Model:
    pass


def test_objects_are_matched_by_label_and_then_by_position():
    def make():
        return Space({"f": Choice([Model, Model(), Model(), math.sin, lambda: 1, lambda: 2])})

    first, second = make(), make()
    assert first.to_plain() == second.to_plain() == Space.from_plain(first.to_plain()).to_plain()
    for u in first.box().grid():
        plain = through_json(first.params_to_plain(first.decode(u)))
        assert second.params_from_plain(plain)["f"] is second.decode(u)["f"]


def test_a_copy_of_a_space_knows_its_own_objects():
    space = Space({"m": Choice([Model(), Model()]), "a": (0, 1)}, ["a <= 0.5"])
    for other in (copy.deepcopy(space), pickle.loads(pickle.dumps(space))):
        assert other.encode([other.decode(np.array([0.75, 0.25]))]).tolist() == [[0.75, 0.25]]


def test_told_points():
    space = Space({"rate": Float(1e-3, 1, log=True), "n": Int(0, 10, step=2), "t": Float(0, 1, step=0.1)})
    good = {"rate": 1, "n": 4.0, "t": 0.1 + 0.2}
    assert repr(space.check(good)) == "{'rate': 1.0, 'n': 4, 't': 0.3}"
    assert space.check(good | {"rate": 1 + 2e-16})["rate"] == 1
    for change in ({"rate": 2.0}, {"n": 3}, {"n": 12}, {"t": 0.33}):
        with pytest.raises(ValueError, match=repr(*change)):
            space.check(good | change)
        assert space.check(good | change, outside=True).items() >= change.items()
    for change in ({"rate": 0}, {"rate": math.nan}, {"n": 2.5}, {"n": "2"}, {"n": True}):
        with pytest.raises((ValueError, TypeError), match=repr(*change)):
            space.check(good | change, outside=True)
    with pytest.raises(ValueError, match="Did you mean 'rate'"):
        space.check(good | {"Rate": 1})
    with pytest.raises(ValueError, match="'t' has no value"):
        space.check({"rate": 1, "n": 4})
    assert space.encode([good | {"rate": 1000.0}])[0, 0] == pytest.approx(2)


def test_points_of_an_earlier_space():
    space = Space({"c": ["a", "b"], "x": Float(1, 2, log=True)})
    assert space.encodable({"c": "a", "x": 5.0})
    assert not space.encodable({"c": "gone", "x": 1.5})
    assert not space.encodable({"c": "a", "x": 0.0})
    assert space.params_from_plain({"c": {"tuple": [1]}}) == {"c": (1,)}


def test_scipy_is_not_loaded():
    code = "import sys, gasbfo.space.goals as g; g.define([(0, 1)], None, 'x0 < 1'); sys.exit('scipy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
