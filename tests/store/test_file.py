import os
import resource
import sqlite3
from contextlib import closing

import pytest

from gasbfo import Study
from gasbfo.store.file import FORMAT, NotAStudy, StorageError

BOX = [(0, 1)] * 2


@pytest.fixture
def path(tmp_path):
    with Study(BOX, storage=tmp_path / "a.db") as study:
        for i in range(40):
            study.tell([i / 40, 0.5], i, message="x" * 300)
    return study.path


def execute(path, statement):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute(statement)


def overwrite(path, offset, data):
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(data)


def foreign(path):
    path.unlink()
    execute(path, "CREATE TABLE trials (id)")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("a,b\n1,2\n" * 100), "not a gasbfo study"),
        (lambda path: path.write_text("\n"), "not a gasbfo study"),
        (foreign, "not a gasbfo study"),
        (lambda path: execute(path, f"PRAGMA user_version = {FORMAT + 1}"), "needs a newer gasbfo"),
        (lambda path: os.truncate(path, path.stat().st_size // 2), "damaged"),
        (lambda path: overwrite(path, path.stat().st_size - 8192, b"\xff" * 4096), "damaged"),
        (lambda path: execute(path, "UPDATE trials SET record = '{}' WHERE number = 7"), "damaged"),
        (lambda path: execute(path, "DELETE FROM trials WHERE number = 7"), "damaged"),
        (lambda path: execute(path, "DELETE FROM definition"), "damaged"),
        (lambda path: execute(path, "DROP TABLE trials"), "damaged"),
    ],
)
def test_a_file_that_is_no_sound_study_is_refused_and_left_alone(path, spoil, cause):
    spoil(path)
    before = path.read_bytes()
    for opening in (lambda: Study(BOX, storage=path), lambda: Study.open(path)):
        with pytest.raises(NotAStudy, match=cause):
            opening()
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_opening_creates_nothing(tmp_path):
    with pytest.raises(FileNotFoundError, match="no study"):
        Study.open(tmp_path / "missing.db")
    with pytest.raises(ValueError, match="budget"):
        Study(BOX, budget=0, storage=tmp_path / "refused.db")
    assert not list(tmp_path.iterdir())


def test_an_empty_file_becomes_a_study_whatever_its_name(tmp_path):
    path = tmp_path / "what? 100% #1.db"
    path.touch()
    with pytest.raises(NotAStudy, match="empty"):
        Study.open(path)
    Study(BOX, storage=path).tell([0, 0], 1)
    assert Study.open(path).best.value == 1


def test_reading_and_resuming_write_nothing(path):
    before = path.read_bytes()
    Study(BOX, storage=path).result()
    assert path.read_bytes() == before


def test_a_full_disk_changes_nothing_and_the_result_can_be_told_again(path):
    study = Study.open(path)
    trial = study.ask()
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before), limits[1]))
    try:
        with pytest.raises(StorageError, match=r"full.*-1.25 for trial 40") as caught:
            study.tell(trial, -1.25, message="x" * 19_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not isinstance(caught.value, ValueError)  # a run would take that for a bad result
    assert study.pending == Study.open(path).pending == [trial]
    assert study.tell(trial, -1.25) == Study.open(path).best


def test_a_study_whose_file_was_removed_says_so(path):
    study = Study.open(path)
    path.unlink()
    with pytest.raises(StorageError, match="cannot be"):
        study.tell([0, 0], 1)


def test_a_trial_costs_two_commits(path):
    def commits():
        return int.from_bytes(path.read_bytes()[24:28])  # SQLite's file change counter

    study, before = Study.open(path), commits()
    with study.owner() as owner:
        for _ in range(12):
            trial = study.ask(owner=owner)
            study.tell(trial, trial.params.sum())
    assert commits() - before == 24


def test_a_search_state_that_cannot_be_read_is_rebuilt(path):
    Study.open(path).ask()
    execute(path, "UPDATE search SET state = x'c1c1'")
    assert Study.open(path).ask().number == 41
