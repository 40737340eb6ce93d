"""Tables of descriptors, in every form."""

import numpy as np
import pandas as pd
import pytest

from gasbfo.known import read_descriptors as module
from gasbfo.known.read_descriptors import read_descriptors
from gasbfo.space.descriptors import Descriptors
from gasbfo.store.sheets import write_grid

CHOICES = ["DMF", "THF", "ethyl acetate"]
EXPECTED = Descriptors(("bp", "dipole"), ((153.0, 3.82), (66.0, None), (77.1, 1.78)))
FRAME = pd.DataFrame(
    {"bp": [100, 77.1, 153, 66], "dipole": [1.85, 1.78, 3.82, np.inf]}, index=["water", "ethyl acetate", "DMF", "THF"]
)


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.astype("float32"),
        FRAME.replace(np.inf, np.nan).convert_dtypes(),
        FRAME.rename(index=str.lower),
        FRAME.reset_index(names="solvent")[["bp", "solvent", "dipole"]],
        FRAME.assign(cas=["7732-18-5", "141-78-6", "68-12-2", "109-99-9"], code=["A1", "77", "B2", "C3"]),
        pd.concat([FRAME, FRAME]),
        FRAME.to_dict("index"),
        FRAME.to_dict(),
        FRAME.reset_index().to_dict("list"),
        FRAME.reset_index().to_dict("records"),
        EXPECTED,
    ],
)
def test_every_form_gives_the_rows_in_the_order_of_the_choices(source):
    assert read_descriptors(source, CHOICES) == EXPECTED


def test_columns_without_names():
    by_label = dict(zip(CHOICES, EXPECTED.rows, strict=True))
    for source in (by_label, list(EXPECTED.rows), np.array(EXPECTED.rows, dtype=float)):
        assert read_descriptors(source, CHOICES) == Descriptors(("0", "1"), EXPECTED.rows)
    for source in (FRAME["bp"], dict(FRAME["bp"])):
        assert read_descriptors(source, CHOICES).rows == ((153,), (66,), (77.1,))


@pytest.mark.parametrize(
    "text",
    [
        FRAME.to_csv(),
        FRAME.reset_index(names="solvent").to_csv(sep="\t"),
        "Solvents;2027\n\nSMILES;bp;Name;dipole\nO;100;water;?\nCN(C)C=O;153;dmf;3,82\n\nC1CCOC1;66;THF;n/a\n"
        "CCOC(C)=O;77,1;Ethyl Acetate;1,78\n",
        'bp dipole\nDMF 153 3.82\nTHF 66 NaN\n"ethyl acetate" 77.1 1.78\n',
    ],
)
def test_a_files_labels_are_found_by_their_content(tmp_path, text):
    (tmp_path / "d.csv").write_text(text)
    assert read_descriptors(tmp_path / "d.csv", CHOICES) == EXPECTED


def test_a_workbook(tmp_path):
    rows = [["THF", 66], ["DMF", 153, 3.82], ["ethyl acetate", 77.1, 1.78]]
    write_grid(tmp_path / "d.xlsx", [["Solvents"], ["name", "bp", "dipole"], *rows])
    assert read_descriptors(tmp_path / "d.xlsx", CHOICES) == EXPECTED


def test_truths_units_and_constants_are_numbers():
    rows = {"a": {"protic": True, "dry": "no", "pure": "99%", "one": 1}, "b": {"protic": False, "dry": "YES", "one": 1}}
    assert read_descriptors(rows, ["a", "b"]).rows == ((1, 0, 99, 1), (0, 1, None, 1))


def test_labels_that_differ_in_case_are_not_confused():
    table = {"Co": [1], "CO": [2], "co": [3]}
    assert read_descriptors(table, ["CO", "Co"]).rows == ((2,), (1,))
    assert read_descriptors(table, ["CO"]).rows == ((2,),)
    with pytest.raises(ValueError, match="no row for 'Co'"):
        read_descriptors({"CO": [2], "co": [3]}, ["CO", "Co"])


def test_labels_that_are_numbers_are_not_taken_from_row_numbers(tmp_path):
    frame = pd.DataFrame({"size": [2.0, 1.0, 0.0], "area": [20, 10, 5]})
    frame.to_csv(tmp_path / "d.csv")
    for source in (frame, tmp_path / "d.csv", pd.read_csv(tmp_path / "d.csv")):
        assert read_descriptors(source, [0, 1, 2]) == Descriptors(("area",), ((5,), (10,), (20,)))


def test_thousands_of_columns_or_of_labels():
    for labels, width in ((5, 3_000), (5_000, 2)):
        numbers, choices = np.random.default_rng(0).random((labels, width)), [f"L{i}" for i in range(labels)]
        frame = pd.DataFrame(numbers, index=choices).rename(index=str.lower)[::-1]
        assert np.array_equal(read_descriptors(frame, choices).rows, numbers)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (FRAME.rename(index={"THF": "THFF"}), r"no row for 'THF'\. Did you mean 'THFF'"),
        (pd.concat([FRAME, FRAME[2:3] + 1]), "has 'DMF' twice, with other numbers"),
        (FRAME.assign(bp=[100, 77.1, "high", 66]), "row DMF, column 'bp': 'high' is not a number"),
        (FRAME[[]].assign(smiles="CCO"), "no column of numbers among 'smiles'"),
        (np.ones((2, 5)), "has 2 rows, and needs one for each of 3 choices"),
        ({"DMF": [1, 2], "THF": [1]}, "has rows of 1 and of 2 values"),
        (Descriptors(("bp",), ((1.0,),)), "needs 3 rows"),
        (7, "must be a table"),
    ],
)
def test_a_bad_table_is_refused(source, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read_descriptors(source, CHOICES)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name,bp\nDMF,153\nTHF,66\n", "d.csv has no row for 'ethyl acetate'"),
        ("name,bp\nDMF,153\nTHF,6b\nethyl acetate,77\n", "d.csv, row 3, column 'bp': '6b' is not a number"),
        ("name,bp\nDMF,153\nTHF,66\nethyl acetate,77,1\n", "row 4: it has 3 cells under 2 headings"),
        ("", "needs a column of labels"),
    ],
)
def test_a_bad_file_is_refused_by_place(tmp_path, text, message):
    (tmp_path / "d.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_descriptors(tmp_path / "d.csv", CHOICES)


def test_the_limit(monkeypatch, tmp_path):
    monkeypatch.setattr(module, "MOST_CELLS", 5)
    FRAME.to_csv(tmp_path / "d.csv")
    for source in (FRAME, FRAME.to_dict("index"), np.ones((3, 2)), tmp_path / "d.csv"):
        with pytest.raises(ValueError, match="more than 5 cells, which is the limit"):
            read_descriptors(source, CHOICES)
