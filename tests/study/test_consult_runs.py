"""Whole searches with a model: a loopback mock, and the real one behind llama-server."""

import os
import subprocess
import sys
import threading

import pytest
from provider_mocks import DROP, HANG, HOSTED, KEY, Fail, MockProvider, Say, advice

import gasbfo
from gasbfo.advice.usage import usage
from gasbfo.pheromone.emission import Emission, Region

pytestmark = pytest.mark.filterwarnings("ignore:Model .* is deprecated")

SPACE = {"x": gasbfo.Float(-5, 5, unit="mm"), "y": gasbfo.Float(-5, 5)}
GOOD = advice({"x": 1, "y": -2})


def bowl(p):
    return (p["x"] - 1) ** 2 + (p["y"] + 2) ** 2


@pytest.fixture
def mock():
    with MockProvider(lambda call: GOOD) as server:
        yield server


def run(llm, objective=bowl, **options):
    return gasbfo.minimize(objective, SPACE, **{"budget": 14, "seed": 0} | options, llm=llm)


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


@pytest.mark.parametrize("objectives", [{"a": "min"}, {"a": "min", "b": "min"}])
def test_an_anonymous_model_beside_the_default_strains_is_called_only_to_some_effect(objectives):
    named = []

    def unsure(digest):
        named.append(0.11 + digest.index / 10)
        return Emission((Region((named[-1], 0.9), 0.1, 1),))

    strategy = {"anonymous": True, "cadence": 4}
    result = run(unsure, lambda p: {"a": bowl(p), "b": p["x"]}, budget=24, strategy=strategy, objectives=objectives)
    tried = [(trial.point["x"] + 5) / 10 for trial in result.trials if trial.source == "model"]
    assert tried == pytest.approx(named)
    assert bool(named) == (len(objectives) == 1)


def test_a_rejected_key_is_an_error_before_the_first_evaluation(mock):
    mock.on_check = Fail("key")
    with pytest.raises(ValueError, match="API key"):
        run(local(mock), lambda p: pytest.fail("evaluated"))


@pytest.mark.parametrize("fault", ["rubbish", Say("No.", "refusal"), Say("{", "length"), Fail("rate"), HANG, DROP])
def test_no_fault_ends_a_run_and_the_result_says_so(mock, fault):
    mock.script = lambda call: fault
    result = run(local(mock, timeout=0.5))
    assert (result.nfev, result.success) == (14, True)
    assert "without the model" in result.message


def test_a_study_with_pending_trials_does_not_wait(mock):
    release = threading.Event()
    mock.script = lambda call: release.wait(60) and GOOD
    with gasbfo.Study(SPACE, seed=0, llm=local(mock)) as study:
        study.ask(wait=False)
        for _ in range(10):
            trial = study.ask()
            study.tell(trial, bowl(trial.params))
        assert not study.events("advice")
        release.set()
        study._consultant._thread.join(60)
        assert study.ask().source == "model:local"


def test_the_preview_is_what_is_sent(mock):
    previews, mock.script = [], lambda call: advice({"x": -5, "y": 5})
    with gasbfo.Study(SPACE, seed=0, description="A bowl", llm=local(mock)) as study:
        assert "A bowl" in study.prompt()
        assert not mock.checks
        for _ in range(25):
            previews.append(study.prompt())
            trial = study.ask()
            study.tell(trial, bowl(trial.params))
    assert len(mock.calls) > 1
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
    mock.script = lambda call: Say(GOOD, tokens=(1500, 1500))
    results = [run(local(mock, max_tokens=5000), storage=tmp_path / "study.db", budget=n) for n in (14, 45)]
    assert 0 < results[1].usage.tokens <= results[0].usage.tokens + 11 <= 5000
    assert "max_tokens" in results[1].message


KILLED = """
import os, sys, gasbfo
from gasbfo.study.consult import Consultant
from gasbfo.advice.policy import Policy

def die(self, *_):
    os._exit(9)

owner, method = sys.argv[4].split('.')
setattr(globals()[owner], method, die)
space = {"x": gasbfo.Float(-5, 5, unit="mm"), "y": gasbfo.Float(-5, 5)}
def bowl(p):
    return (p["x"] - 1) ** 2 + (p["y"] + 2) ** 2
llm = gasbfo.LLM("local", base_url=sys.argv[1])
gasbfo.minimize(bowl, space, budget=22, seed=0, strategy=sys.argv[3], llm=llm, storage=sys.argv[2])
"""


