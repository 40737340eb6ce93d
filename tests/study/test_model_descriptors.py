"""Descriptors that a model is asked for."""

import json

import pytest
from provider_mocks import MockProvider

from gasbfo import LLM, Choice, Float, Study
from gasbfo.report import Report

POLARITY = {"hexane": 0.1, "toluene": 2.4, "THF": 4.0, "MeCN": 5.8, "DMF": 6.4, "water": 10.2}
TABLE = {label: {"polarity": value} for label, value in POLARITY.items()}


def space(descriptors="model", labels=POLARITY, **more):
    return {"heat": Float(20, 120), "solvent": Choice(list(labels), descriptors=descriptors), **more}


def reply(values=POLARITY, name="polarity"):
    rows = [{"label": label, "values": [value]} for label, value in reversed(values.items())]
    return json.dumps({"descriptors": [{"parameter": "solvent", "properties": [name], "rows": rows}]})


def search(study, count=7):
    for _ in range(count):
        trial = study.ask()
        study.tell(trial, (POLARITY[trial.point["solvent"]] - 6) ** 2 + trial.point["heat"] / 50)
    return [trial.point for trial in study.trials]


def rows(study):
    return [row[0] for row in study.result().descriptors["solvent"].rows]


def test_they_steer_the_search_as_the_same_table_would_and_are_asked_for_once():
    by_hand = Study(space(), seed=0)
    assert '"descriptors": for solvent' in by_hand.prompt()
    by_hand.reply(reply())
    assert "descriptors" not in by_hand.prompt()
    with MockProvider(lambda call: reply()) as mock, Study(space(), seed=0, llm=LLM("m", base_url=mock.url)) as study:
        assert search(study) == search(by_hand) == search(Study(space(TABLE), seed=0))
    assert ["descriptors" in json.dumps(call.body["response_format"]) for call in mock.calls] == [True]
    assert search(Study(space(), seed=0)) == search(Study(space(None), seed=0)) != search(by_hand, 0)


def test_they_can_come_in_mid_study_and_are_shown_as_model_labelled():
    study = Study(space(), seed=0, constraints=[lambda p: p["heat"] < 100, "heat >= 30"])
    search(study, 6)
    assert "solvent: waiting for a model's reply" in str(study.result())
    assert "model-labelled descriptors of solvent" in str(study.reply(reply(name="<b>polarity"), by="big"))
    assert all(30 <= point["heat"] < 100 for point in search(study, 2))
    assert "solvent: model-labelled (model:big); <b>polarity" in str(study.result())
    page = Report(study).html()
    assert "are model-labelled" in page and "10.2" in page and "<b>polarity" not in page


@pytest.mark.parametrize("declared", ["model", None])
def test_they_survive_a_resume(tmp_path, declared):
    with Study(space(), storage=tmp_path / "s.db") as study:
        study.reply(reply())
    with Study(space(declared), storage=tmp_path / "s.db") as study:
        assert rows(study) == list(POLARITY.values())
        assert (study.reply(reply()).repeated, study.space.undescribed) == (1, [])


def test_rows_follow_their_labels_and_a_new_label_is_asked_for():
    study = Study(space())
    study.reply(reply())
    study.change_space(space(labels=["water", "THF", "DMF"]))
    study.change_space(constraints="heat <= 100")
    assert (rows(study), study.space.undescribed) == ([10.2, 4.0, 6.4], [])
    assert "has others already" in study.reply(reply({"water": 1, "THF": 2})).left_out[0]
    study.change_space(space(labels=["water", "THF", "DMSO"]))
    assert (rows(study), study.space.undescribed) == ([10.2, 4.0, None], ["solvent"])
    study.reply(reply({"water": 9, "THF": 4, "DMSO": 7}))
    assert rows(study) == [9, 4, 7]
    study.change_space(space(None))
    assert not study.space.tables


def test_a_users_table_is_never_replaced():
    study = Study(space(TABLE))
    study.change_space(space())
    with pytest.raises(ValueError, match='not a Choice with descriptors="model"'):
        study.reply(reply(name="other"))
    with pytest.raises(ValueError, match="stored descriptors are yours"):
        study.change_space(space(labels=[*POLARITY, "DMSO"]))
    assert (study.space.tables["solvent"].names, study.result().descriptors) == (("polarity",), {})


def test_a_run_keeps_its_objects_when_another_process_stores_descriptors(tmp_path):
    with Study(space(work=Choice([min, max])), storage=tmp_path / "s.db") as running:
        with Study.open(tmp_path / "s.db") as other:
            other.reply(reply())
        assert running.ask().point["work"] in (min, max)
        assert rows(running) == list(POLARITY.values())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (reply({"THF": 4.0, "DMF": 6.4}), "only 2 of the 6 labels"),
        (reply(dict.fromkeys(POLARITY, 1)), "no property tells"),
        (reply(POLARITY | {"THF": "high"}), "'high' is not a number"),
        (reply().replace("[4.0]", "[4, 5]"), "'THF' has 2 values, not 1"),
        (reply(POLARITY | {"DMSO": 7}), "not 'DMSO'"),
    ],
    ids=range(5),
)
def test_a_bad_table_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        Study(space()).reply(text)


def test_the_limit_on_labels():
    with pytest.raises(ValueError, match="up to 100 labels in a Choice and 200 in a space, not 101"):
        Study(space(labels=map(str, range(101))))
    with pytest.raises(ValueError, match=r"not 70 \+ 70 \+ 70"):
        Study({name: Choice(range(70), descriptors="model") for name in "abc"})
