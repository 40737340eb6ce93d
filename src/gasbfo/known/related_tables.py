"""The results in a table, under this study's names."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gasbfo.arrays import Bools, Floats
from gasbfo.known.related_results import CHEAP, Results, StandIn, no_shared_parameter
from gasbfo.known.table_values import UNKNOWN, TableValues, as_list, is_blank
from gasbfo.known.tables import ExactFirst, Table, as_frame, file_table, frame_table
from gasbfo.space.axes import Categorical
from gasbfo.space.messages import listed
from gasbfo.space.space import Space
from gasbfo.store.cells import read_metric, read_state, read_truth, says_stopped
from gasbfo.store.columns import Column, fold, is_note, is_state, note_name, peeled, prefixed_as
from gasbfo.store.definition import Definition
from gasbfo.store.header import filled_rows, possible_headers
from gasbfo.store.sheets import ALIGNED, MAX_ROWS, read_grids

# Headings, without case and separators, of what tools and people record about a run besides its result.
_BOOKKEEPING = re.compile(
    r"|unnamed:\d+|#|no|nr|id|index|number|seed|date|datetime.*|timestamp|duration|runtime|feasible|systemattrs.*"
    r"|(?:trial)*(?:laststep|lastvalue|step0value)"
    r"|(?:trial|run|row|exp|experiment|entry|eval|iter|iteration|batch|plate|sample|replicate)(?:#|no|number|id|index)?"
)
# We export "pending" beside a trial's number, and people fill in the result without changing it.
_ASKED = "asked"
_TOTALS = ("total", "totals", "grandtotal", "sum", "average")
_OPTUNAS_RESULT = re.compile(r"values?(?:_.+)?")


class _Shared(ExactFirst):
    """A header needs only some of the study's columns: a parameter, and `least` in all."""

    least = 1

    def score(self, found: dict[int, Column]) -> int:
        roles = {column.role for column in found.values()}
        return len(roles) if any(kind == "parameter" for kind, _ in roles) else 0

    def missing(self, found: dict[int, Column], header: Sequence[str]) -> str | None:
        return None if self.score(found) >= self.least else self.required[0]


def table_results(name: str, source: Any, definition: Definition) -> Results:
    table = _table(name, source, definition)
    values, header = TableValues(table), table.header
    others = [index for index in range(len(header.headings)) if index not in header.columns.values()]
    state_columns = [index for index in others if _holds_states(table, index)]
    others = [index for index in others if index not in state_columns and not _is_bookkeeping(header.headings, index)]
    states = _states(table, state_columns)
    states[_summaries(table, definition.space, values)] = "summing up others"
    if (cost_column := header.columns.get(("own", "cost"))) is not None:
        costs = values.numbers(cost_column)
        states[np.isin(states, ("complete", _ASKED)) & (costs.values[costs.codes] < 1)] = CHEAP
    complete = np.isin(states, ("complete", _ASKED))

    def measured(index: int) -> Floats:
        column = values.numbers(index, read_metric)
        values.refuse(index, column, complete)
        return column.values[column.codes]

    def is_numeric(index: int) -> bool:
        column = values.numbers(index, read_metric)
        return bool(np.isfinite(column.values[column.codes[complete]]).sum() > column.faulty()[complete].sum())

    def stand_in() -> StandIn:
        possible = [index for index in others if prefixed_as(header.headings[index]) != "parameter"]
        if header.exported:
            possible = [index for index in possible if _OPTUNAS_RESULT.fullmatch(header.headings[index])] or possible
        numeric = list(filter(is_numeric, possible))
        objective, direction = next(iter(definition.goals.objectives.items()))
        if not numeric and not complete.any():
            return StandIn(objective, np.full(len(complete), np.nan), direction)
        if len(numeric) != 1 or len(definition.goals.names) > 1:
            wanted = " or ".join(map(repr, definition.goals.names))
            among = listed(filter(None, header.headings), most=30)
            raise ValueError(
                f"{header.name}: there is no column {wanted} among {among}. Give the results that heading."
            )
        return StandIn(header.headings[numeric[0]], measured(numeric[0]), direction)

    metrics = {metric: measured(index) for (kind, metric), index in header.columns.items() if kind == "metric"}
    is_judged = states == "complete"  # our exports also call infeasible what is not fully measured
    for column in metrics.values():
        is_judged &= ~np.isnan(column)
    return Results(
        table,
        is_study=False,
        complete=complete,
        feasible=~(is_judged & _called_infeasible(table)) & ~_breaks_optunas_constraints(table, values),
        metrics=metrics,
        directions={},
        stand_in=stand_in,
        left_out=Counter(states[~complete].tolist()),
        further=[header.headings[index] for index in others],
    )


