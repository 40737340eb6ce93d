"""Local worker processes, one for each slot, so that a crash or a timeout costs only its own job."""

import os
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from multiprocessing import connection
from typing import Any

import cloudpickle
import loky
import psutil
from loky.backend import get_context

from gasbfo.evaluate.jobs import BackendBroken, JobResult, Listener, attempt, attempt_with_news, describe
from gasbfo.evaluate.processes import describe_exit, end_group, guard_group

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
# A pipe does not close while a crashed worker's forked children hold it, so processes are also checked this often.
_POLL_SECONDS = 0.2
# A job waits this long for its news to be in the pipe, where a crash cannot lose it. Only a full pipe takes longer.
_SEND_SECONDS = 0.1


class Pool:
    """A backend whose workers start on first use, keep their state between jobs and die with this process."""

    def __init__(self, function: Callable[[Any], Any], slots: int, timeout: float | None = None) -> None:
        try:
            self._function = cloudpickle.dumps(function)
        except Exception as error:
            raise TypeError(
                f"workers and timeout run the objective in another process, but it cannot be sent there "
                f"({describe(error)}). Open files, locks and connections inside the objective."
            ) from error
        self.slots = slots
        self._timeout = timeout
        self._workers: dict[int, _Worker] = {}
        self._busy: set[int] = set()
        threads = str(max(1, loky.cpu_count() // slots))
        self._environment = {name: os.environ.get(name, threads) for name in _THREAD_LIMITS if slots > 1}

    def submit(self, slot: int, argument: Any, listener: Listener | None = None) -> None:
        if slot in self._workers and not self._workers[slot].process.is_alive():
            self._workers.pop(slot).end()
        if slot not in self._workers:
            try:
                self._workers[slot] = _Worker(self._function, self._environment, self._timeout)
            except OSError as error:
                raise BackendBroken(f"a worker process could not be started ({describe(error)})") from error
        self._workers[slot].give(argument, listener)
        self._busy.add(slot)

    def wait(self, seconds: float) -> dict[int, JobResult]:
        end = time.monotonic() + seconds
        while True:
            polled = {slot: self._workers[slot].poll() for slot in sorted(self._busy)}
            ended = {slot: result for slot, result in polled.items() if result is not None}
            for slot in polled.keys() - ended.keys():
                self._workers[slot].pass_on_news()
            if ended or time.monotonic() >= end:
                break
            busy = [self._workers[slot] for slot in self._busy]
            pipes = [pipe for worker in busy for pipe in (worker.pipe, worker.news_pipe) if not pipe.closed]
            until = min([end, *(worker.deadline for worker in busy)])
            connection.wait(pipes, min(until - time.monotonic(), _POLL_SECONDS))
        self._busy -= ended.keys()
        return ended

    def cancel(self, slot: int) -> bool:
        if self._workers[slot].poll() is not None:
            return False
        self._busy.remove(slot)
        self._workers.pop(slot).end()
        return True

    def close(self) -> None:
        idle = [worker for slot, worker in self._workers.items() if slot not in self._busy]
        for worker in idle:
            worker.pipe.close()  # It leaves by itself, flushing its files.
        end = time.monotonic() + 1
        for worker in idle:
            worker.process.join(max(0.0, end - time.monotonic()))
        while self._workers:
            self._workers.popitem()[1].end()


class _Worker:
    """The driver's end of one worker. The worker says when it has started, then when it has loaded the function."""

    def __init__(self, function: bytes, environment: dict[str, str], timeout: float | None) -> None:
        context = get_context("loky")  # Unlike "spawn", it does not run the user's script again.
        self.pipe, far_end = context.Pipe()
        self.news_pipe, news_end = context.Pipe(duplex=False)  # Apart, so that no result queues behind news.
        self.process = context.Process(target=_serve, args=(far_end, news_end, os.getpid()), env=environment)
        self.process.start()
        far_end.close()
        news_end.close()
        # The worker watches for our death itself, but cannot while compiled code holds its interpreter's lock.
        self._guard = guard_group(self.process.pid) if os.name == "posix" else None
        self.deadline = float("inf")
        self._function = function
        self._timeout = timeout
        self._ready = False
        self._job = b""
        self._result: JobResult | None = None
        self._serial = -1  # of the job; the worker counts alike
        self._listener: Listener | None = None
        self._news: Any = None  # the job's latest
        self._is_news_fresh = False

    def give(self, argument: Any, listener: Listener | None) -> None:
        self._job, self._result = cloudpickle.dumps(argument), None
        self._serial += 1
        self._listener, self._news, self._is_news_fresh = listener, None, False
        if self._ready:
            self._start_job()

    def poll(self) -> JobResult | None:
        """The result of the job, if it has ended."""
        if self._result is None:
            self._result = self._advance()
        return self._result

    def pass_on_news(self) -> None:
        self._read_news()
        if self._listener and self._is_news_fresh:
            self._is_news_fresh = False
            self._listener(self._news)

    def end(self) -> None:
        if not self.pipe.closed or self.process.is_alive():
            end_group(self.process.pid)
        self.process.join()
        self._read_news()
        self.pipe.close()
        self.news_pipe.close()
        if self._guard is not None and self._guard.returncode is None:
            self._guard.communicate(b"\n")

    def _read_news(self) -> None:
        end = time.monotonic() + _POLL_SECONDS  # A job that never stops sending must not keep the driver here.
        try:
            while time.monotonic() < end and self.news_pipe.poll():
                serial, news = self.news_pipe.recv()
                if serial == self._serial:
                    self._news, self._is_news_fresh = news, True
        except EOFError, OSError:
            self.news_pipe.close()

    def _start_job(self) -> None:
        with suppress(OSError):  # A worker that has died is noticed by `poll`.
            self.pipe.send_bytes(self._job)
        self.deadline = time.monotonic() + (self._timeout or float("inf"))

    def _advance(self) -> JobResult | None:
        alive = self.process.is_alive()
        try:
            if self.pipe.poll():
                return self._receive(self.pipe.recv_bytes())
        except EOFError, OSError:
            self.process.join(1)
            alive = False
        if alive and time.monotonic() < self.deadline:
            return None
        self.end()
        if alive:
            return JobResult(error=f"timed out after {self._timeout:g} s", news=self._news)
        error = f"the worker process {describe_exit(self.process.exitcode)}"
        if not self._ready:
            return JobResult(error=f"{error} while starting", blameless=True)
        return JobResult(error=error, news=self._news)

    def _receive(self, message: bytes) -> JobResult | None:
        if not message:
            self.pipe.send_bytes(self._function)
            return None
        loaded = attempt(cloudpickle.loads, message)
        result: JobResult = loaded if loaded.error else loaded.value
        if self._ready:
            return result
        if result.error:
            return JobResult(error=f"a worker process could not load the objective ({result.error})", blameless=True)
        self._ready = True
        self._start_job()
        return None


class _Sender:
    """The worker's end of the pipe for news. While the driver is too busy to read, only the latest piece waits."""

    def __init__(self, pipe: connection.Connection) -> None:
        self._pipe = pipe
        self._change = threading.Condition()
        self._unsent: tuple[int, Any] | None = None
        threading.Thread(target=self._write, daemon=True).start()

    def send(self, serial: int, news: Any) -> None:
        with self._change:
            is_behind, self._unsent = self._unsent is not None, (serial, news)
            self._change.notify_all()
            if not is_behind:
                self._change.wait_for(lambda: self._unsent is None, _SEND_SECONDS)

    def _write(self) -> None:
        with suppress(OSError):
            while True:
                with self._change:
                    piece = self._change.wait_for(lambda: self._unsent)
                self._pipe.send(piece)
                with self._change:
                    if self._unsent is piece:
                        self._unsent = None
                        self._change.notify_all()


def _serve(pipe: connection.Connection, news_pipe: connection.Connection, driver: int) -> None:
    """A worker's life. It leads a process group, out of reach of Ctrl-C, so that its children can end with it."""
    if os.name == "posix":
        os.setsid()
    threading.Thread(target=_die_with, args=(psutil.Process(driver),), daemon=True).start()
    sender = _Sender(news_pipe)
    with suppress(EOFError, OSError):
        pipe.send_bytes(b"")
        loaded = attempt(cloudpickle.loads, pipe.recv_bytes())
        pipe.send_bytes(cloudpickle.dumps(JobResult(error=loaded.error)))
        for serial in count():
            send = partial(sender.send, serial)
            result = attempt_with_news(lambda job: loaded.value(cloudpickle.loads(job)), pipe.recv_bytes(), send)
            sys.stdout.flush()
            packed = attempt(cloudpickle.dumps, result)
            pipe.send_bytes(packed.value or cloudpickle.dumps(packed))


def _die_with(driver: psutil.Process) -> None:
    with suppress(psutil.Error):
        while driver.is_running() and driver.status() != psutil.STATUS_ZOMBIE:
            time.sleep(_POLL_SECONDS)
    end_group(os.getpid())
