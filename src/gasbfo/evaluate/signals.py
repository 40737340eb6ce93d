"""Ctrl-C and the signals that end a process, which interrupt a run anywhere except while it handles a result."""

import ctypes
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any, NoReturn, Self

# Those that a terminal, a batch system or a time limit sends, and that end a process which does not handle them.
_NAMES = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1", "SIGUSR2", "SIGALRM", "SIGXCPU", "SIGBREAK")
_SIGNALS = tuple(signal.Signals[name] for name in _NAMES if hasattr(signal, name))
_INSISTING = 3  # The first Ctrl-C stops a run, the second gives up waiting for threads, and the third spares nothing.

_active: Interruptions | None = None


class Interruptions:
    """A context that holds signals back, except during `allow`. A handler that the user set is left in place."""

    def __init__(self, signals: Iterable[signal.Signals] = _SIGNALS) -> None:
        self._signals = signals
        self._replaced: dict[signal.Signals, Any] = {}
        self._allowed = False
        self.fatal: signal.Signals | None = None
        """The first signal that asked the process to end."""
        self.presses = 0
        """Of Ctrl-C."""

    @property
    def received(self) -> signal.Signals | None:
        return self.fatal or (signal.SIGINT if self.presses else None)

    def __enter__(self) -> Self:
        global _active
        if _in_main_thread():
            self._replaced = {each: signal.signal(each, self._handle) for each in self._signals if _is_unhandled(each)}
        if self._replaced:
            _active = self
        return self

    def __exit__(self, *_: object) -> None:
        global _active
        while self._replaced:
            signal.signal(*self._replaced.popitem())
        if _active is self:
            _active = None

    def check(self) -> None:
        if self.received:
            raise KeyboardInterrupt

    def allow[T](self, function: Callable[..., T], *args: Any, **options: Any) -> T:
        """Call `function`, raising KeyboardInterrupt if a signal has come or comes during the call.

        Some training loops catch KeyboardInterrupt and return a half-trained model's score, which must not count.
        """
        outer, self._allowed = self._allowed, True
        try:
            self.check()
            result = function(*args, **options)
            self.check()
        finally:
            self._allowed = outer
        return result

    def hold(self, function: Callable[..., None], *args: Any) -> None:
        """Call `function` to its end, also within `allow`. A signal that came meanwhile takes effect after it."""
        outer, self._allowed = self._allowed, False
        try:
            function(*args)
        finally:
            self._allowed = outer
        if outer:
            self.check()

    def _handle(self, number: int, _: object) -> None:
        if number == signal.SIGINT:
            self.presses += 1
        else:
            self.fatal = self.fatal or signal.Signals(number)
        if self._allowed or self.presses >= _INSISTING:
            raise KeyboardInterrupt


def interruptible[T](function: Callable[..., T], *args: Any) -> T:
    """Call `function` under `allow`, if signals are being held back from this thread."""
    return _active.allow(function, *args) if _active and _in_main_thread() else function(*args)


def uninterrupted(function: Callable[..., None], *args: Any) -> None:
    """Call `function` under `hold`, if signals can interrupt this thread."""
    if _active and _in_main_thread():
        _active.hold(function, *args)
    else:
        function(*args)


def end_by(number: signal.Signals) -> NoReturn:
    """End this process as the signal would have."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):  # After SIGHUP there is no terminal.
            stream.flush()
    signal.raise_signal(number)
    raise SystemExit(128 + number)  # The first process of a container ignores the signal.


def came_from_handler(error: BaseException) -> bool:
    """Whether a signal handler of the user's or of a library raised this, in the midst of whatever was running."""
    handlers = (signal.getsignal(number) for number in _SIGNALS)
    codes = {getattr(getattr(handler, "func", handler), "__code__", None) for handler in handlers}
    return any(frame.f_code in codes for frame, _ in traceback.walk_tb(error.__traceback__))


def _in_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


def _is_unhandled(number: signal.Signals) -> bool:
    if number == signal.SIGINT:
        return signal.getsignal(number) is signal.default_int_handler
    # `signal.getsignal` does not see the handlers of compiled code, such as faulthandler's and MPI's.
    return ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_int)(("PyOS_getsig", ctypes.pythonapi))(number) is None


def _leave_to_parent() -> None:
    """A process that an objective forks must end when it is told to."""
    if _active:
        _active.__exit__()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_leave_to_parent)
