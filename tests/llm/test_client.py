"""The client and its ledger: caps, prices, records and replay."""

import asyncio
import math
import threading

import pytest
from memory_log import MemoryLog
from provider_mocks import HANG, VERSION, Fail, MockProvider, Say

from gasbfo.advice.usage import usage
from gasbfo.llm.client import Client
from gasbfo.llm.exchange import Request
from gasbfo.llm.model import LLM


@pytest.fixture
def mock():
    with MockProvider() as server:
        yield server


def connect(mock, log=None, **options):
    return Client(LLM("local", base_url=mock.url, **options), log or MemoryLog())


def test_eq13_sums_prompt_and_completion_tokens_at_their_prices(mock):
    tokens = {"a": (1200, 300), "b": (4000, 50), "c": (800, 650)}
    mock.script = lambda call: Say(call.prompt.upper(), tokens=tokens[call.prompt])
    log = MemoryLog()
    replies = connect(mock, log, prices=(2.5, 10)).complete([Request(prompt) for prompt in "abc"])
    assert [reply.text for reply in replies] == ["A", "B", "C"]
    used = usage(log)
    assert (used.requests, used.prompt_tokens, used.completion_tokens) == (3, 6000, 1000)
    assert used.cost == pytest.approx(0.025)  # 6,000 at $2.50 a million is 1.5 cents; 1,000 at $10 is 1 cent
    assert used.spend == "7,000 tokens, $0.0250"
    assert used.versions == (VERSION,)


def test_a_hosted_model_has_its_list_price(mock, monkeypatch):
    log = MemoryLog()
    Client(LLM(mock.host("openai", monkeypatch)), log).complete([Request("a")])
    assert usage(log).cost == pytest.approx(100 * 2.5e-6 + 20 * 10e-6)


def test_the_cost_cap_holds_for_a_hosted_model_with_no_list_price(mock, monkeypatch):
    mock.host("openai", monkeypatch)
    mock.script = lambda call: Say("OK", tokens=(50, 500))
    log = MemoryLog()
    replies = Client(LLM("openai:unheard-of", max_cost=0.1), log).complete([Request("a")] * 4)
    assert [reply.fault for reply in replies] == ["", "", "study_cap", "study_cap"]  # 3.8 cents each, as assumed
    assert usage(log).cost is None


def test_a_cost_cap_that_cannot_hold_is_pointed_out(mock, caplog):
    connect(mock)
    assert not caplog.text
    connect(mock, max_cost=1)
    assert "no list price" in caplog.text


def test_requests_go_out_together(mock):
    everyone = threading.Barrier(5, timeout=30)
    mock.script = lambda call: str(everyone.wait())
    replies = connect(mock).complete([Request("a")] * 5)
    assert sorted(reply.text for reply in replies) == list("01234")


@pytest.mark.parametrize("cap", [{"max_tokens": 10_000}, {"max_cost": 0.01, "prices": (1, 1)}])
def test_caps_hold_when_every_reply_is_as_long_as_it_may_be(mock, cap):
    mock.script = lambda call: Say("", "length", tokens=(len(call.prompt), call.body["max_tokens"]))
    log = MemoryLog()
    replies = connect(mock, log, **cap).complete([Request("x" * 500)] * 5)
    assert 9000 < usage(log).tokens <= 10_000
    assert replies[-1].fault == "study_cap"
    assert next(iter(cap)) in replies[-1].detail


def test_short_replies_free_the_room_that_they_held(mock):
    replies = connect(mock, max_tokens=5000).complete([Request("a")] * 5)
    assert [reply.text for reply in replies] == ["OK"] * 5


def test_the_allowance_of_one_call(mock):
    mock.script = lambda call: Say("OK", tokens=(60, 440))
    client = connect(mock)
    for _ in range(2):
        replies = client.complete([Request("a")] * 3, allowance=1200)
        assert [reply.fault for reply in replies] == ["", "", "event_cap"]


