"""Models that reason, or refuse a part of a request, against mocks that answer as their providers do."""

import json
import pickle
import warnings

import pytest
from memory_log import MemoryLog
from provider_mocks import HOSTED, KEY, Fail, MockProvider, Raw, Say

from gasbfo.advice.usage import usage
from gasbfo.llm.client import Client
from gasbfo.llm.exchange import Request
from gasbfo.llm.model import LLM, without_keys

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

SCHEMA = {"type": "object", "properties": {"a": {"type": "string"}}, "required": ["a"], "additionalProperties": False}
REASONERS = ["openai:gpt-5", "anthropic:claude-opus-4-6", "google:gemini-2.5-pro", "qwen3"]


@pytest.fixture
def mock():
    with MockProvider() as server:
        yield server


@pytest.fixture
def connect(mock, monkeypatch):
    def client(model, log=None, **options):
        if (provider := model.partition(":")[0]) in HOSTED and "base_url" not in options:
            mock.host(provider, monkeypatch)
        else:
            options.setdefault("base_url", mock.url)
        return Client(LLM(model, **options), log or MemoryLog())

    return client


def limit(call):
    fields = call.body | call.body.get("generationConfig", {})
    names = ("max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens")
    (tokens,) = [fields[name] for name in names if name in fields]
    return tokens


def temperature(call):
    return (call.body | call.body.get("generationConfig", {})).get("temperature")


def thinking(tokens):
    """Reasoning comes first, and counts against the limit."""
    return lambda call: Say("OK", tokens=(9, tokens)) if limit(call) >= tokens else Say("", "length", (9, limit(call)))


@pytest.mark.parametrize("model", REASONERS)
def test_a_model_that_reasons_at_length_answers_by_default(model, mock, connect):
    mock.script = thinking(25_000)
    mock.on_check = Say("", "length", (9, 16))
    client = connect(model)
    assert client.check().answered
    replies = client.complete([Request("a", schema=SCHEMA)] * 5, allowance=client.llm.max_event_tokens)
    assert [(reply.text, reply.completion_tokens) for reply in replies] == [("OK", 25_000)] * 5
    assert not any(call.body.get("stream") for call in mock.calls)


def test_the_default_cost_cap_holds_when_all_goes_on_reasoning(mock, connect):
    mock.script = thinking(10**6)
    client = connect("anthropic:claude-unheard-of")
    assert client.complete([Request("a")] * 20)[-1].fault == "study_cap"
    assert 4.9 < sum(75e-6 * limit(call) for call in mock.calls) <= client.ledger.charged.cost <= 5


@pytest.mark.parametrize(
    ("model", "most", "refusal"),
    [
        ("openai:gpt-4o", 16_384, Fail("request", "max_tokens is too large: 32000.")),
        ("openai:o3", 30_000, Fail("rate", "Request too large for o3 on tokens per min (TPM): Limit 30000")),
        ("anthropic:claude-old", 8192, Fail("request", "max_tokens: 32000 > 8192, which is the maximum allowed")),
        ("google:gemma-3", 8192, Fail("request", "it has a maxOutputTokens value of 32000")),
        ("vllm", 3000, Fail("request", "This model's maximum context length is 4096 tokens.")),
        ("terse", 4096, Fail("request", "Bad request")),
    ],
)
def test_a_default_limit_that_is_refused_is_lowered_once_and_for_all(model, most, refusal, mock, connect):
    mock.script = lambda call: refusal if limit(call) > most else "OK"
    client = connect(model)
    assert client.complete([Request("a")])[0].text == "OK"
    assert most / 2 < limit(mock.calls[-1]) <= most
    mock.calls.clear()
    assert client.complete([Request("b")])[0].text == "OK"
    assert len(mock.calls) == 1 and client.ledger.charged.tokens == 240


def test_a_limit_that_the_user_set_or_that_cannot_fit_is_reported(mock, connect):
    mock.script = lambda call: Fail("request", "The request exceeds the context size.")
    (reply,) = connect("local", max_reply_tokens=9000).complete([Request("a")])
    assert (reply.fault, len(mock.calls)) == ("rejected", 1)
    client = connect("local")
    assert "context size" in client.complete([Request("a")])[0].detail
    mock.script = thinking(25_000)
    assert client.complete([Request("a")])[0].text == "OK"  # that prompt's length says nothing of the next


