import csv

import openpyxl
import pytest

from gasbfo import Choice, Float, Int, Study

SPACE = {"temp": Float(0, 2000, unit="°C"), "n": Int(1, 9), "solvent": Choice(["water", "DMF"])}
HEAD = "temp,n,solvent,yield\n"


@pytest.fixture
def study():
    return Study(SPACE, seed=0, objectives={"yield": "max"})


@pytest.fixture
def load(study, tmp_path):
    def load(text, **options):
        path = tmp_path / "in.csv"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return study.import_table(path, **options)

    return load


def results(study):
    return [(*trial.point.values(), trial.value) for trial in study.trials]


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "text",
    [
        HEAD + "1200.5,2,DMF,-0.125\n",
        HEAD + "1200\uff0e\uff15,2,\uff24MF,-0.125\n",
        "temp;n;solvent;yield\r\n1200,5;2;DMF;-0,125\r\n",
        "\ufeffsep=;\nTEMP (°C);N;Solvent;Yield [%]\n1.200,5 °C;2,0;dmf;-0,125%\n",
        "Batch 7, by the window\n,,,\n\nyield, solvent ,n,temp,,\n\n\u22120.125, DMF ,2,1200.5,,\n,,,\n# end\n",
        HEAD + "[°C],-,,%\n1200.5,2,DMF,-0.125%\n",
        'temp;n;solvent;yield;note\n1200,5;2;DMF;-0,125;"dry, "',
        'temp,n,solvent,yield\r"1,200.5",2,"DMF",-1.25D-01\r',
        "temp\tn\tsolvent\tyield\n1\u00a0200,5\t2\tDMF\t-1,25E-01\ntemp\tn\tsolvent\tyield\n",
    ],
)
def test_files_as_people_save_them(study, load, text):
    load(text)
    assert results(study) == [(1200.5, 2, "DMF", -0.125)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEAD + "1,2,DMF,3\n\n1,2,DMF,high\n", "Row 4, column 'yield': 'high' is not a number"),
        (HEAD + "1,2,DMF,3\n1,2.5,DMF,3\n1,2,DMSO,3\n", "Row 3, column 'n'.*Row 4, column 'solvent'"),
        (HEAD + "1,2,DMF,3\n,2,DMF,3\n", "Row 3.*'temp' has no value"),
        (HEAD + "1,2,DMF,45%\n", "Row 2, column 'yield'.*% sign"),
        (HEAD + "1,2,DMF,3,5\n", "row 2: it has 5 cells"),
        (HEAD + '"1,200",2,DMF,3.5\n', "Row 2, column 'temp': '1,200' may be 1.2 or 1200"),
        ("temp;n;solvent;yield\n1.200;2;DMF;3,5\n", "may be 1.2 or 1200"),
        ("temp;n;solvent;yield\n1,200;2;DMF;3.5\n", "may be 1.2 or 1200"),
        ("temp [K],n,solvent,yield\n300,2,DMF,3\n", "is in K"),
        (HEAD + "K,,,g/m2\n300,2,DMF,3\n", "row 2.*is in K"),
        (HEAD + "about 80,,,high\n", "Row 2, column 'temp'"),
        (HEAD + "hot,two,DMF,high\n", "Row 2, column 'temp'"),
        (HEAD + "n/a,2,DMF,3\n", "Row 2, column 'temp'"),
        ('temp,n,solvent,yield,note\n1,2,DMF,3,"dry\n4,2,DMF,5,\n', "row 2: a quotation mark is left open"),
        ("temp,n,solvent,yield,message\n1,2,DMF,61,5,\n", "Row 2.*61,5 may be one number"),
        ("temp,n,solvent,yeild\n1,2,DMF,3\n", "no column 'yield'"),
        ("trial,tmep,n,solvent,yield\n0,1,2,DMF,3\n", "no column 'temp'"),
        ("temp,n,solvent,yield,Yield\n1,2,DMF,3,4\n", "both mean yield"),
        ("temp,n,solvent,yield,state\n1,2,DMF,3,failed\n", "column 'state'"),
        ("temp,n,solvent,yield,yield_se\n1,2,DMF,3,-1\n", "Row 2.*standard error"),
        ("trial,yield\n7,3\n", "Row 2.*neither parameters"),
        ("temp [°C],n,solvent,yield\n".encode("cp1252"), "line 1.*CSV UTF-8"),
        ("", "no header"),
    ],
)
def test_a_bad_file_is_named_by_its_fault_and_nothing_is_imported(study, load, text, cause):
    with pytest.raises(ValueError, match=cause):
        load(text)
    assert study.trials == []


