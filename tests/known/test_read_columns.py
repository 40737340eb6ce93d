"""Columns of numbers from tables, as people and programs write them."""

import numpy as np
import pytest

from gasbfo.known.read_columns import read_columns
from gasbfo.store.sheets import write_grid

WANTED = [[0.5, 1.5, 2.5], [10.25, np.nan, -0.003]]


def read(tmp_path, text, names):
    (tmp_path / "table.csv").write_bytes(text.encode())
    return read_columns(tmp_path / "table.csv", names)


@pytest.mark.parametrize("names", [["t", "y"], [1, 2]])
@pytest.mark.parametrize(
    "text",
    [
        "t,y\n0.5,10.25\n1.5,nan\n2.5,-3e-3\n",
        "\ufeffA title\r\n\r\nT (s);Y [V]\r\n0,5;10,25\r\n1,5;\r\n2,5;-3,0E-03\r\n;\r\n",
        "# t y\n 5.0e-01  1.025e+01 \n 1.5 NaN\n# a remark\n 2.5 -3.0D-03\n",
        "t\ty\ns\tV\n0,5\t10,25\n1,5\tn/a\n2,5\t-0,0030\n",
        "t y\n0,5 10,25\n1,5 -\n2,5 -0,0030\n",
    ],
)
def test_the_same_numbers_come_from_each_form(tmp_path, text, names):
    np.testing.assert_array_equal(read(tmp_path, text, names), WANTED)


@pytest.mark.parametrize("names", [["t", "y"], [1, 2]])
def test_a_workbook(tmp_path, names):
    write_grid(tmp_path / "a.xlsx", [["t", "y"], [0.5, 10.25], [1.5, ""], [2.5, -0.003]])
    np.testing.assert_array_equal(read_columns(tmp_path / "a.xlsx", names), WANTED)


def test_each_curve_has_the_grid_before_it(tmp_path):
    text = "time v(a) time v(b)\n1 2 3 4\n"
    assert [np.ravel(read(tmp_path, text, [name, "time"])).tolist() for name in ("v(a)", "v(b)")] == [[2, 1], [4, 3]]


@pytest.mark.parametrize(
    ("text", "names", "cause"),
    [
        ("t,y\n1,2\n", ["z"], "needs the columns z"),
        ("t,y\n", ["y"], "no rows"),
        ("t,y\n1,2\n2,oops\n", ["y"], "row 3, column 'y'"),
        ("t,y\n1,1,234.5\n", ["y"], "3 cells under 2 headings"),
        ("t;y\n1;1.234\n", ["y"], "may be 1.234 or 1234"),
        ("1,ERR\n2,3\n", [1, 2], "row 1"),
        ("#DIV/0!,1\n2,3\n", [1, 2], "row 1"),
        ("1 2\n3\n", [1, 2], "row 2"),
        ("1 2\n", [3], "no row of 3 or more numbers"),
        ("1,5\n2\n2,25\n", [1], "decimal commas"),
        ("1 2\n", [0], "by number from 1"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused(tmp_path, text, names, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, text, names)
