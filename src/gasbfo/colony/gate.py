"""The budget manager's gate (Eq. 10): the only place that spends an evaluation."""

import math
from dataclasses import dataclass

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony.design import untried
from gasbfo.colony.strain import Offer, Scene


@dataclass(frozen=True)
class Admission:
    """A point to evaluate, and why: "improvement", "stall" or "confidence"."""

    x: Floats
    reason: str
    candidate: int | None = None  # its row in the offer


def admit(scene: Scene, offer: Offer, idle: int) -> Admission | None:
    """At most one feasible point, untried unless the offer repeats, after `idle` iterations that admitted none."""
    channel = scene.state.channel
    if channel.order is not None:
        ordered, channel.order = scene.box.repair(np.array([channel.order])), None
        if (untried(ordered, scene.tried) & ~scene.crowded(ordered)).any():
            return Admission(ordered[0], "confidence")
    threshold = scene.settings.threshold * (1 - scene.progress)
    for i in (-offer.log_improvement).argsort(kind="stable").tolist():
        promising = threshold <= 0 or offer.log_improvement[i] >= math.log(threshold)
        if offer.log_improvement[i] == -np.inf or (not promising and idle < scene.settings.patience):
            break
        if offer.repeats or untried(offer.x[i : i + 1], scene.tried)[0]:
            return Admission(offer.x[i], "improvement" if promising else "stall", i)
    return None
