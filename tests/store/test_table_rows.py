"""Rows that are cut, mended, or done again."""

import pytest
from msgspec.structs import replace

from gasbfo import Float, Int, Study

HEAD = "rpm,hours,cost,notes\n"


@pytest.fixture
def study():
    return Study({"rpm": Int(0, 5000), "hours": Float(0, 2000)}, objectives={"cost": "min"})


def results(study):
    return [(*trial.point.values(), trial.value) for trial in study.trials]


@pytest.mark.parametrize(
    "text",
    [
        HEAD + "800,2.5,950,\n800,3.5,1,910,\n",
        HEAD + "800,2.5,950,fine\n800,3.5,1,910\n",
        HEAD + "800,2.5,950\n1,910,3.5,940\n",
        HEAD + "800,2.5,950\n800,1,910.5,940\n",
        HEAD + "800,2.5,950\n800,3.5,-1,910\n",
        HEAD + "1,910,3.5,940\n",
        "rpm,hours,cost,who\n800,2.5,950,Ann\n1,910,3.5,940\n",
        "rpm,hours,cost,who,notes\n800,2.5,950,Ann,\n800,3.5,1,910,Bo\n",
        "rpm,hours,cost,purity\n800,2.5,950\n800,3.5,1,910\n",
        "rpm,hours,cost,purity\n800,2.5,950,99\n1,910,3.5,940,\n",
        "rpm,hours,cost,purity\n1,910,3.5,940,\n1,910,4.5,930,\n",
        "rpm,hours,cost,cost_se\n800,2.5,950,\n800,3.5,1,910,\n",
        "rpm,hours,cost,,\n800,2.5,950,,\n800,3.5,1,910,\n",
        "rpm,hours,cost\n800,2.5,950\n1,910,3.5,\n",
        "mass,rpm,hours,cost,notes\n5,800,2.5,950\n1,910,800,2.5,940\n",
    ],
)
def test_a_number_that_its_comma_cut_is_refused_in_any_column(study, imported, text):
    with pytest.raises(ValueError, match=r"1,910(\.5)? may be one number"):
        imported(study, text)
    assert study.trials == []


def test_bounds_or_a_leading_zero_betray_a_cut_number(imported):
    study = Study({"rpm": Int(1000, 5000)})
    with pytest.raises(ValueError, match="1,910 may be one number"):
        imported(study, "rpm,value,purity\n1,910,55\n")
    with pytest.raises(ValueError, match="1,050 may be one number"):
        imported(Study({"rpm": Int(0, 5000)}), "rpm,value,purity\n1,050,55\n")


@pytest.mark.parametrize(
    "text",
    [
        "rpm,hours,cost\n1,910,940\n2,3,4\n",
        "rpm,hours,cost\n1,910,940,\n2,3,4,\n",
        "rpm,hours,cost,purity\n1,910,940,99\n2,3,4,\n",
        HEAD + "1,910,940,fine\n2,3,4\n",
        HEAD + "1.0,910.0,940.0,17\n2,3,4.0,18\n",
        "rpm,hours,cost,vial\n1,910,940,A1\n2,3,4,17\n",
        ",rpm,hours,cost\n0,1,910,940\n1,2,3,4\n",
    ],
)
def test_numbers_that_merely_stand_side_by_side_are_read(study, imported, text):
    imported(study, text)
    assert results(study) == [(1, 910, 940), (2, 3, 4)]


@pytest.mark.parametrize("name", ["in.csv", "mended.csv"])
@pytest.mark.parametrize("wrong", ["800,2,910", "80,2,1910", "1,800,2"])
@pytest.mark.parametrize("place", [0, 1, 2])
def test_a_corrected_row_replaces_the_old_one(study, imported, name, wrong, place):
    def table(row):
        rows = ["100,1,1500", "200,1,1600"]
        rows.insert(place, row)
        return "rpm,hours,cost\n" + "\n".join(rows)

    imported(study, table(wrong))
    imported(study, "rpm,hours,cost\n300,1,1700", "other.csv")
    assert imported(study, table("800,2,1910"), name, correct=True).corrected == [place]
    assert results(study)[place] == (800, 2, 1910) and study.best.value == 1500
    for row in ("800,2,1910", wrong):
        assert len(imported(study, table(row), name).known) == 3
    assert len(study.trials) == 4 and study.best.value == 1500
    assert imported(study, table(wrong), name, correct=True).corrected == [place]


def test_an_edited_row_needs_consent(study, imported):
    imported(study, HEAD + "100,1,1500\n800,2,910\n")
    with pytest.raises(ValueError, match=r"Row 3.*trial 1.*--correct"):
        imported(study, HEAD + "100,1,1500\n800,2,1910\n")
    assert imported(study, HEAD + "100,1,1500\n800,2,910\n800,2,1910\n").added == [2]


