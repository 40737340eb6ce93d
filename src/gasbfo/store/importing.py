"""Merging a table's rows into a study, so that each evaluation is there once however often its row is imported."""

import hashlib
import math
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field

import numpy as np
from msgspec.structs import replace

from gasbfo.store import outcomes
from gasbfo.store.history import Change, History
from gasbfo.store.outcomes import Outcome
from gasbfo.store.table_in import Row
from gasbfo.store.trial import Point, Trial, point_key

SHOWN_DIGITS = 6  # at least: a spreadsheet program saves a CSV file's numbers as it shows them
CLOSE = 0.005  # of a parameter's range
FAR = 0.1  # of a parameter's range


@dataclass
class Imported:
    """What became of a table's rows, as trial numbers."""

    told: list[int] = field(default_factory=list)  # pending trials that got their results
    added: list[int] = field(default_factory=list)  # results at points that were not asked, and replicates
    corrected: list[int] = field(default_factory=list)
    known: list[int] = field(default_factory=list)  # the study had these already
    pending: list[int] = field(default_factory=list)  # rows without a result
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        counts = [
            (self.corrected, "corrected"),
            (self.known, "already in the study"),
            (self.pending, "still pending"),
        ]
        new = len(self.told) + len(self.added)
        rest = "".join(f", {len(numbers)} {label}" for numbers, label in counts if numbers)
        return " ".join([f"{new} new result{'s' * (new != 1)}{rest}.", *self.notes])


def merge(change: Change, history: History, rows: list[Row], notes: list[str], *, correct: bool) -> Imported:
    """Match each row with at most one trial, and each trial with at most one row. Rows left over are new trials."""
    merger = _Merger(change, history, correct)
    for step in (merger.seen_before, merger.by_number, merger.by_values):
        left = []
        for row in rows:
            try:
                if not step(row):
                    left.append(row)
            except (ValueError, TypeError) as error:
                raise ValueError(f"Nothing was imported. {row.where.capitalize()}: {error}") from None
        rows = sorted(left, key=lambda row: row.outcome is None)
    report = merger.report
    report.notes += notes
    stored = [change.get(number) for number in report.told + report.added + report.corrected]
    if outside := [trial.number for trial in stored if not history.definition.allows(trial.point)]:
        report.notes.append(
            f"{len(outside)} outside the bounds or the constraints on parameters (the first is trial {outside[0]}): "
            "kept, and learned from, but never recommended."
        )
    return report


