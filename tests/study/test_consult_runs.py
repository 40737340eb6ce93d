"""Whole searches with a model: a loopback mock, and the real one behind llama-server."""

import os
import subprocess
import sys
import threading
from dataclasses import replace

import pytest
from provider_mocks import DROP, HANG, HOSTED, KEY, Fail, MockProvider, Say, advice

import gasbfo
from gasbfo.study.consult import usage

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

SPACE = {"x": gasbfo.Float(-5, 5, unit="mm"), "y": gasbfo.Float(-5, 5)}
OFTEN = gasbfo.Settings(anonymous=False, draws=1, cadence=2, design=4, agents=4)
GOOD = advice({"x": 1, "y": -2})


def bowl(p):
    return (p["x"] - 1) ** 2 + (p["y"] + 2) ** 2


@pytest.fixture
def mock():
    with MockProvider(lambda call: GOOD) as server:
        yield server


def run(llm, objective=bowl, **options):
    return gasbfo.minimize(objective, SPACE, **{"budget": 12, "seed": 0, "strategy": OFTEN} | options, llm=llm)


def local(mock, **options):
    return gasbfo.LLM("local", base_url=mock.url, **options)


@pytest.mark.parametrize("provider", HOSTED)
def test_a_hosted_model_leads_the_search_and_its_key_is_not_stored(provider, mock, monkeypatch, tmp_path):
    mock.script = lambda call: advice({"x": 1, "y": -2}, confident=True, hypothesis=KEY)
    result = run(mock.host(provider, monkeypatch), storage=tmp_path / "study.db", description="A bowl")
    assert result.fun < 1e-20
    assert "A bowl" in mock.calls[0].prompt
    assert result.usage.tokens == 120 * len(mock.calls) + 11
    assert result.usage.cost > 0
    assert KEY.encode() not in (tmp_path / "study.db").read_bytes()


def test_the_paper_preset_is_anonymous_and_votes_on_five_draws(mock):
    mock.script = lambda call: advice([0.6, 0.3])
    result = run(local(mock), strategy="paper", budget=22, description="A bowl")
    assert len(mock.calls) == 5 * result.usage.answered > 0
    assert not any("bowl" in call.prompt or "mm" in call.prompt.split() for call in mock.calls)


def test_a_rejected_key_is_an_error_before_the_first_evaluation(mock):
    mock.on_check = Fail("key")
    with pytest.raises(ValueError, match="API key"):
        run(local(mock), lambda p: pytest.fail("evaluated"))


@pytest.mark.parametrize("fault", ["rubbish", Say("No.", "refusal"), Say("{", "length"), Fail("rate"), HANG, DROP])
def test_no_fault_ends_a_run_and_the_result_says_so(mock, fault):
    mock.script = lambda call: fault
    result = run(local(mock, timeout=0.5))
    assert (result.nfev, result.success) == (12, True)
    assert "without the model" in result.message


def test_a_study_with_pending_trials_does_not_wait(mock):
    release = threading.Event()
    mock.script = lambda call: release.wait(60) and GOOD
    with gasbfo.Study(SPACE, seed=0, strategy=OFTEN, llm=local(mock)) as study:
        study.ask(wait=False)
        for _ in range(10):
            trial = study.ask()
            study.tell(trial, bowl(trial.params))
        assert not study.events("field")
        release.set()
        study._consultant._thread.join(60)
        study.ask()
        assert study.events("field")[0].data["source"] == "model"


def test_the_preview_is_what_is_sent(mock):
    previews = []
    with gasbfo.Study(SPACE, seed=0, strategy=OFTEN, description="A bowl", llm=local(mock)) as study:
        assert "A bowl" in study.prompt()
        assert not mock.checks
        for _ in range(8):
            previews.append(study.prompt())
            trial = study.ask()
            study.tell(trial, bowl(trial.params))
    assert mock.calls
    assert all(call.prompt in previews for call in mock.calls)


def test_a_reopened_study_calls_its_model_only_if_it_is_named_again(mock, tmp_path):
    path = tmp_path / "study.db"
    spent = run(local(mock), storage=path).usage
    before = len(mock.calls), len(mock.checks)
    assert run(None, storage=path, budget=16).nfev == 16
    with gasbfo.Study.open(path, budget=17) as study:
        study.ask()
        assert usage(study) == spent
    assert (len(mock.calls), len(mock.checks)) == before


def test_the_token_cap_covers_earlier_runs(mock, tmp_path):
    mock.script = lambda call: Say(GOOD, tokens=(1000, 500))
    results = [run(local(mock, max_tokens=6000), storage=tmp_path / "study.db", budget=n) for n in (12, 20)]
    assert 0 < results[1].usage.tokens <= results[0].usage.tokens + 11 <= 6000
    assert "max_tokens" in results[1].message


KILLED = """
import os, sys, gasbfo
from gasbfo.study.consult import Consultant

def die(self, *_):
    os._exit(9)

Consultant._conclude = die  # the replies are in, and nothing has been made of them
space = {"x": gasbfo.Float(-5, 5, unit="mm"), "y": gasbfo.Float(-5, 5)}
settings = gasbfo.Settings(anonymous=False, draws=3, cadence=2, design=4, agents=4)
bowl = lambda p: (p["x"] - 1) ** 2 + (p["y"] + 2) ** 2
llm = gasbfo.LLM("local", base_url=sys.argv[1])
gasbfo.minimize(bowl, space, budget=12, seed=0, strategy=settings, llm=llm, storage=sys.argv[2])
"""


def test_a_killed_run_resumes_exactly_and_pays_for_no_reply_again(mock, tmp_path):
    settings, path = replace(OFTEN, draws=3), tmp_path / "study.db"
    unbroken = run(local(mock), strategy=settings)
    requests = len(mock.calls)
    assert subprocess.run([sys.executable, "-c", KILLED, mock.url, path], check=False).returncode == 9
    assert len(mock.calls) == requests + 3
    resumed = run(local(mock), strategy=settings, storage=path)
    assert len(mock.calls) == 2 * requests
    assert [trial.point for trial in resumed.trials] == [trial.point for trial in unbroken.trials]


@pytest.mark.real_model
def test_a_real_model_gives_regions(tmp_path):
    if not os.environ.get("GASBFO_TEST_LLM_URL") and os.environ.get("CI", "").lower() != "true":
        pytest.skip("run it under scripts/with_local_model.py")
    url = os.environ["GASBFO_TEST_LLM_URL"]
    llm = gasbfo.LLM("SmolLM2-135M-Instruct", base_url=url, max_reply_tokens=800, timeout=600)
    result = run(llm, storage=tmp_path / "study.db", budget=6, description="Find the lowest point of a bowl.")
    assert result.nfev == 6
    assert result.usage.answered > 0, result.message
    assert result.usage.completion_tokens > 20
    assert result.usage.versions == ("SmolLM2-135M-Instruct",)
    with gasbfo.Study.open(tmp_path / "study.db") as study:
        assert study.events("field")[0].data["regions"]
