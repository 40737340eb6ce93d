"""A sampler for Optuna."""

import math
import secrets
import threading
import zlib
from collections.abc import Container, Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from gasbfo.counts import whole
from gasbfo.extras import needs_extra
from gasbfo.space.space import Space
from gasbfo.store.trial import Trial
from gasbfo.study.setup import settings_of
from gasbfo.study.study import Study, StudyFinished

with needs_extra("optuna"):
    import optuna
    from optuna.distributions import BaseDistribution
    from optuna.trial import FrozenTrial, TrialState

    from gasbfo.integrations.optuna_pruning import (
        GasbfoPruner,
        expected_value,
        keep_cutoffs,
        reports_of,
        was_stopped_early,
    )
    from gasbfo.integrations.optuna_space import Layout, parameter

__all__ = ["GasbfoPruner", "GasbfoSampler"]

LAST_IN_FULL = 2  # trials of a budget, so that what the pruned ones have shown is used


class GasbfoSampler(optuna.samplers.BaseSampler):
    """Use as `optuna.create_study(sampler=GasbfoSampler())`.

    Optuna's storage holds the truth: trials from earlier runs and other processes are read from it.

    Args:
        seed: Makes a sequential run repeatable. Give processes that share a study different seeds, or none.
        budget: The total number of trials that you mean to run, which Optuna does not tell its samplers.
        strategy: As in `gasbfo.minimize`.
    """

    def __init__(self, *, seed: int | None = None, budget: int | None = None, strategy: Any = "default") -> None:
        self._options: dict[str, Any] = {
            "seed": secrets.randbits(32) if seed is None else whole("seed", seed, 0),
            "budget": None if budget is None else whole("budget", budget, 1),
            "strategy": settings_of(strategy),
        }
        self._lock = threading.Lock()
        self._mirror: _Mirror | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self._options

    def __setstate__(self, options: dict[str, Any]) -> None:
        self.__init__(**options)  # type: ignore[misc]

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
        """At random: no completed trial has this parameter yet, or the proposal does not fit its range."""
        rng = np.random.default_rng([self._options["seed"], trial.number, zlib.crc32(param_name.encode())])
        return Space({param_name: parameter(param_distribution)}).decode(rng.random(1))[param_name]

    def _follow(self, study: optuna.Study, trial: FrozenTrial) -> _Mirror:
        study = getattr(study, "_study", study)  # Hyperband shows a sampler only one bracket's trials
        mirror, self._mirror = self._mirror, None  # not kept if Ctrl-C leaves it half updated
        if mirror is None or mirror.source is not study or mirror.pruner is not study.pruner:
            mirror = _Mirror(study, self._options)
        mirror.update(trial.number)
        self._mirror = mirror
        return mirror


class _Mirror:
    """A gasbfo study that follows an Optuna study. It starts afresh when a trial shows a new layout.

    It has steps only under our own pruner. A study with steps runs promising pruned settings again, which another
    pruner would end again. So under those, a pruned trial is told with the value that it was heading for.
    """

    def __init__(self, source: optuna.Study, options: Mapping[str, Any]) -> None:
        self.source, self.pruner = source, source.pruner
        self.layout = Layout([])
        self._options = options
        self._objectives = {f"objective {i}": each.name.lower() for i, each in enumerate(source.directions)}
        self._study: Study | None = None
        pruner = source.pruner if len(self._objectives) == 1 else None  # with several, Optuna takes no steps
        self._steps = pruner.steps if isinstance(pruner, GasbfoPruner) else None
        self._completed: list[FrozenTrial] = []
        self._updated_for: int | None = None
        self._read = 0  # how many of Optuna's trials have been looked at
        self._unfinished: list[int] = []  # those among them that had not finished
        self._pending: dict[int, Trial] = {}  # ours, by Optuna's number
        self._proposed: dict[int, dict[str, Any]] = {}
        self._latest: dict[str, Any] = {}  # the value of each parameter

    def update(self, asking: int) -> None:
        if asking == self._updated_for:
            return
        trials = self.source.get_trials(deepcopy=False)
        news = [*(trials[row] for row in self._unfinished), *trials[self._read :]]
        newly_completed = [trial for trial in news if trial.state == TrialState.COMPLETE]
        self._completed += newly_completed
        if not all(map(self.layout.explains, newly_completed)):
            layout = Layout([trial for trial in trials if trial.state == TrialState.COMPLETE])
            if (layout.spec, layout.constraints) != (self.layout.spec, self.layout.constraints):
                self._restart(layout)
                news = trials
            self.layout = layout
        for trial in news:
            self._latest |= trial.params
            if self._study and trial.number != asking:
                with suppress(ValueError):  # a trial from an earlier objective may have no place in this space
                    self._take(self._study, trial)
        self._unfinished = [trial.number for trial in news if not trial.state.is_finished()]
        self._read, self._updated_for = len(trials), asking

    def _restart(self, layout: Layout) -> None:
        constraints = [f"`constraint {i}` <= 0" for i in range(len(layout.constraints))]
        self._pending = {}
        self._study = None
        if layout.spec:
            self._study = Study(
                layout.spec, objectives=self._objectives, constraints=constraints, steps=self._steps, **self._options
            )

    def _take(self, study: Study, trial: FrozenTrial) -> None:
        params = {name: value for name, value in trial.params.items() if name in self.layout.spec}
        params = self._proposed.get(trial.number, {}) | params
        if not trial.state.is_finished():
            if trial.state == TrialState.RUNNING and trial.number not in self._pending:
                self._pending[trial.number] = study.begin(params)
            return
        self._proposed.pop(trial.number, None)
        ours = self._pending.pop(trial.number, None)
        has_value = trial.state == TrialState.COMPLETE or was_stopped_early(trial)
        if has_value and len(params) < len(self.layout.spec):
            # A parameter that was added since counts as having been in the middle of its range.
            params = {name: axis.values(np.array([0.5])).item(0) for name, axis in study.space.axes.items()} | params
        evaluated = params if ours and params != ours.point else None
        if self._steps and trial.intermediate_values:
            if ours and evaluated:  # `prune` cannot move a trial to another point
                study.drop(ours)
                ours = evaluated = None
            ours = ours or study.begin(params)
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
            ours = self._pending[trial.number] = study.ask(fixed, full=0 < left <= LAST_IN_FULL)
        except StudyFinished:
            return None
        if ours.cutoffs:
            keep_cutoffs(self.source, trial, ours.cutoffs)
        self._proposed[trial.number] = ours.point
        return ours.point
