"""The validator of replies."""

import hashlib
import json

import pytest
from provider_mocks import advice

from gasbfo.pheromone.emission import Emission, Region
from gasbfo.pheromone.reply import InvalidReply, read_reply, unit_form

PLANE = 2


@pytest.mark.parametrize("wrap", ["{}", "```json\n{}\n```", "Here you are: {} Good luck!", "A set {{x}}?</think>{}"])
def test_a_valid_reply(wrap):
    text = wrap.format(advice([0.2, 1], focus=[0, 0.5], confident=True, budget=10**6))
    region = Region((0.2, 1.0), 0.1, 0.5, "Low values nearby.")
    assert read_reply(text, PLANE) == Emission((region,), "One basin.", True, (0.0, 0.5))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("I like turtles.", "no JSON object"),
        (advice([0.1, 0.2])[:-1], "truncated|malformed"),
        ("{}", "regions"),
        (advice([0.1]), "region 1, a position needs 2 numbers, not 1"),
        (advice([0.1, 0.2], [0.1, 1.5]), "region 2, every coordinate"),
        (advice([0.1, float("nan")]), "malformed"),
        (advice([0.1, True]), "region 1"),
        (advice([0.1, 10**400]), "range|region 1"),
        (advice(*[[0.1, 0.2]] * 6), "at most 5"),
        (advice([0.1, 0.2]).replace("0.5", "-1"), "weight"),
        (advice([0.1, 0.2]).replace('scale": 0.1', 'scale": 0'), "lengthscale"),
        (advice([0.1, 0.2], focus=[3, 3]), "focus"),
        (advice([0.1, 0.2], confident="very"), "confident"),
        pytest.param('{"regions":' + "[" * 100_000 + "}", "nested too deeply", id="nested"),
    ],
)
def test_the_complaint_names_the_fault(text, complaint):
    with pytest.raises(InvalidReply, match=complaint):
        read_reply(text, PLANE)


def test_the_papers_schemas_do_not_change():
    form = unit_form(3)
    assert hashlib.sha256(json.dumps([form.schema, form.pinned]).encode()).hexdigest().startswith("a10671cd26f6defb")


def test_a_models_sentences_are_short_and_cannot_steer_a_terminal():
    hypothesis = read_reply(advice(hypothesis="\x1b[2Jred\n\u202eflag " + "x" * 10_000), PLANE).hypothesis
    assert hypothesis.startswith("red flag x")
    assert len(hypothesis) == 300
