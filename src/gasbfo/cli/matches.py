"""The study file's matches: what was measured, under [objectives], and where a command simulates it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from gasbfo.cli.toml_tables import convert
from gasbfo.space.matches import Match, Matches
from gasbfo.space.messages import listed, naming
lazy from gasbfo.evaluate.external.curves import Curve
lazy from gasbfo.known.read_columns import ColumnName, read_columns


class MatchTable(msgspec.Struct, frozen=True):
    match: float | list[Any] | str  # a text is a file
    column: str | int | None = None
    sheet: str | None = None
    at: int | str | list[Any] | None = None
    # A text is a column's heading. As a number stands for itself, a column's number is written { column = 3 }.
    errors: float | str | list[Any] | dict[str, Any] | None = None
    weights: float | str | list[Any] | dict[str, Any] | None = None


class ColumnTable(msgspec.Struct, frozen=True):
    column: str | int


class CurveTable(msgspec.Struct, frozen=True):
    file: str | None = None
    column: str | int | None = None
    at: str | int | None = None


def match_table(name: str, table: dict[str, Any]) -> MatchTable:
    """One entry of [objectives], checked as far as can be without opening its file."""
    where, homes = f"objectives.{name}", dict.fromkeys(["file", "measured"], "under the key match")
    checked = convert(table, MatchTable, where, homes)
    for key in ("column", "sheet", *_columns(name, checked).keys() - {"match"}):
        if getattr(checked, key) is not None and not isinstance(checked.match, str):
            raise ValueError(f"{where}.{key} names a part of a file, but match is no file's name")
    return checked


def read_match(name: str, table: MatchTable, locate: Callable[[str], Path]) -> Match:
    given: dict[str, Any] = {key: getattr(table, key) for key in ("match", "at", "errors", "weights")}
    if isinstance(table.match, str):
        columns = _columns(name, table)
        with naming(name, "Match"):
            found = read_columns(locate(table.match), list(columns.values()), table.sheet)
        read = dict(zip(columns, found, strict=True))
        # A row with neither a value nor a place belongs to a longer curve beside this one, or is a remark.
        is_point = ~(np.isnan(read["match"]) & np.isnan(read.get("at", 0.0)))
        given |= {key: numbers[is_point] for key, numbers in read.items()}
    return Match(given.pop("match"), **given)


def simulated_curves(tables: Mapping[str, Any], objectives: Mapping[str, Any]) -> list[Curve]:
    """Where a command writes each matched curve, by the `tables` of [run.curves] or else among its results."""
    matches = Matches({name: each for name, each in objectives.items() if isinstance(each, Match)})
    for name in tables.keys() - matches.curves:
        raise ValueError(
            f"run.curves has {name!r}, but the curves that [objectives] matches are: {listed(matches.curves) or 'none'}"
        )
    checked = {name: convert(tables.get(name, {}), CurveTable, f"run.curves.{name}") for name in matches.curves}
    return [Curve(name, matches[name], table.file, table.column, table.at) for name, table in checked.items()]


def _columns(name: str, table: MatchTable) -> dict[str, ColumnName]:
    """The keys that stand for a column of the measured file, with that column."""
    columns = {"match": name if table.column is None else table.column}
    if isinstance(table.at, str | int):
        columns["at"] = table.at
    for key in ("errors", "weights"):
        if isinstance(given := getattr(table, key), str):
            columns[key] = given
        elif isinstance(given, dict):
            columns[key] = convert(given, ColumnTable, f"objectives.{name}.{key}").column
    return columns