def test_a_gateway_to_an_unknown_reasoning_model_gets_what_it_takes(mock, connect):
    def script(call):
        if "max_tokens" in call.body:
            words = "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
            return Fail("request", f"Unsupported parameter: {words}")
        if "temperature" in call.body:
            return Fail("request", "Unsupported value: 'temperature' does not support 0.7 with this model.")
        return thinking(25_000)(call)

    mock.script = script
    client = connect("our-deployment")
    assert [client.complete([Request("a", 0.7, SCHEMA)])[0].text for _ in range(2)] == ["OK", "OK"]
    assert len(mock.calls) == 4 and "response_format" in mock.calls[-1].body


@pytest.mark.parametrize(
    ("model", "effort", "sent"),
    [
        ("openai:gpt-4o", None, 0.7),
        ("openai:gpt-5", None, None),
        ("openai:gpt-5", "none", None),  # it cannot stop reasoning
        ("openai:gpt-5.1", None, 0.7),
        ("openai:gpt-5.1", "low", None),
        ("anthropic:claude-opus-4-6", None, None),
        ("google:gemini-2.5-pro", None, 0.7),
        ("o3", None, None),
        ("local", None, 0.7),
    ],
)
def test_a_temperature_goes_only_where_it_is_asked_for_and_taken(model, effort, sent, mock, connect):
    client = connect(model, effort=effort)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", ".*[sS]ampling")
        client.check()
        assert [client.complete([each])[0].text for each in (Request("a"), Request("a", 0.7))] == ["OK", "OK"]
    assert [temperature(call) for call in mock.checks + mock.calls] == [None, None, sent]


@pytest.mark.parametrize(
    ("model", "effort", "expected"),
    [
        ("openai:gpt-5", "low", '"effort": "low"'),
        ("openai:unheard-of", "low", '"effort": "low"'),
        ("anthropic:claude-opus-4-6", "max", '"effort": "max"'),
        ("anthropic:claude-sonnet-4-5", "xhigh", '"budget_tokens": 32768'),
        ("anthropic:claude-unheard-of", "low", '"budget_tokens": 2048'),
        ("google:gemini-3-pro-preview", "low", '"LOW"'),
        ("google:gemini-2.5-flash", "medium", '"thinking_budget": 8192'),
        ("qwen3", "none", '"reasoning_effort": "none"'),
        ("gemini-2.5-pro", "high", '"reasoning_effort": "high"'),
    ],
)
def test_effort_reaches_the_provider_in_its_own_form(model, effort, expected, mock, connect):
    client = connect(model, effort=effort)
    client.check()
    assert client.complete([Request("a", schema=SCHEMA)])[0].text == "OK"
    assert expected in json.dumps(mock.calls[0].body)
    assert limit(mock.calls[0]) == (64_000 if effort in ("xhigh", "max") else 32_000)
    assert "budget_tokens" not in json.dumps(mock.checks[0].body)  # which must lie below the limit, here 16


@pytest.mark.parametrize(
    ("model", "settings", "expected"),
    [
        ("openai:gpt-5", {"openai_text_verbosity": "low"}, '"verbosity": "low"'),
        ("anthropic:claude-sonnet-4-5", {"anthropic_thinking": {"type": "enabled", "budget_tokens": 2345}}, "2345"),
        ("google:gemini-2.5-pro", {"google_thinking_config": {"thinking_budget": 2345}}, "2345"),
        ("qwen3", {"extra_body": {"chat_template_kwargs": {"enable_thinking": False}}}, '"enable_thinking": false'),
        ("local", {"temperature": 0.25}, '"temperature": 0.25'),
    ],
)
def test_a_providers_own_settings_are_passed_on(model, settings, expected, mock, connect):
    assert connect(model, settings=settings).complete([Request("a", 0.7)])[0].text == "OK"
    assert expected in json.dumps(mock.calls[0].body)


