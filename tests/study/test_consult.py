"""Consultations: draws, retries, giving up, the background, and replay."""

import threading

import numpy as np
import pytest
from memory_log import MemoryLog
from provider_mocks import DROP, HANG, Fail, MockProvider, Say, advice

from gasbfo.advice.usage import usage
from gasbfo.llm.model import LLM
from gasbfo.pheromone.digest import Digest
from gasbfo.pheromone.emission import Emission, Region
from gasbfo.pheromone.prompt import anonymous_prompt
from gasbfo.pheromone.reply import unit_form
from gasbfo.study import consult
from gasbfo.study.consult import Consultant

GOOD = advice([0.2, 0.8])


@pytest.fixture
def mock():
    with MockProvider(lambda call: GOOD) as server:
        yield server


def hire(mock, log=None, **options):
    return Consultant(LLM("local", base_url=mock.url, **options), log or MemoryLog())


def ask(consultant, index=0, draws=1, wait=True):
    digest = Digest(index, 2, 10, 20, draws, (), (), ())
    consultant.submit(digest, anonymous_prompt(digest), unit_form(2), wait=wait)
    return consultant.collect()


def finish(consultant):
    consultant._thread.join(30)
    return consultant.collect()


def test_k_draws_are_sampled_and_recorded(mock):
    log = MemoryLog()
    consultant = hire(mock, log)
    ((index, draws),) = ask(consultant, index=4, draws=3)
    assert (index, [draw.regions[0].centre for draw in draws]) == (4, [(0.2, 0.8)] * 3)
    assert [call.body["temperature"] for call in mock.calls] == [0.7] * 3
    assert [event.data["text"] for event in log.events("prompt")] == [mock.calls[0].prompt]
    assert [event.data["reply"]["text"] for event in log.events("reply")] == [GOOD] * 3
    assert usage(log) == consultant.usage
    assert str(usage(log)) == f"local at {mock.url}: advice in 1 of 1 consultations, 360 tokens, price unknown"
    assert not usage(log).trouble


@pytest.mark.parametrize(
    ("first", "guard", "correction"),
    [
        (advice([0.2]), "invalid", "a position needs 2 numbers, not 1"),
        (Say(GOOD[:20], "length"), "truncated", "too long"),
        (Fail("rate"), "busy", ""),
    ],
)
def test_one_retry_mends_a_draw(mock, first, guard, correction):
    mock.script = lambda call: first if len(mock.calls) == 1 else GOOD
    consultant = hire(mock)
    assert ask(consultant)
    before, after = (call.prompt for call in mock.calls)
    assert after.startswith(before)
    assert correction in after.removeprefix(before)
    assert ["enum" in str(call.body) for call in mock.calls] == [False, bool(correction)]
    assert consultant.usage.guards == {guard: 1, "retry": 1}


def test_a_server_that_takes_no_schema_is_asked_without_one_from_then_on(mock):
    mock.script = lambda call: Fail("request") if "response_format" in call.body else GOOD
    consultant = hire(mock)
    assert ask(consultant, 0) and ask(consultant, 1)
    assert len(mock.calls) == 3


def test_valid_draws_outlive_invalid_ones(mock):
    answers = iter([GOOD, GOOD, "rubbish", "rubbish"])
    mock.script = lambda call: next(answers)
    ((_, draws),) = ask(hire(mock), draws=3)
    assert len(draws) == 2


@pytest.mark.parametrize(
    ("fault", "requests", "words"),
    [
        ("rubbish", 6, "no JSON object"),
        (Say("No.", "refusal"), 3, "refused"),
        (Say("{", "length"), 6, "cut off"),
        (Fail("rate", "slow down"), 6, "slow down"),
        (Fail("rate", "slow down", retry_after=60), 3, "slow down"),
        (DROP, 3, "could not be reached"),
        (Fail("quota", "no credit"), 1, "no credit"),
        (Fail("key"), 1, "API key"),
    ],
)
def test_a_useless_model_is_given_up_and_the_usage_says_why(mock, fault, requests, words):
    mock.script = lambda call: fault
    consultant = hire(mock)
    assert not any(ask(consultant, index) for index in range(6))
    assert len(mock.calls) == requests
    assert "without the model in 6 of 6 consultations" in consultant.usage.trouble
    assert words in consultant.usage.trouble