def test_a_stated_decimal_mark_settles_the_doubt(study, load):
    load("temp;n;solvent;yield\n1.200;2;DMF;3,5\n", decimal=",")
    assert results(study) == [(1200, 2, "DMF", 3.5)]


def test_importing_twice_adds_nothing_and_replicates_are_kept(study, load):
    text = HEAD + "1,2,DMF,3\n1,2,DMF,3\n1,2,DMF,4\n5,2,DMF,failed\n"
    assert load(text).added == [0, 1, 2, 3]
    study.correct(0, 30)
    study.drop(2)
    assert load(text).known == [0, 1, 2, 3]
    assert load(text + "1,2,DMF,3\n").added == [4]
    assert study.trials[3].state == "failed"


def test_old_results_replace_the_initial_design(study, load):
    load(HEAD + "".join(f"{20 * i},{1 + i % 9},water,{-abs(i - 40)}\n" for i in range(100)))
    assert study.ask().source != "design" and study.best.value == 0


def test_rows_outside_the_bounds_are_kept_and_said_to_be(study, load):
    assert "1 outside the bounds" in str(load(HEAD + "2500,2,DMF,9\n1,2,DMF,3\n"))
    assert len(study.archive().x) == 2 and study.best.value == 3


def test_a_batch_is_filled_in_over_several_days(study, load):
    batch = [study.ask() for _ in range(3)]
    lines = [f"{t.number},{t.point['temp']:.9g},{t.point['n']},{t.point['solvent']}," for t in batch]
    head = "trial," + HEAD
    report = load(f"{head}{lines[0]}5\n{lines[1]}\n{lines[2]}\n")
    assert (report.told, report.pending) == ([0], [1, 2])
    changed = f"1,77,{batch[1].point['n']},{batch[1].point['solvent']},6"
    text = f"{head}{lines[2]}\n{changed}\n{lines[0]}5\n{lines[0]}5\n3,1,1,DMF,7\n"
    report = load(text)
    assert (report.told, report.added, report.known, report.pending) == ([1], [3, 4], [0], [2])
    assert [t.point for t in study.trials[:4]] == [
        batch[0].point,
        batch[1].point | {"temp": 77},
        batch[2].point,
        batch[0].point,
    ]
    assert len(load(text).known) == 4 and len(study.trials) == 5
    assert load("trial,yield\n2,8\n").told == [2]


def test_another_result_for_a_finished_trial_needs_consent(study, load):
    study.tell(study.ask(), 5)
    study.ask()
    with pytest.raises(ValueError, match=r"Row 3: trial 0 is complete.*--correct"):
        load("trial,yield\n1,1\n0,50\n")
    assert study.finished == 1
    assert load("trial,yield\n1,1\n0,50\n", correct=True).corrected == [0]
    assert study.best.value == 50


def test_another_studys_numbers_do_not_take_over_pending_trials(study, load):
    asked = study.ask().point
    text = f"trial,{HEAD}0,{(asked['temp'] + 1000) % 2000},{(asked['n'] + 3) % 9 + 1},DMF,3\n"
    with pytest.raises(ValueError, match="--new"):
        load(text)
    assert load(text, new=True).added == [1] and len(study.pending) == 1


def test_a_planned_row_is_pending_until_it_is_filled_in(study, load):
    assert load(HEAD + "1,2,DMF,\n").pending == load(HEAD + "1,2,DMF\n").pending == [0]
    assert load(HEAD + "1,2,DMF,3\n").told == load(HEAD + "1,2,DMF,\n").known == [0]


def test_further_columns_are_kept(study, load):
    load("temp,n,solvent,yield,yield_se,purity,who,notes\n1,2,DMF,3,0.5,99,Ann,cloudy\n")
    best = study.best
    assert (best.metrics, best.errors, best.message) == ({"purity": 99, "yield": 3}, {"yield": 0.5}, "who: Ann; cloudy")


