"""Reading a study. Everything here sees the latest changes of other threads and processes."""

import math
from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
lazy import pandas as pd

from gasbfo.arrays import Floats
from gasbfo.colony.settings import Settings, resolve
from gasbfo.counts import whole
from gasbfo.extras import needs_extra
from gasbfo.pheromone.digest import Digest
from gasbfo.result import Calibration, Result, Snapshot
from gasbfo.space.goals import Goals, pareto_mask
from gasbfo.space.space import Space
from gasbfo.store.definition import Definition
from gasbfo.store.history import Change, History
from gasbfo.store.owners import Owners
from gasbfo.store.targets import stored
from gasbfo.store.trial import Event, Point, Trial
from gasbfo.study import revise
from gasbfo.study.forecasts import Forecasts
from gasbfo.study.obstacle import obstacle
from gasbfo.study.search import Search
from gasbfo.surrogate.archive import Archive
from gasbfo.wording import count, plural
lazy from gasbfo.advice.accounts import accounts
lazy from gasbfo.advice.dialogue.prompt import Background, described_prompt
lazy from gasbfo.advice.dialogue.reply import described_form
lazy from gasbfo.advice.usage import Usage, usage
lazy from gasbfo.pheromone.prompt import anonymous_prompt
lazy from gasbfo.pheromone.reply import Form, unit_form
lazy from gasbfo.report import Report
lazy from gasbfo.store.table_out import Expected, columns_of, write_table
lazy from gasbfo.study.calibration import calibration
lazy from gasbfo.study.consult import Consultant
lazy from gasbfo.study.hearing import last_heard, model_source
lazy from gasbfo.surrogate.estimate import estimate_best
lazy from gasbfo.surrogate.forecast import Forecast
lazy from gasbfo.surrogate.noise import Noise

CHAT = "chat"  # the name of a model whose replies are pasted


