"""An external program as an objective, which takes up its own earlier work after the driver has died."""

import fcntl
import hashlib
import json
import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import count, takewhile
from pathlib import Path
from typing import Any

from gasbfo.evaluate.context import RunningTrial, current_trial
from gasbfo.evaluate.external import supervisor
from gasbfo.evaluate.external.command import Command
from gasbfo.evaluate.external.metrics import last_line
from gasbfo.evaluate.external.supervisor import END, ENVIRONMENT, JOB, LOCK, STDERR, STDOUT, STOP, write_whole
from gasbfo.evaluate.outcome import BackendBroken, JobFailed

_LOSSES = 3  # How often an evaluation may vanish, supervisor and all, before that counts as its failure.


@dataclass
class Program:
    """Each attempt has a directory under `runs` (0007, then 0007-2, ...), and none is ever reused or removed.

    A directory counts only for the study, trial, point and command that made it. If its evaluation has ended, the
    result is read; if it still runs, it is awaited; if it was cut short, the next directory is tried.
    """

    command: Command
    runs: Path
    study_id: str
    timeout: float | None = None
    retries: int = 0
    _awaited: set[Path] = field(default_factory=set)
    _stopping: bool = False

    def __call__(self, params: Mapping[str, Any]) -> float | dict[str, float]:
        trial = current_trial()
        facts = json.dumps([self.study_id, trial.number, dict(params), self.command.recipe], sort_keys=True)
        identity = hashlib.sha256(facts.encode()).hexdigest()
        failures = losses = 0
        for attempt in count(1):
            directory = self.runs / _name(trial.number, attempt)
            try:
                started = None if directory.exists() else self._start(directory, identity, params, trial)
            except OSError as error:  # A full disk or a missing input file is not the point's fault.
                raise BackendBroken(f"trial {trial.number} could not be set up in {directory} ({error})") from error
            if _job_in(directory).get("identity") != identity:
                continue
            self._await(directory)
            if started:
                started.wait()
            if (directory / END).exists():
                try:
                    return self._read(directory)
                except ValueError as error:
                    fault, failures = str(error), failures + 1
            else:
                fault, losses = "the command's supervisor was killed", losses + bool(started)
            if failures > self.retries or losses >= _LOSSES or self._stopping:
                break
        raise JobFailed(f"{fault} (in {directory})")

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
        for directory in list(self._awaited):
            (directory / STOP).touch()

    def _start(self, directory: Path, identity: str, params: Mapping[str, Any], trial: RunningTrial) -> Any:
        directory.mkdir(parents=True)
        arguments, environment = self.command.prepare(directory, params, trial.number, trial.slot)
        with (
            (directory / LOCK).open("wb") as lock,
            (directory / STDOUT).open("wb") as stdout,
            (directory / STDERR).open("wb") as stderr,
        ):
            fcntl.flock(lock, fcntl.LOCK_EX)  # The supervisor inherits it, so there is no moment when neither holds it.
            owner = {"identity": identity, "study": self.study_id, "slot": trial.slot}
            write_whole(directory / JOB, owner | {"command": arguments, "timeout": self.timeout})
            return subprocess.Popen(
                [sys.executable, "-P", "-m", supervisor.__name__, directory],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                env=os.environ | {ENVIRONMENT: json.dumps(environment)},
                pass_fds=[lock.fileno()],
                start_new_session=True,
            )

    def _await(self, directory: Path) -> None:
        self._awaited.add(directory)
        if self._stopping:
            self.stop()
        try:
            with (directory / LOCK).open("rb") as lock:
                fcntl.flock(lock, fcntl.LOCK_SH)
        finally:
            self._awaited.discard(directory)

    def _read(self, directory: Path) -> float | dict[str, float]:
        if fault := json.loads((directory / END).read_bytes())["error"]:
            said = last_line(directory / STDERR) or last_line(directory / STDOUT)
            raise ValueError(f"the command {fault}" + (f": {said[:500]}" if said else ""))
        return self.command.read(directory)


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
