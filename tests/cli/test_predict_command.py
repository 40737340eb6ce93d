"""Predictions from the command line, and on asked sheets."""

import csv
import json
from pathlib import Path

import pytest

from gasbfo import Choice, Float, Study
from gasbfo.cli import main
from gasbfo.surrogate.ensemble import Ensemble

SPACE = {"temp": Float(20, 80, unit="°C"), "solvent": Choice(["water", "=DMF"])}
FORM = ["trial", "temp [°C]", "solvent", "yield", "cost", "message"]
EXPECTED = [f"{metric}_{part}" for metric in ("yield", "cost") for part in ("expected", "low", "high")]


def measure(temp, solvent):
    return {"yield": temp + 10 * (solvent == "water"), "cost": temp / 10}


@pytest.fixture
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Study(SPACE, seed=0, objectives={"yield": "max"}, constraints=["cost < 7"], storage="s.db") as study:
        for i in range(12):
            point = {"temp": 22 + 5 * i, "solvent": SPACE["solvent"].choices[i % 2]}
            study.tell(point, measure(**point) | {"haze": i})
        yield study


@pytest.fixture
def gasbfo(study, capsys):
    def run(line, code=0):
        assert main(line.split()) == code
        out, err = capsys.readouterr()
        return err if code else json.loads(out) if "--json" in line else rows(out)

    return run


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def test_one_setting(gasbfo, study):
    (row,) = gasbfo("predict s.db temp=50 solvent=water")
    assert list(row) == ["temp [°C]", "solvent", *EXPECTED]
    assert [float(row[name]) for name in EXPECTED] == pytest.approx([60] * 3 + [5] * 3, rel=0.02)
    mean, low, high = (each[0] for each in study.predict({"temp": 90, "solvent": "water"}, "haze"))
    expected = {"haze": pytest.approx({"mean": mean, "low": low, "high": high})}
    said = gasbfo("predict s.db temp=90 solvent=water --metric haze --json")
    assert said == [{"params": {"temp": 90, "solvent": "water"}, "expected": expected}]


def test_a_table_keeps_its_order_and_its_repeats(gasbfo):
    Path("in.csv").write_text("id;Solvent;temp (°C)\nA;Water;70,5\nB;'=DMF;30\nC;water;70,5\nD;water;81\n")
    gasbfo("predict s.db in.csv -o out.xlsx")
    table = gasbfo("predict s.db out.xlsx --metric yield")
    assert [float(row["yield_expected"]) for row in table] == pytest.approx([80.5, 30, 80.5, 91], abs=0.5)
    assert table[1]["solvent"] == "'=DMF"
    assert "exists" in gasbfo("predict s.db in.csv -o out.xlsx", 1)


def test_bad_input_is_refused_by_name(gasbfo):
    Path("in.csv").write_text("temp,solvent\n30,water\n40,wine\n")
    assert "row 3: Parameter 'solvent': 'wine' is not among" in gasbfo("predict s.db in.csv", 1)
    assert "There is no file" in gasbfo("predict s.db none.csv", 1)
    assert "'solvent' has no value" in gasbfo("predict s.db temp=50", 1)
    assert "Did you mean 'yield'" in gasbfo("predict s.db temp=50 solvent=water --metric yeld", 1)


def test_an_asked_sheet_shows_what_is_expected_and_never_reads_it_back(gasbfo, study):
    gasbfo("ask s.db -n 2 -o sheet.csv")
    sheet = rows(Path("sheet.csv").read_text("utf-8-sig"))
    assert list(sheet[0]) == FORM + EXPECTED
    assert gasbfo("export s.db --pending") == sheet
    plain = gasbfo("export s.db --pending --json")
    assert plain[0]["expected"]["cost"]["high"] == float(sheet[0]["cost_high"])
    assert study.import_table("sheet.csv").pending == [12, 13]

    results = [measure(**trial.params) for trial in study.pending]
    assert [float(row["yield_expected"]) for row in sheet] == pytest.approx([r["yield"] for r in results], abs=0.5)
    with Path("sheet.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(
            [sheet[0], *((row | result).values() for row, result in zip(sheet, results, strict=True))]
        )
    assert study.import_table("sheet.csv").told == [12, 13]
    assert [(trial.metrics, trial.message) for trial in study.trials[12:]] == [(result, "") for result in results]
    assert study.import_table("sheet.csv").known == [12, 13]
    assert not set(EXPECTED) & set(gasbfo("export s.db")[0])


def test_a_prediction_is_no_stand_in_for_the_result_column(study):
    Path("sheet.csv").write_text("temp,solvent,yield_expected,cost\n30,water,40,3\n")
    with pytest.raises(ValueError, match="no column 'yield'"):
        study.import_table("sheet.csv")


def test_a_sheet_has_no_predictions_before_there_are_results(tmp_path):
    study = Study({"value_low": Float(0, 1)}, seed=0)
    study.export_table(tmp_path / "first.csv", [study.ask()])
    study.tell([0.1], 1)
    study.tell([0.9], 2)
    study.export_table(tmp_path / "second.csv", study.pending)
    first, second = (rows((tmp_path / name).read_text("utf-8-sig"))[0] for name in ("first.csv", "second.csv"))
    assert list(first) == ["trial", "value_low", "value", "message"]
    assert list(second) == [*first, "value_expected", "predicted_value_low", "value_high"]


def test_a_fault_in_predicting_loses_no_trial(gasbfo, study, monkeypatch, caplog):
    monkeypatch.setattr(Ensemble, "fit", lambda *_: 1 / 0)
    (row,) = gasbfo("ask s.db")
    assert (list(row), float(row["temp [°C]"])) == (FORM, study.pending[0].params["temp"])
    assert "without predictions" in caplog.text
