"""Each provider's protocol, against a loopback mock."""

import json
import logging
import traceback

import pytest
from memory_log import MemoryLog
from provider_mocks import DROP, HANG, HOSTED, KEY, VERSION, Fail, MockProvider, Raw, Say

from gasbfo.llm.client import Client
from gasbfo.llm.exchange import Request
from gasbfo.llm.model import LLM
from gasbfo.pheromone.reply import unit_form

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")


@pytest.fixture
def mock():
    with MockProvider() as server:
        yield server


@pytest.fixture(params=[*HOSTED, "compatible"])
def llm(request, mock, monkeypatch):
    if request.param == "compatible":
        return LLM("llama3:8b", base_url=mock.url, api_key=KEY)
    return LLM(mock.host(request.param, monkeypatch))


def test_an_answer_with_its_usage_and_version(llm, mock):
    request = Request("The prompt.", 0.7, unit_form(2).pinned)
    (reply,) = Client(llm, MemoryLog()).complete([request])
    assert (reply.text, reply.fault, reply.version) == ("OK", "", VERSION)
    assert (reply.prompt_tokens, reply.completion_tokens) == (100, 20)
    (call,) = mock.calls
    sent = json.dumps(call.body)
    assert call.prompt == "The prompt."
    assert KEY in str(call.headers)
    assert ('"temperature": 0.7' in sent) != llm.model.startswith("anthropic")  # whose API has none
    assert str(llm.reply_tokens) in sent
    assert "lengthscale" in sent
    assert call.body.get("store") is (False if llm.model.startswith("openai") else None)
    assert ("maxLength" in sent) == ("enum" in sent) == bool(llm.base_url)  # not portable to hosted providers


def test_faults_are_named_and_never_retried_by_the_sdk(llm, mock):
    expected = [
        (Say('{"regi', "length"), "truncated"),
        (Say("No.", "refusal"), "refused"),
        (Fail("rate"), "busy"),
        (Fail("server"), "busy"),
        (Fail("request"), "rejected"),
        (Fail("key"), "denied"),
        (Fail("model"), "denied"),
        (Raw(b"<html>Sign in to the wifi</html>"), "error"),
        (DROP, "unreachable"),
    ]
    if not llm.model.startswith("google"):  # which has one error for rates and quotas
        expected.append((Fail("quota"), "quota"))
    mock.script = lambda call: expected[int(call.prompt)][0]
    client = Client(llm, MemoryLog())
    replies = client.complete([Request(str(i), reply_tokens=1000) for i in range(len(expected))])
    assert [reply.fault for reply in replies] == [fault for _, fault in expected]
    assert len(mock.calls) == len(expected)
    assert [reply.completion_tokens for reply in replies[:3]] == [20, 20, 0]  # useless output is billed too

    mock.script = lambda call: HANG
    assert client.complete([Request("a")], timeout=0.1)[0].fault == "timeout"
    mock.stop()
    (gone,) = client.complete([Request("a")])
    assert (gone.fault, gone.metered) == ("unreachable", True)


@pytest.mark.parametrize(("kind", "words"), [("key", "rejected the API key"), ("model", "no such model")])
def test_the_check_refuses_a_rejected_key_or_name(llm, mock, kind, words):
    mock.on_check = Fail(kind, f"Incorrect: {KEY}")
    with pytest.raises(ValueError, match=words) as refusal:
        Client(llm, MemoryLog()).check()
    assert KEY not in "".join(traceback.format_exception(refusal.value))


def test_a_key_that_a_server_echoes_is_not_kept(llm, mock, caplog):
    caplog.set_level(logging.INFO)
    echoes = [f"Your key is {KEY}", Fail("server", f"Bad header {KEY}"), Fail("key", f"{KEY[:9]}***{KEY[-4:]}")]
    mock.script = lambda call: echoes[int(call.prompt)]
    log = MemoryLog()
    replies = Client(llm, log).complete([Request(str(i)) for i in range(3)])
    assert replies[0].text == "Your key is [key]"
    kept = repr([llm, llm.name, replies, caplog.text, *map(log.events, ("prompt", "request", "reply"))])
    assert KEY[:9] not in kept