@pytest.mark.parametrize(
    ("strategy", "place", "paid"),
    [("paper", "Consultant._conclude", 5), ("default", "Consultant._conclude", 1), ("default", "Policy._buy", 1)],
)
def test_a_killed_run_resumes_exactly_and_pays_for_no_reply_again(mock, tmp_path, strategy, place, paid):
    mock.script = lambda call: advice([0.6, 0.3]) if strategy == "paper" else GOOD
    path = tmp_path / "study.db"
    unbroken = run(local(mock), strategy=strategy, budget=22)
    requests = len(mock.calls)
    assert subprocess.run([sys.executable, "-c", KILLED, mock.url, path, strategy, place], check=False).returncode == 9
    assert len(mock.calls) == requests + paid
    resumed = run(local(mock), strategy=strategy, budget=22, storage=path)
    assert len(mock.calls) == 2 * requests
    assert [trial.point for trial in resumed.trials] == [trial.point for trial in unbroken.trials]


def test_the_first_consultation_seeds_the_design_and_is_accounted_for(mock):
    result = run(local(mock, prices=(1, 10)), budget=25)
    assert "Nothing has been evaluated yet" in mock.calls[0].prompt
    assert "0,1,-2 -> 0 (your advice)" in result.study.prompt()
    (account,) = result.advice
    assert (result.trials[0].source, account.source) == ("model:local", "model:local")
    assert account.suggestions[0].values == pytest.approx({"x": 1, "y": -2})
    assert (account.wins, account.tokens) == (1, 11 + 120 * len(mock.calls))
    assert account.cost == pytest.approx(20e-6 + 300e-6 * len(mock.calls))
    assert f"{account.tokens} tokens, $0.000" in str(account)


def test_a_confidently_wrong_model_buys_one_trial_and_changes_nothing_else(mock):
    corner = [{"x": -5 + i / 10, "y": 5} for i in range(5)]
    mock.script = lambda call: advice(*corner, confident=True, budget=999, bounds={"x": [-50, 50]})
    result = run(local(mock), budget=45)
    assert (result.nfev, result.advice[0].evaluations, result.advice[0].wins) == (45, 1, 0)
    assert [t.point for t in result.trials[1:4]] == [t.point for t in run(None, budget=45).trials[:3]]
    assert len(mock.calls) <= 4


def test_the_model_is_asked_when_everything_fails(mock):
    with gasbfo.Study(SPACE, seed=0, llm=local(mock)) as study:
        for _ in range(11):
            study.fail(study.ask(), "the mesh is inverted")
    assert "the mesh is inverted" in mock.calls[-1].prompt


def test_another_model_is_asked_at_once_and_earns_its_own_trust(mock, tmp_path):
    mock.script = lambda call: advice({"x": -5, "y": 5})
    run(local(mock), storage=tmp_path / "study.db", budget=6)
    mock.script = lambda call: GOOD
    result = run(gasbfo.LLM("better", base_url=mock.url), storage=tmp_path / "study.db", budget=7)
    assert [(each.source, each.wins, each.tokens) for each in result.advice] == [
        ("model:local", 0, 131),
        ("model:better", 1, 131),
    ]


def test_a_function_can_be_the_adviser():
    digests = []

    def oracle(digest):
        digests.append(digest)
        return Emission((Region((0.0, 1.0), 0.1, 1),))

    trials = run(oracle, budget=16).trials
    best = min(trials[:10], key=lambda trial: trial.value)
    assert (trials[0].source, trials[0].point) == ("model:oracle()", {"x": -5, "y": 5})
    assert [(digest.spent, digest.remaining) for digest in digests] == [(0, 16), (10, 6)]
    assert (digests[0].best, digests[1].best[0].position) == (
        (),
        pytest.approx([(best.point[n] + 5) / 10 for n in "xy"]),
    )


@pytest.mark.real_model
def test_a_real_model_seeds_the_design(tmp_path):
    url = os.environ["GASBFO_TEST_LLM_URL"]
    llm = gasbfo.LLM("SmolLM2-135M-Instruct", base_url=url, max_reply_tokens=800, timeout=600)
    result = run(llm, storage=tmp_path / "study.db", budget=6, description="Find the lowest point of a bowl.")
    assert result.nfev == 6
    assert result.usage.answered > 0, result.message
    assert result.usage.completion_tokens > 20
    assert result.usage.versions == ("SmolLM2-135M-Instruct",)
    assert result.trials[0].source == "model:SmolLM2-135M-Instruct"
