"""The evaluations that are under way. Each is stored when it ends, whatever else the run is doing."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from gasbfo.evaluate.context import CutShort, News, RunningTrial
from gasbfo.evaluate.jobs import Backend, BackendBroken, JobResult, printable
from gasbfo.evaluate.processes import SHUTDOWN_SECONDS, tells_of_sigterm
from gasbfo.evaluate.signals import Interruptions
from gasbfo.store.file import StorageError
from gasbfo.store.results import STANDARD_ERROR, Misfit, Returned
from gasbfo.store.trial import CONTROL, Trial
from gasbfo.study.study import Study

_log = logging.getLogger("gasbfo")
_POLL_SECONDS = 0.05  # A result waits this long at most behind a callback. A quicker callback meets no collecting.


class Landed(NamedTuple):
    """An evaluation that has ended, and is stored."""

    trial: Trial
    result: JobResult
    refusal: Exception | None = None
    """Why what it returned is no result."""


class Flight:
    def __init__(self, study: Study, backend: Backend, signals: Interruptions) -> None:
        self._study, self._backend, self._signals = study, backend, signals
        self.running: dict[int, Trial] = {}
        """By slot."""
        self.landed: deque[Landed] = deque()
        """For the run to take."""
        self.breakdown: str | None = None
        """Why no more evaluations can start, if so. Those that are running go on."""

    def start(self, slot: int, trial: Trial) -> None:
        definition = self._study.runs.definition
        sign, curves = float(definition.goals.signs[0]), definition.goals.matches.curves
        running = RunningTrial(trial.number, slot, definition.steps, trial.cutoffs, sign, curves)
        try:
            self._backend.submit(slot, (running, trial.params), partial(self._hear, trial))
            self.running[slot] = trial
        except BackendBroken as error:
            self.breakdown = self.breakdown or str(error)

    def collect(self, seconds: float) -> None:
        """Wait for evaluations to end, and store them: each that can be, whatever becomes of the others."""
        ended = [(self.running.pop(slot), result) for slot, result in self._backend.wait(seconds).items()]
        faults = []
        for trial, result in sorted(ended, key=lambda pair: pair[1].error is not None):
            try:
                self._land(trial, result)
            except Exception as fault:
                faults.append(fault)
        if faults:
            raise faults[0]

    def abandon(self) -> None:
        """Give up the evaluations that can be stopped."""
        self.running = {slot: trial for slot, trial in self.running.items() if not self._backend.cancel(slot)}

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Let another thread collect, while this one is in a function of the user's that may be slow."""
        done, faults = threading.Event(), []

        def collect() -> None:
            while self.running and not done.wait(_POLL_SECONDS):
                try:
                    self.collect(0)
                except Exception as fault:
                    faults.append(fault)

        thread = threading.Thread(target=collect, name="gasbfo-collector", daemon=True)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()
        if faults:
            raise faults[0]

    def _hear(self, trial: Trial, news: News) -> None:
        with suppress(StorageError):  # The evaluation goes on, and its result brings the news again.
            self._study.runs.hear(trial, *news)

    def _land(self, trial: Trial, result: JobResult) -> None:
        if result.news:
            self._hear(trial, result.news)
        if result.blameless:
            self.breakdown = self.breakdown or result.error
            return
        if isinstance(cut := result.value, CutShort):
            if cut.fault:
                return self._fail(trial, result, cut.fault, Misfit(cut.fault) if cut.is_misfit else None)
            return self.landed.append(Landed(self._study.prune(trial), result))
        if result.error is None:
            return self._tell(trial, result)
        if tells_of_sigterm(result.error):
            self._await_signal()
        self._fail(trial, result, result.error)

    def _await_signal(self) -> None:
        end = time.monotonic() + SHUTDOWN_SECONDS
        while not self._signals.received and time.monotonic() < end:
            time.sleep(_POLL_SECONDS)

    def _tell(self, trial: Trial, result: JobResult) -> None:
        returned: Returned = result.value
        value, error = returned, None
        if returned.named and STANDARD_ERROR in returned.named:
            metrics = dict(returned.named)
            value, error = returned._replace(named=metrics), metrics.pop(STANDARD_ERROR)
        try:
            if trial.source == CONTROL or self._signals.received:  # Then `tell` must not charge a NaN as a failure.
                judged = self._study.runs.judge(value, error)
                if judged.state == "failed":
                    return self._fail(trial, result, judged.message)
            self.landed.append(Landed(self._study.tell(trial, value, error=error), result))
        except OSError:  # A full disk is not the point's fault.
            self._rescue(trial, value, error)
            raise
        except (TypeError, ValueError) as refusal:  # It was paid for, so it is at least kept as text.
            kept = "" if returned.text in str(refusal) else f" (It returned {returned.text}.)"
            self._fail(trial, result, f"{refusal}{kept}", refusal)

    def _fail(self, trial: Trial, result: JobResult, message: str, refusal: Exception | None = None) -> None:
        if self._signals.received:  # The failure may be the signal's doing, so the trial runs again.
            return
        if trial.source == CONTROL:  # Its setting has been judged already.
            stored = self._study.runs.write_off([trial], message)
        else:
            stored = [self._study.fail(trial, message)]
        self.landed += (Landed(each, result, refusal) for each in stored)

    def _rescue(self, trial: Trial, value: Returned, error: Any) -> None:
        remedy = ""
        with suppress(OSError, ValueError, TypeError):
            table = self._study.runs.rescue_result(trial, value, error)
            remedy = f" It is in {table}, for `gasbfo import` or `import_table` once the fault is mended."
        _log.error("Trial %d returned %s, which could not be stored.%s", trial.number, printable(value.text), remedy)