class StudyView:
    """The half of `Study` that looks at it."""

    def __init__(self, history: History, consultant: Consultant | None) -> None:
        self._history = history
        self._consultant = consultant
        self._owners = Owners(history.file)
        self._search = Search(history, consultant.source if consultant else None)
        self._forecasts = Forecasts(history, self._search)

    def __repr__(self) -> str:
        return f"<Study {self.path or 'in memory'}: {self.progress}>"

    @property
    def definition(self) -> Definition:
        with self._history.reading() as history:
            return history.definition

    @property
    def path(self) -> Path | None:
        return self._history.file.path if self._history.file else None

    @property
    def id(self) -> str:
        """Random, and fixed when the study was created."""
        return self._history.definition.id

    @property
    def seed(self) -> int:
        return self._history.definition.seed

    @property
    def space(self) -> Space:
        return self.definition.space

    @property
    def goals(self) -> Goals:
        return self.definition.goals

    @property
    def settings(self) -> Settings:
        return resolve(self.definition.strategy)

    @property
    def description(self) -> str | None:
        return self.definition.description

    @property
    def budget(self) -> int | None:
        """The total cost in full evaluations, or None for no limit. Assign to change it."""
        return self.definition.budget

    @budget.setter
    def budget(self, budget: int | None) -> None:
        with self._history.writing() as change:
            revise.update(change, self._history, budget=None if budget is None else whole("budget", budget, 1))

    @property
    def trials(self) -> list[Trial]:
        """All trials by number, pending and dropped ones included."""
        with self._history.reading() as history:
            return list(history.trials.values())

    @property
    def pending(self) -> list[Trial]:
        with self._history.reading() as history:
            return list(history.pending.values())

    @property
    def spent(self) -> float:
        """The cost of all trials but the dropped ones, in full evaluations. A pending one may yet cost less."""
        with self._history.reading() as history:
            return history.spent

    @property
    def finished(self) -> int:
        """How many trials are complete, pruned or failed."""
        with self._history.reading() as history:
            return len(history.finished)

    @property
    def cost(self) -> float:
        """What those have cost, in full evaluations."""
        with self._history.reading() as history:
            return history.finished_cost

    @property
    def best(self) -> Trial | None:
        """The best feasible observation. None if there is none, or with several objectives."""
        with self._history.reading() as history:
            return history.best

    @property
    def pareto(self) -> list[Trial]:
        """The feasible trials that no other beats in every objective, best first in the first objective."""
        with self._history.reading() as history:
            feasible, goals = [trial for trial in history.finished if trial.feasible], history.definition.goals
        if not feasible:
            return []
        losses = goals.signs * np.array([[trial.metrics[name] for name in goals.names] for trial in feasible])
        front = np.flatnonzero(pareto_mask(losses))
        return [feasible[row] for row in front[np.argsort(losses[front, 0], kind="stable")]]

    @property
    def usage(self) -> Usage | None:
        """What the language model given to this object has spent on the study, or None without one."""
        return self._consultant.usage if self._consultant else None

    def curves(self, trial: Trial | int) -> dict[str, Floats]:
        """The curves that a trial simulated, by name."""
        with self._history.reading() as history:
            matches, curves = history.definition.goals.matches, history.curves(stored(Change(history), trial).number)
        shapes = {
            name: matches[name].shape
            for name in matches.keys() & curves
            if matches[name].values.size == curves[name].size
        }
        return {name: curve.reshape(shapes.get(name, -1)).copy() for name, curve in curves.items()}

    def events(self, kind: str | None = None) -> list[Event]:
        """The audit log, or its entries of one kind, oldest first."""
        return self._history.events(kind)

    def record(self, kind: str, data: dict[str, Any], trial: int | None = None) -> None:
        """Add JSON-able data to the audit log."""
        self._history.record(kind, data, trial)

    def archive(self) -> Archive:
        """The trials as the search sees them."""
        with self._history.reading():
            return self._search.archive()

    def running(self) -> set[int]:
        """The numbers of the trials that a live run holds."""
        with self._history.reading() as history:
            held = {trial.number for trial in history.pending.values() if trial.owner}
            return held - {trial.number for trial in self._owners.orphans(history.pending.values())}

    def snapshot(self) -> Snapshot:
        """All that a report shows, read at one moment."""
        with self._history.reading():
            return Snapshot(
                self.definition, self.result(), self.events(), self.archive(), self.progress, self.running(), self.path
            )

    def prompt(self, by: str | None = None) -> str:
        """The text that a language model would be sent now. Nothing is sent: paste it into a chat, and see `reply`.

        It reminds the model `by` of its earlier advice: by default the study's `llm`, or else the last to reply.
        """
        with self._history.reading() as history:
            spent = math.ceil(history.spent)
            remaining = max(0, (history.definition.budget or 0) - spent)
            without_memory = Digest(0, len(self.space.names), spent, remaining, 1, (), (), ())
            return self._question(without_memory, None if by is None else model_source(by))[0]

    def report(self, path: str | PathLike[str] | None = None) -> Path:
        """Write the study as one HTML page that needs no network, and return its path."""
        return Report(self).write(path)

    def result(self, message: str = "", *, success: bool | None = None, estimate: bool = True) -> Result[Self]:
        """What the study has found so far. `message` is why a run stopped; `estimate=False` fits no model."""
        with self._history.reading() as history:
            definition, trials, best, pareto = history.definition, self.trials, history.best, self.pareto
            finished, cost, sentences = list(history.finished), history.finished_cost, [message or self.progress]
            advice = accounts(history, self._search.archive)
            related = self._search.knowledge.accounts(self._search.archive()) if definition.related else []
        recommended, fun, interval = best, best.value if best else None, None
        if estimate and best and (found := self._estimate()):
            recommended, fun, interval = found
        if not pareto and any(trial.state == "complete" and not trial.is_cheap for trial in finished):
            sentences.append(f"No trial is feasible: {obstacle(definition, finished)}.")
        elif not pareto and any(trial.state != "failed" for trial in finished):
            sentences.append("No trial has run in full yet.")
        elif not pareto and finished and finished[0].message.strip() not in message:
            sentences.append(f"Every evaluation failed, the first with: {finished[0].message}")
        spend = self.usage or usage(self._history)
        consulted = self._consultant is not None or spend.requests or spend.consultations
        guards: Counter[str] = Counter(spend.guards)
        for event in self.events("guard"):
            guards[event.data["guard"]] += event.data["count"]
        if not (consulted and resolve(definition.strategy).anonymous):
            del guards["winsorise"], guards["weight clip"]  # routine steps of the numeric condenser
        return Result(
            x=recommended and recommended.params,
            fun=fun,
            interval=interval,
            recommended=recommended,
            best=best,
            nfev=len(finished),
            cost=cost,
            success=bool(pareto) and success is not False,
            message=" ".join(filter(None, [*sentences, spend.trouble])),
            objectives=dict(definition.goals.objectives),
            pareto=pareto,
            trials=trials,
            usage=spend if consulted else None,
            guards=dict(+guards),
            advice=advice,
            related=related,
            descriptors={name: table for name, table in definition.space.tables.items() if table.from_model},
            calibration=self._calibration(recommended) if estimate and definition.goals.matches else None,
            study=self,
        )

    def predict(self, points: Any, metric: str | None = None) -> Forecast:
        """The expected true value of a metric at each point, and its 95% interval: arrays `mean`, `low` and `high`.

        `points` is a dict, a list of dicts or trials, a data frame, a dict of columns, or an array. `metric` is any
        that was told; by default, the sole objective.
        """
        return self._forecasts.predict(points, metric)

    def expected(self, trials: Sequence[Trial]) -> Expected:
        """What a sheet of these pending trials shows of each objective and limited metric that can be predicted."""
        return self._forecasts.expected(trials)

    def to_frame(self) -> pd.DataFrame:
        """One row per trial, with the columns of an exported table."""
        with needs_extra("report"):
            return pd.DataFrame(columns_of(self.definition, self.trials))

    def export_table(self, path: str | PathLike[str], trials: list[Trial] | None = None, *, decimal: str = ".") -> None:
        """Write the trials, or those given, to a new CSV or xlsx file. A decimal comma brings semicolons.

        A table of pending trials is a form to fill in, and also shows what is expected of each.
        """
        trials = self.trials if trials is None else trials
        write_table(Path(path), self.definition, trials, decimal, self.expected(trials))

    def _estimate(self) -> tuple[Trial, float, tuple[float, float]] | None:
        """Under noise: the trial that is best by the model's estimate, that estimate, and its interval."""
        with self._history.reading() as history:
            definition, archive = history.definition, self._search.archive()
            trials = [history.trials[number] for number in archive.number.tolist()]
        feasible = np.array([trial.feasible for trial in trials], dtype=bool)
        found = estimate_best(definition.space.domain, archive, feasible)
        if found is None:
            return None
        mean, *ends = (definition.goals.signs[0] * np.array(found[1:])).tolist()
        return trials[found.row], mean, (min(ends), max(ends))

    def _calibration(self, fit: Trial | None) -> Calibration:
        with self._history.reading() as history:
            return calibration(history, self._search.archive(residuals=True), fit)

    def _question(self, digest: Digest, source: str | None = None) -> tuple[str, Form]:
        """The prompt for a model, and the form of its reply. An anonymous one shows only the digest."""
        with self._history.reading() as history:
            if self.settings.anonymous:
                return anonymous_prompt(digest), unit_form(digest.dimension)
            source = source or (self._consultant.source if self._consultant else last_heard(history))
            budget, archive = history.definition.budget, self._search.archive()
            own = (each for each in accounts(history, lambda: archive) if each.source == source)
            background = Background(
                left=None if budget is None else max(0, int(budget - history.spent)),
                noise=Noise(archive, np.isfinite(archive.y)).level.tolist() if len(archive.y) else [],
                account=next(own, None),
                related=self._related(archive),
            )
            prompt = described_prompt(self.space, self.goals, self.description, self.trials, background)
            return prompt, described_form(self.space)

    def _related(self, archive: Archive) -> list[tuple[Point, str]]:
        """The best setting and the verdict of each related study that is of use, the most trusted first."""
        if not self.definition.related:
            return []
        knowledge, space = self._search.knowledge, self.space
        judged = zip(knowledge.accounts(archive), knowledge.studies, strict=True)
        used = sorted((pair for pair in judged if pair[0].trust is not None), key=lambda pair: -(pair[0].trust or 0))
        return [(study.best(space, self.goals.names), account.verdict) for account, study in used]

    def _spent_out(self, held: Point = {}) -> bool:  # noqa: B006 (it is only read)
        """Whether the budget has no room for a full evaluation, or for one at a level that is held."""
        return not self._history.can_afford(self._history.definition.level_cost(held))

    @property
    def progress(self) -> str:
        """Where the study stands, in words."""
        with self._history.reading() as history:
            budget, pending, spent_out = history.definition.budget, len(history.pending), self._spent_out()
        waiting = f"; {pending} pending" if pending else ""
        if spent_out:
            return f"The budget of {count(budget or 0, 'evaluation')} is spent{waiting}. Raise it to go on."
        finished = len(history.finished)
        if history.finished_cost != finished:
            total = f" of {budget:,}" if budget else ""
            cost = f"{history.finished_cost:,.2f}{total} full evaluations"
            return f"{count(finished, 'trial')} {plural(finished, 'has', 'have')} cost {cost}{waiting}."
        amount = f"{finished:,} of {count(budget, 'evaluation')}" if budget else count(finished, "evaluation")
        return f"{amount} {plural(finished, 'is', 'are')} finished{waiting}."
