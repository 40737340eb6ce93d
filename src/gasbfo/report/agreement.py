"""The results of each cheaper level, beside those of the same settings in full."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import median_low

import numpy as np
from msgspec.structs import replace

from gasbfo.arrays import Floats
from gasbfo.report import words
from gasbfo.report.facts import Facts
from gasbfo.report.magnitude import unit_of
from gasbfo.report.model import learn
from gasbfo.store.trial import Trial, point_key
from gasbfo.surrogate.forecast import Forecaster

FEWEST = 5  # settings that tell; with four, chance alone orders one study in 24 perfectly
MOST_MODELS = 4  # of cheaper levels; each takes up to a few seconds
MOST_SETTINGS = 1_000  # whose pairs are compared, which then take a few megabytes


@dataclass(frozen=True)
class Agreement:
    level: str  # as in "mesh = coarse"
    objective: str
    cheap: Floats  # (n,) by setting
    full: Floats  # (n,)
    modelled: bool = False  # `cheap` is what a model of that level's results expects

    @property
    def settings(self) -> int:
        return len(self.full)

    @cached_property
    def concordance(self) -> float:
        """Of the pairs that differ in full, the share that this level puts in the same order. A tie counts half."""
        cheap, full = self.cheap[-MOST_SETTINGS:], self.full[-MOST_SETTINGS:]
        lower = np.less.outer(full, full)
        scores = np.less.outer(cheap, cheap) + np.equal.outer(cheap, cheap) / 2
        return float(scores[lower].mean()) if lower.any() else 0.5

    @property
    def offset(self) -> float:
        return median_low(cheap - full for cheap, full in zip(self.cheap.tolist(), self.full.tolist(), strict=True))


def agreements(facts: Facts) -> list[Agreement]:
    """One for each cheaper level and objective, those that rest on most settings first."""
    if not (levels := facts.space.fidelity):
        return []
    by_level = defaultdict(list)
    for trial in (trial for trial in facts.tried if trial.is_cheap):
        by_level[words.setting(facts.space, {levels.name: trial.point[levels.name]})].append(trial)
    in_full = {objective: _by_setting(facts, facts.done, objective) for objective in facts.goals.names}
    found: list[Agreement] = []
    for level, trials in sorted(by_level.items(), key=lambda pair: -len(pair[1])):
        for objective, full in in_full.items():
            cheap = _by_setting(facts, trials, objective)
            both = [setting for setting in cheap if setting in full]
            measured = Agreement(
                level, objective, np.array([cheap[s] for s in both]), np.array([full[s] for s in both])
            )
            needs_model = len(both) < FEWEST <= len(full) and len(found) < MOST_MODELS
            found.append((needs_model and _modelled(facts, level, objective, trials)) or measured)
    return sorted(found, key=lambda each: -each.settings)


def _modelled(facts: Facts, level: str, objective: str, trials: list[Trial]) -> Agreement | None:
    """The search often runs a neighbour of a screened setting, rather than that itself. None without a good model."""
    space = facts.space
    as_full = [replace(t, cost=1.0, point=space.at_full_level(space.without_fidelity(t.point))) for t in trials]
    forecaster, k = Forecaster(facts.definition, as_full, objective, ()), facts.goals.names.index(objective)
    unit, sign = unit_of(forecaster.modelled) if forecaster.settings else 1.0, facts.goals.signs[k]
    model, rows = learn(forecaster, facts.box, sign, unit), np.isfinite(facts.loss[:, k])
    if not (model and model.trusted):
        return None
    return Agreement(level, objective, forecaster.mean(facts.x[rows]), facts.values[rows, k], modelled=True)


def _by_setting(facts: Facts, trials: list[Trial], objective: str) -> dict[str, float]:
    """Of repeats, the median."""
    results = defaultdict(list)
    for trial in trials:
        if trial.state == "complete" and objective in trial.metrics:
            results[point_key(facts.space.without_fidelity(trial.point))].append(trial.metrics[objective])
    return {setting: median_low(values) for setting, values in results.items()}
