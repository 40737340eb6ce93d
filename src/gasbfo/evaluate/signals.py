"""Ctrl-C and SIGTERM, which interrupt a run anywhere except while it stores a result."""

import signal
import threading
from collections.abc import Callable
from typing import Any, Self

_DEFAULTS = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}


class Interruptions:
    """A context that holds signals back, except during `allow`. A handler that the user set is left in place."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._allowed = False
        self._taken: list[signal.Signals] = []

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._taken = [number for number, default in _DEFAULTS.items() if signal.getsignal(number) == default]
        for number in self._taken:
            signal.signal(number, self._handle)
        return self

    def __exit__(self, *_: object) -> None:
        for number in self._taken:
            signal.signal(number, _DEFAULTS[number])  # type: ignore[arg-type]

    def allow[T](self, function: Callable[..., T], *args: Any, **options: Any) -> T:
        """Call `function`, raising KeyboardInterrupt if a signal has come or comes during the call.

        Some training loops catch KeyboardInterrupt and return a half-trained model's score, which must not count.
        """
        self._allowed = True
        try:
            if self.received is None:
                result = function(*args, **options)
        finally:
            self._allowed = False
        if self.received is not None:
            raise KeyboardInterrupt
        return result

    def _handle(self, number: int, _: object) -> None:
        insisting = self.received is not None
        self.received = number
        if self._allowed or insisting:
            raise KeyboardInterrupt