class _Merger:
    """Each step returns whether it has dealt with the row."""

    def __init__(self, change: Change, history: History, correct: bool) -> None:
        self._change, self._definition, self._correct = change, history.definition, correct
        self._before = history.trials
        self._claimed: set[int] = set()
        self.report = Imported()
        trials = self._before.values()
        self._by_origin = _index(trials, lambda trial: trial.origin)
        self._by_result = _index(trials, lambda trial: (point_key(trial.point), self._result_key(trial)))
        self._by_point = _index(trials, lambda trial: point_key(trial.point))
        self._waiting = _index(history.pending.values(), lambda trial: point_key(trial.point))

    def seen_before(self, row: Row) -> bool:
        """The row was imported earlier, whatever has become of its trial since."""
        trial = row.outcome and self._claim(self._by_origin[self._origin(row)])
        if trial:
            self.report.known.append(trial.number)
        return bool(trial)

    def by_number(self, row: Row) -> bool:
        if row.number not in self._before or row.number in self._claimed:
            return False
        trial, outcome = self._before[row.number], row.outcome
        self._claimed.add(trial.number)
        point = self._point(row)
        if trial.state == "pending" and not self._correct and self._unrelated(trial.point, point):
            raise ValueError(
                f"most of its parameters are far from those asked as trial {trial.number}. If the numbers are another "
                "study's, ignore them with --new; if this is what was done instead, confirm it with --correct."
            )
        if outcome is None:
            (self.report.pending if trial.state == "pending" else self.report.known).append(trial.number)
        elif trial.state == "pending" and outcome.state != "dropped":
            self._finish(trial, row, point, self.report.told)
        elif point == trial.point and self._agrees(trial, outcome):
            self.report.known.append(trial.number)
        elif not self._correct:
            raise ValueError(
                f"trial {trial.number} is {trial.state}, and the row differs from what it has. Replace that with "
                "--correct; or add the row as a new trial, by clearing its number or with --new."
            )
        else:
            self.report.corrected.append(trial.number)
            if outcome.state == "dropped":
                outcomes.drop(self._change, self._definition, trial)
            else:
                outcomes.correct(
                    self._change, self._definition, replace(trial, origin=self._origin(row)), outcome, point
                )
        return True

    def by_values(self, row: Row) -> bool:
        """The row names no trial, or one that another row took. Those with results must come first."""
        if row.outcome and row.outcome.state == "dropped":
            self.report.notes.append(f"{row.where.capitalize()} is marked as dropped, and was left out.")
            return True
        if not row.values and row.number not in self._before:
            if row.outcome is None:
                return True  # a remark, or a number prepared for later
            raise ValueError("it has a result, but neither parameters nor the number of one of this study's trials.")
        point = self._point(row)
        key = point_key(point)
        if row.outcome is None:
            trial = self._claim(self._waiting[key]) or self._claim(self._by_point[key]) or self._begin(point)
            (self.report.pending if trial.state == "pending" else self.report.known).append(trial.number)
        elif same := self._claim(self._by_result[key, self._result_key(row.outcome)]):
            self.report.known.append(same.number)
        elif waiting := self._claim(self._waiting[key]):
            self._finish(waiting, row, waiting.point, self.report.told)
        else:
            self._finish(self._begin(point), row, point, self.report.added)
        return True

    def _begin(self, point: Point) -> Trial:
        return outcomes.begin(self._change, self._definition, point, "import")

    def _finish(self, trial: Trial, row: Row, point: Point, tally: list[int]) -> None:
        assert row.outcome
        outcomes.finish(self._change, self._definition, replace(trial, origin=self._origin(row)), row.outcome, point)
        tally.append(trial.number)

    def _claim(self, candidates: deque[Trial]) -> Trial | None:
        while candidates:
            trial = candidates.popleft()
            if trial.number not in self._claimed:
                self._claimed.add(trial.number)
                return trial
        return None

    def _point(self, row: Row) -> Point:
        """The row's point. If it names a trial, cells that are empty or merely rounded keep that trial's values."""
        if row.number not in self._before:
            return self._definition.told(row.values)
        asked = self._before[row.number].point
        changed = {
            name: value for name, value in row.values.items() if name not in asked or not _near(value, asked[name])
        }
        point = self._definition.amend(asked, changed) if changed else asked
        return asked if changed and self._rounded_out(asked, point) else point

    def _rounded_out(self, asked: Point, point: Point) -> bool:
        """Whether mere rounding took an asked point out of the space, as 33.3 + 33.3 + 33.3 is not 100."""
        if point.keys() != asked.keys() or self._definition.allows(point) or not self._definition.allows(asked):
            return False
        first, second = self._definition.space.encode([asked, point])
        return all(_near(point[name], asked[name], 2) for name in asked) and bool(np.all(abs(first - second) <= CLOSE))

    def _unrelated(self, asked: Point, point: Point) -> bool:
        space = self._definition.space
        if asked == point or len(point) < 2 or not space.encodable(asked):
            return False
        first, second = space.encode([asked, point])
        return bool(np.sum(abs(first - second) > FAR) > len(point) / 2)

    def _agrees(self, trial: Trial, outcome: Outcome) -> bool:
        if outcome.state != "complete":
            return outcome.state == trial.state
        told = [(outcome.metrics[name], trial.metrics.get(name)) for name in self._definition.metrics]
        return all(_near(*pair) for pair in [*told, *((e, trial.errors.get(n)) for n, e in outcome.errors.items())])

    def _result_key(self, result: Trial | Outcome) -> str:
        if result.state in ("pending", "failed"):
            return result.state
        return point_key({name: result.metrics.get(name) for name in self._definition.metrics})

    def _origin(self, row: Row) -> str:
        assert row.outcome
        content = (row.number, point_key(row.values), self._result_key(row.outcome), point_key(row.outcome.errors))
        return hashlib.blake2b(repr(content).encode(), digest_size=8).hexdigest()


def _index(trials: Iterable[Trial], key: Callable[[Trial], Hashable]) -> dict[Hashable, deque[Trial]]:
    index = defaultdict[Hashable, deque[Trial]](deque)
    for trial in trials:
        index[key(trial)].append(trial)
    return index


def _near(cell: object, stored: object, least: int = SHOWN_DIGITS) -> bool:
    """Whether a cell holds the stored value, as a spreadsheet may have rounded it."""
    if isinstance(cell, float) and isinstance(stored, float):
        return any(math.isclose(cell, float(f"{stored:.{digits}g}"), rel_tol=1e-14) for digits in range(least, 18))
    return point_key({"": cell}) == point_key({"": stored})
