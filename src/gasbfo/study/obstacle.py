"""Why a study has nothing to recommend."""

import numpy as np

from gasbfo.space.goals import Goals
from gasbfo.space.messages import listed
from gasbfo.store.definition import Definition
from gasbfo.store.trial import Trial, describe_waiting, partly_measured


def obstacle(definition: Definition, finished: list[Trial]) -> str:
    """What keeps every complete trial from being feasible."""
    goals = definition.goals
    allowed = [
        trial for trial in finished if trial.state == "complete" and not trial.is_cheap and definition.admits(trial)
    ]
    judged = [trial for trial in allowed if goals.can_judge(trial.metrics)]
    unjudged = [trial for trial in allowed if not goals.can_judge(trial.metrics)]
    reasons = []
    if partly_measured(unjudged):
        reasons.append(describe_waiting(finished))
    if undefined := dict.fromkeys(name for trial in unjudged for name in goals.undefined(trial.metrics)):
        reasons.append(f"the formula for {listed(undefined)} is undefined, as in a division by zero")
    if judged or not reasons:
        reasons.append("of the others, " * bool(reasons) + _unmet(goals, judged))
    return "; ".join(reasons)


def _unmet(goals: Goals, allowed: list[Trial]) -> str:
    broken = np.array([goals.violations(trial.point, trial.metrics) > 0 for trial in allowed])
    if not allowed or not broken.any(1).all():
        return "none is inside the bounds and meets every constraint"
    always = broken.all(0)
    labels = dict.fromkeys(
        goals.constraint_labels[j] for j in np.flatnonzero(always if always.any() else broken.any(0))
    )
    return f"none meets {listed(labels)}{' together' * (not always.any())}"
