import os
import subprocess
import threading
import time

import pytest
from evaluate.waiting import is_gone, wait_until

from gasbfo.evaluate.backends import open_backend, run_jobs
from gasbfo.evaluate.jobs import BackendBroken


def test_a_crash_costs_only_its_own_job(tmp_path):
    def job(name):
        if name == "crash":
            os._exit(7)
        if name == "after":
            (tmp_path / "go").touch()
        while not (tmp_path / "go").exists():  # "slow" is still running when its neighbour crashes.
            time.sleep(0.01)
        return name

    with open_backend(job, workers=2) as backend:
        outcomes = dict(run_jobs(backend, ["slow", "crash", "after"]))
    assert outcomes["crash"].error == "the worker process exited with code 7"
    assert (outcomes["slow"].value, outcomes["after"].value) == ("slow", "after")


def test_a_timeout_ends_the_jobs_children_too(tmp_path):
    def job(hang):
        if hang:
            children = [subprocess.Popen(["sleep", "600"], start_new_session=apart) for apart in (False, True)]
            (tmp_path / "pids").write_text(" ".join(str(child.pid) for child in children))
            children[0].wait()
        return "done"

    with open_backend(job, timeout=1) as backend:
        outcomes = dict(run_jobs(backend, [True, False]))
    assert outcomes[True].error == "timed out after 1 s"
    assert outcomes[False].value == "done"
    wait_until(lambda: all(map(is_gone, (tmp_path / "pids").read_text().split())))


def test_workers_keep_their_state_and_end_with_the_backend():
    seen = []

    def job(number):
        seen.append(number)
        return os.getpid(), len(seen)

    with open_backend(job, timeout=60) as backend:
        pids, counts = zip(*(outcome.value for _, outcome in run_jobs(backend, range(3))), strict=True)
    assert counts == (1, 2, 3)
    assert is_gone(pids[0])


def test_errors_and_results_that_cannot_be_pickled_are_failures_of_their_job():
    def job(raises):
        if raises:
            raise RuntimeError("mesh failed", threading.Lock())
        return threading.Lock()

    with open_backend(job, timeout=60) as backend:
        outcomes = dict(run_jobs(backend, [True, False]))
    assert "mesh failed" in outcomes[True].error
    assert "in job" in outcomes[True].details
    assert "cannot pickle" in outcomes[False].error


def test_a_function_that_cannot_be_sent_is_refused_at_once():
    lock = threading.Lock()
    with pytest.raises(TypeError, match=r"cannot be sent.*lock"):
        open_backend(lambda _: lock, workers=2)


def test_a_function_that_a_worker_cannot_load_blames_no_job():
    class Unloadable:
        def __reduce__(self):
            return __import__, ("a_module_that_only_the_driver_has",)

    with open_backend(Unloadable(), timeout=60) as backend, pytest.raises(BackendBroken, match="only_the_driver"):
        list(run_jobs(backend, [1]))
