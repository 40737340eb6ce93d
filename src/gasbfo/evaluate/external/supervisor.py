"""Runs one command in its directory and records how it ended.

It is a process of its own, so that the evaluation, its timeout and its record all survive the driver. It inherits a
lock on the directory, by which a later driver knows that it still runs. It works from inside the directory, which may
be moved meanwhile.
"""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from gasbfo.evaluate.external import cuts
from gasbfo.evaluate.processes import SHUTDOWN_SECONDS, describe_exit, end_group, tells_of_sigterm
from gasbfo.files import whole_file

JOB, LOCK, STOP, END = ".gasbfo-job.json", ".gasbfo-lock", ".gasbfo-stop", ".gasbfo-end.json"
STDOUT, STDERR = "stdout.log", "stderr.log"
# The command's own variables travel as JSON in this one, as a simulator's PYTHONHOME would break the supervisor.
ENVIRONMENT = "GASBFO_ENVIRONMENT"
RESERVE = bytes(4096)  # The lock holds one block of the disk, to give up for the record if the disk is full by then.
_GRACE_SECONDS = 2.0
_CANCEL_SECONDS = 10.0  # Slurm's own default for a reply from its controller.


def write_json(path: Path, data: object) -> None:
    with whole_file(path, replace=True) as draft:
        draft.write_text(json.dumps(data, indent=2))


def pause(start: float) -> None:
    """Between two looks at a command: quick for short ones, and gentle on a network disk for long ones."""
    time.sleep(min(0.5, 0.005 + (time.monotonic() - start) / 50))


def supervise() -> None:
    """Leaves no record of an evaluation that SIGTERM or a stop file cut short: it runs again, unless it is pruned."""
    stopped: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: stopped.append(number))
    job = json.loads(Path(JOB).read_bytes())
    os.environ.update(json.loads(os.environ.pop(ENVIRONMENT)))
    fault = _run(job, stopped)
    if tells_of_sigterm(fault):
        time.sleep(SHUTDOWN_SECONDS)
    if stopped:
        return
    try:
        _record(job, fault, is_disk_full=False)
    except OSError:
        os.truncate(LOCK, 0)
        _record(job, fault, is_disk_full=True)


def _record(job: dict[str, Any], fault: str, *, is_disk_full: bool) -> None:
    error = fault or cuts.ends_abruptly(Path(job["results"]), is_disk_full=is_disk_full)
    write_json(Path(END), {"error": error, "moved": not all(map(os.path.exists, job["folders"]))})


def _run(job: dict[str, Any], stopped: list[int]) -> str:
    """What went wrong, or ""."""
    start = time.monotonic()
    deadline = start + (job["timeout"] or float("inf"))
    try:
        program = subprocess.Popen(job["command"], start_new_session=True)
    except OSError as error:
        return f"could not start: {job['command'][0]}: {error.strerror}"
    while not os.waitid(os.P_PID, program.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        if os.path.exists(STOP):
            stopped.append(signal.SIGTERM)
        if stopped or time.monotonic() >= deadline:
            end_group(program.pid, _GRACE_SECONDS)
            _cancel_batch_jobs(job["command"])
            return f"timed out after {job['timeout'] or 0:g} s"
        pause(start)
    limit = cuts.size_limit(program.pid)
    if code := program.wait():
        return describe_exit(code)
    return cuts.reached_limit(limit, but={Path(STDOUT), Path(STDERR)} - {Path(job["results"])})


def _cancel_batch_jobs(command: list[str]) -> None:
    """A job of `sbatch --wait` is not the command's child. Left running, it would be paid for and never read."""
    if re.search(r"(?<![\w.])sbatch\s", " ".join(command)):
        with suppress(OSError, subprocess.TimeoutExpired), open(STDOUT, errors="replace") as output:
            if jobs := re.findall(r"^Submitted batch job (\d+)$", output.read(2**16), re.MULTILINE):
                subprocess.run(["scancel", *jobs], timeout=_CANCEL_SECONDS)


if __name__ == "__main__":
    os.fchdir(int(sys.argv[1]))
    supervise()
