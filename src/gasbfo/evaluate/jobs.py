"""What every backend offers, and what comes back from a job."""

import traceback
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple, Protocol

from gasbfo.evaluate.signals import came_from_handler
from gasbfo.redaction import blank

type Listener = Callable[[Any], None]

_listener: ContextVar[Listener] = ContextVar("listener")


class JobResult(NamedTuple):
    value: Any = None
    error: str | None = None
    """Why the job failed, or None if it returned `value`."""
    details: str = ""
    """The traceback of a job that raised."""
    blameless: bool = False
    """The job raised `BackendBroken`: the error says nothing about its argument."""
    news: Any = None
    """The latest that the job sent, in case it has not arrived by another way."""


class JobFailed(Exception):
    """Raised by a job whose message says it all, with no need for a type or a traceback."""


class BackendBroken(RuntimeError):
    """No more jobs can run, through no fault of the jobs."""


class Backend(Protocol):
    """Runs one function on many arguments, each in a numbered slot that holds one job at a time."""

    @property
    def slots(self) -> int:
        """How many jobs can run at once. A cluster's number changes as machines come and go."""

    def submit(self, slot: int, argument: Any, listener: Listener | None = None) -> None:
        """Start a job in a free slot, which may have any number. `listener` is called with its news, within `wait`.

        The latest news of a job that has ended may come only with its result.
        """

    def wait(self, seconds: float) -> dict[int, JobResult]:
        """The jobs that have ended, by slot, waiting up to `seconds` for the first. Their slots are free again."""

    def cancel(self, slot: int) -> bool:
        """Give up a job, unless it has ended or cannot be stopped. Says whether its slot is free now."""

    def close(self) -> None:
        """Give up the jobs that are left."""


def current_listener() -> Listener:
    """Inside a job: where to send its news. Each piece replaces those before it, so a backend may skip some."""
    return _listener.get(lambda _: None)


def attempt_with_news(function: Callable[[Any], Any], argument: Any, listener: Listener | None) -> JobResult:
    """As `attempt`, for a job that may send news."""
    latest = None

    def send(news: Any) -> None:
        nonlocal latest
        latest = news
        if listener:
            listener(news)

    with _listener.set(send):
        return attempt(function, argument)._replace(news=latest)


def attempt(function: Callable[[Any], Any], argument: Any) -> JobResult:
    """Call a job. Its errors come back as text, since an exception may not survive the trip between processes.

    They are blanked here, since a worker may have secrets that the driver does not know.
    """
    try:
        return JobResult(function(argument))
    except JobFailed as error:
        return JobResult(error=blank(str(error)))
    except BackendBroken as error:
        return JobResult(error=blank(str(error)), blameless=True)
    except (Exception, SystemExit) as error:
        if isinstance(error, SystemExit) and came_from_handler(error):  # such as submitit's, which requeues the job
            raise
        return JobResult(error=describe(error), details=blank(traceback.format_exc()))


def describe(error: BaseException) -> str:
    return blank(f"{type(error).__name__}: {error}".removesuffix(": "))


def printable(text: str) -> str:
    """Text for a terminal or a log: no secrets, and control characters other than new lines written as escapes."""
    return "".join(char if char.isprintable() or char == "\n" else ascii(char)[1:-1] for char in blank(text))
