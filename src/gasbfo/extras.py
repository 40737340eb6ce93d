"""Loading optional libraries."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Wrap imports of optional libraries, so that a missing one names the extra that brings it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{error.name} is not installed. It comes with gasbfo's '{extra}' extra: "
            f'run pip install ".[{extra}]" in a clone of gasbfo.',
            name=error.name,
        ) from error
