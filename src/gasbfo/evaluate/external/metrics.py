"""Reading a program's metrics: from JSON, from the last line, or by patterns."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

# Fortran writes 1.0D+03, and drops the letter from a three-digit exponent: 1.0-100.
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+))(?:[edq]([-+]?\d+)|([-+]\d{3}))?", re.IGNORECASE)
_DECIMAL_COMMA = re.compile(r"(?<!,)[-+]?\d+,\d+(?![,.\d])")
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)
_STRING_OR_WORD = re.compile(r'"(?:\\.|[^"\\])*"|[-+.\w]+')
_LARGEST_JSON = 100_000_000


def parse_number(text: str) -> float | None:
    """A number as C or Fortran prints it, or None."""
    text = text.strip()
    if (match := _NUMBER.fullmatch(text)) and (not match[3] or "." in match[1]):
        return float(f"{match[1]}e{match[2] or match[3] or 0}")
    return float(text) if _NOT_FINITE.fullmatch(text) else None


def read_last_line(path: Path) -> float | dict[str, float]:
    line = last_line(path)
    if not line:
        raise ValueError(f"{path.name} is empty, but its last line should be the result")
    try:
        return _parse_json(line)
    except ValueError:
        raise ValueError(
            f"the last line of {path.name} is not a number or a JSON object of numbers: {line[:200]!r}. "
            f"To pick numbers out of other text, set patterns"
        ) from None


def read_json(path: Path) -> float | dict[str, float]:
    if path.stat().st_size > _LARGEST_JSON:
        raise ValueError(f"{path.name} is over 100 MB: write the metrics to a file of their own, or set patterns")
    try:
        return _parse_json("".join(_lines(path)))
    except ValueError as error:
        raise ValueError(f"{path.name} is not a number or a JSON object of numbers: {error}") from None


def read_patterns(path: Path, patterns: Mapping[str, re.Pattern[str]]) -> dict[str, float]:
    """Each pattern's group in its last match: a solver prints the converged value last."""
    found: dict[str, str] = {}
    for line in _lines(path):
        for name, pattern in patterns.items():
            for match in pattern.finditer(line):
                found[name] = _whole_number(line, match)
    metrics = {}
    for name, pattern in patterns.items():
        if name not in found:
            raise ValueError(f"no line of {path.name} matches the pattern for {name}, {pattern.pattern}")
        if (number := parse_number(found[name])) is None:
            raise ValueError(f"{name} is {found[name][:200]!r} in {path.name}, which is not a number")
        metrics[name] = number
    return metrics


def last_line(path: Path) -> str:
    last = ""
    for line in _lines(path):
        last = line.strip() or last
    return last


def _lines(path: Path) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        yield from file


def _whole_number(line: str, match: re.Match[str]) -> str:
    """A pattern's group, extended to the number's end: ([0-9.]+) must not read 1.5e-07 as 1.5, or 0,5 as 0."""
    text = match[1] or ""
    if not text or match.end() > match.end(1):  # The pattern itself says what follows the number.
        return text
    whole = _DECIMAL_COMMA.match(line, match.start(1)) or _NUMBER.match(line, match.start(1))
    return whole[0] if whole and whole.end() > match.end(1) else text


def _parse_json(text: str) -> float | dict[str, float]:
    def standard(match: re.Match[str]) -> str:
        number = parse_number(match[0])
        return match[0] if number is None else json.dumps(number)

    data = json.loads(_STRING_OR_WORD.sub(standard, text))
    metrics = dict(_numbers(data, "")) if isinstance(data, dict | float | str) else {}
    if not metrics:
        raise ValueError("it holds no number" if not isinstance(data, list) else "it is a list")
    return metrics if isinstance(data, dict) else metrics[""]


def _numbers(data: Any, name: str) -> Iterator[tuple[str, float]]:
    """The numbers in JSON, also quoted ones. Nested names are joined by "_"; text and lists are passed over."""
    if isinstance(data, dict):
        for key, value in data.items():
            yield from _numbers(value, f"{name}_{key}" if name else key)
    elif isinstance(data, float | bool):
        yield name, float(data)
    elif isinstance(data, str) and (number := parse_number(data)) is not None:
        yield name, number