@pytest.mark.parametrize("model", ["local", "openai:gpt-4o"])
def test_keys_in_settings_reach_the_server_and_nothing_else(model, mock, connect):
    header, field = f"gateway-{model}-a1b2c3d4e5", f"body-{model}-f6g7h8"
    settings = {"extra_headers": {"X-Gateway": header}, "extra_body": {"auth": {"api_key": field, "team": "lab"}}}
    mock.script = lambda call: Fail("server", f"Cannot use {call.headers['x-gateway']} with {call.body['auth']}")
    log = MemoryLog()
    client = connect(model, log, settings=settings, api_key=KEY)
    client.check()
    (reply,) = client.complete([Request("a")])
    assert mock.checks[0].headers["x-gateway"] == header and mock.calls[0].body["auth"]["api_key"] == field
    assert "Cannot use [key]" in reply.detail
    kept = repr([client.llm, *map(log.events, ("prompt", "request", "reply")), pickle.dumps(without_keys(client.llm))])
    assert not any(secret in kept for secret in (header, field, KEY))
    assert without_keys(client.llm).settings["extra_body"] == {"auth": {"team": "lab"}}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"effort": "extreme"}, "effort must be one of"),
        ({"settings": "hunter2"}, "dict of plain values"),
        ({"settings": {"seed": object()}}, "dict of plain values"),
        ({"settings": {"extra_body": "hunter2"}}, "must be dicts"),
        ({"settings": {"extra_headers": {"X-Key": "hunter2\n"}}}, "X-Key"),
        ({"settings": {"max_tokens": 10**6}}, "max_reply_tokens"),
        ({"settings": {"extra_body": {"n": 8}}}, "caps would not hold"),
        ({"settings": {"service_tier": "priority"}}, "pass prices"),
        ({"settings": {"reasoning_effort": "low"}}, "Did you mean 'openai_reasoning_effort'"),
        ({"settings": {"anthropic_effort": "low"}}, "no setting 'anthropic_effort'"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_sent(options, words, connect):
    with pytest.raises((ValueError, TypeError), match=words) as refusal:
        connect("local", **options)
    assert "hunter2" not in str(refusal.value)


def chat_reply(usage=None, **message):
    choice = {"index": 0, "message": {"role": "assistant", "content": "OK", **message}, "finish_reason": "stop"}
    reply = {"id": "c", "object": "chat.completion", "created": 1, "model": "m", "choices": [choice], "usage": usage}
    return Raw(json.dumps(reply).encode())


@pytest.mark.parametrize(
    "counts",
    [
        {"completion_tokens": 20},
        {"completion_tokens": 20, "completion_tokens_details": {"reasoning_tokens": 3000}},
        {"completion_tokens": 3020, "completion_tokens_details": {"reasoning_tokens": 3000}},  # as OpenAI counts
    ],
)
@pytest.mark.parametrize("model", ["gemini-2.5-pro", "google:gemini-2.5-pro"])
def test_thinking_that_shows_only_in_the_total_is_counted_and_billed(model, counts, mock, connect):
    mock.script = lambda call: chat_reply({"prompt_tokens": 100, "total_tokens": 3120} | counts)
    log = MemoryLog()
    caps = {"max_tokens": 6500, "max_reply_tokens": 3100, "prices": (1.25, 10)}
    client = connect(model, log, base_url=f"{mock.root}/v1beta/openai/", **caps)
    assert [reply.fault for reply in client.complete([Request("a")] * 3)] == ["", "", "study_cap"]
    assert usage(log).tokens == 6240
    assert usage(log).cost == pytest.approx(2 * (100 * 1.25e-6 + 3020 * 10e-6))


def test_so_it_is_when_the_address_comes_from_the_environment(mock, monkeypatch):
    mock.host("openai", monkeypatch)
    mock.script = lambda call: chat_reply({"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 3120})
    (reply,) = Client(LLM("openai-chat:gemini-2.5-pro"), MemoryLog()).complete([Request("a")])
    assert reply.completion_tokens == 3020


def test_reasoning_is_charged_where_a_server_reports_no_usage(mock, connect):
    client = connect("local", max_reply_tokens=9000)
    mock.script = lambda call: chat_reply(reasoning_content="hm " * 1000)
    client.complete([Request("a")])
    assert 3000 < client.ledger.charged.tokens < 3100
    mock.script = lambda call: Say("", "length", tokens=None)
    client.complete([Request("a")])
    assert client.ledger.charged.tokens > 12_000


@pytest.mark.parametrize(
    ("model", "endings", "path"),
    [
        ("anthropic:claude-sonnet-4-5", ["", "/", "/v1", "/v1/", "/v1/messages"], "/v1/messages"),
        ("google:gemini-2.5-pro", ["", "/v1", "/v1beta", "/v1beta/"], "/v1beta/models/gemini-2.5-pro:generateContent"),
        ("local", ["/v1", "/v1/", "/v1/chat/completions"], "/v1/chat/completions"),
    ],
)
def test_a_base_url_may_end_in_what_the_sdk_adds(model, endings, path, mock, connect, monkeypatch):
    paths = []
    monkeypatch.setattr(mock._server.RequestHandlerClass, "log_request", lambda self, *_: paths.append(self.path))
    for ending in endings:
        assert connect(model, base_url=f"{mock.root}/v1/team{ending}").check().text == "OK"
    assert [each.partition("?")[0] for each in paths] == [f"/v1/team{path}"] * len(endings)
