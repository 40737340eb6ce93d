"""What a workbook's cells hold, behind their formats and formulas."""

import re
import zipfile

import openpyxl
import pytest
from openpyxl.worksheet.formula import ArrayFormula

from gasbfo import Study


@pytest.fixture
def study():
    return Study({"x": (0, 2000)}, objectives={"yield": "max"})


def workbook(path, *rows, heading="yield [%]", number_format="General", stored=None, calculation=""):
    """`stored` becomes the value of each formula, and `calculation` the attributes that say how to trust it."""
    book = openpyxl.Workbook()
    for row in (["x", heading, "extra"], *rows):
        book.active.append(row)
    book.active["B2"].number_format = number_format
    book.save(path)
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in parts.items():
            text = re.sub(r"<calcPr[^>]*/>", f'<calcPr calcId="1" {calculation}/>', text)
            archive.writestr(name, text if stored is None else re.sub(r"<v ?/>|<v></v>", f"<v>{stored}</v>", text))
    return path


@pytest.mark.parametrize(
    ("number", "number_format", "value"),
    [
        (91, "0.0_%", 91),
        (91, '0.0"%"', 91),
        (91, "0.0\\%", 91),
        (91, "0.0*%", 91),
        (91, "0.0 [$%-407]", 91),
        (91, '0.0;0.0;0;@" "%', 91),
        (91, "0.0;-0.0%", 91),
        (91, "[<=1]0%;0", 91),
        (91, '0.0\\"_%\\"', 91),
        (91000, "#,##0,", 91000),
        (0.91, "0.0%", 91),
        (0.91, "[Blue]0.0%_);(0.0%)", 91),
        (0.91, "[<=1]0%;0", 91),
        (-0.91, "0.0;-0.0%", -91),
    ],
)
def test_only_a_real_percentage_is_scaled(study, tmp_path, number, number_format, value):
    study.import_table(workbook(tmp_path / "a.xlsx", [1, number], number_format=number_format))
    assert study.best.value == value


@pytest.mark.parametrize("calculation", ['fullCalcOnLoad="1"', 'fullCalcOnLoad="true"', 'calcCompleted="0"'])
@pytest.mark.parametrize("row", [[1, "=A2*2"], ["=1+1", 5], [1, ArrayFormula("B2", "=SUM(A2:A2)")], ["=C2", "=C2"]])
def test_formulas_that_were_never_calculated_are_refused(study, tmp_path, row, calculation):
    for stored in (0, None):
        with pytest.raises(ValueError, match=r"Row 2.*never calculated\. Open .* save it once"):
            study.import_table(workbook(tmp_path / "a.xlsx", row, stored=stored, calculation=calculation))
    assert study.trials == []


def test_a_calculated_zero_and_a_typed_zero_are_results(study, tmp_path):
    study.import_table(workbook(tmp_path / "a.xlsx", [1, "=A2-1"], stored=0))
    study.import_table(workbook(tmp_path / "b.xlsx", [2, 0, "=A2"], stored=0, calculation='fullCalcOnLoad="1"'))
    assert [trial.metrics for trial in study.trials] == [{"yield": 0}, {"yield": 0}]


@pytest.mark.parametrize("cell", [True, False, "#N/A", "#DIV/0!"])
def test_a_flag_or_an_error_is_no_result(study, tmp_path, cell):
    with pytest.raises(ValueError, match=r"Row 2, column 'yield"):
        study.import_table(workbook(tmp_path / "a.xlsx", [1, cell]))


def test_a_point_among_decimal_commas_is_not_guessed_at(study, tmp_path):
    with pytest.raises(ValueError, match=r"may be 1\.5 or 1500"):
        study.import_table(workbook(tmp_path / "a.xlsx", ["1.500", "61,5"]))