def test_caps_count_earlier_and_concurrent_clients_of_the_study(mock):
    mock.script = lambda call: Say("OK", tokens=(60, 440))
    log = MemoryLog()
    first, second = (connect(mock, log, max_tokens=1200) for _ in range(2))
    faults = [client.complete([Request("a")])[0].fault for client in (first, second, first)]
    assert faults == ["", "", "study_cap"]
    assert connect(mock, log, max_tokens=2000).complete([Request("a")])[0].text == "OK"


def test_caps_count_what_another_client_spends_while_a_request_waits(mock):
    log = MemoryLog()
    first, second = connect(mock, log, max_tokens=1200), connect(mock, log)

    def script(call):
        if call.prompt == "a":
            second.complete([Request("b")])
        return Say("OK", tokens=(60, 440))

    mock.script = script
    assert [reply.fault for reply in first.complete([Request("a")] * 2)] == ["", "study_cap"]


def test_caps_count_requests_in_flight(mock):
    log = MemoryLog()
    first, second = (connect(mock, log, max_tokens=1200, max_reply_tokens=600) for _ in range(2))
    mock.script = lambda call: second.complete([Request("b")])[0].fault if call.prompt == "a" else "sent"
    assert first.complete([Request("a")])[0].text == "study_cap"
    assert second.complete([Request("b")])[0].text == "sent"


def test_a_request_with_an_unknown_bill_stays_charged_and_an_error_does_not(mock):
    client = connect(mock, max_reply_tokens=1000)
    mock.script = lambda call: Fail("rate")
    client.complete([Request("a")])
    assert client.ledger.charged.tokens == 0
    mock.script = lambda call: HANG
    assert client.complete([Request("a")], timeout=0.05)[0].fault == "timeout"
    assert client.ledger.charged.tokens > 1000


def test_a_server_that_reports_no_usage_is_still_capped(mock):
    mock.script = lambda call: Say("y" * 400, tokens=None)
    log = MemoryLog()
    replies = connect(mock, log, max_tokens=1200).complete([Request("a")] * 3)
    assert [reply.fault for reply in replies] == ["", "", "study_cap"]
    assert "2 of 2 requests not metered" in str(usage(log))


def test_a_labelled_answer_is_paid_for_once(mock):
    answers = iter(["first", Fail("rate"), "second", "third", "fourth"])
    mock.script = lambda call: next(answers)
    log = MemoryLog()
    requests = [Request("a", label="0"), Request("a", label="1"), Request("a", label="1"), Request("a", label="0")]
    requests += [Request("b", label="0"), Request("a")]
    texts = [connect(mock, log).complete([request])[0].text for request in requests]
    assert texts == ["first", "", "second", "first", "third", "fourth"]
    assert [event.data["text"] for event in log.events("prompt")] == ["a", "b"]


def test_inside_a_running_event_loop(mock):
    async def cell():
        return connect(mock).complete([Request("a")])

    assert asyncio.run(cell())[0].text == "OK"


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"model": "gpt-4o"}, "provider"),
        ({"model": "openai:"}, "provider"),
        ({"model": None}, "name"),
        ({"base_url": "localhost:8080"}, "base_url"),
        ({"base_url": "http://me:hunter2@127.0.0.1/v1"}, "base_url"),
        ({"base_url": "http://127.0.0.1/v1?key=hunter2"}, "base_url"),
        ({"base_url": "http://127.0.0.1:hunter2/v1"}, "port"),
        ({"api_key": b"hunter2"}, "api_key"),
        ({"max_cost": -1}, "max_cost"),
        ({"max_cost": math.nan}, "max_cost"),
        ({"max_tokens": "many"}, "max_tokens"),
        ({"max_event_tokens": None}, "max_event_tokens"),
        ({"max_reply_tokens": 100.5}, "max_reply_tokens"),
        ({"timeout": 0}, "timeout"),
        ({"prices": 3}, "prices"),
        ({"prices": (1, -1)}, "prices"),
    ],
)
def test_bad_settings_are_refused_by_name(options, named):
    with pytest.raises((ValueError, TypeError), match=named) as refusal:
        LLM(**{"model": "openai:gpt-4o"} | options)
    assert "hunter2" not in str(refusal.value)
