"""Pruned trials, cheaper levels, notes and matches, out to tables and back."""

import csv

import pytest
from openpyxl import load_workbook

from gasbfo import Fidelity, Float, Match, Study

X = {"x": Float(0, 9)}
MESH = {"mesh": Fidelity({"coarse": 1, "fine": 8})}
NOTES = {"x": "=SUM(A1)", "value": "007", "path": "a,b;\n'c", "Path": 12, "share": 0.125, "warm": True}


def stepped(study, point, reports):
    trial = study.begin(point)
    for step, value in reports.items():
        study.tell(trial, value, step=step)
    return trial


@pytest.fixture
def study():
    study = Study(X | MESH, steps=8)
    study.note(study.tell(stepped(study, {"x": 1, "mesh": "fine"}, {1: 9, 7: 5}), {"value": 4, "cost": 30}), **NOTES)
    study.tell({"x": 2, "mesh": "coarse"}, 0.5)
    study.prune(stepped(study, {"x": 3, "mesh": "fine"}, {1: 0.25, 2: 0.125}), "hopeless")
    study.prune(stepped(study, {"x": 3, "mesh": "fine"}, {0: 3, 1: 2, 3: 1}))
    study.prune(study.begin({"x": 4, "mesh": "coarse"}))
    study.fail(stepped(study, {"x": 5, "mesh": "fine"}, {4: 7}), "out of memory")
    study.note(study.begin({"x": 6, "mesh": "coarse"}), job="17 ")
    return study


def essence(study):
    return [(t.point, t.state, t.metrics, t.step, t.reports.get(t.step), t.cost, t.message) for t in study.trials]


def test_a_pruned_trial_has_no_value_but_a_step_and_a_cost(study):
    frame = study.to_frame()
    columns = ["state", "last_step", "last_value", "trial_cost"]
    assert frame.loc[2, columns].tolist() == ["pruned", 2, 0.125, 0.25]
    assert frame["value"].dropna().to_dict() == {0: 4, 1: 0.5}
    assert (frame["trial_cost"].sum(), frame["cost"][0]) == (study.spent, 30)
    assert {name: frame[f"note:{name}"][0] for name in NOTES if name != "Path"} | {"Path": 12} == NOTES


def test_a_plain_study_has_no_further_columns_and_keeps_a_cost_of_its_own(imported):
    study = Study(X)
    imported(study, "x,value,source,cost,last_step\n1,2,shop,0.5,3\n")
    assert study.trials[0].metrics == {"value": 2, "cost": 0.5, "last_step": 3}
    assert list(study.to_frame())[5:] == ["state", "feasible", "source", "finished", "message"]


@pytest.mark.parametrize(("name", "decimal"), [("a.csv", "."), ("a.csv", ","), ("a.xlsx", ".")])
def test_an_export_adds_nothing_to_its_study_and_all_to_a_new_one(study, tmp_path, name, decimal):
    path, before = tmp_path / name, study.trials
    study.export_table(path, decimal=decimal)
    for new in (False, True):
        study.import_table(path, new=new)
        assert study.trials == before
    copy = Study(X | MESH, steps=8)
    for _ in range(2):
        copy.import_table(path)
        assert essence(copy) == essence(study)
    assert (copy.best.number, copy.trials[1].is_cheap) == (0, True)
    assert repr(copy.trials[0].notes) == repr(NOTES)
    assert str(copy.trials[6].notes["job"]) == "17"


def test_a_note_stays_text_in_a_spreadsheet(study, tmp_path):
    study.export_table(tmp_path / "a.xlsx")
    study.export_table(tmp_path / "a.csv")
    header, first, *_ = load_workbook(tmp_path / "a.xlsx").active.iter_rows()
    assert {h.value: cell.data_type for h, cell in zip(header, first, strict=True)}["note:x"] == "s"
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        assert next(csv.DictReader(file))["note:x"] == "'=SUM(A1)"


def test_a_note_may_be_typed_into_a_sheet(imported):
    study = Study(X)
    imported(study, "x,value,Note: Vial\n1,2,007\n")
    assert (study.best.notes, study.best.metrics) == ({"Vial": "007"}, {"value": 2})


