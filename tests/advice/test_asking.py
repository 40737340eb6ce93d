"""When a model is asked again, and that its advice acts as a person's does."""

import json

import pytest
from provider_mocks import Fail, MockProvider

import gasbfo

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

SPACE = dict.fromkeys("abcd", gasbfo.Float(0, 1))
BEST = {"a": 0.1, "b": 0.8, "c": 0.3, "d": 0.7}


def bowl(params):
    return 5 * (params["a"] - BEST["a"]) ** 2 + sum((params[name] - at) ** 2 for name, at in BEST.items())


def reply(*points, scores=()):
    trends = [{"parameter": "a", "importance": 1, "scores": scores}] if scores else []
    return json.dumps({"regions": [{"centre": point} for point in points], "trends": trends})


def consulted(answer, objective=bowl, budget=21):
    with MockProvider(lambda call: answer) as mock:
        llm = gasbfo.LLM("local", base_url=mock.url)
        return gasbfo.minimize(objective, SPACE, budget=budget, seed=0, llm=llm, progress=False)


def asked_at(result):
    return [event.data["index"] for event in result.study.events("consultation")]


@pytest.mark.parametrize("answer", [reply(BEST | {"b": 0.7}), reply(scores=[[0, 1], [1, -1]]), reply()])
def test_advice_that_holds_or_no_opinion_is_not_asked_for_again(answer):
    assert asked_at(consulted(answer)) == [0]


@pytest.mark.parametrize("answer", [reply(dict.fromkeys("ac", 1) | dict.fromkeys("bd", 0)), Fail(400)])
def test_a_point_that_loses_or_a_fault_leads_to_a_second_consultation(answer):
    assert asked_at(consulted(answer)) == [0, 10]


def test_a_refuted_trend_leads_to_a_second_consultation():
    result = consulted(reply(scores=[[0, -1], [1, 1]]), budget=26)
    assert len(asked_at(result)) == 2
    assert result.advice[0].trends[0].verdict == "refuted"


def test_a_stuck_search_asks_three_times_in_100_evaluations():
    assert asked_at(consulted(reply(), lambda params: 1.0, budget=100)) == [0, 10, 42]


def test_a_reply_gives_the_search_that_the_same_guesses_give():
    points, scores = [dict.fromkeys("abcd", at) for at in (0.2, 0.4, 0.6, 0.8)], [[0, 0.8], [0.2, 1], [1, -1]]
    guesses = [*points, gasbfo.Trend("a", dict(scores), 1)]
    own = gasbfo.minimize(bowl, SPACE, budget=14, seed=0, guesses=guesses, progress=False)
    advised = consulted(reply(*points, scores=scores), budget=14)
    assert [trial.point for trial in advised.trials] == [trial.point for trial in own.trials]
