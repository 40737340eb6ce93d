"""Ask and tell."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, Self

from msgspec.structs import replace

from gasbfo.advice.suggestions import Advice, Guess, add_guesses, from_guesses
from gasbfo.advice.trends import Avoid, Trend
from gasbfo.colony.settings import Settings
from gasbfo.counts import whole
from gasbfo.pheromone.digest import Digest
from gasbfo.space.constraints.forms import as_list
from gasbfo.space.goals import Objectives, define
from gasbfo.store import lifecycle
from gasbfo.store.definition import Unstorable
from gasbfo.store.file import DAMAGED, Database, StorageError
from gasbfo.store.history import Change, History, stored_definition
from gasbfo.store.owners import RELEASED
from gasbfo.store.results import as_returned
from gasbfo.store.targets import awaiting, holds, stored, to_fill
from gasbfo.store.trial import Point, Trial
from gasbfo.study import revise, setup
from gasbfo.study.attaching import CHANGED_MEANWHILE, Attaching, described
from gasbfo.study.runs import Runs
from gasbfo.study.search import Plan, Request
from gasbfo.study.view import CHAT, StudyView
lazy from gasbfo.advice.dialogue.reply import Heard
lazy from gasbfo.store.importing import Imported, merge
lazy from gasbfo.store.table_in import read_rows
lazy from gasbfo.study.consult import Consultant
lazy from gasbfo.study.hearing import hear_pasted, model_source
lazy from gasbfo.study.identity import Identity

LARGEST_BATCH = 10_000


class StudyFinished(RuntimeError):
    """`ask` has nothing more to offer: the budget is spent, or every point has been tried."""

    @property
    def reason(self) -> str:
        return str(self)


class Study(StudyView):
    """An optimisation that you drive: `ask` for a trial, evaluate it, and `tell` the result.

    Threads may share a study, and processes may share its file.

    Args:
        space: A dict of `Float`, `Int`, `Choice` and `Fidelity`, or a list of (low, high) pairs.
        budget: The total cost in full evaluations, stored and imported ones included. None keeps the stored one.
        seed: Makes the search repeatable. None keeps the stored one, or draws one.
        storage: A file that keeps the study. If it holds one already, that study goes on.
        strategy: "default", "paper", a dict of settings that differ from the default's, or `Settings`. With
            "default", a stored study keeps its own.
        objectives: The metrics to optimise, such as {"yield": "max"}, or to `Match`. By default "value" is minimised.
        constraints: On parameters or metrics, such as "a + b <= 1"; also functions and SciPy's constraint objects.
        formulas: Metrics that are worked out from parameters and other metrics, such as {"rate": "made / hours"}.
        x0: One point or several, asked first, unless the study has them already.
        guesses: What you expect: one or several of `Guess`, `Trend` and `Avoid`.
        related: Earlier studies to learn from: studies, their files, tables, data frames or Optuna studies.
        candidates: A table of the only points that can be run.
        steps: How many steps, such as epochs, a full evaluation reports. A trial that cannot win is then pruned.
        description: The problem in words, for the language model.
        llm: "provider:model" or an `LLM`. It is never taken from the file.
    """

    _objective: tuple[Identity, str] | None = None

    def __init__(
        self,
        space: Any,
        *,
        budget: int | None = None,
        seed: int | None = None,
        storage: str | PathLike[str] | None = None,
        strategy: str | Settings | Mapping[str, Any] = "default",
        objectives: Objectives | None = None,
        constraints: Any = (),
        formulas: Mapping[str, str] | None = None,
        x0: Any = None,
        guesses: Any = None,
        related: Any = None,
        candidates: Any = None,
        steps: int | None = None,
        description: str | None = None,
        llm: Any = None,
    ) -> None:
        if isinstance(space, str | PathLike):
            raise TypeError(f"Study takes a space of parameters. To open a stored study, use Study.open({space!r}).")
        file = Database(storage, create=True) if storage is not None and Path(storage).expanduser().is_file() else None
        before = stored_definition(file) if file else None
        wanted = setup.define(
            *define(described(space, before, keep=True), objectives, constraints, formulas),
            budget=budget,
            seed=seed,
            strategy=strategy,
            x0=x0,
            description=description,
            steps=steps,
        )
        advice = from_guesses(wanted.space, guesses)
        attaching = Attaching(wanted, before, related, candidates)
        file = file or (None if storage is None else Database(storage, create=True))
        self._start(History(file, revise.unstorable(wanted.space)), llm)
        with self._history.writing() as change:
            revise.establish(change, self._history, wanted, attaching, seed_given=seed is not None)
            if guesses is not None:
                add_guesses(change, self._history, advice, declared=True)
            if self._objective:
                self.runs.declare(change, *self._objective)

    @classmethod
    def evaluating(cls, objective: Identity, step: str, space: Any, **options: Any) -> Self:
        """The study of a run. It is left untouched if its results are another objective's; see `Runs.declare`."""
        study = cls.__new__(cls)
        study._objective = objective, step
        cls.__init__(study, space, **options)
        return study

    @classmethod
    def open(
        cls, path: str | PathLike[str], *, budget: int | None = None, constraints: Any = (), llm: Any = None
    ) -> Self:
        """A stored study, as its file defines it. To `ask`, give the `constraints` that are functions again."""
        functions = [each for each in as_list(constraints) if not isinstance(each, str)]
        study = cls.__new__(cls)
        study._start(History(Database(path, create=False), Unstorable(None, functions)), llm)
        with study._history.reading() as history:
            if history.file and not history.defined:
                raise history.file.fault(DAMAGED, "its definition is missing")
        known = [each.label for each in study.space.constraints] + list(study.goals.constraints)
        known += study.goals.as_written.values()
        for text in (each for each in as_list(constraints) if isinstance(each, str) and each not in known):
            raise ValueError(f"The stored study has no constraint {text!r}. Add it with change_space.")
        if functions:
            with study._history.writing() as change:
                revise.rejudge(change, study._history)
        if budget is not None:
            study.budget = budget
        return study

    def _start(self, history: History, llm: Any) -> None:
        super().__init__(history, None if llm is None else Consultant(llm, history))
        self.runs = Runs(history, self._owners)

    def ask(
        self,
        fixed: Mapping[str, Any] | None = None,
        owner: str | None = None,
        *,
        wait: bool | None = None,
        full: bool = False,
    ) -> Trial:
        """The next trial. One that a dead run left behind comes first, under its old number.

        Args:
            fixed: Parameters to hold at these values for this trial.
            owner: From `owner()`. Without it, the trial stays pending until it is told, released or dropped.
            wait: Whether to wait for the language model when it is consulted. By default, if no trial is pending.
            full: Ask for a trial that is at the full level and will not be pruned.

        Raises:
            StudyFinished: The budget is spent, or the space is exhausted.
        """
        return self._ask(fixed, owner, wait, full=full)

    def ask_batch(
        self,
        n: int,
        shared: Iterable[str] | str = (),
        fixed: Mapping[str, Any] | None = None,
        owner: str | None = None,
        *,
        full: bool = False,
    ) -> list[Trial]:
        """The next n trials, or as many as are left. Their `shared` parameters have one value, chosen for them all.

        Raises:
            StudyFinished: Not even one is left.
        """
        n = whole("n", n, 1, LARGEST_BATCH)
        with self._history.reading() as history:
            space, budget = history.definition.space, history.definition.budget
            names = space.check_names([shared] if isinstance(shared, str) else shared or ())
            held = space.check_fixed(fixed)
            size = n if budget is None else min(n, int(budget - history.spent))
        trials: list[Trial] = []
        try:
            while len(trials) < n:
                still_open = [name for name in names if name not in held]  # one may be inactive in the first trials
                trials.append(self._ask(held, owner, True, still_open, size - len(trials), full))
                held |= {name: trials[-1].point[name] for name in still_open if name in trials[-1].point}
        except StudyFinished:
            if not trials:
                raise
        except BaseException:
            with suppress(StorageError):  # they then stay pending
                for trial in trials:  # nobody has seen them, so the next ask gives them again
                    self.release(trial)
            raise
        return trials

    def _ask(
        self,
        fixed: Any,
        owner: str | None,
        wait: bool | None,
        shared: Sequence[str] = (),
        size: int = 1,
        full: bool = False,
    ) -> Trial:
        self._owners.check(owner)
        with self._history.reading() as history:
            history.definition.require_whole()
            held = history.definition.space.check_fixed(fixed)
            if self._spent_out(held) and self._left_behind(held) is None:
                raise StudyFinished(self.progress)
            waits = not history.pending if wait is None else wait
        self._search.load_libraries()
        if self._consultant:
            self._consultant.check()
        while isinstance(found := self._issue(Request(held, shared, size, full), owner, waits), Digest):
            assert self._consultant
            self._consultant.submit(found, *self._question(found), wait=True)
        return found

    def guess(self, values: Any, confidence: float = 0.5, *, by: str = "", note: str = "") -> Advice:
        """Give a `Guess` or its arguments, a `Trend` or an `Avoid`. It applies from the next ask, in every process."""
        with self._history.writing() as change:
            said = values if isinstance(values, Guess | Trend | Avoid) else Guess(values, confidence, by=by, note=note)
            (advice,) = from_guesses(self._history.definition.space, [said])
            add_guesses(change, self._history, [advice])
            return replace(advice, since=change.next_number)

    def reply(self, text: str, by: str = CHAT) -> Heard:
        """Take a model's reply to `prompt()`, as copied from a chat. Print the result to see what was left out.

        Args:
            by: The model's name. Its advice has the source "model:NAME", and earns its own trust.
        """
        if not isinstance(text, str):
            raise TypeError(f"A reply is text, not {type(text).__name__}.")
        with self._history.writing() as change:
            if self.settings.anonymous:
                raise ValueError("An anonymous strategy takes no pasted reply, as only a run can make its prompt.")
            return hear_pasted(change, self._history, model_source(by), text)

    def begin(self, params: Any) -> Trial:
        """Record a point of your own as pending, so that asks avoid it. It is charged, even past the budget."""
        with self._history.writing() as change:
            definition = self._history.definition
            return lifecycle.begin(change, definition, definition.told(params), "user")

    def tell(
        self,
        trial: Any,
        value: Any,
        *,
        error: Any = None,
        params: Any = None,
        message: str = "",
        step: int | None = None,
    ) -> Trial:
        """Record a result, which is on disk when this returns. NaN or infinity records a failure.

        Args:
            trial: A trial, its number, or a point, which need not have been asked.
            value: A number, or a mapping of metrics. One that is None is not measured yet: tell it later.
            error: The value's standard error, or a mapping of them by metric.
            params: What was really evaluated, if not the asked point. A dict may name only what differs.
            message: A remark to keep with the trial.
            step: The value is the objective so far, at this step. Go on while the trial that comes back is pending.
        """
        try:
            with self._history.writing() as change:
                definition = self._history.definition
                if step is not None:
                    pending = awaiting(change, definition, trial, ())
                    return lifecycle.report(change, definition, pending, value, step)
                returned = as_returned(value, definition.goals.matches.curves)
                if partial := to_fill(change, self._history, trial, returned, self._owners.ours):
                    result = lifecycle.filled_in(definition, partial, returned, error, message)
                    return lifecycle.fill(change, definition, partial, result, definition.amend(partial.point, params))
                result = lifecycle.read_result(definition, returned, error, message, change.precedent)
                return self._finish(change, trial, result, params)
        except StorageError as fault:  # the message may be the only copy of a paid result
            which = f"trial {trial.number}" if isinstance(trial, Trial) else repr(trial)
            raise type(fault)(f"{fault} Tell this result again once that is mended: {value!r} for {which}.") from fault

    def fail(self, trial: Any, message: object = "failed", *, params: Any = None) -> Trial:
        """Record that an evaluation gave no result. It is charged, and the search learns to avoid its region."""
        with self._history.writing() as change:
            return self._finish(change, trial, lifecycle.failure(message), params)

    def prune(self, trial: Any, message: object = "") -> Trial:
        """Record that you stopped a trial early. It is charged for the steps that it told, which inform the search."""
        with self._history.writing() as change:
            return self._finish(change, trial, lifecycle.pruned(message), None)

    def note(self, trial: Trial | int, /, **notes: Any) -> Trial:
        """Keep notes of your own with a trial, such as checkpoint="run7/best.pt"."""
        with self._history.writing() as change:
            return change.put(lifecycle.noted(stored(change, trial), notes))

    def correct(self, trial: Trial | int, value: Any = None, *, error: Any = None, params: Any = None) -> Trial:
        """Mend a trial's value, some of its metrics, its standard error or its point. This also undoes `drop`."""
        with self._history.writing() as change:
            old, definition = stored(change, trial), self._history.definition
            result = lifecycle.amended(definition, old, value, error)
            return lifecycle.correct(change, definition, old, result, definition.amend(old.point, params))

    def drop(self, trial: Trial | int) -> Trial:
        """Take a finished or pending trial out of the search, the results and the budget. It stays listed."""
        with self._history.writing() as change:
            return lifecycle.drop(change, self._history.definition, stored(change, trial))

    def change_space(
        self,
        space: Any = None,
        *,
        constraints: Any = None,
        objectives: Objectives | None = None,
        formulas: Mapping[str, str] | None = None,
        related: Any = None,
        candidates: Any = None,
        steps: int | None = None,
        past: Mapping[str, Any] | None = None,
    ) -> None:
        """Change bounds, choices, parameters, goals, related studies, candidates or steps, and keep the trials.

        What is None stays as it is. `past` gives each new parameter the value that it had in the trials so far.
        False removes the related studies, the candidates or the steps.
        """
        old = self.definition
        new = revise.redefined(old, described(space, old, keep=False), constraints, objectives, formulas, steps)
        attaching = Attaching(new, old, related, candidates)  # outside the transaction, as it reads other studies
        with self._history.writing() as change:
            if self._history.definition is not old:
                raise ValueError(CHANGED_MEANWHILE)
            revise.redefine(
                change, self._history, attaching.attach(change, new, old), past or {}, new_space=space is not None
            )

    def change_objective(self, objective: Callable[[Any], Any]) -> None:
        """Let `minimize` go on with another function than the one that gave the results so far."""
        self.runs.accept(Identity.of_function(objective))

    def import_table(
        self,
        path: str | PathLike[str],
        *,
        sheet: str | None = None,
        decimal: str | None = None,
        correct: bool = False,
        new: bool = False,
    ) -> Imported:
        """Take in the results in a CSV or xlsx file: all of its rows, or none. Rows seen before add nothing.

        Args:
            sheet: The worksheet, if several have the study's columns.
            decimal: "." or ",", if a number such as 1,234 leaves it open.
            correct: Let rows replace what their trials have.
            new: Ignore the trial numbers, as they are another study's.
        """
        with self._history.reading() as history:
            definition, trials = history.definition, dict(history.trials)
        rows, notes = read_rows(path, definition, trials, sheet=sheet, decimal=decimal, numbered=not new)
        with self._history.writing() as change:
            if self._history.definition.space is not definition.space:
                raise ValueError("The study changed while the file was being read. Import it again.")
            return merge(change, self._history, rows, notes, correct=correct)

    @contextmanager
    def owner(self) -> Iterator[str]:
        """A name to `ask` under. Once the block or the process ends, its pending trials are issued again."""
        with ExitStack() as stack:
            with self._history.writing():  # so that no one sweeps up a lock file before it is locked
                self._owners.sweep()
                owner = stack.enter_context(self._owners.hold())
            yield owner

    def orphans(self) -> list[Trial]:
        """The pending trials that were released, or whose runs have ended."""
        with self._history.reading() as history:
            return self._owners.orphans(history.pending.values())

    def adopt(self, trial: Trial | int, owner: str) -> Trial | None:
        """Take over an orphan. None if it is one no longer."""
        self._owners.check(owner)
        with self._history.writing() as change:
            found = stored(change, trial)
            orphaned = found.state == "pending" and self._owners.orphans([found])
            return change.put(replace(found, owner=owner)) if orphaned else None

    def release(self, trial: Trial | int) -> None:
        """Give back a pending trial, so that the next `ask` issues it again under its number."""
        with self._history.writing() as change:
            found = stored(change, trial)
            if found.state == "pending":
                change.put(replace(found, owner=RELEASED))

    def close(self) -> None:
        """Let go of the file and the language model. The study can still be read."""
        if self._consultant:
            self._consultant.close()
        self._history.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _issue(self, request: Request, owner: str | None, wait: bool) -> Trial | Digest:
        """One transaction of `ask`. It ends in a trial, or in a digest whose answer the caller must wait for."""
        unanswered, trial, held = None, None, request.held
        if self._consultant:
            self._search.hear(self._consultant.collect())
        with self._search.transaction() as change:
            if orphan := self._left_behind(held):
                return change.put(replace(orphan, owner=owner, asked_at=time.time(), restarted=bool(orphan.reports)))
            if not self._spent_out(held):
                start = next((point for point in self._search.starts() if holds(point, held)), None)
                found = self._search.step(change, request) if start is None else Plan(start, "x0")
                while isinstance(found, Digest):
                    if wait:
                        return found
                    unanswered, found = found, self._search.step(change, request)
                if found:
                    asked = {"cutoffs": dict(found.cutoffs), "owner": owner, "asked_at": time.time()}
                    trial = lifecycle.begin(change, self._history.definition, found.point, found.source, **asked)
        if trial is None:
            raise StudyFinished(self.why_finished(bool(held)))
        if self._consultant and unanswered:
            self._consultant.submit(unanswered, *self._question(unanswered), wait=False)
        return trial

    def why_finished(self, is_held: bool = False) -> str:
        """Why `ask` has no point to offer, if it has none: at all, or while some values are held."""
        with self._history.reading() as history:
            if self._spent_out():
                return self.progress
            with_held = " with these values held" * is_held
            if history.definition.candidates:
                return f"The candidates have run out: every feasible row{with_held} was tried."
            if self._search.is_listed():
                return f"The space is exhausted: every feasible point{with_held} was tried."
        return (
            f"No untried feasible point{with_held} was found, but the space is too large to rule one out. "
            "Narrow the bounds to go on."
        )

    def _left_behind(self, held: Point) -> Trial | None:
        """The first orphan that may be issued again."""
        allows, orphans = self._history.definition.allows, self._owners.orphans(self._history.pending.values())
        return next((trial for trial in orphans if holds(trial.point, held) and allows(trial.point)), None)

    def _finish(self, change: Change, target: Any, result: lifecycle.TrialResult, params: Any) -> Trial:
        definition = self._history.definition
        trial = awaiting(change, definition, target, self._owners.ours)
        return lifecycle.finish(change, definition, trial, result, definition.amend(trial.point, params))