@pytest.mark.parametrize("provider", HOSTED)
def test_a_missing_key_is_refused_with_the_variable_to_set(provider, mock, monkeypatch):
    model, variable = mock.host(provider, monkeypatch), HOSTED[provider][1]
    monkeypatch.delenv(variable)
    if provider == "openai":
        monkeypatch.delenv("OPENAI_BASE_URL")  # with it, the SDK takes the server for one that needs no key
    with pytest.raises(ValueError, match=variable):
        Client(LLM(model), MemoryLog())


@pytest.mark.parametrize("provider", HOSTED)
@pytest.mark.parametrize("key", ["", " \n", f"\u201c{KEY}\u201d", f"{KEY}\n{KEY}"])
def test_a_variable_that_holds_no_key_is_refused_by_name(provider, key, mock, monkeypatch):
    model, variable = mock.host(provider, monkeypatch), HOSTED[provider][1]
    monkeypatch.setenv(variable, key)
    with pytest.raises(ValueError, match=variable) as refusal:
        Client(LLM(model), MemoryLog())
    assert KEY not in "".join(traceback.format_exception(refusal.value))


@pytest.mark.parametrize("provider", HOSTED)
def test_a_key_from_a_windows_file_works(provider, mock, monkeypatch, caplog):
    caplog.set_level(logging.DEBUG)
    model = mock.host(provider, monkeypatch)
    monkeypatch.setenv(HOSTED[provider][1], f" {KEY}\r\n")
    assert Client(LLM(model), MemoryLog()).check().text == "OK"
    assert {KEY, f"Bearer {KEY}"} & set(mock.checks[0].headers.values())
    assert KEY not in caplog.text


@pytest.mark.parametrize("provider", HOSTED)
def test_a_given_key_wins_over_the_environment(provider, mock, monkeypatch):
    Client(LLM(mock.host(provider, monkeypatch), api_key="sk-given-key\n"), MemoryLog()).check()
    assert "sk-given-key" in str(mock.checks[0].headers)
    assert KEY not in str(mock.checks[0].headers)


def test_an_unknown_provider_is_refused():
    with pytest.raises(ValueError, match="no provider 'opneai'"):
        Client(LLM("opneai:gpt-4o"), MemoryLog())


@pytest.mark.parametrize("model", ["gpt-4o", *(model for model, *_ in HOSTED.values())])
def test_nothing_from_the_environment_goes_to_a_base_url(model, mock, monkeypatch):
    for provider in HOSTED:
        mock.host(provider, monkeypatch)
    for variable in (
        "OPENAI_ADMIN_KEY",
        "OPENAI_ORG_ID",
        "OPENAI_PROJECT_ID",
        "ANTHROPIC_AUTH_TOKEN",
        "GEMINI_API_KEY",
    ):
        monkeypatch.setenv(variable, KEY)
    for variable in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(variable, f"X-Gateway-Key: {KEY}\nAuthorization: Bearer {KEY}")
    assert Client(LLM(model, base_url=mock.root), MemoryLog()).check().text == "OK"
    assert KEY not in repr(mock.checks)


def test_a_server_on_this_machine_is_reached_without_the_proxy(mock, monkeypatch):
    with MockProvider() as proxy:
        for variable in ("HTTP_PROXY", "http_proxy"):
            monkeypatch.setenv(variable, proxy.root)
        for variable in ("NO_PROXY", "no_proxy"):
            monkeypatch.delenv(variable, raising=False)
        Client(LLM("local", base_url=mock.url), MemoryLog()).check()
    assert (len(mock.checks), len(proxy.checks)) == (1, 0)


def test_text_that_no_store_could_hold_is_mended(mock):
    mock.script = lambda call: "half \ud83d of a pair"
    (reply,) = Client(LLM("local", base_url=mock.url), MemoryLog()).complete([Request("a")])
    assert reply.text == "half ? of a pair"
