"""Kills and crowds. The full size is GASBFO_SOAK=full pytest -s tests/store/test_soak.py"""

import multiprocessing
import os
import random
import time
from contextlib import suppress

import pytest

from gasbfo import Choice, Float, Study
from gasbfo.study.study import StudyFinished

KILLS, PROCESSES, EACH = (200, 32, 10) if os.environ.get("GASBFO_SOAK") == "full" else (12, 6, 5)
SPACE = {"a": Float(-1, 1), "b": Float(0.01, 1, log=True), "c": Choice([None, "x"])}
FORK = multiprocessing.get_context("fork")

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def objective(params):
    return (params["a"] - 0.3) ** 2 + params["b"] + (params["c"] is None)


def work(path, budget, seed, journal):
    """Run to the budget, noting in `journal` each result once `tell` has returned."""
    with Study(SPACE, budget=budget, seed=seed, storage=path) as study, study.owner() as owner, suppress(StudyFinished):
        while True:
            trial = study.ask(owner=owner)
            study.tell(trial, objective(trial.params))
            os.write(journal, b"%d\n" % trial.number)
    return study


@pytest.fixture
def journal(tmp_path):
    descriptor = os.open(tmp_path / "told", os.O_CREAT | os.O_WRONLY | os.O_APPEND)
    work(None, 12, 0, descriptor)  # so that the forks have nothing left to import
    os.ftruncate(descriptor, 0)
    yield descriptor
    os.close(descriptor)


def told(folder):
    return [int(line) for line in (folder / "told").read_text().split()]


def test_kills_lose_nothing_and_the_run_goes_on_as_an_unbroken_one(tmp_path, journal):
    rng, kills, in_writes, seed = random.Random(0), 0, 0, 0
    while kills < KILLS:
        path = tmp_path / f"{seed}.db"
        Study(SPACE, seed=seed, storage=path).close()
        os.ftruncate(journal, 0)
        while kills < KILLS:
            process = FORK.Process(target=work, args=(path, 30, seed, journal))
            process.start()
            time.sleep(rng.uniform(0, 0.12))
            process.kill()
            process.join()
            assert process.exitcode in (0, -9)
            if process.exitcode == 0:
                break
            kills += 1
            in_writes += path.with_name(path.name + "-journal").exists()
            with Study.open(path) as study:
                assert {trial.number for trial in study.trials if trial.state == "complete"} >= set(told(tmp_path))
                assert study.orphans() == study.pending
        resumed = work(path, 30, seed, journal).trials
        assert len(set(told(tmp_path))) == len(told(tmp_path))
        unbroken = work(None, 30, seed, journal).trials
        assert [(t.point, t.value) for t in resumed] == [(t.point, t.value) for t in unbroken]
        assert [each.name for each in tmp_path.glob(".*")] == []
        seed += 1
    print(f"\n{kills} kills in {seed} studies, {in_writes} of them during a write")


def test_a_crowd_of_processes_loses_and_duplicates_nothing_while_another_reads(tmp_path, journal):
    path, budget, start = tmp_path / "crowd.db", PROCESSES * EACH, time.monotonic()
    crowd = [FORK.Process(target=work, args=(path, budget, None, journal)) for _ in range(PROCESSES)]
    for process in crowd:
        process.start()
    while not (path.exists() and path.stat().st_size):
        assert any(process.is_alive() for process in crowd)
        time.sleep(0.01)
    counts = [0]
    while any(process.is_alive() for process in crowd):
        with Study.open(path) as reader:
            counts.append(reader.result(estimate=False).nfev)
        time.sleep(0.02)
    trials = Study.open(path).trials
    assert [process.exitcode for process in crowd] == [0] * PROCESSES
    assert sorted(told(tmp_path)) == list(range(budget))
    assert all(trial.value == objective(trial.params) for trial in trials)
    assert len({repr(trial.point) for trial in trials}) == budget
    assert counts == sorted(counts)
    print(f"\n{PROCESSES} processes, {budget} trials, {len(counts) - 1} reads, {time.monotonic() - start:.1f} s")
