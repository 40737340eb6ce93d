"""Users' text and numbers, as they are shown."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import gasbfo
from gasbfo import Choice, Float
from gasbfo.report import Report, text, words
from gasbfo.report.facts import Facts
from gasbfo.space.space import Space


@pytest.mark.parametrize(
    "coloured",
    [
        "\x1b[1;31mbad\x1b[0m mesh",
        "\x1b[38;2;255;0;0mbad\x1b(B\x1b[m mesh\x1b[K",
        "\x1b[38:5:196mbad \x9b0mmesh\x1b[3",
        "\x1b]8;;file:///log\x1b\\bad\x1b]8;;\x1b\\ \x1b]0;a title\x07mesh",
        r"\x1b[31mbad\u001b[0m \033[1mmesh",
        "\u202ebad \u2067mesh",
    ],
)
def test_a_terminals_codes_are_removed(coloured):
    assert text.cut(coloured, 8) == text.markup(coloured) == "bad mesh"


def test_codes_are_removed_wherever_text_is_shown():
    red = "\x1b[31mred\x1b[0m"
    space = {red: Float(0, 1, note=red, unit=red), "c": Choice([f"dark {red}", "blue"])}
    study = gasbfo.Study(space, description=red)
    study.guess({red: 0.5})
    study.tell({red: 0.5, "c": "blue"}, 1, message=red)
    study.fail({red: 0.1, "c": "blue"}, f"\x1b[0m\n{red}")
    report = Report(study)
    shown = report.html().replace(r"\u001b[31mred\u001b[0m", "")  # a setting to copy stays exact
    assert "[31m" not in shown + " ".join(report.answers.values())
    assert report.answers["What failed, and why?"].endswith("with “red”.")


def test_prose_keeps_its_direction_and_names_are_set_apart():
    assert text.markup(f"“{text.prose('שלב 5, <נכשל>')}” 3") == "“<bdi>שלב 5, &lt;נכשל&gt;</bdi>” 3"
    assert text.markup("חום_2 = 3, לחץ מים = 4") == "<bdi>חום_2</bdi> = 3, <bdi>לחץ מים</bdi> = 4"


@given(st.sets(st.lists(st.sampled_from(["a" * 30, "b_", "c", "0" * 9]), max_size=6).map("".join)), st.integers(4, 40))
def test_shortened_labels_differ(names, longest):
    labels = text.shortened(names, longest)
    assert len(set(labels.values())) == len(names)


def test_a_shortened_label_keeps_the_word_that_differs():
    names = [f"heat_exchanger_primary_{side}_temperature_setpoint" for side in ("inlet", "outlet")]
    labels = text.shortened([*names, "flow"], 20)
    assert list(labels.values()) == ["heat_…inlet_tempera…", "heat_…outlet_temper…", "flow"]


def test_long_choices_differ_in_sentences_and_tables():
    prompts = [f"{'Be careful. ' * 30}Answer in {language}." for language in ("French", "German")]
    study = gasbfo.Study({"prompt": Choice(prompts)})
    for value, prompt in enumerate(prompts):
        study.tell({"prompt": prompt}, value)
    report = Report(study)
    assert "French" in report.answers["What is the best setting?"]
    assert "German.</td>" in report.html()


def test_a_setting_to_copy_is_exact():
    point = {"x": 0.1 + 0.2, "n": 10**20 + 1, "c": "\x9b\u202e<é>\U000e0001"}
    space = Space({"x": Float(0, 1), "n": gasbfo.Int(0, 10**21), "c": Choice([point["c"], "b"])})
    assert json.loads(text.clean(words.to_copy(space, point))) == point


@pytest.mark.parametrize(
    ("parameter", "constraints", "value", "shown"),
    [
        (Float(0, 1), [], 0.123456789, "0.1235"),
        (Float(0, 1), ["x <= 0.12346"], 0.123456789, "0.1234568"),
        (Float(0, 1), ["x < 0.5"], 0.49999999, "0.49999999"),
        (Float(0, 1), ["x * cost <= 0.12346"], 0.123456789, "0.1234568"),
        (Float(0, 1), [lambda p: p["x"] <= 0.12346], 0.123456789, "0.123456789"),
        (Float(0, 0.123456), [], 0.123456, "0.123456"),
        (Float(1000, 1001), [], 1000.12345, "1000.123"),
        (Float(0, 100, step=0.03125), [], 50.03125, "50.03125"),
        (Choice([0.123456789, 0.12345, 3.0]), [], 0.123456789, "0.123456789"),
    ],
)
def test_rounding_crosses_no_limit(parameter, constraints, value, shown):
    study = gasbfo.Study({"x": parameter}, constraints=constraints)
    study.tell({"x": value}, {"value": 1, "cost": 1})
    assert Report(study).answers["What is the best setting?"].endswith(f"x = {shown}.")


def test_a_metric_is_shown_on_its_side_of_a_limit():
    study = gasbfo.Study({"x": Float(0, 1)}, constraints=["cost <= 2", "lift > 1"])
    for cost, lift in ((2.00000001, 3), (1, 1.00000001)):
        trial = study.tell({"x": 0.5}, {"value": 1, "cost": cost, "lift": lift})
        assert Facts(study).rounding.trial(trial, 4).metrics == trial.metrics


def test_a_mixture_as_shown_adds_up():
    study = gasbfo.Study([(0, 1)] * 3, constraints="x0 + x1 + x2 == 1")
    trial = study.tell([1 / 3] * 3, 1)
    assert sum(Facts(study).rounding.trial(trial, 4).point.values()) == pytest.approx(1, abs=1e-12)
