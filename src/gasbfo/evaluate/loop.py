"""The one loop: ask, submit, wait, tell."""

import logging
import signal
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from numbers import Real
from typing import Any

from gasbfo.evaluate.backends import free_slots
from gasbfo.evaluate.context import RunningTrial
from gasbfo.evaluate.outcome import Backend, BackendBroken, Outcome, describe, printable
from gasbfo.evaluate.processes import SHUTDOWN_SECONDS, tells_of_sigterm
from gasbfo.evaluate.progress import Progress
from gasbfo.evaluate.signals import Interruptions
from gasbfo.evaluate.stopping import Limits, Stop, Watch
from gasbfo.space.messages import shown
from gasbfo.store.file import StorageError
from gasbfo.study.study import Study, StudyFinished
lazy from gasbfo.store.trial import Trial
lazy from gasbfo.study.result import Result

_log = logging.getLogger("gasbfo")
_TICK_SECONDS = 1.0  # How often a waiting run redraws its bar and looks for new machines.
STANDARD_ERROR = "standard_error"


class Run:
    """One sitting of a study, on a backend whose function is an `Evaluation`."""

    def __init__(self, study: Study, backend: Backend, limits: Limits, progress: bool | None = None) -> None:
        self._study, self._backend = study, backend
        self._watch = Watch(study, limits)
        self._bar = Progress(study, progress)
        self._running: dict[int, Trial] = {}
        self._orphans = len(study.orphans())
        self._signals = Interruptions()
        self._warned = False
        self.interrupted_by: int | None = None
        """The signal that ended the run, if one did."""

    def finish(self) -> Result:
        """Evaluate until something stops the run. Running evaluations are awaited, unless a signal was the cause.

        Trials that are left unfinished lose their owner, so the next run is given them first.
        """
        with self._signals, closing(self._bar), self._study.owner() as owner, closing(self._backend):
            try:
                stop = self._loop(owner)
            except KeyboardInterrupt:
                self.interrupted_by = self._signals.received or signal.SIGINT
                cause = "SIGTERM" if self.interrupted_by == signal.SIGTERM else "Ctrl-C"
                stop = self._cut_short(f"Interrupted by {cause}")
            except BackendBroken as error:
                stop = self._cut_short(f"Stopped because {error}")
            except Exception as error:  # From a callback, a constraint or a full disk, say.
                self._drain(error)
                if self._study.path is None:
                    error.result = self._study.result(describe(error), success=False, estimate=False)  # type: ignore[attr-defined]
                    error.add_note("The results so far are in this exception's `result` attribute.")
                raise
        if not stop.success:
            _log.warning("%s", printable(stop.reason))
        return self._study.result(stop.reason, success=stop.success)

    def _loop(self, owner: str) -> Stop:
        while True:
            stop = self._start_trials(owner)
            if stop is not None and not self._running:
                return self._watch.all_failed() or stop
            # All are stored before the callback sees any, since it may raise.
            for trial in self._collect():
                self._signals.allow(self._watch.see, trial)
            self._bar.update()

    def _collect(self) -> list[Trial]:
        """Wait a moment for evaluations to end, and store them: each that can be, whatever becomes of the others."""
        ended = self._signals.allow(self._backend.wait, _TICK_SECONDS)
        finished = [(self._running.pop(slot), outcome) for slot, outcome in ended.items()]
        told, faults = [], []
        for trial, outcome in sorted(finished, key=lambda pair: pair[1].error is not None):
            if outcome.blameless:
                self._watch.halt(f"Stopped because {outcome.error}. {self._kept()}")
                continue
            if tells_of_sigterm(outcome.error or ""):
                self._signals.allow(time.sleep, SHUTDOWN_SECONDS)
            try:
                told.append(self._tell(trial, outcome))
            except OSError as fault:
                faults.append(fault)
        if faults:
            raise faults[0]
        return told

    def _drain(self, error: Exception) -> None:
        """The run must end, but the evaluations that are under way are paid for."""
        if self._running:
            self._bar.clear()
            waiting = f"Waiting for {len(self._running)} running evaluation(s); Ctrl-C gives them up."
            _log.error("%s\n%s", printable(describe(error)), waiting)
        with suppress(KeyboardInterrupt, BackendBroken):
            while self._running:
                with suppress(StorageError):
                    self._collect()

    def _start_trials(self, owner: str) -> Stop | None:
        """Fill the free slots, or say why not."""
        slots = self._backend.slots
        for slot in free_slots(slots, self._running):
            if stop := self._watch.stop(resuming=self._orphans > 0):
                return stop
            try:
                # Only a run that evaluates one trial at a time can wait for the model at no cost to other workers.
                trial = self._signals.allow(self._study.ask, owner=owner, wait=slots == 1)
            except StudyFinished as finished:
                return Stop(finished.reason)
            self._orphans -= 1
            self._backend.submit(slot, (RunningTrial(trial.number, slot), trial.params))
            self._running[slot] = trial
        return None

    def _tell(self, trial: Trial, outcome: Outcome) -> Trial:
        trial = self._store(trial, outcome.value) if outcome.error is None else self._study.fail(trial, outcome.error)
        if trial.state == "failed" and not self._warned:
            self._warned = True
            self._bar.clear()
            cause = printable(outcome.details.rstrip() or trial.message)
            _log.warning("Trial %d failed; later failures are recorded without a warning.\n%s", trial.number, cause)
        return trial

    def _store(self, trial: Trial, returned: Any) -> Trial:
        """Tell a result. It was paid for, so one that cannot be told is at least kept as text."""
        value, error = returned, None
        if isinstance(value, Mapping) and STANDARD_ERROR in value:
            value = dict(value)
            error = value.pop(STANDARD_ERROR)
        try:
            return self._study.tell(trial, value, error=error)
        except OSError:  # A full disk is not the point's fault.
            _log.error("Trial %d returned %s, which could not be stored.", trial.number, shown(returned, 1000))
            raise
        except (TypeError, ValueError) as refusal:
            self._watch.refused(str(refusal), returned)
            kept = f" (It returned {shown(returned, 1000)}.)" if isinstance(returned, Mapping | Real) else ""
            return self._study.fail(trial, f"{refusal}{kept}")

    def _cut_short(self, cause: str) -> Stop:
        """Keep the results that are already in, but no failure: at this moment it may be the signal's doing."""
        with suppress(BackendBroken):
            for slot, outcome in self._backend.wait(0).items():
                if outcome.error is None:
                    self._tell(self._running.pop(slot), outcome)
        return Stop(f"{cause}. {self._kept()}", False)

    def _kept(self) -> str:
        resume = " Run it again to resume: unfinished trials go first." if self._study.path else ""
        return f"The results so far are kept.{resume}"
