"""Tables of candidates, in every form."""

import msgspec
import numpy as np
import pandas as pd
import pytest

from gasbfo import Choice, Float, Int
from gasbfo.known import read_candidates as module
from gasbfo.known.points import EMPTY
from gasbfo.known.read_candidates import read_candidates
from gasbfo.space.space import Space
from gasbfo.store.sheets import write_grid

SPACE = Space({"temp": Float(40, 120, step=0.5, unit="°C"), "solvent": ["DMF", "THF"], "hours": Int(1, 9)})
ROWS = [(80.5, "THF", 2), (40.0, "DMF", 9), (120.0, "THF", 2)]
FRAME = pd.DataFrame(ROWS, columns=SPACE.names)


def rows_of(points):
    columns = [[None if code == EMPTY else values[code] for code in codes] for values, codes in points.columns.values()]
    return list(zip(*columns, strict=True))


@pytest.mark.parametrize(
    "source",
    [
        FRAME,
        FRAME.set_index("solvent"),
        FRAME.convert_dtypes(),
        FRAME.astype({"solvent": "category", "temp": "float32"}),
        FRAME.astype(str).rename(columns=str.upper).assign(price="?"),
        FRAME.assign(TEMP=0),
        pd.concat([FRAME, FRAME[::-1]]),
        FRAME.to_dict(),
        FRAME.to_dict("list"),
        FRAME.to_dict("records"),
        FRAME.to_records(),
        FRAME.to_numpy(),
        ROWS,
    ],
)
def test_every_form_gives_the_same_bytes(source):
    points = read_candidates(source, SPACE)
    assert rows_of(points) == ROWS
    assert msgspec.msgpack.encode(points.to_plain()) == msgspec.msgpack.encode(read_candidates(ROWS, SPACE).to_plain())


def test_files_are_read_as_sheets_are(tmp_path):
    text = "In stock\n\nHours;Solvent;Temp [°C];price\nh;;;\n2;thf;80,5;?\n\n9;DMF;40;\n2;THF;120 °C;3\n2;THF;80,50;\n"
    (tmp_path / "stock.csv").write_text(text)
    write_grid(tmp_path / "stock.xlsx", [["In stock"], SPACE.names, *ROWS])
    assert rows_of(read_candidates(tmp_path / "stock.csv", SPACE)) == ROWS
    assert rows_of(read_candidates(str(tmp_path / "stock.xlsx"), SPACE)) == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "temp,solvent,hours\n50,DMF,1\n130,DMF,1",
            r"c.csv, row 3, column 'temp': 130.0 is outside .* Widen the space",
        ),
        ("temp,solvent,hours\n50.2,DMF,1", "row 2, column 'temp': 50.2 is not 40.0 plus a multiple of the step"),
        ("temp,solvent,hours\n50,DMF,1.5", "row 2, column 'hours': 1.5 is not a whole number"),
        ("temp,solvent,hours\n50,DMFF,1", r"row 2, column 'solvent': 'DMFF' is not .* mean 'DMF'\? Widen the space"),
        ("temp,solvent,hours\n50,,1", "row 2, column 'solvent': the cell is empty"),
        ("temp,solvent,hours\n50,DMF,", "row 2, column 'hours': the cell is empty"),
        ("temp,solvent,hours\nhot,DMF,1", "row 2, column 'temp': 'hot' is not a number"),
        ('temp,solvent,hours\n"50,000",DMF,1', "may be 50 or 50000; write it without"),
        ("temp,solvent,hours\n50,5,DMF,1", "row 2: it has 4 cells under 3 headings"),
        ("temp [K],solvent,hours\n50,DMF,1", "is in K, but the study's unit is °C"),
        ("temp,solvent\n50,DMF", "there is no column 'hours'"),
        ("temp,solvent,hours\n", "has no rows"),
    ],
)
def test_a_bad_file_is_refused_by_place(tmp_path, text, message):
    (tmp_path / "c.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_candidates(tmp_path / "c.csv", SPACE)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (FRAME.assign(temp=[50, np.inf, 60]).set_axis([7, 8, 9]), "row 8, column 'temp': it must be finite"),
        (FRAME.rename(columns={"hours": "hour"}), "no column 'hours' .* Did you mean 'hour'"),
        ({"temp": [50], "solvent": ["DMF", "THF"], "hours": [1, 2]}, "'temp' has 1 values, and another has 2"),
        (np.ones((3, 2)), "needs a column for each of 'temp', 'solvent', 'hours'"),
        ([], "has no rows"),
        (7, "must be a table"),
    ],
)
def test_a_bad_table_is_refused(source, message):
    with pytest.raises((ValueError, TypeError), match=message):
        read_candidates(source, SPACE)


def test_cells_of_inactive_parameters_are_ignored():
    space = Space(
        {
            "rate": Float(0, 1, when={"depth": [2]}),
            "depth": Int(1, 3, when={"booster": ["tree"]}),
            "booster": ["tree", "linear"],
        }
    )
    rows = [(0.5, 2, "tree"), (7, 2, "linear"), (None, "any", "linear"), (0.1, 3, "tree")]
    assert rows_of(read_candidates(rows, space)) == [(0.5, 2, "tree"), (None, None, "linear"), (None, 3, "tree")]
    assert rows_of(read_candidates({"booster": ["linear"]}, space)) == [(None, None, "linear")]


def test_round_off_is_forgiven_and_values_are_canonical():
    space = Space({"a": Float(-np.pi, np.pi), "b": Float(0, 1, step=0.1), "c": Choice([0.1, 0.2, 0.7])})
    table = np.array([[np.pi, np.float32(0.1) * 7, 0.7], [-0.0, 0.3, 0.1], [0.3, 1, 0.2]], dtype=np.float32)
    assert repr([tuple(map(float, row)) for row in rows_of(read_candidates(table, space))]) == repr(
        [(np.pi, 0.7, 0.7), (0.0, 0.3, 0.1), (0.3, 1.0, 0.2)]
    )
    assert rows_of(read_candidates([(0, 0.1 + 0.2, 0.1), (0, 0.3, 0.1)], space)) == [(0, 0.3, 0.1)]


def test_labels_of_any_kind_take_their_plain_form():
    space = Space({"x": Choice([None, True, 1, (8, 4), len])})
    points = read_candidates({"x": [len, 1, (8, 4), True, np.nan, "(8, 4)"]}, space)
    assert rows_of(points) == [({"object": "len"},), (1,), ({"tuple": [8, 4]},), (True,), (None,)]


def test_constraints_are_left_to_the_caller():
    assert rows_of(read_candidates([1, 9], Space({"n": Int(1, 9)}, ["n <= 3"]))) == [(1,), (9,)]


def test_many_columns_with_repeated_values_and_rows():
    distinct = np.random.default_rng(0).integers(0, 50, (400, 20)).astype(float)
    distinct[1, :-1] = distinct[0, :-1]  # two rows that differ only in the last column
    points = read_candidates(np.vstack([distinct, distinct[:100]]), Space([(0, 50)] * 20))
    assert np.array_equal(rows_of(points), distinct)


def test_the_limit_is_in_cells_too(monkeypatch, tmp_path):
    monkeypatch.setattr(module, "MOST_CELLS", 6)
    FRAME.to_csv(tmp_path / "c.csv")
    for source in (FRAME, tmp_path / "c.csv"):
        with pytest.raises(ValueError, match="more than 2 rows, which is the limit"):
            read_candidates(source, SPACE)
