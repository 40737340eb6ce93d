"""Jobs on an executor that the user owns: a standard one, a Dask client, or one that submits batch jobs."""

import logging
import multiprocessing
import signal
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import count
from typing import Any
lazy from asyncio import CancelledError

lazy from distributed import Client
lazy from loky import wrap_non_picklable_objects

from gasbfo.evaluate.jobs import BackendBroken, JobResult, Listener, attempt, attempt_with_news, describe
from gasbfo.evaluate.mail import Address, open_mail
from gasbfo.evaluate.signals import Interruptions
from gasbfo.extras import needs_extra
lazy from gasbfo.evaluate.pool import Pool

_log = logging.getLogger("gasbfo")
_SUBMISSIONS = 3  # A job that is lost this often is taken to be what brings its machines down.
_POLL_SECONDS = 0.1  # For jobs that cannot call back.


def dask_client(address: str) -> Any:
    """Connect to the Dask scheduler at `address`, such as "tcp://head-node:8786"."""
    with needs_extra("dask"):
        return Client(address, set_as_default=False)


@dataclass
class _Job:
    argument: Any
    future: Any
    submissions: int
    listener: Listener | None
    key: int  # of its news


class ExecutorBackend:
    """A backend on anything whose `submit(function, *args)` returns an object with `done()` and `result()`.

    A job catches its own errors, so a future that raises means a lost machine, and the job is submitted again.
    """

    def __init__(
        self, function: Callable[[Any], Any], executor: Any, slots: int | None = None, timeout: float | None = None
    ) -> None:
        if not callable(getattr(executor, "submit", None)) or isinstance(executor, type):
            raise TypeError(f"executor must be an object with a submit method, such as a Dask client: got {executor!r}")
        self._executor = executor
        self._is_dask = hasattr(executor, "nthreads") and hasattr(executor, "scheduler_info")
        self._slots = slots or getattr(executor, "_max_workers", None)
        if self._slots is None and not self._is_dask:
            raise ValueError(f"give workers=N to say how many jobs this {type(executor).__name__} should run at once")
        self._function = wrap_non_picklable_objects(function, keep_wrapper=False)
        self._timeout = timeout
        self._jobs: dict[int, _Job] = {}
        self._wake = threading.Event()
        self._resubmits = True
        self._mail = open_mail(executor, self._wake.set, is_dask=self._is_dask)
        self._keys = count()

    @property
    def slots(self) -> int:
        if self._slots:
            return self._slots
        try:
            # One job waits on a cluster without workers, which is what makes an adaptive cluster grow.
            return max(1, sum(self._executor.nthreads().values()))
        except Exception as error:
            raise BackendBroken(f"the Dask scheduler does not answer ({describe(error)})") from error

    def submit(self, slot: int, argument: Any, listener: Listener | None = None, submissions: int = 1) -> None:
        options = {"pure": False} if self._is_dask else {}  # Dask would merge replicates into one call.
        key = next(self._keys)
        call = _Call(self._function, argument, self._timeout, self._mail.address(key) if listener else None)
        try:
            future = self._executor.submit(_run, call, **options)
        except Exception as error:
            raise BackendBroken(f"the executor takes no more jobs ({describe(error)})") from error
        self._jobs[slot] = _Job(argument, future, submissions, listener, key)
        if hasattr(future, "add_done_callback"):
            future.add_done_callback(lambda _: self._wake.set())

    def wait(self, seconds: float) -> dict[int, JobResult]:
        end = time.monotonic() + seconds
        while True:
            self._wake.clear()
            self._pass_on_news()
            if (ended := self._collect(resubmit=seconds > 0)) or time.monotonic() >= end:
                return ended
            self._wake.wait(_POLL_SECONDS)

    def cancel(self, slot: int) -> bool:
        future, self._resubmits = self._jobs[slot].future, False
        with suppress(Exception):  # The executor may be gone already.
            # Dask would let a running call go on, and throw its result away. submitit's `cancel` returns None.
            started = self._is_dask and any(future.key in keys for keys in self._executor.processing().values())
            if started or future.done() or future.cancel() is False:
                return False
        del self._jobs[slot]
        return True

    def close(self) -> None:
        while self._jobs:
            with suppress(Exception):  # The executor may be gone already.
                self._jobs.popitem()[1].future.cancel()
        self._mail.close()

    def _pass_on_news(self) -> None:
        for job in self._jobs.values():
            # That of a job which has ended comes with its result.
            if job.listener and not job.future.done() and (news := self._mail.take(job.key)) is not None:
                job.listener(news)

    def _collect(self, *, resubmit: bool) -> dict[int, JobResult]:
        ended: dict[int, JobResult] = {}
        for slot, job in sorted(self._jobs.items()):
            if not job.future.done():
                continue
            fetched, last_words = attempt(_fetch, job.future), self._mail.take(job.key)
            if fetched.error and job.listener and last_words is not None:
                job.listener(last_words)
            if fetched.error is None:
                ended[slot] = fetched.value
            elif job.submissions >= _SUBMISSIONS:
                ended[slot] = JobResult(error=f"the executor lost this job {_SUBMISSIONS} times ({fetched.error})")
            elif not self._resubmits:
                ended[slot] = JobResult(error=fetched.error, blameless=True)
            elif resubmit:
                try:
                    self.submit(slot, job.argument, job.listener, job.submissions + 1)
                    _log.warning("The executor lost a job, which was submitted again (%s)", fetched.error)
                except BackendBroken as error:
                    ended[slot] = JobResult(error=str(error), blameless=True)
        for slot in ended:
            del self._jobs[slot]
        return ended


@dataclass(eq=False)
class _Call:
    """Keeps a job's argument from Dask, which searches tuples and dicts for tasks of its own."""

    function: Callable[[Any], Any]
    argument: Any
    timeout: float | None
    address: Address | None

    def __reduce__(self) -> tuple[Any, ...]:
        return _Call, (self.function, self.argument, self.timeout, self.address)


def _fetch(future: Any) -> JobResult:
    try:
        return future.result()
    except (CancelledError, KeyboardInterrupt, SystemExit) as error:  # as a signal to its worker leaves it
        raise RuntimeError("the job was cancelled") from error


def _run(call: _Call) -> JobResult:
    """A job on its worker. No executor can stop a running call, so one with a timeout gets its own process."""
    listener = call.address() if call.address else None
    if call.timeout is None:
        # Ctrl-C reaches a process pool's workers too, and what an objective returns after catching it is no result.
        with Interruptions([signal.SIGINT]):
            return attempt_with_news(call.function, call.argument, listener)
    # Dask's workers are daemons, which may have no children for fear of orphans. Ours die with their parent.
    multiprocessing.current_process().daemon = False
    with closing(Pool(call.function, 1, call.timeout)) as pool:
        pool.submit(0, call.argument, listener)
        return pool.wait(float("inf"))[0]