def test_a_row_is_corrected_among_new_ones_or_alone(study, imported):
    imported(study, HEAD + "100,1,1500\n800,2,910\n")
    report = imported(study, HEAD + "5,5,5\n800,2,1910\n100,1,1500\n6,6,6\n", correct=True)
    assert (report.corrected, report.added) == ([1], [2, 3])
    assert imported(study, HEAD + "100,1,1501\n", "fix.csv", correct=True).corrected == [0]


def test_a_row_is_corrected_under_a_labs_own_numbers(study, imported):
    text = "trial,rpm,hours,cost\n1,800,2,910\n2,100,1,1500\n3,200,1,1600\n"
    imported(study, text.replace("910", "1910"))
    assert imported(
        study, text.replace("1,800,2,910", "1,800,2,1910").replace("1500", "1550"), correct=True
    ).corrected == [1]
    assert [trial.value for trial in study.trials] == [1910, 1550, 1600]


def test_correcting_never_takes_an_unrelated_trial(study, imported):
    imported(study, HEAD + "1,1,1\n2,2,2\n3,3,3\n")
    assert imported(study, HEAD + "3,3,3\n4,4,4\n5,5,5\n", correct=True).added == [3, 4]
    assert imported(study, HEAD + "6,6,6\n7,7,7\n", correct=True).added == [5, 6]
    study.begin({"rpm": 9, "hours": 9})
    report = imported(study, "trial,rpm,hours,cost\n7,9,9,9\n7,9,9,10\n,1,1,11\n", "batch.csv", correct=True)
    assert (report.told, report.added) == ([7], [8, 9])
    with pytest.raises(ValueError, match="trial 0 or trial 9"):
        imported(study, HEAD + "1,1,12\n", "fix.csv", correct=True)


@pytest.mark.parametrize("name", ["in.csv", "later.csv"])
@pytest.mark.parametrize(
    ("heading", "first", "second"),
    [
        ("date", "2026-03-04", "2026-03-11"),
        ("when", "03/04/2026", "04/03/2026"),
        ("finished", "4 Mar 2026", "2026-04-03"),
        ("started", "2026-03-04 10:00:05", "2026-03-04 15:30:00"),
        ("date", "20260304", "20260305"),
        ("Batch no.", "1", "2"),
        ("run_id", "a7", "b9"),
        ("operator", "Ann", "Bo"),
    ],
)
def test_a_replicate_from_another_occasion_is_kept(study, imported, name, heading, first, second):
    one, other = (f"rpm,hours,cost,{heading}\n800,2.5,950,{cell}\n" for cell in (first, second))
    imported(study, one)
    assert imported(study, other, name, correct=True).added == [1]
    assert imported(study, other, name).known == [1] and imported(study, one).known == [0]


def test_any_further_cell_tells_a_replicate_in_another_table(study, imported):
    imported(study, "rpm,hours,cost,purity\n800,2.5,950,99\n")
    assert imported(study, "rpm,hours,cost,purity\n800,2.5,950,97\n", "later.csv").added == [1]


@pytest.mark.parametrize("name", ["in.csv", "copy.csv"])
@pytest.mark.parametrize(
    "date",
    [
        "04/03/2026",
        "3/4/26 9:05 PM",
        "04.03.2026 21:05",
        '"March 4, 2026"',
        "04-Mar-26",
        "46085",
        "2026-03-04 00:00:00",
        "",
    ],
)
def test_a_row_that_was_saved_again_is_no_replicate(study, imported, name, date):
    imported(study, ",rpm,hours,cost,date,purity,notes\n0,800,2.5,950,2026-03-04T21:05:33,0.987654321,wet\n")
    text = f",rpm,hours,cost,Date,purity,notes,who\n7,800,2.5,950,{date},0.9877,dried,Ann\n"
    assert imported(study, text, name).known == [0]


def test_a_table_that_grows_may_change_its_ranks(study, imported):
    imported(study, "rpm,hours,cost,rank\n1,1,5,1\n")
    assert imported(study, "rpm,hours,cost,rank\n1,1,5,2\n2,2,4,1\n").added == [1]


def test_rows_of_which_only_the_content_was_noted_are_recognised(study, imported):
    text = "rpm,hours,cost,date\n100,1,1500,2026-03-04\n1,800,2,2026-03-04\n"
    imported(study, text)
    with study._history.writing() as change:  # as in the first studies of format 1
        for trial, origin in zip(study.trials, ("a6d1b31d2a9a2f43", "4a2b509d7c2e7b9c"), strict=True):
            change.put(replace(trial, origin=origin))
    study.correct(0, 1400)
    assert imported(study, text, "renamed.csv").known == [0, 1]
    assert imported(study, text.replace("1,800,2,", "1800,2,1910,"), correct=True).corrected == [1]
    assert imported(study, "rpm,hours,cost,date\n100,1,1500,2026-03-11\n", "later.csv").added == [2]
