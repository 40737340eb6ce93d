"""A sampler for Optuna."""

import math
import secrets
import threading
import zlib
from collections.abc import Container, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from msgspec.structs import replace

from gasbfo.advice.suggestions import Advice
from gasbfo.counts import whole
from gasbfo.extras import needs_extra
from gasbfo.llm.model import LLM, without_keys
from gasbfo.space.messages import shown
from gasbfo.store.trial import GUESS, MODEL, Event, Trial
from gasbfo.study.setup import settings_of
from gasbfo.study.study import StudyFinished
lazy from gasbfo.advice.accounts import Account
lazy from gasbfo.advice.usage import Usage, usage
lazy from gasbfo.study.consult import Consultant

with needs_extra("optuna"):
    import optuna
    from optuna.distributions import BaseDistribution
    from optuna.trial import FrozenTrial, TrialState

    from gasbfo.integrations.optuna_guesses import Guesses
    from gasbfo.integrations.optuna_journal import Journal, Replica
    from gasbfo.integrations.optuna_pruning import (
        GasbfoPruner,
        expected_value,
        keep_cutoffs,
        reports_of,
        was_stopped_early,
    )
    from gasbfo.integrations.optuna_space import Layout

__all__ = ["GasbfoPruner", "GasbfoSampler"]

LAST_IN_FULL = 2  # trials of a budget, so that what the pruned ones have shown is used
SOURCE = "gasbfo:source"  # a trial's system attribute: the strain, person or model that proposed it
GUESSED = "gasbfo:guessed"  # another: the keys of the guesses that it took a value from, for want of a known space


