"""Ending a process together with everything that it started."""

import os
import re
import signal
import subprocess
import time
from contextlib import suppress

import psutil

# A batch system or a shutdown sends SIGTERM to every process, in any order. One that sees its child die of it waits
# this long for its own, before it calls that a failure.
SHUTDOWN_SECONDS = 0.5


def end_group(pid: int, grace: float = 0.0) -> None:
    """Kill the process group that `pid` leads, and the descendants that left it, as MPI launchers do.

    With `grace`, they first get SIGTERM and that many seconds to return licences and remove scratch files.
    """
    family = []
    with suppress(psutil.Error):
        leader = psutil.Process(pid)
        family = [*leader.children(recursive=True), leader]
    if grace:
        _signal_all(pid, family, signal.SIGTERM)
        deadline = time.monotonic() + grace
        while time.monotonic() < deadline and any(map(_is_alive, family)):
            time.sleep(0.02)
    _signal_all(pid, family, getattr(signal, "SIGKILL", signal.SIGTERM))


def guard_group(pid: int) -> subprocess.Popen[bytes]:
    """A tiny process that kills `pid`'s group soon after this process dies, unless it is sent a line first."""
    script = f"read line || {{ sleep 2; kill -s KILL -- -{pid}; }}"
    quiet = subprocess.DEVNULL
    return subprocess.Popen(
        script, shell=True, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    )


def describe_exit(code: int) -> str:
    """A return code in words, such as "exited with code 3" or "was killed by signal 11 (Segmentation fault)"."""
    return f"was killed by signal {-code} ({signal.strsignal(-code)})" if code < 0 else f"exited with code {code}"


def tells_of_sigterm(error: str) -> bool:
    """Whether an error is that of a process ended by SIGTERM, in the words of `describe_exit` or of `subprocess`."""
    return bool(re.search(r"signal 15\b|SIGTERM|(?:code|status) 143\b", error))


def _signal_all(group: int, family: list[psutil.Process], number: int) -> None:
    # The group's signal comes last: a worker that ends its own group dies of it.
    for process in family:
        with suppress(psutil.Error, OSError):
            if os.name != "posix" or os.getpgid(process.pid) != group:
                process.send_signal(number)
    if os.name == "posix":
        with suppress(OSError):
            os.killpg(group, number)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
