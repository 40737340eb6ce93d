"""Why a study has nothing to recommend."""

import numpy as np

from gasbfo.space.messages import listed
from gasbfo.store.definition import Definition
from gasbfo.store.trial import Trial


def obstacle(definition: Definition, finished: list[Trial]) -> str:
    """What keeps every complete trial from being feasible."""
    goals = definition.goals
    allowed = [trial for trial in finished if trial.state == "complete" and definition.admits(trial)]
    broken = np.array([goals.violations(trial.point, trial.metrics) > 0 for trial in allowed])
    if not allowed or not broken.any(1).all():
        return "none is inside the bounds and meets every constraint"
    always = broken.all(0)
    labels = dict.fromkeys(
        goals.constraint_labels[j] for j in np.flatnonzero(always if always.any() else broken.any(0))
    )
    return f"none meets {listed(labels)}{' together' * (not always.any())}"
