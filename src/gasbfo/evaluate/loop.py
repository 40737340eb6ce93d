"""The one loop: ask, submit, wait, tell."""

import atexit
import logging
import sys
import time
from collections.abc import Callable
from contextlib import closing, nullcontext, suppress

from gasbfo.evaluate.flight import Flight, Landed
from gasbfo.evaluate.jobs import Backend, BackendBroken, describe, printable
from gasbfo.evaluate.outage import NOTHING_WORKED, OutageTest
from gasbfo.evaluate.progress import Progress
from gasbfo.evaluate.signals import Interruptions, came_from_handler
from gasbfo.evaluate.stopping import Limits, Stop, Watch
from gasbfo.result import Result
from gasbfo.store.file import StorageError
from gasbfo.store.trial import CONTROL, Trial
from gasbfo.study.study import Study, StudyFinished
from gasbfo.wording import count

_log = logging.getLogger("gasbfo")
_TICK_SECONDS = 1.0  # How often a waiting run redraws its bar and looks for new machines.
_LISTEN_SECONDS = 0.1  # How often it looks for a signal.


class Run:
    """One sitting of a study, on a backend whose function is an `Evaluation`.

    `slot_of` is given where evaluations outlive their driver and keep their own results. It takes a trial's number,
    and gives the slot in which an earlier driver's evaluation of it still runs.
    """

    def __init__(
        self,
        study: Study,
        backend: Backend,
        limits: Limits,
        progress: bool | None = None,
        slot_of: Callable[[int], int | None] | None = None,
    ) -> None:
        self._study, self._backend, self._limits, self._slot_of = study, backend, limits, slot_of
        self._watch = Watch(study, limits)
        self._outage = OutageTest(study)
        self._bar = Progress(study, progress)
        self._slots = study.runs.slots()
        self.signals = Interruptions()
        self._flight = Flight(study, backend, self.signals)
        self._orphans = len(study.orphans())
        self._warned = self._has_rounded_off = False

    def finish(self) -> Result[Study]:
        """Evaluate until something stops the run. After a fatal signal, it is for the caller to end the process.

        Trials that are left unfinished lose their owner, so the next run is given them first.
        """
        with self.signals:
            must_end = False
            try:
                with closing(self._bar), self._study.owner() as owner, closing(self._slots), closing(self._backend):
                    stop = self._until_stopped(owner)
                if not stop.success:
                    _log.warning("%s", printable(stop.reason))
                return self._study.result(stop.reason, success=stop.success, estimate=not self.signals.fatal)
            except SystemExit as error:
                must_end = came_from_handler(error)
                raise
            finally:
                if (must_end or self.signals.fatal) and self._study.path is None and self._study.finished:
                    self._rescue()

    def _rescue(self) -> None:
        """The process is ending, and the study lives only in its memory."""
        _log.error("The study is saved in %s. Give that as storage to go on with it.", self._study.runs.rescue_study())

    def _rescue_if_uncaught(self, error: BaseException) -> None:
        if getattr(sys, "last_exc", None) is error and self._study.finished:
            self._rescue()

    def _until_stopped(self, owner: str) -> Stop:
        try:
            return self._loop(owner)
        except KeyboardInterrupt:
            self._wind_up(wait=self._slot_of is None)
            return self._cut_short(f"Interrupted by {self.signals.fatal.name if self.signals.fatal else 'Ctrl-C'}")
        except BackendBroken as error:
            self._flight.collect(0)
            return self._cut_short(f"Stopped because {error}")
        except (Exception, SystemExit) as error:  # From a callback, a constraint or a full disk, say.
            if isinstance(error, SystemExit) and came_from_handler(error):
                self._wind_up(wait=False)
                raise
            self._await_running(describe(error))
            if self._study.path is None:
                error.result = self._study.result(describe(error), success=False, estimate=False)  # type: ignore[union-attr]
                error.add_note("The results so far are in this exception's `result` attribute.")
                atexit.register(self._rescue_if_uncaught, error)
            raise

    def _loop(self, owner: str) -> Stop:
        flight = self._flight
        while True:
            stop = self._start_trials(owner)
            if stop is not None and not flight.running:
                return self._verdict(stop)
            tick = time.monotonic() + _TICK_SECONDS
            while flight.running and not flight.landed and time.monotonic() < tick:
                self.signals.check()
                flight.collect(_LISTEN_SECONDS)
            while flight.landed:
                self._see(flight.landed.popleft())
            self.signals.check()
            self._bar.update()

    def _start_trials(self, owner: str) -> Stop | None:
        """Fill the free slots, or say why not. Results that come in meanwhile are seen first."""
        flight, width = self._flight, self._backend.slots
        while len(flight.running) < width and not flight.landed:
            if cause := flight.breakdown or self._outage.error:
                return self._cut_short(f"Stopped because {cause}")
            is_testing = any(trial.source == CONTROL for trial in flight.running.values())
            if is_testing and self._outage.is_undecided:
                return None
            model = None if is_testing or self._orphans > 0 else self._outage.control()
            stop = self._watch.stop(resuming=self._orphans > 0 or model is not None)
            if stop and not (stop.is_limit and self._owes_a_full_result()):
                return stop
            self._has_rounded_off |= stop is not None
            full = stop is not None or self._watch.is_closing(width)
            try:
                trial = self._study.runs.begin_control(model, owner) if model else self._ask(owner, width, full)
            except StudyFinished as finished:
                return stop or Stop(finished.reason)
            earlier_slot = self._slot_of(trial.number) if self._slot_of else None
            flight.start(self._slots.free(flight.running, earlier_slot), trial)
            if len(flight.running) < width:
                flight.collect(0)
        return None

    def _owes_a_full_result(self) -> bool:
        """Whether only cheap trials have worked. One more is then run in full, on all that those have shown."""
        if self._has_rounded_off or self._flight.running or not self._study.runs.definition.has_cheap_trials:
            return False
        worked = [trial for trial in self._study.trials if trial.state in ("complete", "pruned")]
        return bool(worked) and all(trial.state == "pruned" or trial.is_cheap for trial in worked)

    def _ask(self, owner: str, width: int, full: bool) -> Trial:
        self._orphans -= 1
        # Only a run that evaluates one trial at a time can wait for the model at no cost to other workers.
        return self.signals.allow(self._study.ask, owner=owner, wait=width == 1, full=full)

    def _see(self, landed: Landed) -> None:
        trial = landed.trial
        self._outage.see(trial)
        if trial.state == "dropped":
            return
        if trial.state == "failed" and not self._warned:
            self._warned = True
            self._bar.clear()
            cause = printable(landed.result.details.rstrip() or trial.message)
            _log.warning("Trial %d failed; later failures are recorded without a warning.\n%s", trial.number, cause)
        if landed.refusal:
            self._watch.refused(landed.refusal, landed.result.value)
        self._watch.see(trial)
        if self._limits.callback is not None:
            with self._flight.collecting() if self._flight.running else nullcontext():
                self.signals.allow(self._watch.call_back, trial)

    def _verdict(self, stop: Stop) -> Stop:
        """Why the run ended, once every evaluation is in."""
        if self._outage.error is not None:
            lost = self._outage.write_off()
            cause = f"Stopped by an outage: settings that worked now fail too. The last {lost} failures are not charged"
            return Stop(f"{self._cut_short(cause).reason} The error: {self._outage.error}", False)
        if hopeless := self._watch.all_failed():
            self._study.record(NOTHING_WORKED, {})
        return (hopeless or stop) if stop.success else stop

    def _wind_up(self, *, wait: bool) -> None:
        """After a signal: keep the results that are in, and after Ctrl-C those that nothing can stop."""
        self.signals.presses = self.signals.presses or 1  # also if the user's own handler raised it
        self._flight.collect(0)
        if wait:
            self._flight.abandon()
            self._await_running("Interrupted.")

    def _await_running(self, cause: str) -> None:
        """The run must end, but the evaluations that are under way are paid for."""
        signals, presses = self.signals, self.signals.presses
        if self._flight.running and not signals.fatal:
            self._bar.clear()
            waiting = f"Waiting for {count(len(self._flight.running), 'running evaluation')}; Ctrl-C gives them up."
            _log.error("%s\n%s", printable(cause), waiting)
        with suppress(KeyboardInterrupt):
            while self._flight.running and not signals.fatal and signals.presses == presses:
                with suppress(StorageError):
                    self._flight.collect(_LISTEN_SECONDS)

    def _cut_short(self, cause: str) -> Stop:
        resume = " Run it again to resume: unfinished trials go first." if self._study.path else ""
        return Stop(f"{cause}. The results so far are kept.{resume}", False)
