"""JSON as programs write it, turned into a number or a flat dict. What counts as a result is judged elsewhere."""

import io
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from gasbfo.evaluate.external.numerals import parse_number

_TOKEN = re.compile(r'\\.?|["\[\]{}]|[^"\\\[\]{}]+', re.DOTALL)
_STRING_OR_WORD = re.compile(r'"(?:\\.|[^"\\])*+"|[-+.\w]+')
_DEEPEST = 100  # Beyond any real result, and well within what Python can print or pickle.
_LONGEST_VALUE = 10_000  # Characters of a list or a text. A longer one is no metric, and is not kept.
_LONGEST = 5_000_000  # Characters of all the rest, which takes some tens of megabytes to parse.


def parse_json(pieces: Iterable[str]) -> float | dict[str, Any]:
    data = json.loads(_STRING_OR_WORD.sub(_standard, _abridged(pieces)), object_pairs_hook=_flat)
    if type(data := _unquoted(data)) not in (dict, float, int):
        raise ValueError(f"it is {json.dumps(data)[:200]}")
    return data


def parse_arrays(text: str) -> Any:
    """As `parse_json`, but with its lists whole, and of any type."""
    try:
        try:
            return json.loads(text, object_pairs_hook=_flat)
        except json.JSONDecodeError:  # Respelling each number takes ten times as long.
            return json.loads(_STRING_OR_WORD.sub(_standard, text), object_pairs_hook=_flat)
    except RecursionError:
        raise ValueError("it is nested too deep") from None


def _standard(word: re.Match[str]) -> str:
    """A number in JSON's own spelling. A whole one stays whole, as it may be a count and no measurement."""
    number = parse_number(word[0])
    if number is None:
        return word[0]
    return json.dumps(int(number) if word[0].lstrip("+-").isdigit() and number.is_integer() else number)


def _unquoted(value: Any) -> Any:
    number = parse_number(value) if isinstance(value, str) else None
    return value if number is None else number


def _flat(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Nested names are joined by "_". A name with two different values holds a text that says so, and no number."""
    flat: dict[str, Any] = {}
    for key, value in pairs:
        is_nested = isinstance(value, dict) and value
        entries = {f"{key}_{name}": inner for name, inner in value.items()} if is_nested else {key: _unquoted(value)}
        for name, entry in entries.items():
            earlier = flat.get(name, entry)
            flat[name] = entry if earlier is entry or earlier == entry else f"both {earlier!s:.100} and {entry!s:.100}"
    return flat


def _abridged(pieces: Iterable[str]) -> str:
    """The JSON, with a short text in place of each long list or text, such as a history of residuals."""
    kept, value = io.StringIO(), ""
    brackets: list[str] = []
    in_text = False
    for token in _tokens(pieces):
        if token == '"':
            in_text = not in_text
        elif not in_text and token in "[{":
            brackets.append(token)
        elif not in_text and token in "]}":
            del brackets[-1:]
        if len(value) <= _LONGEST_VALUE:
            value += token
        if len(brackets) > _DEEPEST:
            raise ValueError(f"it is nested more than {_DEEPEST} deep")
        if not in_text and "[" not in brackets:
            is_long = len(value) > _LONGEST_VALUE and token in '"]'
            kept.write('"(too long to keep)"' if is_long else value)
            value = ""
            if kept.tell() > _LONGEST:
                raise ValueError(f"it has over {_LONGEST:,} characters outside lists and texts")
    return kept.getvalue() + value


def _tokens(pieces: Iterable[str]) -> Iterator[str]:
    """Quotes, brackets, escapes, and the runs between them."""
    escape = ""
    for piece in pieces:
        tokens = _TOKEN.findall(escape + piece)
        escape = tokens.pop() if tokens[-1] == "\\" else ""
        yield from tokens
    if escape:
        yield escape
