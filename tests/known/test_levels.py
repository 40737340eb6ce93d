"""Related studies and candidates, where trials are pruned or run at cheaper levels."""

import pytest

import gasbfo
from gasbfo import Fidelity, Float, Study
from gasbfo.known.read_points import read_points
from gasbfo.known.read_related import read_one

X = {"x": Float(0, 9)}
NAMED, RANGE = {"mesh": Fidelity({"coarse": 1, "fine": 8})}, {"mesh": Fidelity(0.1, 1.0)}
SHELF = [{"x": x} for x in (1.0, 2.5, 4.0)]


def read(source, space, **options):
    return read_one("old", source, Study(space, **options).definition)


@pytest.mark.parametrize("today", [X, X | NAMED, X | RANGE])
def test_only_the_full_results_of_an_earlier_study_are_used(today, tmp_path):
    with Study(X | NAMED, steps=8, storage=tmp_path / "old.db") as old:
        for x in (1, 2, 3):
            old.tell({"x": x, "mesh": "fine"}, {"value": 10 * x, "cost": 0.5, "log": "a.txt"})
        old.tell({"x": 4, "mesh": "coarse"}, -1)
        old.prune(old.tell(old.begin({"x": 5, "mesh": "fine"}), -2, step=1))
    old.export_table(tmp_path / "old.csv")
    tables = [] if today == X | RANGE else [tmp_path / "old.csv", old.to_frame()]  # whose labels are no numbers
    for source in (old, old.result(), old.path, *tables):
        related = read(source, today)
        assert (list(related.points.columns), related.losses["value"].tolist()) == (["x"], [10, 20, 30])
        assert related.notes[-1] == "Rows left out: 1 at a cheaper level, 1 pruned."


def test_steps_and_notes_are_not_taken_for_a_tables_result():
    old = Study(X, steps=2)
    old.note(old.tell(old.begin({"x": 1}), 5, step=2), node=3)
    assert read(old.to_frame(), X, objectives={"loss": "min"}).losses["loss"].tolist() == [5]


def test_a_source_that_knows_no_levels_counts_at_its_dearest():
    assert read({"x": [1, 2], "value": [3, 4]}, X | RANGE).notes == ()
    table = {"x": [1, 2, 3], "mesh": [0.1, 0.5, 0.5], "value": [3, 4, 5]}
    related = read(table, X | RANGE)
    assert related.losses["value"].tolist() == [4, 5] and "those at 0.5 are used" in related.notes[0]
    assert read(table | {"mesh": [1, 0.5, None]}, X | RANGE).losses["value"].tolist() == [3, 5]
    with pytest.raises(ValueError, match="shares no parameter"):
        read({"mesh": [1], "value": [2]}, X | RANGE)


def test_a_related_study_of_another_full_level_gives_the_first_setting():
    old = Study(X | {"mesh": Fidelity(0.1, 0.5)})
    for x in range(9):
        old.tell({"x": x, "mesh": 0.5}, (x - 7) ** 2)
    trial = Study(X | RANGE, related=old, seed=0).ask(full=True)
    assert trial.point == {"x": pytest.approx(7, abs=1), "mesh": 1}


def train(params):
    for step in range(1, 9):
        gasbfo.current_trial().report(params["x"] + 1 / step, step)
    return params["x"]


@pytest.mark.parametrize(("space", "steps"), [(NAMED, None), (RANGE, None), ({}, 8)])
def test_candidates_need_no_level_and_the_best_is_run_in_full(space, steps):
    result = gasbfo.minimize(
        train if steps else lambda p: p["x"], X | space, steps=steps, candidates=SHELF, budget=6, seed=0
    )
    assert {trial.point["x"] for trial in result.trials} <= {1, 2.5, 4}
    assert (result.x["x"], result.best.cost) == (1, 1)


def test_candidates_with_levels_are_those_at_the_full_one(tmp_path):
    (tmp_path / "shelf.csv").write_text("x,mesh\n1,coarse\n1,fine\n2,coarse\n")
    assert Study(X | NAMED, candidates=tmp_path / "shelf.csv").definition.candidates.rows == 1
    with pytest.raises(ValueError, match="no row at the full level, mesh = 'fine'"):
        Study(X | NAMED, candidates=[{"x": 1, "mesh": "coarse"}])


def test_files_of_settings_follow_the_full_level(tmp_path):
    (tmp_path / "shelf.csv").write_text("x\n2\n")
    study = Study(X | RANGE, candidates=tmp_path / "shelf.csv")
    study.change_space(X | {"mesh": Fidelity(0.1, 2.0)})
    assert [study.ask(full=True).point] == read_points(tmp_path / "shelf.csv", study.space) == [{"x": 2, "mesh": 2}]
