"""Choosing where jobs run."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import count
from typing import Any

from gasbfo.evaluate.jobs import Backend, BackendBroken, JobResult, Listener, attempt_with_news
lazy from gasbfo.evaluate.executor import ExecutorBackend
lazy from gasbfo.evaluate.pool import Pool


class Inline:
    """The backend that runs each job in the calling thread."""

    slots = 1

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function
        self._waiting: dict[int, Any] = {}

    def submit(self, slot: int, argument: Any, listener: Listener | None = None) -> None:
        self._waiting[slot] = argument, listener

    def wait(self, seconds: float) -> dict[int, JobResult]:
        if not (seconds and self._waiting):
            return {}
        slot, (argument, listener) = self._waiting.popitem()
        return {slot: attempt_with_news(self._function, argument, listener)}

    def cancel(self, slot: int) -> bool:
        self._waiting.clear()
        return True

    def close(self) -> None:
        self._waiting.clear()


def open_backend(
    function: Callable[[Any], Any], *, workers: int | None = None, executor: Any = None, timeout: float | None = None
) -> closing[Backend]:
    """A context that runs `function` on `executor`, in `workers` local processes, or else in the calling thread."""
    if executor is not None:
        return closing(ExecutorBackend(function, executor, workers, timeout))
    if (workers or 1) > 1 or timeout is not None:
        return closing(Pool(function, workers or 1, timeout))
    return closing(Inline(function))


def run_jobs[T](backend: Backend, arguments: Iterable[T]) -> Iterator[tuple[T, JobResult]]:
    """Run a job for each argument, and yield each argument with its result as it ends."""
    waiting = list(arguments)[::-1]
    running: dict[int, T] = {}
    while waiting or running:
        while waiting and len(running) < backend.slots:
            slot = next(slot for slot in count() if slot not in running)
            running[slot] = waiting.pop()
            backend.submit(slot, running[slot])
        for slot, result in backend.wait(1.0).items():
            if result.blameless:
                raise BackendBroken(result.error)
            yield running.pop(slot), result
