"""What the search makes of Optuna's intermediate values, and a pruner that applies its own cutoffs to them."""

import math
from collections.abc import Sequence
from itertools import pairwise
from statistics import median

import optuna
from optuna.study import StudyDirection
from optuna.trial import FrozenTrial, TrialState

from gasbfo.counts import whole
from gasbfo.store.steps import MOST_STEPS, Cutoffs, is_cut

CUTOFFS = "gasbfo:cutoffs"  # a trial's system attribute, so that any process can prune it
PEERS = 50  # the latest completed trials are enough for a median, and keep a long study quick


class GasbfoPruner(optuna.pruners.BasePruner):
    """Lets a `GasbfoSampler` stop trials early, as `gasbfo.minimize(steps=...)` does. It prunes no other's trials.

    Args:
        steps: How many steps, such as epochs, a full trial has. They may count from 0 or from 1.
    """

    def __init__(self, steps: int) -> None:
        self.steps = whole("steps", steps, 1, MOST_STEPS)

    def prune(self, study: optuna.Study, trial: FrozenTrial) -> bool:
        reports, cutoffs = reports_of(trial), dict(trial.system_attrs.get(CUTOFFS, ()))
        if max(reports, default=0) > self.steps:
            raise ValueError(f"Step {trial.last_step} was reported, but GasbfoPruner has steps={self.steps}.")
        sign = 1 if study.direction == StudyDirection.MINIMIZE else -1
        return has_diverged(trial) or any(
            is_cut(cutoffs, sign, previous, step, reports[step], self.steps)
            for previous, step in pairwise([0, *reports])
        )


def keep_cutoffs(study: optuna.Study, trial: FrozenTrial, cutoffs: Cutoffs) -> None:
    study._storage.set_trial_system_attr(trial._trial_id, CUTOFFS, [list(pair) for pair in cutoffs.items()])


def reports_of(trial: FrozenTrial) -> dict[int, float]:
    """Its intermediate values in order, by steps that count from 1."""
    shift = 0 in trial.intermediate_values
    return {step + shift: value for step, value in sorted(trial.intermediate_values.items())}


def has_diverged(trial: FrozenTrial) -> bool:
    return trial.last_step is not None and not math.isfinite(trial.intermediate_values[trial.last_step])


def was_stopped_early(trial: FrozenTrial) -> bool:
    """Whether it was pruned for its progress. Without a value, that is how objectives refuse a setting."""
    return trial.state == TrialState.PRUNED and trial.last_step is not None and not has_diverged(trial)


def expected_value(pruned: FrozenTrial, completed: Sequence[FrozenTrial], direction: StudyDirection) -> float:
    """What it would have come to, had it gained from its last step on what the completed trials did. NaN without any.

    As its pruner saw no promise in it, that is no better than their median.
    """
    finals = [trial.values[0] for trial in completed if math.isfinite(trial.values[0])]
    if not finals:
        return math.nan
    last, worse_of = max(pruned.intermediate_values), max if direction == StudyDirection.MINIMIZE else min
    gains = [
        trial.values[0] - curve[last if last in curve else min(curve, key=lambda step: abs(step - last))]
        for trial in completed[-PEERS:]
        if (curve := trial.intermediate_values)
    ]
    gain = median([each for each in gains if math.isfinite(each)] or [0.0])
    return worse_of(pruned.intermediate_values[last] + gain, median(finals))