@pytest.mark.parametrize(("name", "decimal"), [("a.csv", "."), ("a.csv", ","), ("a.xlsx", ".")])
def test_an_export_comes_back_whole_and_holds_no_formula(tmp_path, name, decimal):
    choices = ["=1+1", "-x", "'@y", "a;=b", None, True, (1, 2), 250, 0.5]
    space = {"=c": Choice(choices), "x": Float(-1, 1), "k": Int(1, 3, when={"=c": [None]})}
    study, copy = Study(space, seed=0), Study(space)
    for choice in choices:
        trial = study.ask(fixed={"=c": choice})
        study.tell(trial, trial.params["x"] / 3, message="=HYPERLINK(1)", error=0.25)
    study.fail(study.ask(), "@SUM(1)\n+2")
    study.ask()
    study.drop(study.ask())
    path = tmp_path / name
    study.export_table(path, decimal=decimal)
    if name.endswith("xlsx"):
        assert all(cell.data_type != "f" for row in openpyxl.load_workbook(path).active for cell in row)
    else:
        for delimiter in ",;":
            cells = [
                cell
                for row in csv.reader(path.read_text("utf-8-sig").splitlines(), delimiter=delimiter)
                for cell in row
            ]
            assert not [cell for cell in cells if cell.startswith(("=", "+", "@", "-x"))]
    assert len(study.import_table(path).known) == 11 and len(study.trials) == 12
    copy.import_table(path)
    for ours, theirs in zip(study.trials[:-1], copy.trials, strict=True):
        assert (ours.state, ours.message, ours.errors) == (theirs.state, theirs.message, theirs.errors)
        assert theirs.point["=c"] is ours.point["=c"]
        assert (theirs.point["x"], theirs.value or 0) == pytest.approx((ours.point["x"], ours.value or 0), rel=1e-15)
    with pytest.raises(FileExistsError):
        study.export_table(path)


def test_the_worksheet_is_found_or_asked_for(study, tmp_path):
    head = ["Temp", "N", "Solvent", "Yield"]
    path = workbook(
        tmp_path / "a.xlsx", notes=[["hello"]], may=[["Title"], [], [None, *head], [None, 1, 2, "DMF", "3,5"]]
    )
    study.import_table(path)
    path = workbook(path, may=[head, [1, 2, "DMF", 3.5]], june=[head, [4, 5, "water", 6]])
    with pytest.raises(ValueError, match=r"'may'.*'june'.*--sheet"):
        study.import_table(path)
    study.import_table(path, sheet="June")
    assert results(study) == [(1, 2, "DMF", 3.5), (4, 5, "water", 6)]


def test_a_workbook_that_cannot_be_trusted_is_refused(study, tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[HEAD.strip().split(","), [1, 2, "DMF", "=A2*2"]])
    with pytest.raises(ValueError, match="Row 2, column 'yield': '=A2"):
        study.import_table(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(ValueError, match=r"not an .xlsx"):
        study.import_table(path)


@pytest.mark.parametrize("blank", ["", "-", "N/A", "NaN", "25"])
def test_the_cell_of_an_inactive_parameter_may_say_so(tmp_path, blank):
    study = Study({"heat": Choice([True, False]), "temp": Float(20, 90, when={"heat": True})})
    (tmp_path / "in.csv").write_text(f"heat,temp,value\nno,{blank},1\nyes,30,2\n")
    study.import_table(tmp_path / "in.csv")
    assert [trial.point for trial in study.trials] == [{"heat": False}, {"heat": True, "temp": 30}]


def test_rounding_a_mixture_does_not_cost_its_feasibility_but_changing_it_does(tmp_path):
    study = Study(dict.fromkeys("abc", (0, 100)), constraints="a + b + c == 100")
    asked = [study.begin([100 / 3] * 3).point for _ in range(2)]
    (tmp_path / "in.csv").write_text("trial,a,b,c,value\n0,33.3,33.3,33.3,2\n1,33.3,33.3,33.1,1\n")
    assert study.import_table(tmp_path / "in.csv").told == study.import_table(tmp_path / "in.csv").known == [0, 1]
    assert (study.best.number, study.best.point) == (0, asked[0])
    assert study.trials[1].point["c"] == 33.1


def test_a_column_named_like_an_end_of_a_prediction_is_kept_if_it_stands_alone(tmp_path):
    study = Study({"a": (0.0, 1.0)}, objectives={"yield": "max"})
    (tmp_path / "own.csv").write_text("a,yield,yield_low\n0.5,40,35\n")
    study.import_table(tmp_path / "own.csv")
    assert study.best.metrics == {"yield": 40, "yield_low": 35}
