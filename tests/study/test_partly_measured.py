import json
import math
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from gasbfo import Study, minimize
from gasbfo.cli import main
from gasbfo.report import Report

SPACE = {"hours": (0, 24)}
HALF = {"yield": 71, "purity": None}
WHOLE = {"yield": 71, "purity": 98}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Study(SPACE, objectives={"yield": "max"}, constraints="purity >= 95", seed=0, storage="s.db")


def imported(study, rows, header="hours,yield,purity", **options):
    Path("sheet.csv").write_text("\n".join([header, *rows.split()]))
    return study.import_table("sheet.csv", **options)


@pytest.mark.parametrize("blank", [None, pd.NA])
def test_it_is_stored_and_informs_but_is_not_recommended(study, blank):
    study.tell(study.ask(), {"yield": 71, "purity": blank})
    (trial,) = Study.open("s.db").trials
    assert (trial.state, trial.metrics, trial.waits_for) == ("complete", {"yield": 71}, ("purity",))
    assert (trial.feasible, study.best, study.pareto) == (False, None, [])
    assert "No trial is feasible: trial 0 waits for purity." in study.result().message
    assert study.definition.informs(trial)
    assert np.isnan(study.goals.violations(trial.point, trial.metrics)).all()
    assert np.isnan(study.goals.losses({"purity": 98})).all()
    assert "71 (partly measured)" in study.prompt()


def test_what_is_no_partial_result(study):
    trial = study.ask()
    with pytest.raises(ValueError, match="'purity' is neither"):
        study.tell(trial, {"yield": 71, "purty": None})
    with pytest.raises(TypeError, match="'yield' must be a number"):
        study.tell(trial, {"yield": None, "purity": None, "seconds": 3})
    assert study.tell(trial, {"yield": None, "purity": math.nan}).state == "failed"


@pytest.mark.parametrize("rest", [{"purity": 98}, WHOLE, {"yield": None, "purity": 98}])
@pytest.mark.parametrize("by", ["number", "point"])
def test_telling_the_rest_is_charged_once(study, rest, by):
    trial = study.tell(study.ask(), HALF, error=0.5, message="cloudy")
    filled = study.tell(getattr(trial, by), rest, error={"purity": 0.1})
    assert (filled.metrics, filled.errors, filled.message) == (WHOLE, {"yield": 0.5, "purity": 0.1}, "cloudy")
    assert (study.best, study.spent, filled.waits_for) == (filled, 1, ())
    with pytest.raises(ValueError, match="complete already"):
        study.tell(trial, WHOLE)


def test_only_correct_changes_what_is_known(study):
    trial = study.tell(study.ask(), HALF)
    with pytest.raises(ValueError, match=r"has yield = 71\.0 already, not 70\.0\. Use correct"):
        study.tell(trial, {"yield": 70, "purity": 98})
    with pytest.raises(ValueError, match="waits for 'purity', but this result has numbers for 'purty'"):
        study.tell(trial, {"purty": 98})
    assert study.tell(trial.point, {"yield": 70, "purity": 98}).number == 1
    assert study.correct(trial, {"yield": 72}).waits_for == ("purity",)
    study.drop(trial)
    assert study.result().partly_measured == []
    assert study.correct(trial).state == "complete"
    assert study.correct(trial, {"purity": 99}) == study.best
    assert study.correct(trial, {"purity": None}).metrics == {"yield": 72}
    failed = study.tell(trial, {"purity": math.nan})
    assert (failed.state, failed.metrics, failed.waits_for) == ("failed", {"yield": 72}, ())


def test_a_formula_waits_for_its_inputs():
    formulas = {"pure": "yield * (purity > 90)", "waste": "2 * solvent"}
    study = Study(SPACE, objectives={"pure": "max"}, formulas=formulas)
    assert study.tell(study.ask(), HALF | {"solvent": None}).metrics == {"yield": 71}
    trial = study.tell(0, {"purity": 98})
    assert (study.best.value, trial.waits_for) == (71, ("solvent",))  # no goal rests on that one


def test_a_run_goes_on_after_a_partial_result():
    results = iter([HALF | {"standard_error": 1}, {"yield": 60, "purity": 99}])
    result = minimize(lambda p: next(results), SPACE, 2, objectives={"yield": "max"}, constraints="purity >= 95")
    assert (result.best.value, result.failures) == (60, [])
    assert ("partly measured", "trial 0 waits for purity") in result.summary()


