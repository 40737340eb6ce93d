"""Kills and crowds. The full size is GASBFO_SOAK=full pytest -s tests/store/test_soak.py"""

import multiprocessing
import os
import random
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from evaluate.waiting import wait_until

from gasbfo import Choice, Float, Study, current_trial, minimize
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


class Journalled(ThreadPoolExecutor):
    """Notes each evaluation once its result is there to be taken."""

    def __init__(self, journal):
        super().__init__(3)
        self.journal = journal

    def submit(self, *args):
        future = super().submit(*args)
        future.add_done_callback(lambda done: os.write(self.journal, b"%d\n" % done.result().value.named["number"]))
        return future


def numbered(params):
    time.sleep(0.02 * params["b"])
    return {"value": objective(params), "number": current_trial().number}


def work_in_threads(path, budget, seed, journal, arrivals=None):
    """Run to the budget with a slow callback, which notes in `journal` each result that it is given."""

    def callback(study, trial):
        os.write(journal, b"%d\n" % trial.number)
        time.sleep(0.07 * (trial.number % 3 == 0))

    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with Journalled(arrivals) if arrivals else ThreadPoolExecutor(3) as executor:
        minimize(numbered, SPACE, budget, seed=seed, storage=path, executor=executor, callback=callback)


def test_kills_and_hangups_lose_nothing_with_threads_and_a_slow_callback(tmp_path, journal, monkeypatch):
    monkeypatch.chdir(tmp_path)
    work_in_threads(None, 12, 0, journal)
    rng, kills, checked, studies = random.Random(0), 0, 0, 0
    while kills < KILLS:
        number, path = [(signal.SIGKILL, "s.db"), (signal.SIGHUP, "s.db"), (signal.SIGHUP, None)][kills % 3]
        os.ftruncate(journal, 0)
        # Nothing can be done about SIGKILL in the instant after a result arrives, so there the callback is the witness.
        arrivals = journal if number == signal.SIGHUP else None
        process = FORK.Process(target=work_in_threads, args=(path, 40, None, journal, arrivals))
        process.start()
        wait_until(lambda: told(tmp_path) or not process.is_alive())  # noqa: B023
        time.sleep(rng.uniform(0, 0.12))
        finished = set(told(tmp_path))
        if process.is_alive():
            os.kill(process.pid, number)
        process.join()
        assert process.exitcode in (0, -number)
        if path is None and process.exitcode == 0:
            continue
        (stored,) = [tmp_path / path] if path else tmp_path.glob("gasbfo-rescued-*.db")
        with Study.open(stored) as study:
            complete = [trial for trial in study.trials if trial.state == "complete"]
            assert {trial.number for trial in complete} >= finished
            assert all(trial.value == objective(trial.params) for trial in complete)
            assert study.orphans() == study.pending
            assert process.exitcode or len(complete) == len(study.trials) == 40
        kills, checked = kills + bool(process.exitcode), checked + len(finished)
        if path is None or process.exitcode == 0:
            stored.unlink()
            studies += 1
    print(f"\n{kills} kills and hangups in {studies} studies, {checked} results checked")


@pytest.mark.parametrize("worker", [work, work_in_threads])
def test_a_crowd_of_processes_loses_and_duplicates_nothing_while_another_reads(tmp_path, journal, worker):
    path, budget, start = tmp_path / "crowd.db", PROCESSES * EACH, time.monotonic()
    crowd = [FORK.Process(target=worker, args=(path, budget, None, journal)) for _ in range(PROCESSES)]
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