def test_a_cheap_result_is_refused_by_a_study_without_its_level(study, tmp_path):
    study.export_table(tmp_path / "a.csv")
    with pytest.raises(ValueError, match="Row 3, column 'trial_cost': this result is from a cheaper level"):
        Study(X, steps=8).import_table(tmp_path / "a.csv")


def test_without_its_column_the_level_is_the_full_one_or_the_asked_one(imported):
    study = Study(X | MESH)
    study.begin({"x": 1, "mesh": "coarse"})
    imported(study, "trial,x,value,cost\n0,1,5,0.3\n,2,6,0.4\n")
    assert [(t.point["mesh"], t.cost, t.metrics["cost"]) for t in study.trials] == [
        ("coarse", 0.125, 0.3),
        ("fine", 1, 0.4),
    ]
    assert imported(study, "x,value\n3,7\n", "b.csv").added == [2]
    with pytest.raises(ValueError, match="no column 'mesh'"):
        imported(study, "x,msh,value\n4,coarse,7\n")
    with pytest.raises(ValueError, match="'mesh' has no value"):
        imported(study, "x,mesh,value\n4,,7\n")


def test_a_form_at_mixed_levels_is_filled_in(imported, tmp_path):
    study = Study(X | {"mesh": Fidelity(0.1, 1.0)}, steps=8)
    for x in (1, 5):
        study.tell({"x": x, "mesh": 1.0}, x)
    study.note(study.begin({"x": 2, "mesh": 0.25}), job="17")
    study.begin({"x": 3, "mesh": 1.0})
    study.export_table(tmp_path / "form.csv", study.pending)
    header, cheap, full = (tmp_path / "form.csv").read_text("utf-8-sig").splitlines()
    assert header == "trial,x,mesh,value,note:job,message,value_expected,value_low,value_high"
    assert cheap.endswith(",,,") and not full.endswith(",")
    imported(study, "\n".join([header, cheap.replace(",,", ",0.1,", 1), full.replace(",,", ",0.2,", 1)]))
    assert [(t.value, t.cost, t.notes) for t in study.trials[2:]] == [(0.1, 0.25, {"job": "17"}), (0.2, 1, {})]
    assert study.best.number == 3


def test_a_stopped_row_is_pruned_only_with_its_step(imported):
    study = Study(X, steps=10)
    imported(study, "x,value,status,last step\n1,0.5,EARLY_STOPPED,2\n2,0.4,PRUNED,\n3,0.3,killed,5\n")
    outcomes = [(t.state, t.reports, t.cost, t.value) for t in study.trials]
    assert outcomes == [("pruned", {2: 0.5}, 0.2, None), ("failed", {}, 1, None), ("failed", {5: 0.3}, 0.5, None)]
    for step in ("11", "2.5", "-1"):
        with pytest.raises(ValueError, match=r"column 'last_step': .* is not a step from 0 to 10"):
            imported(study, f"x,value,state,last_step\n4,0.5,pruned,{step}\n")


def test_a_pruned_row_is_corrected_on_request(study, imported, tmp_path):
    text = "trial,value,state,last_step,last_value\n2,,pruned,1,0.25\n"
    with pytest.raises(ValueError, match="trial 2 is pruned, and the row differs"):
        imported(study, text)
    imported(study, text, correct=True)
    assert (study.trials[2].reports, study.trials[2].cost) == ({1: 0.25}, 0.125)
    with pytest.raises(ValueError, match="says pruned, but the row has a result"):
        imported(study, "trial,value,state,feasible\n3,0.1,pruned,False\n")


def test_sums_of_squares_come_back_as_results(tmp_path):
    goals = {"objectives": {"curve": Match([1, 2, 3]), "pH": Match(7)}}
    study, copy = Study(X, **goals), Study(X, **goals)
    study.tell({"x": 1}, {"curve": [1, 2, 5], "pH": 8})
    study.export_table(tmp_path / "a.csv")
    assert study.import_table(tmp_path / "a.csv").known == copy.import_table(tmp_path / "a.csv").added == [0]
    assert copy.best.metrics == {"curve_sum_of_squares": 4, "pH": 8, "sum_of_squares": 5}
