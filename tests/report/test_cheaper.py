"""The report of studies with steps, levels, notes and matches. Their trials are told, so no search shapes them."""

import numpy as np
import pytest

from gasbfo import Fidelity, Float, Match, Study
from gasbfo.report import Report
from gasbfo.report.facts import Facts
from gasbfo.report.sections import best, cheaper, failures, trials

BEST, SPENT, TRIED = "What is the best setting?", "How was the cost spent?", "What was tried?"
SQUARE = {"a": Float(0, 1), "b": Float(0, 1)}
LEVELS = [(Fidelity(0.1, 1.0), 0.25, 1.0), (Fidelity({"coarse": 1, "fine": 4}), "coarse", "fine")]


def prune(study, point, reports):
    trial = study.begin(point)
    for step, value in reports.items():
        study.tell(trial, value, step=step)
    study.prune(trial)


def screened(fidelity, cheap, full, rough):
    """Ten settings at a quarter of the cost, and then in full."""
    study = Study(SQUARE | {"mesh": fidelity}, constraints="mass <= 2")
    for a, b in np.random.default_rng(0).random((10, 2)).tolist():
        value = 1 + (a - 0.5) ** 2 + (b - 0.5) ** 2
        study.tell({"a": a, "b": b, "mesh": cheap}, {"value": rough(value), "mass": 1})
        study.tell({"a": a, "b": b, "mesh": full}, {"value": value, "mass": 1})
    return study


def texts(table):
    return [[getattr(cell, "text", cell) for cell in row] for row in table.rows]


@pytest.mark.parametrize(("levels", "sign", "how"), [(LEVELS[0], 1, "well"), (LEVELS[1], -1, "poorly")])
def test_a_cheaper_level_is_compared_with_the_full_one_and_never_mixed_with_it(levels, sign, how):
    study = screened(*levels, lambda value: sign * value - 10)
    report = Report(study)
    answers = report.answers
    assert answers[BEST].startswith(f"value = {study.best.value:.6g} in trial {study.best.number}")
    assert answers[SPENT] == (
        "20 trials cost 12.5 full evaluations: 10 ran in full and 10 ran at a cheaper level. "
        f"At mesh = {levels[1]}, the result agrees {how} with the full level."
    )
    assert answers[TRIED] == "10 at a cheaper level and 10 complete."
    assert answers["Do the constraints bind?"].startswith("10 of 10 results")
    assert "mesh" not in answers["Which parameters matter?"] + answers["Is the best against a bound?"]
    progress = report.figures["progress"].axes[0]
    spent, values = progress.lines[0].get_data()
    assert (spent.tolist(), progress.get_xlabel()) == ([1.25 * n for n in range(1, 11)], "cost in full evaluations")
    assert values.min() > 1 and len(report.figures["levels"].axes[0].lines[1].get_xdata()) == 10


def test_a_level_whose_settings_were_not_run_in_full_is_compared_by_a_model():
    study = Study(SQUARE | {"mesh": LEVELS[1][0]})
    for n, (a, b) in enumerate(np.random.default_rng(0).random((18, 2)).tolist()):
        study.tell({"a": a, "b": b, "mesh": "fine" if n < 6 else "coarse"}, a + b + 10 * (n >= 6))
    section = cheaper.section(Facts(study))
    assert section.answer.endswith("At mesh = coarse, the result seems to agree well with the full level.")
    _, _, settings, _, offset = texts(section.blocks[2])[0]
    assert (settings, float(offset)) == ("6", pytest.approx(10, abs=0.2))


def test_a_gain_is_slight_beside_what_screening_gained():
    study = Study(SQUARE, steps=8)
    for n in range(8):
        prune(study, {"a": n / 10, "b": 1}, {2: 9 - n})
    for n in range(11):
        study.tell({"a": n / 20, "b": 0}, 1 - 0.001 * (n == 10))
    assert Report(study).answers["Is it still improving?"].startswith("Hardly")


def test_pruned_trials_are_no_failures_and_notes_are_text():
    study = Study(SQUARE, steps=8)
    prune(study, {"a": 0.1, "b": 0.1}, {1: 9, 2: -5})
    prune(study, {"a": 0.2, "b": 0.2}, {2: 1e300})
    trial = study.tell(study.begin({"a": 0.1, "b": 0.1}), 9, step=1)
    study.note(study.tell(trial, 3, step=8), checkpoint="<b>best</b>.pt")
    report, facts = Report(study), Facts(study)
    assert report.answers[BEST].startswith("value = 3 in trial 2")
    assert report.answers["What failed, and why?"] == "Nothing failed in 3 trials."
    assert "after trials worth 1.5 full evaluations" in report.answers["Is it still improving?"]
    rungs = [["pruned at step 2", "2", "0.50", "33%"], ["in full", "1", "1.00", "67%"]]
    assert texts(cheaper.section(facts).blocks[0]) == rungs
    (table,) = trials.section(facts).blocks
    assert table.head[:6] == ["trial", "value", "state", "last_step", "last_value", "cost"]
    assert texts(table)[0][:6] == ["0", "", "pruned", "2", "-5", "0.25"]
    assert texts(best.section(facts).blocks[2]) == [["checkpoint", "<b>best</b>.pt"]]
    page = report.html()
    assert page.count("&lt;b&gt;best&lt;/b&gt;.pt") == 2 and "<b>best" not in page


@pytest.mark.parametrize(("fidelity", "cheap", "full"), LEVELS)
def test_without_a_full_result_there_is_no_best_and_nothing_is_infeasible(fidelity, cheap, full):
    study = Study(SQUARE | {"mesh": fidelity}, steps=8, objectives={"curve": Match([1, 2])}, guesses={"a": 0.5})
    study.tell(study.ask(), [1, 3], params={"mesh": cheap})
    prune(study, {"a": 0.2, "b": 0.2, "mesh": full}, {2: 1})
    study.fail({"a": 0.3, "b": 0.3, "mesh": cheap}, "no mesh")
    report = Report(study)
    assert report.answers[BEST].startswith("None yet: no trial has run in full")
    assert report.answers[SPENT].startswith("3 trials cost 0.75 full evaluations: none has run in full")
    body = report.html().partition("<body")[2]
    assert "<nav>" in body and "infeasible" not in body and "Everywhere" not in body


def test_failures_of_a_cheaper_level_are_traced_to_it():
    study = Study(SQUARE | {"mesh": LEVELS[1][0]})
    for a in np.linspace(0, 1, 8).tolist():
        study.fail({"a": a, "b": a, "mesh": "coarse"}, "diverged")
        study.tell({"a": a, "b": a, "mesh": "fine"}, a)
    assert texts(failures.section(Facts(study)).blocks[0])[0][2].startswith("At mesh = coarse: 8 of 8 trials")


def test_progress_is_judged_by_cost_and_many_rungs_are_pooled():
    study = Study(SQUARE, steps=40)
    for n in range(6):
        study.tell({"a": n / 10, "b": 0}, 10 - n)
    for step in range(10, 30):
        prune(study, {"a": step / 40, "b": 1}, {step: 0})
    answer = Report(study).answers["Is it still improving?"]
    assert answer.startswith("No: the latest trials (worth 9.75 full evaluations) found nothing better")
    rows = texts(cheaper.section(Facts(study)).blocks[0])
    assert len(rows) == cheaper.MOST_RUNGS and sum(int(row[1]) for row in rows) == 26
