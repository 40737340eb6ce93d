"""Values by name, in natural units, and the schema that asks for them."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gasbfo.advice.dialogue.form import schema
from gasbfo.advice.dialogue.named import NamedPoints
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
NAMED = NamedPoints(SPACE)
POINT = {"rate": 0.0123456789, "depth": 4, "booster": "dart", "drop": 0.25, "shape": "250"}
SMILES = ["CC(C)C1=CC(C(C)C)=CC(C(C)C)=C1", "CN(C)P(N(C)C)(N(C)C)=NP", "CO"]


def test_a_centre_is_read_as_said_and_in_any_order():
    assert NAMED.point(dict(reversed(POINT.items()))) == POINT | {"shape": 250}


@pytest.mark.parametrize(
    ("given", "choice"), [("None", None), (None, None), ("True", True), (250, 250), ("(3, 3)", (3, 3))]
)
def test_choices_of_any_type(given, choice):
    assert NAMED.point({"shape": given}) == {"shape": choice}


def test_choices_that_print_alike_stay_apart():
    named = NamedPoints(Space({"c": Choice([1, "1"])}))
    assert [named.choice("c", label) for label in named.schema("c", pinned=False)["enum"]] == [1, "1"]


def test_a_label_may_be_spelt_loosely_if_only_one_fits():
    named = NamedPoints(Space({"c": Choice(["\u00e9ther", "CO", "Co"])}))
    assert [named.choice("c", label) for label in (" E\u0301THER", "Co")] == ["\u00e9ther", "Co"]
    with pytest.raises(ValueError, match="not 'co'"):
        named.choice("c", "co")


def test_steps_are_rounded_and_inactive_or_null_values_left_out():
    assert NAMED.point({"depth": 4.6, "rate": None}) == {"depth": 4}
    assert NAMED.point({"booster": "gbtree", "drop": 99}) == {"booster": "gbtree"}


@pytest.mark.parametrize(
    ("centre", "complaint"),
    [
        (POINT | {"rate": 0}, "rate must be a number from 0.0001 to 1"),
        (POINT | {"depth": "deep"}, "depth must be"),
        (POINT | {"drop": True}, "drop must be"),
        (POINT | {"booster": "forest"}, "booster must be one of 'gbtree', 'dart'"),
        (POINT | {"budget": 500}, "'budget' is not among"),
        ([0.5] * 5, "must be an object"),
    ],
)
def test_advice_cannot_leave_the_space(centre, complaint):
    with pytest.raises(ValueError, match=complaint):
        NAMED.point(centre)


def test_long_labels_go_by_codes_that_do_not_depend_on_their_order():
    named, later = (NamedPoints(Space({"base": Choice(labels)})) for labels in (SMILES, ["N", *SMILES[::-1]]))
    codes = dict(re.findall(r'(\w+)="([^"]+)"', named.describe().splitlines()[0]))
    assert list(codes.values()) == SMILES
    assert SMILES[0] not in json.dumps(schema(named, pinned=True))
    for code, label in codes.items():
        assert named.show({"base": label}) == code
        assert later.choice("base", code) == later.choice("base", label) == label


def test_a_label_with_a_comma_stays_one_cell():
    assert NamedPoints(Space({"a": ["1,4-dioxane", "-"], "b": (0, 1)})).show({"a": "1,4-dioxane"}) == '"1,4-dioxane",-'


def parts(node):
    yield node
    for part in [*node.get("properties", {}).values(), *filter(None, [node.get("items")])]:
        yield from parts(part)


def test_the_schema_is_portable_and_bounded_and_asks_for_nothing_unused():
    whole = schema(NAMED)
    assert list(whole["properties"]) == ["regions", "trends", "label_trends", "avoid"]
    assert not re.search("confident|hypothesis|weight|lengthscale", json.dumps(whole))
    for part in parts(whole):
        assert part["type"] in ("object", "array", "string", "number", "integer")
        assert part["type"] != "array" or part["maxItems"]
        if part["type"] == "object":
            assert (part["required"], part["additionalProperties"]) == (list(part["properties"]), False)
    assert NAMED.schema("shape", pinned=False) == {"type": "string", "enum": ["None", "True", "250", "(3, 3)"]}
    assert "label" not in json.dumps(schema(NamedPoints(Space([(0, 1)]))))


def test_every_value_in_a_pinned_centre_is_valid():
    grids = {name: NAMED.schema(name, pinned=True)["enum"] for name in POINT}
    assert grids["depth"] == [2, 4, 6, 8, 10]
    assert grids["rate"][::10] == [0.0001, 0.001, 0.01, 0.1, 1]
    for name, values in grids.items():
        assert len({NAMED.point({name: value})[name] for value in values}) == len(values)


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.sampled_from(list(POINT)), ANYTHING)
def test_any_value_is_refused_or_lands_in_the_space(name, value):
    try:
        point = NAMED.point(POINT | {name: value})
    except ValueError:
        return
    assert SPACE.check_fixed(point) == point
