"""Merging a table's rows into a study, so that each evaluation is there once however often its row is imported."""

import math
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from msgspec.structs import replace

from gasbfo import wording
from gasbfo.store import lifecycle
from gasbfo.store.history import Change, History
from gasbfo.store.lifecycle import TrialResult
from gasbfo.store.origins import Origin, another_occasion, fingerprint, in_place, stopped_elsewhere
from gasbfo.store.table_in import Row
from gasbfo.store.trial import Point, Trial, describe_waiting, partly_measured, point_key

SHOWN_DIGITS = 6  # at least: a spreadsheet program saves a CSV file's numbers as it shows them
CLOSE = 0.005  # of a parameter's range
FAR = 0.1  # of a parameter's range


@dataclass
class Imported:
    """What became of a table's rows, as trial numbers."""

    told: list[int] = field(default_factory=list)  # pending trials that got their results
    filled: list[int] = field(default_factory=list)  # partly measured trials that got more of theirs
    added: list[int] = field(default_factory=list)  # results at points that were not asked, and replicates
    corrected: list[int] = field(default_factory=list)
    known: list[int] = field(default_factory=list)  # the study had these already
    pending: list[int] = field(default_factory=list)  # rows without a result
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        counts = [
            (self.filled, "filled in"),
            (self.corrected, "corrected"),
            (self.known, "already in the study"),
            (self.pending, "still pending"),
        ]
        new = len(self.told) + len(self.added)
        rest = "".join(f", {len(numbers)} {label}" for numbers, label in counts if numbers)
        return " ".join([f"{wording.count(new, 'new result')}{rest}.", *self.notes])


def merge(change: Change, history: History, rows: list[Row], notes: list[str], *, correct: bool) -> Imported:
    """Match each row with at most one trial, and each trial with at most one row. Rows left over are new trials."""
    merger = _Merger(change, history, rows, correct)
    for step in merger.steps:
        left = []
        for row in rows:
            try:
                if not step(row):
                    left.append(row)
            except (ValueError, TypeError) as error:
                raise ValueError(f"Nothing was imported. {row.where.capitalize()}: {error}") from None
        rows = sorted(left, key=lambda row: row.result is None)
    report = merger.report
    report.notes += notes
    for remark, wheres in merger.remarks.items():
        more = f" and {len(wheres) - 1} more" * (len(wheres) > 1)
        report.notes.append(f"{wheres[0].capitalize()}{more}: {remark}.")
    stored = [change.get(number) for number in report.told + report.added + report.corrected]
    seen = {*report.filled, *report.known, *(trial.number for trial in stored)}
    if waiting := describe_waiting(map(change.get, seen)):
        report.notes.append(f"Partly measured: {waiting}.")
    if outside := [trial.number for trial in stored if not history.definition.admits(trial)]:
        report.notes.append(
            f"{len(outside)} outside the bounds or the constraints on parameters (the first is trial {outside[0]}): "
            "kept, and learned from, but never recommended."
        )
    return report


