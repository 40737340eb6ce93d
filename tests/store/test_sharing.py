"""A study's file among other runs, copies, moves and odd disks."""

import errno
import fcntl
import os
import shutil
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path, PureWindowsPath

import pytest
from evaluate.waiting import wait_until

import gasbfo
from gasbfo import Study
from gasbfo.files import whole_file
from gasbfo.store.file import StorageError, address

BOX = [(0, 1)] * 2


def elsewhere(code, path):
    script = f"import gasbfo, gasbfo.store.file as file; path = {str(path)!r}\n{code}"
    return subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=120)


def test_two_runs_of_a_study_hold_different_slots(tmp_path):
    slots = []

    def objective(x):
        slots.append(gasbfo.current_trial().slot)
        wait_until(lambda: len(slots) >= 2)
        return 1.0

    options = {"budget": 2, "storage": tmp_path / "s.db"}
    other = threading.Thread(target=gasbfo.minimize, args=(objective, BOX), kwargs=options)
    other.start()
    gasbfo.minimize(objective, BOX, **options)
    other.join()
    gasbfo.minimize(objective, BOX, **options | {"budget": 3})
    assert (sorted(slots[:2]), slots[2]) == ([0, 1], 0)
    assert os.listdir(tmp_path) == ["s.db"]


def test_a_program_that_outlived_its_driver_keeps_its_slot(tmp_path):
    job = 'echo "$GASBFO_SLOT" > ../../slot-$GASBFO_TRIAL; while [ ! -e ../../go-$GASBFO_TRIAL ]; do sleep 0.02; done'
    (tmp_path / "job.sh").write_text(f"{job}; echo 1")
    study = 'parameters.x = { low = 0, high = 1 }\nrun.command = "sh job.sh"\nrun.workers = 2\n'
    (tmp_path / "study.toml").write_text(f"budget = 2\n{study}")
    command = [sys.executable, "-m", "gasbfo", "run"]
    try:
        (tmp_path / "go-2").touch()
        with subprocess.Popen(command, cwd=tmp_path) as driver:
            wait_until((tmp_path / "slot-1").exists)
            (tmp_path / "go-0").touch()
            wait_until(lambda: Study.open(tmp_path / "study.db").finished == 1)
            driver.kill()
        (tmp_path / "study.toml").write_text(f"budget = 3\n{study}")
        driver = subprocess.Popen(command, cwd=tmp_path)
        wait_until(lambda: Study.open(tmp_path / "study.db").finished == 2)
    finally:
        (tmp_path / "go-1").touch()
    assert driver.wait(60) == 0
    assert [(tmp_path / f"slot-{number}").read_text().strip() for number in range(3)] == ["0", "1", "0"]


def test_copying_the_folder_does_not_make_a_live_run_look_dead(tmp_path):
    with Study(BOX, storage=tmp_path / "a" / "s.db") as study, study.owner() as owner:
        study.ask(owner=owner)
        shutil.copytree(tmp_path / "a", tmp_path / "copy")
        assert elsewhere("print(gasbfo.Study.open(path).orphans())", study.path).stdout == "[]\n"
        assert len(Study.open(tmp_path / "copy" / "s.db").orphans()) == 1


def test_copying_the_file_in_the_midst_of_a_write_lets_no_other_writer_in(tmp_path):
    with Study(BOX, storage=tmp_path / "s.db") as study, study._history.writing():
        shutil.copy(study.path, tmp_path / "copy.db")
        intruder = elsewhere("file.LOCK_PATIENCE = 0.1; gasbfo.Study.open(path).tell([0, 0], 1)", study.path)
    assert "stays locked" in intruder.stderr


def test_a_forked_child_does_not_keep_a_dead_run_alive(tmp_path):
    code = """
import os, time
study = gasbfo.Study([(0, 1)], storage=path)
with study.owner() as owner:
    study.ask(owner=owner)
    if not os.fork():
        os.closerange(0, 3)
        while not os.path.exists(path + ".over"):
            time.sleep(0.02)
    os._exit(0)
"""
    try:
        elsewhere(code, tmp_path / "s.db")
        assert len(Study.open(tmp_path / "s.db").orphans()) == 1
    finally:
        (tmp_path / "s.db.over").touch()


@pytest.mark.parametrize(("old", "new", "found"), [("a", "b", "b/s.db"), ("a/s.db", "a/t.db", "a/t.db")])
def test_a_run_follows_its_study_to_a_new_place(tmp_path, old, new, found):
    def objective(x):
        if gasbfo.current_trial().number == 1:
            (tmp_path / old).rename(tmp_path / new)
        return 1.0

    gasbfo.minimize(objective, BOX, budget=3, storage=tmp_path / "a" / "s.db")
    assert Study.open(tmp_path / found).finished == 3
    assert not (tmp_path / old).exists()


@pytest.mark.parametrize("path", [r"\\server\share\lab 1\s.db", r"Z:\lab\s#1.db"])
def test_a_windows_path_reaches_sqlite_as_it_is(tmp_path, monkeypatch, path):
    monkeypatch.chdir(tmp_path)  # Here its backslashes are part of one name.
    with closing(sqlite3.connect(address(PureWindowsPath(path)), uri=True)) as db:
        db.execute("CREATE TABLE t (a)")
    assert os.listdir() == [path]


def test_a_new_file_on_fat_under_macos_is_empty(tmp_path):
    (tmp_path / "s.db").write_bytes(b"S")
    Study(BOX, storage=tmp_path / "s.db").tell([0, 0], 1)
    assert Study.open(tmp_path / "s.db").best.value == 1


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_a_disk_without_locks_is_named_at_once(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    Study(BOX, storage=tmp_path / "s.db").close()
    monkeypatch.setattr(fcntl, "fcntl", refuse)
    monkeypatch.setattr(fcntl, "flock", refuse)
    with pytest.raises(StorageError, match="without file locks"):
        Study(BOX, storage=tmp_path / "s.db")
    with closing(sqlite3.connect(tmp_path / "s.db")) as db:
        db.execute("BEGIN EXCLUSIVE")  # SQLite calls such a disk busy.
        with pytest.raises(StorageError, match="without file locks"):
            Study.open(tmp_path / "s.db")


def test_a_file_is_whole_or_absent_and_replaces_nothing_unasked(tmp_path):
    path = tmp_path / "out.csv"
    with pytest.raises(OSError, match=r"out\.csv"), whole_file(path) as draft:
        draft.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")
    assert os.listdir(tmp_path) == []
    with pytest.raises(FileExistsError), whole_file(path) as draft:
        draft.write_text("ours")
        path.write_text("theirs")
    assert [each.read_text() for each in Path(tmp_path).iterdir()] == ["theirs"]
