import math

import numpy as np
import pytest

from gasbfo import Choice, Float, Int
from gasbfo.space.box import Box
from gasbfo.space.space import Space

NESTED = {
    "degree": Int(2, 4, when={"kernel": "poly"}),  # declared before its parent
    "model": Choice(["svm", "tree", "net"]),
    "kernel": Choice(["rbf", "poly"], when={"model": ["svm"]}),
    "layers": Int(1, 3, when={"model": ["net"]}),
    "width": Choice([16, 32], when={"layers": range(2, 4)}),
}


def test_the_grid_holds_each_distinct_point_once():
    space = Space.from_plain(Space(NESTED).to_plain())
    points = [space.decode(u) for u in space.box().grid()]
    expected = [{"model": "tree"}, {"model": "svm", "kernel": "rbf"}, {"model": "net", "layers": 1}]
    expected += [{"model": "svm", "kernel": "poly", "degree": degree} for degree in (2, 3, 4)]
    expected += [{"model": "net", "layers": layers, "width": width} for layers in (2, 3) for width in (16, 32)]
    assert space.box().size == len(points) == 10
    assert all(point in points for point in expected)


def test_inactive_values_make_no_duplicates():
    space = Space(NESTED)
    u = space.box().snap(np.random.default_rng(0).random((2000, 5)))
    assert len(np.unique(u, axis=0)) == 10
    np.testing.assert_array_equal(space.encode([space.decode(row) for row in u[:50]]), u[:50])


def test_a_told_point_needs_exactly_its_active_parameters():
    space = Space(NESTED)
    assert space.check({"model": "tree", "kernel": "poly", "degree": None}) == {"model": "tree"}
    with pytest.raises(ValueError, match="'degree' has no value"):
        space.check({"model": "svm", "kernel": "poly"})


def test_all_conditions_must_hold_and_values_may_be_none_or_tuples():
    space = Space({"a": [None, 1], "b": [(1, 2), (3, 4)], "c": Int(0, 1, when={"a": None, "b": (1, 2)})})
    points = [space.decode(u) for u in space.box().grid()]
    assert [(p["a"], p["b"]) for p in points if "c" in p] == [(None, (1, 2))] * 2
    assert space.box().size == 5


@pytest.mark.parametrize(
    ("when", "cause"),
    [
        ({"boster": ["dart"]}, "Did you mean 'booster'"),
        ({"booster": ["drat"]}, "Did you mean 'dart'"),
        ({"booster": []}, "from 1 to"),
        ({"rate": [0.5]}, "needs to be a Choice"),
        ("booster == 'dart'", "when must be"),
    ],
)
def test_a_bad_condition_is_refused_by_name(when, cause):
    with pytest.raises((ValueError, TypeError), match=f"'drop'.*{cause}"):
        Space({"booster": ["gbtree", "dart"], "rate": (0, 1), "drop": Float(0, 1, when=when)})


@pytest.mark.parametrize("parent", ["a", "b"])
def test_a_circle_is_refused(parent):
    with pytest.raises(ValueError, match=r"circle.*'a'"):
        Space({"a": Int(0, 1, when={parent: 1}), "b": Int(0, 1, when={"a": 1})})


def test_many_switches_are_counted_without_listing_them():
    switches = {f"s{i}": Choice([False, True]) for i in range(40)}
    box = Space(switches | {f"n{i}": Int(1, 2, when={f"s{i}": True}) for i in range(40)}).box()
    assert box.size == 3**40
    with pytest.raises(ValueError, match="200,000"):
        box.grid()


def test_held_values():
    space = Space({"booster": ["gbtree", "dart"], "drop": Float(0, 1, when={"booster": "dart"}), "n": Int(1, 3)})
    assert space.box().size == math.inf
    assert len(space.box({"booster": "gbtree"}).grid()) == space.box({"booster": "gbtree"}).size == 3
    box = space.box({"drop": 0.123, "n": 2})
    assert box.free.tolist() == [True, False, False]
    assert [space.decode(u, {"drop": 0.123}) for u in box.grid()] == [
        {"booster": "gbtree", "n": 2},
        {"booster": "dart", "drop": 0.123, "n": 2},
    ]
    with pytest.raises(ValueError, match="'n': 9 is outside"):
        space.box({"n": 9})


def test_neighbours():
    space = Space({"n": Int(1, 1000, log=True), "c": ["a", "b", "c"], "x": (0, 1)}, ["n <= 500"])
    near = space.box().neighbours(space.encode([{"n": 500, "c": "b", "x": 0.3}])[0])
    assert [tuple(space.decode(u).values()) for u in near] == [(499, "b", 0.3), (500, "a", 0.3), (500, "c", 0.3)]
    assert Box.unit(2).neighbours(np.full(2, 0.5)).shape == (0, 2)
