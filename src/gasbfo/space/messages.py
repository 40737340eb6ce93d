"""Pieces of error messages."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from itertools import islice


def shown(value: object, width: int = 120) -> str:
    """The value's repr, cut to a length that suits a message."""
    text = repr(value)
    return text if len(text) <= width else text[: width - 3] + "..."


def listed(values: Iterable[object], most: int = 12) -> str:
    first = [shown(value, 60) for value in islice(values, most + 1)]
    return ", ".join(first if len(first) <= most else [*first[:most], "..."])


def suggestion(word: object, known: Iterable[object]) -> str:
    """A sentence, with a space before it, that offers the nearest known word; empty if none is near."""
    words = {each.lower(): each for each in known if isinstance(each, str)}
    near = get_close_matches(str(word)[:200].lower(), words, n=1)
    return f" Did you mean {words[near[0]]!r}?" if near else ""


@contextmanager
def naming(name: str, kind: str = "Parameter") -> Iterator[None]:
    """Put the name of what is at fault before the message of any ValueError or TypeError."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(f"{kind} {shown(name)}: {error}") from None