@pytest.mark.parametrize("correct", [False, True])
@pytest.mark.parametrize("numbered", [False, True])
def test_a_sheet_is_filled_in_over_time(study, numbered, correct):
    header = "hours,yield,purity"
    if numbered:
        header = "trial,yield,purity"
        for hours in range(3):
            study.begin({"hours": hours})
    first, second = "0,71, 1,,96 2,50,", "0,71,98 1,,96 2,50,failed"
    report = imported(study, first, header)
    assert str(report) == "3 new results. Partly measured: trials 0, 2 wait for purity; trial 1 waits for yield."
    assert imported(study, second, header, correct=correct).filled == [0, 2]
    assert sorted(imported(study, first, header, correct=correct).known) == [0, 1, 2]
    assert [(trial.state, trial.metrics) for trial in study.trials] == [
        ("complete", WHOLE),
        ("complete", {"purity": 96}),
        ("failed", {"yield": 50}),
    ]
    study.correct(0, {"yield": 17})
    assert sorted(imported(study, first, header).known) == [0, 1, 2]
    study.export_table("all.csv")
    assert study.import_table("all.csv").known == [0, 1, 2]


def test_a_row_may_not_change_a_known_cell_without_correct(study):
    study.tell(study.ask(), HALF)
    with pytest.raises(ValueError, match="--correct"):
        imported(study, "0,70,98", "trial,yield,purity")
    assert imported(study, "0,,98", "trial,yield,purity").filled == [0]
    assert imported(study, "0,70,", "trial,yield,purity", correct=True).corrected == [0]
    assert study.best.metrics == {"yield": 70, "purity": 98}


def test_replicates_are_filled_in_one_each(study):
    imported(study, "4,71, 4,71, 4,60, 4,,")
    assert imported(study, "4,71,98 4,71, 4,60,90 4,55,").told == [3]
    imported(study, "4,71,98 4,71,97 4,60,90 4,55,")
    assert sorted(tuple(trial.metrics.values()) for trial in study.trials) == [(55,), (60, 90), (71, 97), (71, 98)]


def test_commands_say_what_is_waited_for(study, capsys):
    def gasbfo(line):
        assert main(line.split()) == 0
        return "".join(capsys.readouterr())

    gasbfo("ask s.db -n 3")
    assert gasbfo("tell s.db 0 yield=71 purity=") == "Trial 0 is partly measured: yield=71 (it waits for purity)\n"
    gasbfo("tell s.db 1 yield=60 purity=99")
    assert "partly measured: trial 0 waits for purity" in gasbfo("status s.db")
    (waiting,) = json.loads(gasbfo("status s.db --json"))["partly_measured"]
    assert (waiting["trial"], waiting["waits_for"]) == (0, ["purity"])
    assert "trial 0 waits for purity" in gasbfo("export s.db --pending -o rest.csv")
    sheet = pd.read_csv("rest.csv")
    assert sheet["trial"].tolist() == [0, 2]
    sheet.assign(purity=98).to_csv("rest.csv", index=False)
    assert "1 new result, 1 filled in. Partly measured: trial 2 waits for yield." in gasbfo("import s.db rest.csv")
    assert "(the best so far)" in gasbfo("tell s.db 2 80")


def test_ten_rows_with_only_the_yield_and_ten_with_only_the_purity(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study = Study(SPACE, objectives={"yield": "max", "purity": "max"})
    rows = [f"{i},{50 + i}," for i in range(10)] + [f"{i},,{70 + i}" for i in range(10, 20)]
    imported(study, " ".join(rows))
    result = study.result()
    assert (result.pareto, result.failures, result.success) == ([], [], False)
    assert "8, 9 wait for purity; trials 10, 11," in result.message
    assert imported(study, " ".join(["0,50,90", *rows[1:]])).filled == [0]
    assert ([trial.number for trial in study.pareto], study.spent) == ([0], 20)


def test_the_report_says_what_is_waited_for(study):
    imported(study, "1,71, 2,72, 3,,90")
    answers = Report(study).answers
    assert answers["What is the best setting?"].endswith("trials 0, 1 wait for purity; trial 2 waits for yield.")
    assert answers["What was tried?"] == "2 waiting for purity and 1 waiting for yield."
    assert answers["What failed, and why?"] == "Nothing failed in 3 evaluations."
    imported(study, "4,60,99")
    assert Report(study).answers["What is the best setting?"].startswith("yield = 60 in trial 3")
