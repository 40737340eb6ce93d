"""Steps and notes reach the study while their evaluation runs. Dask's tests are with its cluster."""

import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest
from evaluate.stepping import check_news
from evaluate.waiting import wait_until

import gasbfo
from gasbfo.evaluate.backends import open_backend
from gasbfo.evaluate.context import CutShort, Evaluation, RunningTrial
from gasbfo.evaluate.jobs import current_listener
from gasbfo.study.runs import Runs

SPACE, X0 = {"x": (0, 1)}, {"x": 0.5}


def test_inline(tmp_path):
    check_news(tmp_path)


def test_in_the_pool(tmp_path):
    check_news(tmp_path, workers=2)


def test_in_threads(tmp_path):
    with ThreadPoolExecutor(1) as executor:
        check_news(tmp_path, executor=executor)


def test_on_another_executor(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        check_news(tmp_path, executor=executor)
    assert not list(tmp_path.glob("gasbfo-*"))


def test_the_listener_is_called_in_the_thread_that_waits():
    threads = []

    def job(_):
        current_listener()("news")
        wait_until(lambda: threads)

    with ThreadPoolExecutor(1) as executor, open_backend(job, executor=executor) as backend:
        backend.submit(0, None, lambda _: threads.append(threading.current_thread()))
        assert backend.wait(60)[0].error is None
    assert threads == [threading.current_thread()]


def test_steps_outlast_a_crash_and_a_timeout():
    def objective(_):
        trial = gasbfo.current_trial()
        trial.note(checkpoint="best.pt")
        trial.report(0.5, 1)
        time.sleep(600) if trial.number else os._exit(3)

    result = gasbfo.minimize(objective, SPACE, 2, x0=[X0, X0], steps=4, timeout=0.5, callback=lambda _, t: t.number > 0)
    assert [trial.message for trial in result.trials] == [
        "the worker process exited with code 3",
        "timed out after 0.5 s",
    ]
    assert [(t.reports, t.notes, t.cost) for t in result.trials] == [({1: 0.5}, {"checkpoint": "best.pt"}, 0.25)] * 2


def test_a_driver_that_does_not_listen_holds_up_no_job(tmp_path):
    def job(count):
        for number in range(count):
            current_listener()((number, bytes(10_000)))
        (tmp_path / str(count)).touch()

    with open_backend(job, timeout=60) as backend:
        for count in (1, 500):  # the second fills the pipe, and its rest must not reach the third
            backend.submit(0, count)
            if count > 1:
                wait_until((tmp_path / "500").exists)
            assert backend.wait(60)[0].news[0] == count - 1
        heard = []
        backend.submit(0, 0, heard.append)
        assert (backend.wait(60)[0].news, heard) == (None, [])


KILLED = """
import os, time, gasbfo
from concurrent.futures import ThreadPoolExecutor

def train(_):
    gasbfo.current_trial().report(9.0, 1)
    gasbfo.current_trial().report(8.0, 2)
    while len(gasbfo.Study.open("study.db").trials[0].reports) < 2:
        time.sleep(0.01)
    os.kill(os.getpid(), 9)

options = dict(x0={"x": 0.5}, steps=3, storage="study.db")
gasbfo.minimize(train, {"x": (0, 1)}, 1, executor=ThreadPoolExecutor(1), **options)
"""


def test_a_killed_run_keeps_its_steps_and_its_trial_runs_again(own_folder):
    assert subprocess.run([sys.executable, "-c", KILLED], timeout=120).returncode == -signal.SIGKILL
    with gasbfo.Study.open("study.db") as study:
        assert [(trial.state, trial.reports) for trial in study.trials] == [("pending", {1: 9.0, 2: 8.0})]

        def again(_):
            gasbfo.current_trial().report(7.0, 1)
            return 6.0

        study.change_objective(again)
    (trial,) = gasbfo.minimize(again, SPACE, 1, x0=X0, steps=3, storage="study.db").trials
    assert (trial.number, trial.value, trial.reports) == (0, 6.0, {1: 7.0})


def test_ctrl_c_waits_until_a_report_is_stored(own_folder, ctrl_c, monkeypatch):
    hear = Runs.hear

    def interrupted(*args):
        signal.raise_signal(signal.SIGINT)
        hear(*args)

    def objective(_):
        gasbfo.current_trial().report(2.0, 1)
        pytest.fail("it went on")

    monkeypatch.setattr(Runs, "hear", interrupted)
    result = gasbfo.minimize(objective, SPACE, 1, x0=X0, steps=3, storage="study.db")
    assert result.message.startswith("Interrupted")
    assert [(trial.state, trial.reports) for trial in result.trials] == [("pending", {1: 2.0})]


def test_an_objective_that_exits_once_it_is_pruned_has_not_failed():
    def objective(_):
        try:
            gasbfo.current_trial().report(2.0, 1)
        except gasbfo.Pruned:
            sys.exit(1)

    assert Evaluation(objective)((RunningTrial(0, 0, 3, {1: None}), {})) == CutShort()
