import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from evaluate.waiting import is_gone, wait_until

import gasbfo
from gasbfo.store.file import StorageError

BOX = [(-1, 1)] * 2

pytestmark = pytest.mark.usefixtures("own_folder", "ctrl_c")

DRIVER = """
import ctypes, os, pathlib
import gasbfo

def objective(x):
    if gasbfo.current_trial().number >= 2:
        pathlib.Path(f"{os.getpid()}.pid").touch()
        ctypes.PyDLL(None).sleep(600)  # Compiled code that keeps the interpreter's lock, as Fortran does.
    return x @ x

print(gasbfo.minimize(objective, [(-1, 1)] * 2, budget=5, seed=0, storage="s.db", workers=2))
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_the_driver_and_their_points_run_again(tmp_path, number):
    (tmp_path / "driver.py").write_text(DRIVER)  # With no __main__ guard, as scripts are often written.
    with subprocess.Popen(
        [sys.executable, "driver.py"],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as driver:
        try:
            wait_until(lambda: len(list(tmp_path.glob("*.pid"))) == 2)
            driver.send_signal(number)
            output, _ = driver.communicate(timeout=60)
        finally:
            driver.kill()
    assert ("Interrupted" in output) == (number == signal.SIGINT)
    assert driver.returncode == (0 if number == signal.SIGINT else -number)
    wait_until(lambda: all(is_gone(path.stem) for path in tmp_path.glob("*.pid")))

    with gasbfo.Study.open(tmp_path / "s.db") as study:
        cut_short = [list(trial.params) for trial in study.pending]
    again = []

    def objective(x):
        again.append(list(x))
        return 1.0

    gasbfo.Study.open(tmp_path / "s.db").change_objective(objective)
    result = gasbfo.minimize(objective, BOX, budget=5, storage=tmp_path / "s.db")
    assert (len(cut_short), len(again), result.nfev) == (2, 3, 5)
    assert again[:2] == cut_short


@pytest.mark.parametrize("catches", [False, True])
def test_an_interrupted_run_resumes_as_the_unbroken_one(tmp_path, catches):
    def interrupted(x):
        if gasbfo.current_trial().number == 12 and presses:
            with suppress(KeyboardInterrupt if catches else ()):  # As scikit-learn's MLP does.
                os.kill(os.getpid(), presses.pop())
            return -99.0
        return x @ x

    options, presses = {"budget": 15, "seed": 1}, [signal.SIGINT]
    first = gasbfo.minimize(interrupted, BOX, storage=tmp_path / "s.db", **options)
    assert (first.nfev, first.success) == (12, False)
    assert first.message.startswith("Interrupted by Ctrl-C")
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL

    resumed = gasbfo.minimize(interrupted, BOX, storage=tmp_path / "s.db", **options)
    unbroken = gasbfo.minimize(lambda x: x @ x, BOX, **options)
    assert [trial.point for trial in resumed.trials] == [trial.point for trial in unbroken.trials]


def test_a_signal_waits_until_the_result_is_stored():
    class SignalsWhenRead:
        def __float__(self):
            if not sent:
                sent.append(os.kill(os.getpid(), signal.SIGINT))
            return 7.0

    sent = []
    result = gasbfo.minimize(lambda x: SignalsWhenRead(), BOX, budget=5)
    assert (result.nfev, result.fun) == (1, 7.0)
    assert result.message.startswith("Interrupted")


def test_an_unfinished_trial_is_finished_even_though_the_target_is_met(tmp_path):
    with gasbfo.Study(BOX, storage=tmp_path / "s.db") as study, study.owner() as owner:
        study.ask(owner=owner)
        study.tell(study.ask(owner=owner), 0.0)
    result = gasbfo.minimize(lambda x: 5.0, BOX, target=1, storage=tmp_path / "s.db")
    assert [trial.value for trial in result.trials] == [5, 0]


def test_an_error_in_a_callback_carries_the_results():
    with pytest.raises(ZeroDivisionError) as caught:
        gasbfo.minimize(lambda x: 5.0, BOX, budget=9, callback=lambda study, trial: 1 / (trial.number - 2))
    assert (caught.value.result.nfev, caught.value.result.fun) == (3, 5)


def test_a_result_that_the_disk_refuses_is_shown_and_blames_no_point(tmp_path, monkeypatch, caplog):
    def tell(*_, **__):
        raise StorageError("the disk is full")

    monkeypatch.setattr(gasbfo.Study, "tell", tell)
    with pytest.raises(OSError, match="full"):
        gasbfo.minimize(lambda x: 0.125, BOX, budget=3, storage=tmp_path / "s.db")
    assert "returned 0.125" in caplog.text
    with gasbfo.Study.open(tmp_path / "s.db") as study:
        assert [trial.number for trial in study.orphans()] == [0]
        (table,) = tmp_path.glob("gasbfo-rescued-*.csv")
        assert str(table) in caplog.text
        study.import_table(table)
        assert [(trial.number, trial.value) for trial in study.trials] == [(0, 0.125)]


@pytest.mark.parametrize("fault", ["callback", "disk"])
def test_a_fault_in_the_driver_waits_for_the_running_evaluations(tmp_path, monkeypatch, fault):
    struck, started, tell = threading.Event(), threading.Barrier(3), gasbfo.Study.tell

    def strike_once(*arguments, **options):
        if not struck.is_set():
            struck.set()
            raise StorageError("the disk is full")
        return tell(*arguments, **options)

    def objective(x):
        started.wait(60)
        return float(gasbfo.current_trial().number and struck.wait(60))

    if fault == "disk":
        monkeypatch.setattr(gasbfo.Study, "tell", strike_once)
    options = {"storage": tmp_path / "s.db", "callback": strike_once if fault == "callback" else None}
    with ThreadPoolExecutor(3) as executor, pytest.raises(StorageError):
        gasbfo.minimize(objective, BOX, budget=9, executor=executor, **options)
    assert [trial.value for trial in gasbfo.Study.open(tmp_path / "s.db").trials[1:]] == [1, 1]


def test_a_shutdown_that_reaches_the_evaluation_first_blames_no_point(tmp_path, monkeypatch):
    monkeypatch.setattr("gasbfo.evaluate.flight.SHUTDOWN_SECONDS", 60)

    def objective(x):
        try:
            subprocess.run(["sh", "-c", "kill -TERM $$"], check=True)
        finally:
            threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()

    result = gasbfo.minimize(objective, BOX, budget=1, storage=tmp_path / "s.db")
    assert [trial.state for trial in result.trials] == ["pending"]
