"""Runs one command in its directory and records how it ended.

It is a process of its own, so that the evaluation, its timeout and its record all survive the driver. It inherits a
lock on the directory, by which a later driver knows that it still runs.
"""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

from gasbfo.evaluate.processes import SHUTDOWN_SECONDS, describe_exit, end_group, tells_of_sigterm

JOB, LOCK, STOP, END = ".gasbfo-job.json", ".gasbfo-lock", ".gasbfo-stop", ".gasbfo-end.json"
STDOUT, STDERR = "stdout.log", "stderr.log"
# The command's own variables travel as JSON in this one, as a simulator's PYTHONHOME would break the supervisor.
ENVIRONMENT = "GASBFO_ENVIRONMENT"
_GRACE_SECONDS = 2.0


def write_whole(path: Path, data: object) -> None:
    """Write JSON that a reader finds complete or not at all."""
    draft = path.with_suffix(".draft")
    with draft.open("w") as file:
        json.dump(data, file, indent=2)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


def supervise(directory: Path) -> None:
    """Leaves no record of an evaluation that SIGTERM or a stop file cut short: that one runs again."""
    stopped: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, _: stopped.append(number))
    job = json.loads((directory / JOB).read_bytes())
    os.environ.update(json.loads(os.environ.pop(ENVIRONMENT)))
    start = time.monotonic()
    deadline = start + (job["timeout"] or float("inf"))
    try:
        program = subprocess.Popen(job["command"], cwd=directory, start_new_session=True)
    except OSError as error:
        write_whole(directory / END, {"error": f"could not start: {job['command'][0]}: {error.strerror}"})
        return
    while program.poll() is None and not stopped and time.monotonic() < deadline:
        if (directory / STOP).exists():
            stopped.append(signal.SIGTERM)
        # Quick for short commands, and gentle on a network disk for long ones.
        time.sleep(min(0.5, 0.005 + (time.monotonic() - start) / 50))
    if program.returncode is None:
        end_group(program.pid, _GRACE_SECONDS)
        fault = f"timed out after {job['timeout'] or 0:g} s"
    else:
        fault = describe_exit(program.returncode) if program.returncode else ""
    if tells_of_sigterm(fault):
        time.sleep(SHUTDOWN_SECONDS)
    if not stopped:
        write_whole(directory / END, {"error": fault})


if __name__ == "__main__":
    supervise(Path(sys.argv[1]))