def _table(name: str, source: Any, definition: Definition) -> Table:
    columns = _Shared.of_trials(definition)
    if isinstance(source, Path):
        columns.least, headings = _best_header(source, columns)
        if not columns.least:
            raise no_shared_parameter(str(source), headings, definition.space)
        return file_table(source, columns, MAX_ROWS)
    frame = as_frame(name, source)
    if not columns.score(columns.find(frame.headings)):
        raise no_shared_parameter(name, frame.headings, definition.space)
    return frame_table(name, frame, columns, MAX_ROWS)


def _best_header(path: Path, columns: _Shared) -> tuple[int, list[str]]:
    """The most of the study's columns that a row of the file has, and the likeliest header if none has any.

    Text is split at spaces only as a last resort, since the words of a title may be the names of parameters.
    """
    best, widest = 0, list[str]()
    for is_aligned, grids in groupby(read_grids(path), key=lambda grid: grid.delimiter == ALIGNED):
        for grid in grids:
            try:
                headers = [headings for _, headings in possible_headers(filled_rows(grid))]
            except ValueError:
                if not grid.delimiter:
                    raise
                continue  # split in another way, the text may make sense
            headers = [headings for headings in headers if sum(map(bool, headings)) > 1]
            best = max([best, *(columns.score(columns.find(headings)) for headings in headers)])
            widest = widest if is_aligned and widest else max([widest, *headers], key=len)
        if best:
            break
    return best, widest


def _is_bookkeeping(headings: list[str], index: int) -> bool:
    *_, (heading, _) = peeled(headings[index])
    is_error = heading.endswith("_se") and heading.removesuffix("_se") in headings
    return is_error or is_note(heading) or bool(note_name(heading) or _BOOKKEEPING.fullmatch(fold(heading)))


def _holds_states(table: Table, index: int) -> bool:
    """A state may also be solid or liquid."""
    return is_state(table.frame.headings[index]) and any(read_state(str(cell)) for cell in table.cells(index).distinct)


def _states(table: Table, indices: list[int]) -> NDArray[Any]:
    """What became of each row. It is complete unless one of these columns says otherwise."""
    states = np.full(table.frame.length, "complete", dtype=object)
    for index in indices:
        words, codes = table.cells(index)
        said = [_state(word, is_ours=("own", "trial") in table.header.columns) for word in words]
        if None in said:
            code = said.index(None)
            cause = f"it is not clear whether {words[code]!r} has a result. Write complete, failed, running or dropped"
            raise table.fault(int((codes == code).argmax()), index, cause)
        by_row = np.array(said, dtype=object)[codes]
        is_graver = (by_row != "complete") & np.isin(states, ("complete", _ASKED))
        states[is_graver] = by_row[is_graver]
    return states


def _breaks_optunas_constraints(table: Table, values: TableValues) -> Bools:
    broken = np.zeros(table.frame.length, dtype=bool)
    for index, heading in enumerate(table.frame.headings):
        if heading.startswith("system_attrs_constraints:"):
            excess = values.numbers(index)
            broken |= excess.values[excess.codes] > 0
    return broken


def _state(word: Any, *, is_ours: bool) -> str | None:
    if is_ours and str(word).casefold() == "pending":
        return _ASKED
    if says_stopped(str(word)):
        return "pruned"
    return "complete" if is_blank(word) else read_state(str(word))


def _summaries(table: Table, space: Space, values: TableValues) -> Bools:
    """The last row, if it has a word such as Total in place of a label. It would pass for the best result."""
    rows = np.zeros(table.frame.length, dtype=bool)
    for (kind, name), index in table.header.columns.items():
        if kind == "parameter" and isinstance(axis := space.axes[name], Categorical) and len(rows):
            column = values.labels(index, axis)
            last = column.codes[-1]
            is_new = column.levels[last] == UNKNOWN and last not in column.codes[:-1]
            rows[-1] |= is_new and fold(str(column.cells[last])).rstrip(":") in _TOTALS
    return rows


def _called_infeasible(table: Table) -> Bools:
    index = table.header.columns.get(("own", "feasible"))
    if index is None:
        return np.zeros(table.frame.length, dtype=bool)
    verdicts, codes = table.cells(index)
    return np.array([read_truth(verdict) is False for verdict in as_list(verdicts)], dtype=bool)[codes]
