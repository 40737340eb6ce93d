"""An external program as an objective, which takes up its own earlier work after the driver has died."""

import fcntl
import hashlib
import json
import logging
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from gasbfo.evaluate.context import Pruned, RunningTrial, current_trial
from gasbfo.evaluate.external import supervisor
from gasbfo.evaluate.external.command import Command
from gasbfo.evaluate.external.following import Follower
from gasbfo.evaluate.external.handle import Handle
from gasbfo.evaluate.external.reading import last_line
from gasbfo.evaluate.external.supervisor import END, ENVIRONMENT, JOB, LOCK, RESERVE, STDERR, STDOUT, STOP, write_json
from gasbfo.evaluate.jobs import BackendBroken, JobFailed, printable

_log = logging.getLogger("gasbfo")
_LOSSES = 3  # How often an evaluation may vanish, supervisor and all, before that counts as its failure.


@dataclass
class Program:
    """Each attempt has a directory under `runs` (0007, then 0007-2, ...), and none is ever reused or removed.

    A directory counts only for the study, trial, point and command that made it. If its evaluation has ended, the
    result is read; if it still runs, it is awaited; if it was cut short, the next directory is tried.

    An attempt that has no result, and whose log shows that it should be pruned, is pruned. So it needs no record of
    that, and a later driver comes to the same end.
    """

    command: Command
    runs: Path
    study_id: str
    timeout: float | None = None
    retries: int = 0
    _awaited: set[Handle] = field(default_factory=set)
    _stopping: bool = False

    def __call__(self, params: Mapping[str, Any]) -> float | dict[str, Any]:
        trial = current_trial()
        facts = json.dumps([self.study_id, trial.number, dict(params), self.command.recipe], sort_keys=True)
        identity = hashlib.sha256(facts.encode()).hexdigest()
        failures = losses = 0
        for attempt in count(1):
            directory = self.runs / _name(trial.number, attempt)
            try:
                handle, started = self._open(directory, identity, params, trial)
            except OSError as error:  # A full disk or a missing input file is not the point's fault.
                cause = self._move() or error
                raise BackendBroken(f"trial {trial.number} could not be set up in {directory} ({cause})") from error
            if _job_in(handle.path).get("identity") != identity:
                continue
            pattern = self.command.progress
            follower = Follower(pattern, handle, self.command.logs, trial) if pattern else None
            self._await(handle, follower)
            if started:
                started.wait()
            end = json.loads((handle.path / END).read_bytes()) if (handle.path / END).exists() else None
            if follower:
                follower.read(is_whole=end is not None and not end["error"])
            if end is not None:
                try:
                    return self._read(handle.path, end["error"], follower)
                except ValueError as error:  # After a move, {{here}} led nowhere, which says nothing of the point.
                    fault, failures = str(error), failures + (not end.get("moved"))
            else:
                fault, losses = "the command's supervisor was killed", losses + bool(started)
            if follower and follower.was_cut:
                return self._after_cut(handle.path, follower, was_ended=end is None)
            if failures > self.retries or losses >= _LOSSES or self._stopping:
                break
        raise JobFailed(f"{fault} (in {handle.path.resolve()})")

    def slot_of(self, trial_number: int) -> int | None:
        """The slot of an attempt at that trial that still runs, as one that an earlier driver left may."""
        directories = (self.runs / _name(trial_number, attempt) for attempt in count(1))
        for directory in takewhile(Path.exists, directories):
            job = _job_in(directory)
            if job.get("study") == self.study_id and _is_running(directory):
                return job["slot"]
        return None

    def stop(self) -> None:
        """End the evaluations that this process waits for, also those that an earlier driver started."""
        self._stopping = True
        for handle in list(self._awaited):
            with suppress(FileNotFoundError):
                (handle.path / STOP).touch()

    def _move(self) -> str:
        """Says so if a folder is no longer where the run found it."""
        for folder in (self.command.home, self.runs):
            if not folder.is_dir():
                return f"{folder} was moved or deleted; go on with gasbfo run where the study is now"
        return ""

    def _open(
        self, directory: Path, identity: str, params: Mapping[str, Any], trial: RunningTrial
    ) -> tuple[Handle, subprocess.Popen[bytes] | None]:
        """An attempt's directory, and its supervisor if it had to be started."""
        if directory.exists():
            return Handle(directory), None
        self.command.home.stat()  # The runs may be elsewhere, but the command's paths lead here.
        directory.mkdir()
        handle = Handle(directory)
        arguments, environment = self.command.prepare(directory, params, trial.number, trial.slot)
        job = {
            "identity": identity,
            "study": self.study_id,
            "slot": trial.slot,
            "command": arguments,
            "timeout": self.timeout,
            "results": self.command.results,
            "folders": [str(self.command.home.absolute()), str(directory.absolute())],
        }
        (directory / LOCK).write_bytes(RESERVE)
        with (
            (directory / LOCK).open("ab") as lock,
            (directory / STDOUT).open("wb") as stdout,
            (directory / STDERR).open("wb") as stderr,
        ):
            fcntl.flock(lock, fcntl.LOCK_EX)  # The supervisor inherits it, so there is no moment when neither holds it.
            write_json(directory / JOB, job)
            return handle, subprocess.Popen(
                [sys.executable, "-P", "-m", supervisor.__name__, str(handle.descriptor)],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=os.environ | {ENVIRONMENT: json.dumps(environment)},
                pass_fds=[lock.fileno(), handle.descriptor],
                start_new_session=True,
            )

    def _await(self, handle: Handle, follower: Follower | None) -> None:
        self._awaited.add(handle)
        if self._stopping:
            self.stop()
        try:
            if follower:
                _follow(handle, follower)
            with (handle.path / LOCK).open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH)
        finally:
            self._awaited.discard(handle)

    def _read(self, directory: Path, fault: str, follower: Follower | None) -> float | dict[str, Any]:
        if fault := fault or self.command.hidden_failure(directory):
            said = last_line(directory / STDERR) or last_line(directory / STDOUT)
            raise ValueError(f"the command {fault}" + (f": {said[:500]}" if said else ""))
        if follower is None:
            return self.command.read(directory)
        result = self.command.read(directory, follower.last_value)
        if doubt := follower.doubt:
            _log.warning("The result in %s is kept, but: %s", directory.resolve(), printable(doubt))
        follower.trial.start_over()  # It is paid for in full, wherever it should have been stopped.
        return result

    def _after_cut(self, directory: Path, follower: Follower, *, was_ended: bool) -> float | dict[str, Any]:
        """An attempt that should have stopped is no failure. It may have reached its result as it was ended."""
        if was_ended and follower.last_value is not None and not follower.doubt:
            with suppress(ValueError):
                result = self.command.read(directory)
                follower.trial.start_over()
                return result
        raise Pruned


def _follow(handle: Handle, follower: Follower) -> None:
    """Report an attempt's steps until it ends, or until its supervisor has been told to end it."""
    start = time.monotonic()
    while _is_running(handle.path):
        follower.read()
        if follower.should_end:
            with suppress(OSError):  # On a full disk, it is tried again.
                return (handle.path / STOP).touch()
        supervisor.pause(start)


def _name(trial_number: int, attempt: int) -> str:
    return f"{trial_number:04d}" + (f"-{attempt}" if attempt > 1 else "")


def _job_in(directory: Path) -> dict[str, Any]:
    try:
        return json.loads((directory / JOB).read_bytes())
    except OSError, ValueError:
        return {}


def _is_running(directory: Path) -> bool:
    with (directory / LOCK).open("rb") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
