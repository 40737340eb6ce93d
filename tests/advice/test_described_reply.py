"""A described reply, pasted or from a provider: what is stored of it, and what the next prompt says."""

import json
import re

import pytest
from msgspec.structs import replace
from provider_mocks import MockProvider, Say, advice

from gasbfo import LLM, Avoid, Choice, Float, Guess, Int, Study, Trend
from gasbfo.advice.accounts import Account
from gasbfo.advice.dialogue.named import NamedPoints
from gasbfo.advice.dialogue.recap import Recap
from gasbfo.advice.trends import Opinion
from gasbfo.study.search import Search

SPACE = {
    "ligand": Choice(["XPhos", "PPh3", "SPhos"]),
    "heat": Float(20, 150),
    "hours": Choice([1, 2, 4, 8]),
    "equiv": Int(1, 5, when={"ligand": ["PPh3"]}),
}
POINTS = [{"ligand": "XPhos", "heat": 91.7, "hours": 4}, {"ligand": "PPh3", "heat": 60, "hours": 2, "equiv": 3}]
HEAT = {"parameter": "heat", "importance": 0.8, "scores": [[40, -1], [90, 1], [140, 0]]}
LISTS = {
    "regions": [{"centre": {"equiv": 1} | point | {"hours": str(point["hours"])}, "rationale": ""} for point in POINTS],
    "trends": [HEAT, {"parameter": "hours", "importance": 0.2, "scores": [[1, -0.5], [8, 0.5]]}],
    "label_trends": [{"parameter": "ligand", "importance": 1, "scores": [{"label": "PPh3", "score": -0.5}]}],
    "avoid": [
        [
            {"parameter": "heat", "range": [120, 150], "labels": []},
            {"parameter": "hours", "range": [3, 8], "labels": []},
            {"parameter": "ligand", "range": [], "labels": ["SPhos"]},
        ]
    ],
}
REPLY = json.dumps(LISTS)
GUESSES = [
    *map(Guess, POINTS),
    Trend("ligand", {"PPh3": -0.5}, 1),
    Trend("heat", {40: -1, 90: 1, 140: 0}, 0.8),
    Trend("hours", {1: -0.5, 8: 0.5}, 0.2),
    Avoid({"heat": (120, 150), "hours": [4, 8], "ligand": "SPhos"}),
]


def said(study):
    (account,) = study.result(estimate=False).advice
    points = [replace(each, source="", trial=None) for each in account.suggestions]
    return points, [replace(each, source="", declared=False) for each in account.trends]


def pasted(text):
    study = Study(SPACE)
    study.reply(text)
    return study


@pytest.fixture
def mock():
    with MockProvider(lambda call: REPLY) as server:
        yield server


def consulted(mock, **options):
    with Study(SPACE, seed=0, llm=LLM("local", base_url=mock.url), **options) as study:
        study.ask()
    return study


def test_a_reply_stores_what_the_same_guesses_would(mock):
    assert said(consulted(mock)) == said(pasted(REPLY)) == said(Study(SPACE, guesses=GUESSES))


@pytest.mark.parametrize(
    "text",
    [
        f"Sure {{really}}!\n```json\n{json.dumps(LISTS, indent=2)}\n```\nGood luck.".replace("\n", "\r\n"),
        f"\ufeff{REPLY}",
        f'Perhaps {advice({"heat": 33})} or {{"regions": [</think>{REPLY}',
        f'Draft: {advice({"heat": 33})} then {{"regions": [oops]}} and so: {REPLY} For example {{"heat": 1}}.',
        "\nand\n".join(json.dumps({key: entries}) for key, entries in LISTS.items()),
        re.sub(r'"([^"]*)"', "\u201c\\1\u201d", REPLY).replace("-", "\u2212").replace(" ", "\u00a0"),
        Study(SPACE, description=advice({"heat": 33})).prompt() + REPLY,
        json.dumps({"hypothesis": "Heat.", "confident": True, "budget": 999} | LISTS),
        json.dumps(LISTS | {"trends": [HEAT | {"scores": {"40": -1, "90": 1, "140": 0}}, LISTS["trends"][1]]}),
        re.sub(r"(?<=[ \[])(-?[\d.]+)", r'"\1"', REPLY),
    ],
    ids=["fenced", "bom", "think", "drafts", "split", "typeset", "echo", "extra keys", "scores by value", "quoted"],
)
def test_a_reply_is_found_in_what_people_paste(text):
    assert said(pasted(text)) == said(pasted(REPLY))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("I like turtles.", "no JSON object"),
        ('{"points": [{"heat": 50}]}', 'such as "regions"'),
        (Study(SPACE).prompt(), "holds the prompt, and no JSON answer"),
        (advice({"heat": 33}) + REPLY[:-30], "cut off"),
        (REPLY.replace("]]}", "],]}"), "trailing comma"),
        (advice({"heat": 500}), "point 1: heat must be a number from 20.0 to 150.0, not 500"),
        ('{"trends": "none"}', "must be a list"),
        ('{"regions":' + "[" * 100_000, "nested too deeply"),
        ('{"a" ' * 100_000, "too much broken JSON"),
        (" " * 1_000_001, "more than 1,000,000 characters"),
    ],
    ids=range(10),
)
def test_a_useless_paste_is_refused_with_its_cause(text, cause):
    study = Study(SPACE)
    with pytest.raises(ValueError, match=cause):
        study.reply(text)
    assert not study.events()


