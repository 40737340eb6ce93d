"""Looking up a problem or method by its name."""

from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Any

from gasbfo.evaluate.options import suggest


def find(kind: str, name: str, known: Mapping[str, Any]) -> Any:
    """The built-in of that name, or the user's own, named as `module:attribute`."""
    if name in known:
        return known[name]
    if ":" not in name:
        raise ValueError(f"There is no {kind} {name!r}: {suggest(name, known)}")
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise ValueError(f"Cannot load the {kind} {name!r}: {error}") from error
