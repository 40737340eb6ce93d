"""TOML text into typed tables, with errors that name the key."""

import re
import tomllib
import unicodedata
from pathlib import Path
from typing import Any

import msgspec

from gasbfo.evaluate.options import suggest

_LARGEST = 10_000_000
_TYPES = {
    "str": "text in quotes",
    "int": "a whole number",
    "float": "a number",
    "bool": "true or false",
    "array": "a list",
    "object": "a table",
}


def load(path: Path) -> dict[str, Any]:
    if path.stat().st_size > _LARGEST:
        raise ValueError("a study file can be at most 10 MB; bring old results in with gasbfo import")
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError("the file is not UTF-8 text: save it as UTF-8") from None
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"not valid TOML: {error}{_hint(text, str(error))}") from None


def convert[T: msgspec.Struct](table: Any, kind: type[T], where: str, elsewhere: dict[str, str] | None = None) -> T:
    """Check a table against `kind`. Keys may be in any letter case, with - for _.

    `where` is the table's dotted name, and `elsewhere` says where the keys of other tables belong.
    """
    prefix = f"{where}." if where else ""
    if not isinstance(table, dict):
        raise ValueError(f"{where} must be a table, not {table!r}")
    fields = {}
    for written, value in table.items():
        key = written.lower().replace("-", "_")
        if key not in kind.__struct_fields__:
            home = (elsewhere or {}).get(key)
            hint = f"it belongs {home}" if home else suggest(key, kind.__struct_fields__)
            raise ValueError(f"unknown key {prefix}{written}: {hint}")
        if key in fields:
            raise ValueError(f"{prefix}{key} is given twice")
        fields[key] = value
    try:
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise ValueError(_in_plain_words(str(error), where)) from None


def _hint(text: str, message: str) -> str:
    """The likely cause of a syntax error. The line is not quoted, since it may hold a key."""
    if text.lstrip().startswith("```"):
        return "; remove the lines of ``` around it"
    if "\\" in message or "hex" in message:
        return "; put text with backslashes in single quotes"
    place = re.search(r"line (\d+), column (\d+)", message)
    line = text.split("\n")[int(place[1]) - 1] if place else ""
    if re.search(r"(?:^|[{,])\s*(?:-?\d+\.\d[\w.-]*|[\w.-]*\+[\w.+-]*)\s*=", line):  # as in { 0 = 1, 0.5 = 1 }
        return '; put a key that has a point or a plus in quotes, as in "0.5" = 1'
    char = line[int(place[2]) - 1 :][:1] if place else ""
    return "" if char.isascii() else f"; there is a {unicodedata.name(char, 'special character').lower()} there"


def _in_plain_words(message: str, where: str) -> str:
    """From msgspec's "Expected `int | null`, got `str` - at `$.budget`"."""
    problem, _, place = message.partition(" - at `$.")
    name = ".".join(part for part in (where, place.rstrip("`")) if part)
    if types := re.fullmatch(r"Expected `(.+)`, got `(.+)`", problem):
        wanted = [_TYPES.get(word, word) for word in types[1].split(" | ") if word != "null"]
        return f"{name} must be {' or '.join(wanted)}, not {_TYPES.get(types[2], types[2])}"
    return f"{name}: " + problem.replace("Object missing required field", "missing key")