@pytest.mark.parametrize("text", ["{}", '{"regions": [], "trends": null}'])
def test_no_opinion_is_a_valid_reply(mock, text):
    mock.script = lambda call: text
    result = consulted(mock).result()
    assert (len(mock.calls), result.usage.answered, result.guards, result.advice) == (1, 1, {}, [])
    assert str(Study(SPACE).reply(text)) == "Taken from model:chat: nothing new."


def test_a_bad_entry_costs_neither_the_rest_nor_a_retry(mock):
    bad = [HEAT | {"parameter": "heet"}, HEAT | {"scores": [[40, 7], [90, 1]]}]
    text = json.dumps(LISTS | {"trends": LISTS["trends"] + bad})
    mock.script = lambda call: text
    study = consulted(mock)
    assert said(study) == said(pasted(REPLY))
    assert (len(mock.calls), study.result().guards) == (1, {"left_out": 2})
    taken, misnamed, too_high = str(Study(SPACE).reply(text)).splitlines()
    assert taken == "Taken from model:chat: 2 points, 3 trends, 1 region to avoid."
    assert misnamed.startswith("Left out trend 3: 'heet' is not among") and "Did you mean 'heat'" in misnamed
    assert "from -1 to 1, not 7" in too_high


def test_a_sixth_point_and_one_that_breaks_a_constraint_are_left_out():
    study = Study([(0, 9), (0, 9)], constraints="x0 <= x1")
    heard = study.reply(advice(*({"x0": x, "x1": 3} for x in range(6))))
    assert [each.values["x0"] for each in heard.suggestions] == [0, 1, 2, 3]
    assert "breaks the constraint" in heard.left_out[0] and "5 entries, not 6" in heard.left_out[1]


@pytest.mark.parametrize(("second", "points"), [(REPLY, 2), (Say("{", "length"), 0)])
def test_losing_every_point_is_worth_the_retry_and_the_trends_outlive_its_failure(mock, second, points):
    mock.script = lambda call: advice({"heat": 500}, trends=[HEAT]) if len(mock.calls) == 1 else second
    suggestions, trends = said(consulted(mock))
    assert "heat must be a number" in mock.calls[1].prompt
    assert (len(suggestions), "heat" in [each.parameter for each in trends]) == (points, True)


def test_labels_that_no_dict_could_hold_can_be_scored():
    study = Study({"layers": Choice([[8], [8, 8], 1, True])})
    scores = [["[8, 8]", 1], ["1", 0.5], ["True", -1]]
    (trend,) = study.reply(json.dumps({"trends": [{"parameter": "layers", "scores": scores}]})).trends
    assert repr(trend.scores) == "[([8, 8], 1.0), (1, 0.5), (True, -1.0)]"


def test_the_same_paste_adds_nothing_and_a_later_trend_replaces_or_withdraws_the_earlier():
    study = pasted(REPLY)
    events = study.events()
    assert str(study.reply(f"Again: {REPLY}")) == "Taken from model:chat: nothing new. The study had 6 entries already."
    assert study.events() == events
    study.reply(json.dumps({"trends": [HEAT | {"importance": 0.1}, {"parameter": "hours", "importance": 0}]}))
    assert {each.parameter: each.importance for each in said(study)[1]} == {"ligand": 1, "heat": 0.1, "": 1}


def test_a_paste_reaches_a_study_that_another_process_is_running(tmp_path):
    with Study(SPACE, seed=0, storage=tmp_path / "s.db") as running, Study.open(tmp_path / "s.db") as other:
        running.tell(running.ask(), 1)
        other.reply(REPLY, by="big one")
        trial = running.ask()
    assert (trial.source, trial.point) == ("model:big one", pytest.approx(POINTS[0]))


def test_an_anonymous_study_takes_no_paste():
    with pytest.raises(ValueError, match="anonymous"):
        Study(SPACE, strategy="paper").reply(REPLY)