def test_a_model_is_tried_again_after_its_rest(mock, monkeypatch):
    monkeypatch.setattr(consult, "REST_SECONDS", 0)
    mock.script = lambda call: Fail("quota") if len(mock.calls) == 1 else GOOD
    consultant = hire(mock)
    assert [bool(ask(consultant, index)) for index in range(2)] == [False, True]


def test_a_model_that_hung_is_not_waited_for_until_it_answers_again(mock):
    consultant = hire(mock, timeout=1)
    mock.script = lambda call: HANG
    assert not ask(consultant, 0)
    assert "no reply came within 1 s" in consultant.usage.trouble
    release = threading.Event()
    mock.script = lambda call: release.wait() and GOOD
    assert not ask(consultant, 1)
    release.set()
    assert [index for index, _ in finish(consultant)] == [1]
    assert ask(consultant, 2)


def test_a_dead_server_at_the_start_is_no_error(mock, caplog):
    mock.stop()
    consultant = hire(mock)
    consultant.check()
    assert "could not be reached" in caplog.text
    assert "could not be reached" in consultant.usage.trouble


def test_the_check_is_made_once(mock):
    consultant = hire(mock)
    assert not mock.checks
    consultant.check()
    consultant.check()
    assert len(mock.checks) == 1


@pytest.mark.parametrize(("cap", "guard"), [("max_event_tokens", "event_cap"), ("max_tokens", "study_cap")])
def test_a_cap_covers_draws_and_retries(mock, cap, guard):
    mock.script = lambda call: Say("rubbish", tokens=(1500, 500))
    consultant = hire(mock, **{cap: 8000})
    assert not ask(consultant, draws=2)
    assert consultant.usage.tokens == 6000
    assert consultant.usage.guards[guard] == 1
    assert cap in consultant.usage.trouble


def test_one_background_consultation_at_a_time(mock):
    release = threading.Event()
    mock.script = lambda call: release.wait() and GOOD
    consultant = hire(mock)
    assert not ask(consultant, 0, wait=False)
    assert not ask(consultant, 1, wait=False)
    release.set()
    assert [index for index, _ in finish(consultant)] == [0]
    assert (consultant.usage.guards, consultant.usage.trouble) == ({"still_answering": 1}, "")


def test_closing_abandons_a_request_in_flight(mock):
    arrived = threading.Event()
    mock.script = lambda call: arrived.set() or HANG
    consultant = hire(mock)
    ask(consultant, wait=False)
    assert arrived.wait(30)
    consultant.close()
    assert not finish(consultant)
    assert not consultant._thread.is_alive()
    assert consultant.usage.unmetered == 1
    assert "had not answered" in consultant.usage.trouble


class FullDisk(MemoryLog):
    def record(self, kind, data):
        if kind == "consultation" and self.full:
            raise OSError("disk full")
        super().record(kind, data)


def test_a_failed_write_is_raised_and_the_stored_replies_are_used_afterwards(mock):
    log = FullDisk()
    log.full = True
    consultant = hire(mock, log)
    ask(consultant, draws=2, wait=False)
    with pytest.raises(OSError, match="disk full"):
        finish(consultant)
    log.full = False
    first, second = (ask(hire(mock, log), draws=2) for _ in range(2))
    assert first == second != []
    assert len(mock.calls) == 2
    assert usage(log).consultations == 1


def test_a_callable_is_a_condenser_and_is_replayed():
    seen = []

    def middle(digest):
        seen.append(digest.index)
        return Emission((Region(np.full(digest.dimension, 0.5), np.float64(0.1), 1),))

    log = MemoryLog()
    first, second = (ask(Consultant(middle, log), draws=2) for _ in range(2))
    assert first == second == [(0, [Emission((Region((0.5, 0.5), 0.1, 1.0),))] * 2)]
    assert seen == [0, 0]
    assert str(usage(log)) == "middle(): advice in 1 of 1 consultations"


@pytest.mark.parametrize(
    ("condenser", "words"),
    [
        (lambda digest: 1 / 0, "ZeroDivisionError"),
        (lambda digest: None, "Expected `object`"),
        (lambda digest: object(), "must return an Emission"),
        (lambda digest: Emission((Region((np.nan, 0.5), 0.1, 1),)), "from 0 to 1"),
    ],
)
def test_a_faulty_callable_is_held_to_the_same_rules(condenser, words):
    consultant = Consultant(condenser, MemoryLog())
    assert not ask(consultant)
    assert words in consultant.usage.trouble


def test_anything_else_is_refused():
    with pytest.raises(TypeError, match="llm must be"):
        Consultant({"model": "x"}, MemoryLog())
