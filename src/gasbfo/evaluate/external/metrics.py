"""Reading what a program reports: from JSON, from the last line, or by patterns."""

import math
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gasbfo.evaluate.external.json_results import parse_json
from gasbfo.evaluate.external.numerals import parse_number
from gasbfo.evaluate.external.patterns import Tracker
from gasbfo.evaluate.external.reading import last_line, last_line_start, pieces, windows


def read_last_line(path: Path) -> float | dict[str, Any]:
    line = last_line(path)
    if not line:
        raise ValueError(f"{path.name} is empty, but its last line should be the result")
    try:
        return parse_json(pieces(path, last_line_start(path)))
    except ValueError as error:
        cause = f" ({error})" if line.startswith("{") else ""
        raise ValueError(
            f"the last line of {path.name} is not a number or a JSON object{cause}: {line[:200]!r}. "
            f"To pick numbers out of other text, set patterns"
        ) from None


def read_json(path: Path) -> float | dict[str, Any]:
    try:
        return parse_json(pieces(path))
    except ValueError as error:
        raise ValueError(f"{path.name} is not a number or a JSON object: {error}") from None


def read_patterns(path: Path, patterns: Mapping[str, re.Pattern[str]]) -> dict[str, float]:
    """What stands in each pattern's last place: a solver prints the converged value last, or that it has none."""
    trackers = {name: Tracker(pattern) for name, pattern in patterns.items()}
    for window in windows(path):
        for tracker in trackers.values():
            tracker.see(window)
    return {name: _number(name, tracker, path.name) for name, tracker in trackers.items()}


def _number(name: str, tracker: Tracker, file: str) -> float:
    last, pattern = tracker.last, tracker.pattern.pattern
    if last is None:
        raise ValueError(f"no line of {file} matches the pattern for {name}, {pattern}")
    seen = last.seen
    number = parse_number(seen)
    if number is None:
        raise ValueError(f"{name} is {seen[:200]!r} in {file}, which is not a number: {last.excerpt!r}")
    if last.match is None and math.isfinite(number):
        raise ValueError(f"the last line for {name} in {file} does not match its pattern, {pattern}: {last.excerpt!r}")
    return number