@pytest.mark.parametrize("place", ["hear", "_plan"])
def test_a_reply_of_trends_alone_is_paid_for_and_stored_once_across_a_crash(mock, tmp_path, monkeypatch, place):
    whole = getattr(Search, place)

    def crash(*arguments):
        return 1 / 0 if mock.calls else whole(*arguments)

    mock.script = lambda call: json.dumps({"trends": [HEAT]})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Search, place, crash)
        consulted(mock, storage=tmp_path / "s.db")
    for _ in range(2):
        study = consulted(mock, storage=tmp_path / "s.db")
        assert (len(mock.calls), len(study.events("opinion"))) == (1, 1)


def test_a_reply_that_came_after_a_runs_last_ask_is_stored_by_the_next_run(mock, tmp_path):
    with Study(SPACE, seed=0, storage=tmp_path / "s.db", llm=LLM("local", base_url=mock.url)) as study:
        study.ask(wait=False)
        study._consultant._thread.join(60)
    assert consulted(mock, storage=tmp_path / "s.db").trials[1].source == "model:local"
    assert len(mock.calls) == 1


def section(prompt, title):
    return prompt.split(f"# {title}\n")[1].split("\n\n")[0].splitlines()


def test_the_prompt_tells_a_model_what_came_of_its_own_advice():
    study = Study({"x": Float(0, 1)}, budget=30, seed=0)
    assert "earlier advice" not in study.prompt() and "Noise" not in study.prompt()
    trend = {"parameter": "x", "scores": [[0, 1], [1, -1]]}
    study.reply(advice({"x": 0.35}, {"x": 0.9}, {"x": 0.6}, trends=[trend]), by="a")
    study.tell(study.ask(), 1.0, error=0.25)
    study.fail(study.ask())
    prompt = study.prompt()
    assert section(prompt, "Problem")[1:] == ["Evaluations left: 28.", "Noise, as a standard deviation: value 0.25."]
    assert "0,0.35 -> 1 (your advice)" in section(prompt, "Evidence")
    assert section(prompt, "Your earlier advice") == [
        "Your settings ran as trial 0.",
        "These have no result:",
        "0.9 -> failed (trial 1)",
        "0.6 -> not tried",
        "Your trends that are untested: x good at 0, bad at 1.",
    ]
    assert "only those that change" in prompt
    study.reply(advice({"x": 0.1}), by="b")
    assert "(your advice)" not in study.prompt()
    assert section(study.prompt(), "Your earlier advice") == ["These have no result (x):", "0.1 -> not tried"]
    assert study.prompt(by="a") == prompt


def test_only_a_trial_of_the_very_suggestion_is_marked():
    study = Study({"x": Float(0, 1)}, seed=0)
    study.reply(advice({"x": 0.35}))
    for _ in range(10):
        trial = study.ask()
        study.tell(trial, abs(trial.point["x"] - 0.35))
    assert re.findall(r"(.*) \(your advice\)", study.prompt()) == ["0,0.35 -> 0"]
    shelf = Study({"x": Float(0, 1)}, candidates=[{"x": 0.3}, {"x": 0.8}])
    shelf.reply(advice({"x": 0.35}))
    assert shelf.tell(shelf.ask(), 1).source == "model:chat"
    assert "(your advice)" not in shelf.prompt() and "0.35 -> not tried" in shelf.prompt()


def test_a_refuted_trend_is_shown_with_what_the_results_favour():
    trend = Opinion(
        "model:a", "heat", [(40, -1), (90, 1), (140, 0)], {}, 1, observed=[0.7, -1, None], verdict="refuted"
    )
    region = Opinion("model:a", "", [], {"ligand": ["PPh3", "SPhos"], "heat": [20, 30]}, 1, verdict="borne out")
    account = Account(
        source="model:a", suggestions=[], evaluations=0, wins=0, gain=0, allowance=0, trends=[region, trend]
    )
    assert Recap(NamedPoints(Study(SPACE).space), account, []).text().splitlines() == [
        "Your trends that are refuted: heat good at 90, bad at 40, but results favour 40.",
        "Your trends that are borne out: avoid ligand PPh3 or SPhos and heat 20 to 30.",
    ]


def test_the_prompt_has_the_best_setting_of_a_related_study_and_not_its_name():
    rows = [{"heat": heat, "ligand": "SPhos", "value": abs(heat - 70)} for heat in (30, 70, 120, 140)]
    prompt = Study(SPACE, related={"secret site": rows}).prompt()
    assert section(prompt, "Related studies")[1:] == ["SPhos,70,-,- -> undecided"]
    assert "secret" not in prompt
