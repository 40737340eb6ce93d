"""A result is stored as soon as it exists: before any callback, and whatever signal comes."""

import os
import re
import signal
import subprocess
import sys
import threading
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest
from evaluate.waiting import wait_until

import gasbfo

BOX = [(-1, 1)] * 2

pytestmark = pytest.mark.usefixtures("own_folder", "ctrl_c")

SIGNALLED = """
import os, signal, sys
import gasbfo

def objective(x):
    if gasbfo.current_trial().number == 3:
        os.kill(os.getpid(), signal.{name})
    return x @ x

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.{name}, signal.SIG_DFL)
{setup}
print("before")
print(gasbfo.minimize(objective, [(-1, 1)] * 2, budget=6, storage={storage!r}).nfev)
"""


def script(name, storage=None, setup=""):
    text = SIGNALLED.format(name=name, storage=storage, setup=setup)
    return subprocess.run([sys.executable, "-c", text], capture_output=True, text=True, timeout=120)


def states(path):
    with gasbfo.Study.open(path) as study:
        return [trial.state for trial in study.trials]


@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM", "SIGUSR1"])
def test_a_study_in_memory_is_saved_and_the_process_ends_as_asked(name):
    done = script(name)
    assert (done.returncode, done.stdout) == (-signal.Signals[name], "before\n")
    path = Path(re.search(r"saved in (\S+\.db)", done.stderr)[1])
    assert states(path) == ["complete"] * 3 + ["pending"]

    def objective(x):
        return x @ x

    gasbfo.Study.open(path).change_objective(objective)
    assert gasbfo.minimize(objective, BOX, storage=path).nfev == 6
    assert list(Path.cwd().iterdir()) == [path]


def test_sigterm_ends_the_program_and_a_stored_study_needs_no_copy():
    done = script("SIGTERM", "s.db")
    assert (done.returncode, done.stdout) == (-signal.SIGTERM, "before\n")
    assert os.listdir() == ["s.db"]


def test_sigterm_can_be_made_to_act_as_ctrl_c():
    done = script("SIGTERM", setup="signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))")
    assert (done.returncode, done.stdout) == (0, "before\n3\n")


def test_a_handler_that_exits_ends_the_program_and_blames_no_point():
    done = script("SIGTERM", setup="signal.signal(signal.SIGTERM, lambda *_: sys.exit(7))")
    assert done.returncode == 7
    assert states(*Path.cwd().glob("*.db")) == ["complete"] * 3 + ["pending"]


@pytest.mark.parametrize(
    "setup",
    ["signal.signal(signal.SIGHUP, signal.SIG_IGN)", "import faulthandler; faulthandler.register(signal.SIGHUP)"],
)
def test_a_signal_that_would_not_end_the_program_does_not_end_the_run(setup):
    assert script("SIGHUP", setup=setup).stdout == "before\n6\n"


def test_results_are_stored_while_a_callback_is_busy():
    started, in_callback, seen = threading.Barrier(4), threading.Event(), []

    def objective(x):
        started.wait(60)
        return float(gasbfo.current_trial().number and in_callback.wait(60))

    def callback(study, trial):
        in_callback.set()
        wait_until(lambda: states("s.db") == ["complete"] * 4)
        seen.append(trial.number)

    with ThreadPoolExecutor(4) as executor:
        gasbfo.minimize(objective, BOX, budget=4, executor=executor, callback=callback, storage="s.db")
    assert sorted(seen) == [0, 1, 2, 3]


def test_the_results_of_processes_are_stored_while_a_callback_is_busy():
    def objective(x):
        Path(f"started-{gasbfo.current_trial().number}").touch()
        while not Path("called" if gasbfo.current_trial().number else "started-1").exists():
            threading.Event().wait(0.01)
        return 1.0

    def callback(study, trial):
        Path("called").touch()
        wait_until(lambda: states("s.db") == ["complete"] * 2)

    assert gasbfo.minimize(objective, BOX, budget=2, workers=2, callback=callback, storage="s.db").nfev == 2


@pytest.mark.parametrize("presses", [1, 2])
def test_threads_that_finish_after_ctrl_c_are_stored_unless_it_comes_again(caplog, presses):
    started, over = threading.Barrier(2), threading.Event()

    def objective(x):
        leads = started.wait(60) == 0
        if leads:
            os.kill(os.getpid(), signal.SIGINT)
        wait_until(lambda: "Waiting for 2 running" in caplog.text)
        if presses == 2:
            if leads:
                os.kill(os.getpid(), signal.SIGINT)
            over.wait(60)
        return 1.5

    with ThreadPoolExecutor(2) as executor:
        result = gasbfo.minimize(objective, BOX, budget=9, executor=executor, storage="s.db")
        over.set()
    assert not result.success
    assert states("s.db") == ["complete" if presses == 1 else "pending"] * 2


def test_what_a_process_pools_worker_returns_after_catching_ctrl_c_is_no_result():
    driver = os.getpid()

    def objective(x):
        with suppress(KeyboardInterrupt):  # A terminal sends it to every process.
            os.kill(driver, signal.SIGINT)
            signal.raise_signal(signal.SIGINT)
        return -99.0

    handler = signal.SIGINT, signal.default_int_handler
    with ProcessPoolExecutor(1, initializer=signal.signal, initargs=handler) as executor:
        gasbfo.minimize(objective, BOX, budget=3, executor=executor, storage="s.db")
    assert states("s.db") == ["pending"]


def test_a_lost_terminal_leaves_the_programs_running_for_the_next_run():
    Path("job.sh").write_text("echo >> ../../ran; while [ ! -e ../../go ]; do sleep 0.02; done; echo 4")
    Path("study.toml").write_text('budget = 1\nparameters.x = { low = 0, high = 1 }\nrun.command = "sh job.sh"\n')
    command = [sys.executable, "-m", "gasbfo", "run"]
    try:
        with subprocess.Popen(command, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL)) as driver:
            wait_until(Path("ran").exists)
            driver.send_signal(signal.SIGHUP)
            assert driver.wait(60) == -signal.SIGHUP
    finally:
        Path("go").touch()
    subprocess.run(command, check=True)
    assert (gasbfo.Study.open("study.db").best.value, Path("ran").read_text()) == (4, "\n")


@pytest.mark.parametrize("caught", [False, True])
def test_an_error_that_ends_the_program_saves_a_study_in_memory(caught):
    call = "gasbfo.minimize(sum, [(0, 1)], budget=5, callback=lambda study, trial: 1 / (trial.number - 2))"
    code = f"import gasbfo\ntry: {call}\nexcept {'ZeroDivisionError' if caught else 'KeyError'}: pass"
    subprocess.run([sys.executable, "-c", code], capture_output=True)
    assert [states(path) for path in Path.cwd().iterdir()] == ([] if caught else [["complete"] * 3])
