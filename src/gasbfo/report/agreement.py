"""The results of each cheaper level, beside those of the same settings in full."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from statistics import median_low

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.known.levels import without_fidelity
from gasbfo.report import words
from gasbfo.report.facts import Facts
from gasbfo.store.trial import Trial, point_key

MOST_SETTINGS = 1_000  # whose pairs are compared, which then take a few megabytes


@dataclass(frozen=True)
class Agreement:
    level: str  # as in "mesh = coarse"
    objective: str
    cheap: Floats  # (n,) by setting
    full: Floats  # (n,)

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


def setting_of(facts: Facts, trial: Trial) -> str:
    """Equal for trials that differ only in their level."""
    return point_key(without_fidelity(facts.space, trial.point))


def agreements(facts: Facts) -> list[Agreement]:
    """One for each cheaper level and objective, those that rest on most settings first."""
    if not (levels := facts.space.fidelity):
        return []
    by_level = defaultdict(list)
    for trial in (trial for trial in facts.tried if trial.is_cheap):
        by_level[words.setting(facts.space, {levels.name: trial.point[levels.name]})].append(trial)
    found = []
    for objective in facts.goals.names:
        full = _by_setting(facts, facts.done, objective)
        for level, trials in by_level.items():
            cheap = _by_setting(facts, trials, objective)
            pairs = np.array([(value, full[setting]) for setting, value in cheap.items() if setting in full])
            found.append(Agreement(level, objective, *pairs.reshape(-1, 2).T))
    return sorted(found, key=lambda each: -each.settings)


def _by_setting(facts: Facts, trials: list[Trial], objective: str) -> dict[str, float]:
    """Of repeats, the median."""
    results = defaultdict(list)
    for trial in trials:
        if trial.state == "complete" and objective in trial.metrics:
            results[setting_of(facts, trial)].append(trial.metrics[objective])
    return {setting: median_low(values) for setting, values in results.items()}
