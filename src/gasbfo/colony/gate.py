"""The budget manager's gate (Eq. 10): the only place that spends an evaluation."""

import numpy as np

from gasbfo.acquisition.swarm import Candidates, untried
from gasbfo.arrays import Floats
from gasbfo.colony.context import Context


def confident_point(context: Context) -> Floats | None:
    """The point (d,) that a confident condenser has asked for, if it is new. It is given once."""
    channel = context.state.channel
    if channel.confident_of is None:
        return None
    x, channel.confident_of = context.box.repair(np.array([channel.confident_of])), None
    return next(iter(x[untried(x, context.tried) & ~context.spacing.crowded(x)]), None)


def admit(context: Context, candidates: Candidates) -> int | None:
    """The best candidate that may be evaluated, if it promises enough or the stall guard's patience is at an end."""
    threshold, values = context.settings.threshold * (1 - context.progress), candidates.log_acquisition
    stalled = context.state.idle >= context.settings.patience
    for i in np.argsort(-values, kind="stable").tolist():
        promising = not threshold or values[i] >= np.log(threshold)
        if values[i] == -np.inf or not (promising or stalled):
            break
        if candidates.repeats or untried(candidates.x[i : i + 1], context.tried)[0]:
            context.audit.guard("stall", int(not promising))
            return i
    return None
