"""What a run evaluates, so that the results of different problems are never mixed in silence."""

import sys
from collections.abc import Mapping
from itertools import takewhile
from typing import Any, Self

from msgspec import Struct

from gasbfo.redaction import blank
from gasbfo.space.fingerprint import bound_arguments, digest, fingerprint, innermost, name_of
from gasbfo.space.messages import shown


class Identity(Struct, frozen=True):
    """All but the name are digests, since a template is long and a variable may be a secret."""

    name: str
    parts: dict[str, str]
    """What makes it this problem, each under a name fit for a message."""
    clues: dict[str, str] = {}
    """Parts that cannot always be known, and so are compared only where both sides have them."""
    contents: str = ""
    """What may be edited while the problem stays the same."""

    @classmethod
    def of_function(cls, function: Any) -> Self:
        name, arguments = name_of(function), list(bound_arguments(function))
        clues = {}
        # A script's functions are in "__main__" when it is run, and in a module when it is imported.
        if (module := getattr(innermost(function), "__module__", None)) not in (None, "__main__"):
            clues["module"] = digest(str(module))
        if name == "<lambda>":  # It has only its code to be known by, which each Python release compiles anew.
            clues[f"code under Python {sys.version_info.major}.{sys.version_info.minor}"] = fingerprint(function)
        parts = {"function": digest(name), "list of bound arguments": digest(repr(arguments))}
        numbers = ", ".join("..." if {"'", '"'} & set(each) else each for each in arguments)  # A text may be a key.
        return cls(_label(f"{name}({numbers})" if arguments else name), parts, clues, fingerprint(function))

    @classmethod
    def of_command(cls, parts: Mapping[str, str], contents: str) -> Self:
        words = parts["command"].split()
        start = " ".join(takewhile(lambda word: "=" not in word, words[:2]))  # Its options may hold a key.
        name = start if start.split() == words else f"{start} ...".strip()
        return cls(_label(name), {part: digest(text) for part, text in parts.items()}, contents=contents)

    def difference(self, earlier: Self) -> str:
        """What makes this another problem than the earlier one, or ""."""
        parts = [part for part in self.parts | earlier.parts if self.parts.get(part) != earlier.parts.get(part)]
        parts += [clue for clue, value in self.clues.items() if earlier.clues.get(clue, value) != value]
        if not parts:
            return ""
        if self.name != earlier.name:
            return f"they came from {shown(earlier.name)}, not {shown(self.name)}"
        return f"they came from {shown(earlier.name)} with another {' and '.join(parts)}"


def _label(name: str) -> str:
    """A name as the store would keep it, so that a stored identity equals its original."""
    return blank(name)[:1000].encode(errors="backslashreplace").decode()