class _Merger:
    """Each step returns whether it has dealt with the row."""

    def __init__(self, change: Change, history: History, rows: list[Row], correct: bool) -> None:
        self._change, self._definition, self._correct = change, history.definition, correct
        self._before, self._rows = history.trials, rows
        self._claimed: set[int] = set()
        self._trial_of: dict[str, int] = {}  # by the row's place
        self._files = {fingerprint(row.file) for row in rows[:1]}  # the names that this table was imported under
        self._is_batch_sheet = any(row.number in self._before for row in rows)
        self.report = Imported()
        self.remarks = defaultdict[str, list[str]](list)  # the rows that each is about
        trials = self._before.values()
        self._origins = {trial.number: Origin.of(trial) for trial in trials}
        self._by_row = _index(trials, lambda trial: self._origins[trial.number][:2])
        self._by_content = _index(trials, lambda trial: self._origins[trial.number].content)
        self._by_former = defaultdict[str, deque[Trial]](deque)  # with `correct`, an earlier row may come back
        for trial in () if correct else trials:
            for former in self._origins[trial.number].formers:
                self._by_former[former].append(trial)
        self._by_result = _index(trials, lambda trial: (point_key(trial.point), self._result_key(trial)))
        self._by_result_alone = _index(trials if correct else (), self._result_key)
        self._by_point = _index(trials, lambda trial: point_key(trial.point))
        self._partly_measured = _index(partly_measured(trials), lambda trial: point_key(trial.point))
        self._waiting = _index(history.pending.values(), lambda trial: point_key(trial.point))
        self.steps = (
            self.unchanged,
            self.seen_before,
            self.by_number,
            self.by_values,
            self.by_point,
            self.displaces,
            self.mends,
            self.new,
        )

    def unchanged(self, row: Row) -> bool:
        """The very row was imported earlier, whatever has become of its trial since."""
        trial = row.result and self._claim(row, self._by_row[self._origin(row, row.result)[:2]])
        if trial:
            self.report.known.append(trial.number)
            self._files.add(self._origins[trial.number].file)
        return bool(trial)

    def seen_before(self, row: Row) -> bool:
        """Its settings and its numbers were, with other remarks or another state."""
        if row.result and (trial := self._recall(row, self._by_content[self._origin(row, row.result).content])):
            self.report.known.append(trial.number)
            return True
        trial = row.overruled and self._recall(row, self._by_content[self._origin(row, row.overruled).content])
        if not trial:
            if row.overruled and row.result is None:
                self.remarks["its numbers wait until its state says that it has finished"].append(row.where)
            return False
        if trial.state == "complete" and self._correct:
            self._replace(trial, row, trial.point)
            return True
        self.report.known.append(trial.number)
        if trial.state == "complete":
            self.remarks["the study counts it as complete, unlike its state; --correct takes the row's word"] += [
                row.where
            ]
        return True

    def by_number(self, row: Row) -> bool:
        if row.number not in self._before or row.number in self._claimed:
            return False
        trial, result = self._before[row.number], row.result
        self._take(row, trial)
        point = self._point(row)
        if trial.state == "pending" and not self._correct and self._unrelated(trial.point, point):
            raise ValueError(
                f"most of its parameters are far from those asked as trial {trial.number}. If the numbers are another "
                "study's, ignore them with --new; if this is what was done instead, confirm it with --correct."
            )
        if result is None:
            (self.report.pending if trial.state == "pending" else self.report.known).append(trial.number)
        elif trial.state == "pending" and result.state != "dropped":
            self._finish(trial, row, point, self.report.told)
        elif point == trial.point and self._fills(trial, result):
            self._fill(trial, row)
        elif (point == trial.point and self._repeats(trial, row)) or self._was_filled_since(trial, row):
            self.report.known.append(trial.number)
        elif not self._correct:
            raise ValueError(
                f"trial {trial.number} is {trial.state}, and the row differs from what it has. Replace that with "
                "--correct; or add the row as a new trial, by clearing its number or with --new."
            )
        else:
            self._replace(trial, row, point)
        return True

    def by_values(self, row: Row) -> bool:
        """The row names no trial, or one that another row took, but the study has its result."""
        if row.result and row.result.state == "dropped":
            self.remarks["left out, as its state says"].append(row.where)
            return True
        if not row.values and row.number not in self._before:
            if row.result is None:
                return True  # a remark, or a number prepared for later
            if not row.exported:
                raise ValueError(
                    "it has a result, but neither parameters nor the number of one of this study's trials."
                )
        try:
            point = self._point(row)
        except ValueError:
            if not row.exported or (row.result and row.result.state == "complete"):
                raise
            self.remarks["left out, as it has neither a result nor all of its parameters"].append(row.where)
            return True
        if row.result is None:
            return False
        if same := self._recall(row, self._by_result[point_key(point), self._result_key(row.result)]):
            self.report.known.append(same.number)
        return bool(same)

    def by_point(self, row: Row) -> bool:
        """A trial at the row's point waits for its result or a part of it, or once had it."""
        if (result := row.result) is None:
            return False
        key = point_key(self._point(row))
        fillable = deque(trial for trial in self._free(self._partly_measured[key]) if self._fills(trial, result))
        at_point = self._free(self._by_point[key]) if self._is_partial(result) else ()
        fuller = deque(trial for trial in at_point if self._agrees(trial, result))
        if same := self._recall(row, fuller):
            self.report.known.append(same.number)
        elif partial := self._recall(row, fillable):
            self._fill(partial, row)
        elif waiting := self._claim(row, self._waiting[key]):
            self._finish(waiting, row, waiting.point, self.report.told)
        elif same := self._recall(row, self._by_former[self._origin(row, result).content]):
            self.report.known.append(same.number)
        return row.where in self._trial_of

    def displaces(self, row: Row) -> bool:
        """The row stands where one stood that was imported earlier."""
        trial = self._displaced.get(row.where)
        if trial is None:
            return False
        point = self._point(row)
        if self._correct:
            self._replace(self._take(row, trial), row, point)
        elif self._origins[trial.number].file == fingerprint(row.file) and self._resembles(row, point, trial):
            raise ValueError(
                f"it stands where the row of trial {trial.number} stood, and differs from that. Replace the trial "
                "with --correct; or, if both were done, put the old row back above this one."
            )
        return self._correct

    def mends(self, row: Row) -> bool:
        """With `correct`: the row is much like one that the table no longer has. A copied row is a replicate."""
        if row.result is None or row.number in self._before or not self._correct:
            return False
        point = self._point(row)
        candidates = self._mendable(row, point)
        if len(candidates) > 1:
            raise ValueError(
                f"it may correct trial {candidates[0].number} or trial {candidates[1].number}. "
                "Give its number in a column 'trial'."
            )
        for trial in candidates:
            self._replace(self._take(row, trial), row, point)
        return bool(candidates)

    def new(self, row: Row) -> bool:
        """The row is an experiment of the user's own. Those with results must come first."""
        point = self._point(row)
        if row.result:
            self._finish(self._begin(row, point), row, point, self.report.added)
            return True
        key = point_key(point)
        trial = self._claim(row, self._waiting[key]) or self._recall(row, self._by_point[key])
        trial = trial or self._begin(row, point)
        (self.report.pending if trial.state == "pending" else self.report.known).append(trial.number)
        return True

    @cached_property
    def _table(self) -> dict[int, Trial]:
        """The trials that came from this table: under its present name, or with rows that it still has."""
        files = self._files | {self._origins[number].file for number in self.report.known}
        imported = (trial for trial in self._before.values() if trial.origin)
        return {trial.number: trial for trial in imported if self._origins[trial.number].file in files}

    @cached_property
    def _displaced(self) -> dict[str, Trial]:
        """Those whose rows are gone, by the place of the row that stands there now."""
        if not any(map(self._is_vacant, self._table.values())):
            return {}
        rows = [row for row in self._rows if row.result]
        old = [number for number, trial in self._table.items() if number in self._claimed or self._is_vacant(trial)]
        pairs = in_place(old, [self._trial_of.get(row.where) for row in rows])
        return {rows[position].where: self._before[number] for position, number in pairs if number not in self._claimed}

    def _mendable(self, row: Row, point: Point) -> list[Trial]:
        """The trials that a row may correct, wherever it stands."""
        assert row.result
        at_point = self._by_point[point_key(point)]
        near = {trial.number: trial for trial in [*at_point, *self._by_result_alone[self._result_key(row.result)]]}
        in_table = [trial for number, trial in near.items() if number in self._table]
        # In a batch sheet, a row without a number is an addition. Elsewhere its settings are all that names a trial.
        for trials in (in_table, () if self._is_batch_sheet else at_point):
            if alike := [trial for trial in trials if self._is_vacant(trial) and self._resembles(row, point, trial)]:
                return alike
        return []

    def _is_vacant(self, trial: Trial) -> bool:
        return trial.number not in self._claimed and trial.state in ("complete", "pruned", "failed")

    def _resembles(self, row: Row, point: Point, trial: Trial) -> bool:
        """Whether they differ only in the result, or only in one setting."""
        assert row.result
        changed = [
            name for name in point.keys() | trial.point.keys() if not _near(point.get(name), trial.point.get(name))
        ]
        same_result = trial.state == "complete" and self._agrees(trial, row.result)
        return len(changed) <= same_result and not another_occasion(row, trial, same_table=True)

    def _begin(self, row: Row, point: Point) -> Trial:
        return lifecycle.begin(self._change, self._definition, point, "import", notes=row.notes)

    def _annotated(self, trial: Trial, row: Row) -> Trial:
        """The trial with the row's notes and steps. Those that it has keep their digits, and the steps between them."""
        new = {step: value for step, value in row.reports.items() if not _near(value, trial.reports.get(step))}
        if row.result and row.result.state == "pruned" and row.step is not None and row.step != trial.step:
            new[row.step] = row.reports[row.step]  # where it ends now
        return lifecycle.noted(lifecycle.reported(self._definition, trial, new), row.notes)

    def _finish(self, trial: Trial, row: Row, point: Point, tally: list[int]) -> None:
        assert row.result
        marked = replace(self._annotated(trial, row), origin=str(self._origin(row, row.result)))
        lifecycle.finish(self._change, self._definition, marked, row.result, point)
        tally.append(trial.number)

    def _replace(self, trial: Trial, row: Row, point: Point) -> None:
        self.report.corrected.append(trial.number)
        if row.result is None or row.result.state == "dropped":
            lifecycle.drop(self._change, self._definition, trial)
            return
        result = row.result
        if trial.state == "complete" and self._is_partial(result):  # an empty cell takes no measurement away
            kept = {name: number for name, number in self._needed(trial).items() if name not in result.metrics}
            errors = {name: error for name, error in trial.errors.items() if name in kept}
            result = result._replace(metrics=result.metrics | kept, errors=result.errors | errors)
        lifecycle.correct(self._change, self._definition, self._now_from(row, trial), result, point)

    def _fill(self, trial: Trial, row: Row) -> None:
        assert row.result
        self.report.filled.append(trial.number)
        earlier = self._definition.goals.without_formulas(trial.metrics)
        result = row.result._replace(
            metrics=earlier | row.result.metrics | self._needed(trial),  # the cells may have been rounded
            errors=trial.errors | row.result.errors,
            message=row.result.message or trial.message,
        )
        lifecycle.fill(self._change, self._definition, self._now_from(row, trial), result, trial.point)

    def _now_from(self, row: Row, trial: Trial) -> Trial:
        """The trial with this row as its origin, and its earlier rows remembered."""
        assert row.result
        old = self._origins[trial.number]
        origin = self._origin(row, row.result)._replace(formers=(*old.formers, old.content))
        return replace(self._annotated(trial, row), origin=str(origin))

    def _take(self, row: Row, trial: Trial) -> Trial:
        self._claimed.add(trial.number)
        self._trial_of[row.where] = trial.number
        return trial

    def _claim(self, row: Row, candidates: deque[Trial]) -> Trial | None:
        """Take the first candidate that is free."""
        return next((self._take(row, trial) for trial in self._free(candidates)), None)

    def _recall(self, row: Row, candidates: deque[Trial]) -> Trial | None:
        """Take the first free candidate that the row does not show to be another experiment."""
        for trial in self._free(candidates):
            file = self._origins[trial.number].file
            same_table = not file or file in self._files
            if row.number == trial.number or not another_occasion(row, trial, same_table=same_table):
                return self._take(row, trial)
        return None

    def _free(self, candidates: deque[Trial]) -> Iterator[Trial]:
        while candidates and candidates[0].number in self._claimed:  # so that many equal rows take linear time
            candidates.popleft()
        return (trial for trial in candidates if trial.number not in self._claimed)

    def _point(self, row: Row) -> Point:
        """The row's point. If it names a trial, cells that are empty or merely rounded keep that trial's values."""
        if row.number not in self._before:
            return self._definition.told(row.implied | row.values)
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

    def _agrees(self, trial: Trial, result: TrialResult) -> bool:
        if result.state != "complete":
            return result.state == trial.state
        told = [(number, trial.metrics.get(name)) for name, number in self._needed(result).items()]
        return all(_near(*pair) for pair in [*told, *((e, trial.errors.get(n)) for n, e in result.errors.items())])

    def _repeats(self, trial: Trial, row: Row) -> bool:
        assert row.result
        return self._agrees(trial, row.result) and not stopped_elsewhere(row, trial)

    def _fills(self, trial: Trial, result: TrialResult) -> bool:
        """Whether a result has a number or a failure for what the trial waits for, and contradicts nothing."""
        if not partly_measured([trial]):
            return False
        told = self._needed(result)
        shared = told.keys() & trial.metrics.keys()
        has_news = bool(shared) if result.state == "failed" else len(told) > len(shared)
        return has_news and all(_near(told[name], trial.metrics[name]) for name in shared)

    def _was_filled_since(self, trial: Trial, row: Row) -> bool:
        """Whether this partly measured row was imported before a later one took its place."""
        assert row.result
        is_former = self._origin(row, row.result).content in self._origins[trial.number].formers
        return is_former and self._is_partial(row.result) and not self._correct

    def _is_partial(self, result: TrialResult) -> bool:
        return result.state == "complete" and len(self._needed(result)) < len(self._definition.metrics)

    def _needed(self, result: Trial | TrialResult) -> dict[str, float]:
        return {name: result.metrics[name] for name in self._definition.metrics if name in result.metrics}

    def _result_key(self, result: Trial | TrialResult) -> str:
        if result.state in ("pending", "pruned", "failed"):
            return result.state
        return point_key({name: result.metrics.get(name) for name in self._definition.metrics})

    def _origin(self, row: Row, result: TrialResult) -> Origin:
        content = (row.number, point_key(row.values), self._result_key(result), point_key(result.errors))
        stop = (row.step,) if result.state == "pruned" else ()
        return Origin(fingerprint(content + stop), fingerprint(row.details), fingerprint(row.file))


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
