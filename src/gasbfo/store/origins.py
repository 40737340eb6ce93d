"""Recognising a row when it comes again: as it was, mended, or as another experiment with the same numbers."""

import hashlib
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date, timedelta
from typing import NamedTuple, Self
lazy import difflib

from gasbfo.store.cells import readings
from gasbfo.store.columns import fold
from gasbfo.store.sheets import Cell
from gasbfo.store.table_in import Row
from gasbfo.store.trial import Trial

# Headings of columns that say which experiment a row is, or when it was done.
_LABEL = re.compile(
    r"(?i)(?<![a-z])(?:date|datum|day|week|batch|run|plate|well|lot|sample|id|rep|replicate|repeat|seed|operator|who"
    r"|experiment|exp|number|trial)(?![a-z])"
)
_DATE = re.compile(
    r"(?:[a-z]{3,9},? )??(\d{1,4}|[a-z]{3,9})[-/., ]+(\d{1,2}|[a-z]{3,9})[-/., ]+(\d{2,4})(?:[t, ]+(.*))?"
)
_CLOCK = re.compile(r"(\d{1,2}):(\d\d)[:.\d]* ?([ap]m)?")
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_DAY_ZERO = date(1899, 12, 30)  # from which spreadsheets count
_SERIALS = range(30_000, 80_000)  # such counts, for 1982 to 2119


class Origin(NamedTuple):
    """Fingerprints of the row that a trial came from. `Trial.origin` holds as many of them as are known."""

    content: str = ""  # its trial number, settings and result
    details: str = ""  # its further cells
    file: str = ""  # its file's name
    formers: tuple[str, ...] = ()  # the contents of the rows that it replaced

    @classmethod
    def of(cls, trial: Trial) -> Self:
        content, details, file, *formers = [*trial.origin.split(" "), "", ""]
        return cls(content, details, file, tuple(filter(None, formers)))

    def __str__(self) -> str:
        return " ".join([self.content, self.details, self.file, *self.formers])


def fingerprint(content: object) -> str:
    return hashlib.blake2b(repr(content).encode(), digest_size=8).hexdigest()


def another_occasion(row: Row, trial: Trial, *, same_table: bool) -> bool:
    """Whether a row's further cells show that it is not the experiment that a trial records.

    Within one table only dates and labels do: other cells get edited, and ranks change as the table grows.
    """
    if stopped_elsewhere(row, trial):
        return True
    remarks = (part.partition(": ") for part in trial.message.split("; "))
    kept: dict[str, Cell] = {fold(heading): text for heading, _, text in remarks if text}
    kept |= {fold(name): number for name, number in trial.metrics.items()}
    for heading, cell in row.details.items():
        before = kept.get(fold(heading))
        if before is None:
            continue
        ours, theirs = _Moment.read(cell), _Moment.read(before)
        if ours and theirs and (isinstance(cell, str) or isinstance(before, str)):
            if ours.differs(theirs):
                return True
        elif (not same_table or _LABEL.search(heading)) and not _alike(cell, before):
            return True
    return False


def stopped_elsewhere(row: Row, trial: Trial) -> bool:
    """Whether a pruned trial ended at another step than the row gives."""
    return trial.state == "pruned" and row.step not in (None, trial.step)


def in_place(old: Sequence[int], new: Sequence[int | None]) -> Iterator[tuple[int, int]]:
    """The rows that stand where others stood, each as its position in `new` and the trial that it displaced.

    Both list a table's rows as trial numbers; None is a row that was not recognised.
    """
    if set(old).isdisjoint(new):
        return  # the same name for another table
    matcher = difflib.SequenceMatcher(None, old, new, autojunk=False)
    for _, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        strangers = [position for position in range(new_start, new_end) if new[position] is None]
        gone = old[old_start:old_end]
        if len(strangers) == len(gone):
            yield from zip(strangers, gone, strict=True)


def _alike(first: Cell, second: Cell) -> bool:
    """Whether one cell may be the other, saved again. A spreadsheet shows at least three digits by default."""
    ours, theirs = (readings(str(cell)).values() for cell in (first, second))
    if ours and theirs:
        return any(a == b or (a % 1 and b % 1 and math.isclose(a, b, rel_tol=5e-3)) for a in ours for b in theirs)
    return fold(str(first).split("; ")[0]) == fold(str(second))  # a message is cut at "; "


class _Moment(NamedTuple):
    days: frozenset[date]  # all that it may be: 3/4/26 is in March or April
    fields: tuple[str, ...]  # as they were written
    minute: int | None  # of the day; spreadsheets drop the seconds

    @classmethod
    def read(cls, cell: Cell) -> Self | None:
        if not isinstance(cell, str):
            is_serial = math.isfinite(cell) and int(cell) in _SERIALS
            return cls(frozenset({_DAY_ZERO + timedelta(int(cell))}), (), None) if is_serial else None
        match = _DATE.fullmatch(cell.casefold())
        if not match:
            return None
        *fields, rest = match.groups("")
        numbers = [_MONTHS.index(f[:3]) + 1 if f[:3] in _MONTHS else int(f) if f.isdecimal() else 0 for f in fields]
        days = set()
        for year, month, day in (
            [(0, 1, 2)] if len(fields[0]) == 4 and fields[0].isdecimal() else [(2, 1, 0), (2, 0, 1)]
        ):
            if fields[day].isdecimal():
                with suppress(ValueError):
                    days.add(date(numbers[year] + 2000 * (numbers[year] < 100), numbers[month], numbers[day]))
        clock = _CLOCK.match(rest)
        hour = clock and (int(clock[1]) % 12 + 12 * (clock[3] == "pm") if clock[3] else int(clock[1]))
        minute = 60 * (hour or 0) + int(clock[2]) if clock else 0
        return cls(frozenset(days), tuple(fields), minute or None) if days else None  # midnight is a date alone

    def differs(self, other: Self) -> bool:
        # 03/04/2026 and 04/03/2026 are from one writer, who means two days.
        is_swapped = self.fields != other.fields and sorted(self.fields) == sorted(other.fields) and len(self.days) > 1
        at_another_time = None not in (self.minute, other.minute) and self.minute != other.minute
        return self.days.isdisjoint(other.days) or (is_swapped and len(other.days) > 1) or at_another_time
