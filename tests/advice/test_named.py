"""Replies that give points by name, in natural units."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from provider_mocks import advice

from gasbfo.advice.named import NamedPoints
from gasbfo.pheromone.reply import InvalidReply, read_reply, reply_schema
from gasbfo.space.parameters import Choice, Float, Int
from gasbfo.space.space import Space

SPACE = Space(
    {
        "rate": Float(1e-4, 1, log=True),
        "depth": Int(2, 10, step=2),
        "booster": Choice(["gbtree", "dart"]),
        "drop": Float(0, 0.5, when={"booster": ["dart"]}),
        "shape": Choice([None, True, 250, (3, 3)]),
    }
)
NAMED = NamedPoints(SPACE).form()
POINT = {"rate": 0.01, "depth": 4, "booster": "dart", "drop": 0.25, "shape": "250"}


def decoded(**changes):
    (region,) = read_reply(advice(POINT | changes), NAMED).regions
    return SPACE.decode(region.centre)


def test_a_named_centre_is_in_natural_units_and_in_any_order():
    (region,) = read_reply(advice(dict(reversed(POINT.items()))), NAMED).regions
    assert region.centre == pytest.approx((0.5, 0.3, 0.75, 0.5, 0.625))


@pytest.mark.parametrize(
    ("given", "choice"), [("None", None), (None, None), ("True", True), (250, 250), ("(3, 3)", (3, 3))]
)
def test_choices_of_any_type(given, choice):
    assert decoded(shape=given)["shape"] == choice


def test_choices_that_print_alike_stay_apart():
    form = NamedPoints(Space({"c": Choice([1, "1"])})).form()
    assert [form.locate({"c": label}) for label in form.schema["properties"]["c"]["enum"]] == [(0.25,), (0.75,)]


def test_steps_are_rounded_and_inactive_parameters_ignored():
    assert decoded(depth=4.6)["depth"] == 4
    assert "drop" not in decoded(booster="gbtree", drop=None)


@pytest.mark.parametrize(
    ("centre", "complaint"),
    [
        (POINT | {"rate": 0}, "rate must be a number from 0.0001 to 1"),
        (POINT | {"depth": "deep"}, "depth must be"),
        (POINT | {"drop": None}, "drop must be"),
        (POINT | {"booster": "forest"}, "booster must be one of 'gbtree', 'dart'"),
        (POINT | {"budget": 500}, "'budget' is not among"),
        ({"rate": 0.1}, "depth has no value"),
        ([0.5] * 5, "must be an object"),
    ],
)
def test_advice_cannot_leave_the_space(centre, complaint):
    with pytest.raises(InvalidReply, match=complaint):
        read_reply(advice(centre), NAMED)


def test_the_schema_requires_every_field_and_lists_the_choices():
    region = reply_schema(NAMED)["properties"]["regions"]["items"]
    centre = region["properties"]["centre"]
    assert (centre["required"], centre["additionalProperties"]) == (list(POINT), False)
    assert centre["properties"]["shape"] == {"type": "string", "enum": ["None", "True", "250", "(3, 3)"]}


def test_every_value_in_a_pinned_schema_is_valid():
    grids = {name: part["enum"] for name, part in NAMED.pinned["properties"].items()}
    assert grids["depth"] == [2, 4, 6, 8, 10]
    assert grids["rate"][::10] == [0.0001, 0.001, 0.01, 0.1, 1]
    for name, values in grids.items():
        assert len({NAMED.locate(POINT | {name: value}) for value in values}) == len(values)


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.sampled_from(list(POINT)), ANYTHING)
def test_any_value_is_refused_or_lands_in_the_box(name, value):
    try:
        (region,) = read_reply(advice(POINT | {name: value}), NAMED).regions
    except InvalidReply:
        return
    assert all(0 <= u <= 1 for u in region.centre)
