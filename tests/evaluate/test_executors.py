import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest
from evaluate.stepping import check_news
from evaluate.waiting import wait_until

import gasbfo
from gasbfo.cli import main
from gasbfo.evaluate.backends import open_backend, run_jobs

BOX = [(-1, 1)] * 2


def test_threads_share_out_the_slots_and_stay_open():
    held, slots = set(), []

    def objective(x):
        slot = gasbfo.current_trial().slot
        assert slot not in held
        held.add(slot)
        slots.append(slot)
        wait_until(lambda: len(slots) >= 3)
        held.remove(slot)
        return x @ x

    with ThreadPoolExecutor(3) as executor:
        result = gasbfo.minimize(objective, BOX, budget=14, seed=0, executor=executor)
        assert executor.submit(int).result() == 0
    assert [trial.state for trial in result.trials] == ["complete"] * 14
    assert set(slots) == {0, 1, 2}
    assert len({tuple(trial.params) for trial in result.trials}) == 14


def test_a_process_pool_takes_a_lambda_and_its_breaking_blames_no_point():
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        result = gasbfo.minimize(
            lambda x: x[0] if gasbfo.current_trial().number < 2 else os._exit(1), BOX, budget=5, executor=executor
        )
    assert [trial.state for trial in result.trials] == ["complete", "complete", "pending"]
    assert "executor takes no more jobs" in result.message
    assert not result.success


class Forgetful:
    """Loses its first jobs, as when a machine goes down."""

    def __init__(self, losses):
        self.losses = losses

    def submit(self, function, *args):
        future = Future()
        self.losses -= 1
        future.set_result(function(*args)) if self.losses < 0 else future.set_exception(OSError("node down"))
        return future


def test_a_lost_job_is_submitted_again():
    result = gasbfo.minimize(lambda x: x[0], BOX, budget=2, executor=Forgetful(2), workers=1)
    assert [trial.state for trial in result.trials] == ["complete"] * 2


def test_a_job_that_is_always_lost_fails_in_the_end():
    result = gasbfo.minimize(lambda x: x[0], BOX, budget=2, executor=Forgetful(3), workers=1)
    assert [trial.state for trial in result.trials] == ["failed", "complete"]
    assert "node down" in result.trials[0].message


def test_an_executor_of_unknown_size_needs_workers():
    with pytest.raises(ValueError, match="workers=N"):
        gasbfo.minimize(sum, BOX, budget=2, executor=Forgetful(0))


def test_submitit_with_a_job_that_is_preempted(tmp_path, monkeypatch):
    submitit = pytest.importorskip("submitit")

    def objective(x):
        if gasbfo.current_trial().number == 0 and not (tmp_path / "preempted").exists():
            (tmp_path / "preempted").touch()
            os.kill(os.getpid(), signal.SIGUSR2)
        return 3 * x[0]

    monkeypatch.setattr(submitit.Job, "_results_timeout_s", 1)
    executor = submitit.LocalExecutor(tmp_path)
    executor.update_parameters(timeout_min=60)
    result = gasbfo.minimize(objective, BOX, budget=2, executor=executor, workers=2)
    assert [trial.value for trial in result.trials] == [3 * trial.params[0] for trial in result.trials]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler on loopback, with one worker under a nanny, as on a cluster, and one bare worker."""
    import psutil
    from distributed import Client

    folder = tmp_path_factory.mktemp("dask")
    contact = folder / "scheduler.json"

    def start(*args):
        common = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0", "--no-dashboard"]
        return subprocess.Popen([sys.executable, "-m", "dask", *args, *common], cwd=folder, start_new_session=True)

    processes = [start("scheduler", "--port", "0", "--scheduler-file", contact)]
    try:
        wait_until(lambda: contact.exists() and contact.read_text().rstrip().endswith("}"))
        address = json.loads(contact.read_text())["address"]
        processes += [start("worker", address, "--nthreads", "1", nanny) for nanny in ("--nanny", "--no-nanny")]
        with Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[-1].pid
    finally:
        for process in processes:
            if psutil.pid_exists(process.pid):
                os.killpg(process.pid, 9)
            process.wait()


def test_dask_does_not_merge_equal_jobs_and_keeps_timeouts(cluster):
    client, _ = cluster
    with open_backend(lambda _: os.urandom(8), executor=client) as backend:
        assert backend.slots == 2
        assert len({outcome.value for _, outcome in run_jobs(backend, [0, 0])}) == 2
    with open_backend(time.sleep, executor=client, timeout=0.5) as backend:
        assert [outcome.error for _, outcome in run_jobs(backend, [600, 600])] == ["timed out after 0.5 s"] * 2


@pytest.mark.parametrize("timeout", [None, 60])
def test_dask_brings_news_while_a_job_runs(cluster, tmp_path, timeout):
    check_news(tmp_path, executor=cluster[0], timeout=timeout)


def test_the_command_runs_programs_on_dask(cluster, tmp_path):
    path = tmp_path / "study.toml"
    path.write_text('budget = 3\nparameters.x = { low = 0, high = 1 }\nrun.command = "echo {{x}}"\n')
    assert main(["run", str(path), "--scheduler", cluster[0].scheduler.address]) == 0
    with gasbfo.Study.open(tmp_path / "study.db") as study:
        assert [trial.value - trial.params["x"] for trial in study.trials] == [0, 0, 0]


def test_dask_jobs_that_finish_after_ctrl_c_are_stored(cluster, tmp_path, caplog, ctrl_c):
    def objective(x):
        (tmp_path / f"started-{gasbfo.current_trial().number}").touch()
        while not (tmp_path / "go").exists():
            time.sleep(0.01)
        return 1.5

    def interrupt():
        try:
            wait_until(lambda: len(list(tmp_path.glob("started-*"))) == 2)
            os.kill(os.getpid(), signal.SIGINT)
            wait_until(lambda: "Waiting for 2 running" in caplog.text)
        finally:
            (tmp_path / "go").touch()

    threading.Thread(target=interrupt).start()
    result = gasbfo.minimize(objective, BOX, budget=9, executor=cluster[0])
    assert ([trial.value for trial in result.trials], result.success) == ([1.5, 1.5], False)


def test_a_dask_worker_killed_mid_run_costs_no_trial(cluster, tmp_path):
    client, victim = cluster

    def objective(x):
        if os.getpid() == victim:
            (tmp_path / "killed").touch()
            os.kill(victim, 9)
        while not (tmp_path / "killed").exists():
            time.sleep(0.01)
        return x @ x

    result = gasbfo.minimize(objective, BOX, budget=12, seed=0, executor=client)
    assert [trial.state for trial in result.trials] == ["complete"] * 12
    assert len(client.nthreads()) == 1