class GasbfoSampler(optuna.samplers.BaseSampler):
    """Use as `optuna.create_study(sampler=GasbfoSampler())`.

    Optuna's storage holds the truth: trials from earlier runs and other processes are read from it.

    Args:
        seed: Makes a sequential run repeatable. Give processes that share a study different seeds, or none.
        budget: The total number of trials that you mean to run, which Optuna does not tell its samplers.
        strategy: As in `gasbfo.minimize`, like `description` and `llm`. A pickle of the sampler holds no key.
        guesses: One or several of `Guess`, `Trend` and `Avoid`, by the names that the objective suggests.
        search_space: Optuna's distributions by name, if you know them. A model then advises the first trial too.
    """

    def __init__(
        self,
        *,
        seed: int | None = None,
        budget: int | None = None,
        strategy: Any = "default",
        description: str | None = None,
        llm: Any = None,
        guesses: Any = None,
        search_space: Mapping[str, BaseDistribution] | None = None,
    ) -> None:
        if not isinstance(description, str | None):
            raise TypeError(f"description must be text, not {shown(description)}")
        if not isinstance(search_space, Mapping | None):
            raise TypeError(f"search_space must be a dict of Optuna's distributions, not {shown(search_space)}")
        self._guesses = Guesses(guesses)
        self._declared = Layout.declared(search_space or {})
        self._llm = LLM(llm) if isinstance(llm, str) else llm
        self._description = description
        self._options: dict[str, Any] = {
            "seed": secrets.randbits(32) if seed is None else whole("seed", seed, 0),
            "budget": None if budget is None else whole("budget", budget, 1),
            "strategy": settings_of(strategy),
        }
        self._lock = threading.Lock()
        self._mirror: _Mirror | None = None

    def __getstate__(self) -> dict[str, Any]:
        advice = {"description": self._description, "llm": without_keys(self._llm), "guesses": self._guesses.given}
        return self._options | advice | {"search_space": self._declared.distributions}

    def __setstate__(self, options: dict[str, Any]) -> None:
        self.__init__(**options)  # type: ignore[misc]

    def advice(self, study: optuna.Study) -> list[Account]:
        """An account for each source, as in `Result.advice`, with Optuna's trial numbers. No model is called."""
        with self._lock:
            self._guesses.report_absent(study.get_trials(deepcopy=False), is_last=True)
            return _Mirror(study, self, llm=None).accounts()

    def usage(self, study: optuna.Study) -> Usage:
        """What language models have spent on the study, in all its runs and processes."""
        return usage(Journal(study))

    def infer_relative_search_space(self, study: optuna.Study, trial: FrozenTrial) -> dict[str, BaseDistribution]:
        with self._lock:
            distributions = self._follow(study, trial).layout.distributions
        return {name: each for name, each in distributions.items() if not each.single()}

    def sample_relative(
        self, study: optuna.Study, trial: FrozenTrial, search_space: dict[str, BaseDistribution]
    ) -> dict[str, Any]:
        if not search_space:
            return {}
        with self._lock:
            point = self._follow(study, trial).ask(trial, search_space)
        if point is None:  # every point has been tried, but Optuna's loop goes on
            return {name: self.sample_independent(study, trial, name, each) for name, each in search_space.items()}
        return {name: value for name, value in point.items() if name in search_space}

    def sample_independent(
        self, study: optuna.Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """As guessed, or else drawn: no completed trial has this parameter yet, or the proposal does not fit it."""
        rng = np.random.default_rng([self._options["seed"], trial.number, zlib.crc32(param_name.encode())])
        with self._lock:
            if self._guesses.gives_value_for(param_name):
                study = _whole(study)
                trials = study.get_trials(deepcopy=False)
                attributes = trials[trial.number].system_attrs
                proposed = self._mirror.proposed.get(trial.number, {}) if self._mirror else {}
                chosen = proposed | attributes.get("fixed_params", {}) | trial.params
                taken = {each.number: each.system_attrs.get(GUESSED, []) for each in trials}
                own = taken.pop(trial.number)
                elsewhere = [(each.params, taken[each.number]) for each in trials if each.number in taken]
                if found := self._guesses.first_try(param_name, param_distribution, chosen, own, elsewhere):
                    key, guess = found
                    _mark(study, trial, GUESSED, [*own, key])
                    if not attributes.get(SOURCE, "").startswith((GUESS, MODEL)):
                        _mark(study, trial, SOURCE, guess.source)
                    return guess.values[param_name]
            return self._guesses.draw(param_name, param_distribution, trial, rng)

    def after_trial(
        self, study: optuna.Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        with self._lock:
            if self._guesses.unseen and state == TrialState.COMPLETE:
                is_last = trial.number + 1 == self._options["budget"]
                self._guesses.report_absent(_whole(study).get_trials(deepcopy=False), is_last=is_last)

    def _follow(self, study: optuna.Study, trial: FrozenTrial) -> _Mirror:
        study = _whole(study)
        mirror, self._mirror = self._mirror, None  # not kept if Ctrl-C leaves it half updated
        if mirror is None or mirror.source is not study or mirror.pruner is not study.pruner:
            mirror = _Mirror(study, self, self._llm)
            mirror.prepare(trial.number)
        mirror.update(trial.number)
        self._mirror = mirror
        return mirror


def _whole(study: optuna.Study) -> optuna.Study:
    """Hyperband shows a sampler only one bracket's trials."""
    return getattr(study, "_study", study)


def _mark(study: optuna.Study, trial: FrozenTrial, key: str, value: Any) -> None:
    study._storage.set_trial_system_attr(trial._trial_id, key, value)


class _Mirror:
    """A gasbfo study that follows an Optuna study. It starts afresh when a trial shows a new layout.

    Advice is then replayed between the trials, each piece where it first came, so that every source keeps its record.

    It has steps only under our own pruner. A study with steps runs promising pruned settings again, which another
    pruner would end again. So under those, a pruned trial is told with the value that it was heading for.
    """

    def __init__(self, source: optuna.Study, sampler: GasbfoSampler, llm: Any) -> None:
        self.source, self.pruner = source, source.pruner
        self.layout = sampler._declared
        self._options, self._guesses, self._description = sampler._options, sampler._guesses, sampler._description
        self._journal = Journal(source)
        self._consultant = None if llm is None else Consultant(llm, self._journal)
        self._is_advised = bool(self._consultant or self._guesses.given)
        self._unplayed: dict[str, Event] = {}  # of the journal, oldest first
        self._undeclared: list[tuple[int, Advice]] = []  # guesses, each with the trial from which it applies
        self._numbers: list[int] = []  # Optuna's, of each of our trials
        self._objectives = {f"objective {i}": each.name.lower() for i, each in enumerate(source.directions)}
        self._study: Replica | None = None
        pruner = source.pruner if len(self._objectives) == 1 else None  # with several, Optuna takes no steps
        self._steps = pruner.steps if isinstance(pruner, GasbfoPruner) else None
        self._completed: list[FrozenTrial] = []
        self._updated_for: int | None = None
        self._read = 0  # how many of Optuna's trials have been looked at
        self._unfinished: list[int] = []  # those among them that had not finished
        self._pending: dict[int, Trial] = {}  # ours, by Optuna's number
        self.proposed: dict[int, dict[str, Any]] = {}
        self._latest: dict[str, Any] = {}  # the value of each parameter

    def prepare(self, asking: int) -> None:
        """Before the first evaluation: refuse a bad key, and note from which trial new guesses apply."""
        self._journal.asking = asking
        if self._consultant:
            self._consultant.check()
        if self._guesses.given and (new := self._guesses.keys - self._first_seen().keys()):
            self._journal.write("guesses", {"keys": sorted(new)})

    def _first_seen(self) -> dict[str, int]:
        newest_first = reversed(self._journal.events("guesses"))
        return {key: event.trial or 0 for event in newest_first for key in event.data["keys"]}

    def accounts(self) -> list[Account]:
        following = len(self.source.get_trials(deepcopy=False))
        self.update(following)
        numbers = [*self._numbers, following]

        def renumbered(account: Account) -> Account:
            suggestions = [
                replace(each, since=numbers[each.since], trial=None if each.trial is None else numbers[each.trial])
                for each in account.suggestions
            ]
            trends = [replace(each, since=numbers[each.since]) for each in account.trends]
            return replace(account, suggestions=suggestions, trends=trends)

        return list(map(renumbered, self._study.result(estimate=False).advice)) if self._study else []

    def update(self, asking: int) -> None:
        if asking == self._updated_for:
            return
        self._journal.asking = asking
        trials = self.source.get_trials(deepcopy=False)
        news = [*(trials[row] for row in self._unfinished), *trials[self._read :]]
        newly_completed = [trial for trial in news if trial.state == TrialState.COMPLETE]
        self._completed += newly_completed
        layout = self.layout
        if not all(map(layout.explains, newly_completed)):
            layout = Layout([trial for trial in trials if trial.state == TrialState.COMPLETE])
        is_new = (layout.spec, layout.constraints) != (self.layout.spec, self.layout.constraints)
        if is_new or self._updated_for is None:
            self._restart(layout, asking)
            news = trials
        elif self._consultant:
            self._unplayed = self._journal.read()  # another process may have asked the model
        self.layout = layout
        for trial in news:
            self._latest |= trial.params
            if self._study and trial.number != asking:
                self._advise(self._study, trial.number)
                with suppress(ValueError):  # a trial from an earlier objective may have no place in this space
                    self._take(self._study, trial)
                self._numbers += [trial.number] * (self._study.size - len(self._numbers))
        if self._study:
            self._advise(self._study, math.inf)
        self._unfinished = [trial.number for trial in news if not trial.state.is_finished()]
        self._read, self._updated_for = len(trials), asking

    def _restart(self, layout: Layout, asking: int) -> None:
        constraints = [f"`constraint {i}` <= 0" for i in range(len(layout.constraints))]
        self._pending, self._numbers = {}, []
        self._study = self._journal.replica = None
        if not layout.spec:
            return
        goals: dict[str, Any] = {"objectives": self._objectives, "constraints": constraints, "steps": self._steps}
        self._study = self._journal.replica = Replica(
            layout.spec, llm=self._consultant, description=self._described(layout), **goals, **self._options
        )
        self._unplayed = self._journal.read()
        first_seen = self._first_seen() if self._guesses.given else {}
        placed = [(first_seen.get(key, asking), each) for key, each in self._guesses.placed(self._study.space)]
        self._undeclared = sorted(placed, key=lambda pair: pair[0])

    def _described(self, layout: Layout) -> str | None:
        """The user's words, and their names for what goes by a number here."""
        names = dict(zip(self._objectives, self.source.metric_names or (), strict=False))
        names |= {f"constraint {i}": name for i, name in enumerate(layout.constraints)}
        sentences = [self._description, *(f"`{ours}` is {theirs}." for ours, theirs in names.items())]
        return "\n".join(filter(None, sentences)) or None

    def _advise(self, study: Replica, number: float) -> None:
        """Replay the advice that came before Optuna's trial `number`."""
        if due := [each for first, each in self._undeclared if first <= number]:
            study.declare(due)
            self._undeclared = self._undeclared[len(due) :]
        if events := {key: event for key, event in self._unplayed.items() if (event.trial or 0) <= number}:
            study.absorb(events)
            self._unplayed = {key: event for key, event in self._unplayed.items() if key not in events}

    def _take(self, study: Replica, trial: FrozenTrial) -> None:
        params = {name: value for name, value in trial.params.items() if name in self.layout.spec}
        params = self.proposed.get(trial.number, {}) | params
        source = trial.system_attrs.get(SOURCE)
        if not trial.state.is_finished():
            if trial.state == TrialState.RUNNING and trial.number not in self._pending:
                self._pending[trial.number] = study.replay(params, source or "user")
            return
        self.proposed.pop(trial.number, None)
        ours = self._pending.pop(trial.number, None)
        has_value = trial.state == TrialState.COMPLETE or was_stopped_early(trial)
        if has_value and len(params) < len(self.layout.spec):
            # A parameter that was added since counts as having been in the middle of its range.
            params = {name: axis.values(np.array([0.5])).item(0) for name, axis in study.space.axes.items()} | params
        evaluated = params if ours and params != ours.point else None
        if source and not ours:
            ours = study.replay(params, source)
        if self._steps and trial.intermediate_values:
            if ours and evaluated:  # `prune` cannot move a trial to another point
                study.drop(ours)
                ours = evaluated = None
            ours = ours or study.replay(params, source or "user")
            study.runs.hear(ours, reports_of(trial), {})  # unlike `tell`, this ends no trial
        if not has_value:
            study.fail(ours or params, trial.state.name, params=evaluated)
        elif self._steps and trial.state == TrialState.PRUNED:
            study.prune(ours)
        else:
            study.tell(ours or params, self._metrics(trial), params=evaluated)

    def _metrics(self, trial: FrozenTrial) -> dict[str, float | None]:
        """A constraint that a trial did not set is met, unless it was pruned first: then it is not measured."""
        is_pruned, constraints = trial.state == TrialState.PRUNED, trial.constraints
        values = [expected_value(trial, self._completed, self.source.direction)] if is_pruned else trial.values
        metrics: dict[str, float | None] = dict(zip(self._objectives, values, strict=True))
        for i, key in enumerate(self.layout.constraints):
            excess = max(-1e100, min(constraints.get(key, 0.0), 1e100))
            metrics[f"constraint {i}"] = None if is_pruned and key not in constraints else excess
        return metrics

    def ask(self, trial: FrozenTrial, open_to_us: Container[str]) -> dict[str, Any] | None:
        """Parameters that are not `open_to_us`, as under PartialFixedSampler, are held at their latest values."""
        study = self._study
        if study is None:
            return None
        left = (self._options["budget"] or 0) - trial.number
        if self._steps and study.budget is not None:  # Optuna counts trials, and the study their cost
            study.budget = math.ceil(study.spent) + left if left > 0 else None
        if study.budget is not None and study.spent >= study.budget:
            study.budget = None
        fixed: dict[str, Any] = {}
        withheld = {name: value for name, value in self._latest.items() if name not in open_to_us}
        enqueued = trial.system_attrs.get("fixed_params", {})
        for name, value in (withheld | enqueued).items():
            with suppress(ValueError, TypeError):
                fixed |= study.space.check_fixed({name: value})
        try:
            ours = self._pending[trial.number] = study.ask_and_share(
                self._journal, fixed, full=0 < left <= LAST_IN_FULL
            )
        except StudyFinished:
            return None
        if ours.cutoffs:
            keep_cutoffs(self.source, trial, ours.cutoffs)
        if self._is_advised:
            _mark(self.source, trial, SOURCE, ours.source)
        self._numbers += [trial.number] * (study.size - len(self._numbers))
        self.proposed[trial.number] = ours.point
        return ours.point
