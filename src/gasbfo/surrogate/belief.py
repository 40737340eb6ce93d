"""Trends in the surrogate: each is a feature of the mean, whose weight the results decide."""

from collections.abc import Sequence

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.domain import Domain
from gasbfo.surrogate import transfer
from gasbfo.surrogate.effects import Outlook
from gasbfo.surrogate.training import TrainingSet

KEENNESS = 2.0  # times as much as a related study's, does the evidence count: an opinion has no results behind it
FADING = 25  # results, by which belief has halved: what is right is then learnt, and what is not is let go

# A weight is how far the results' grades move for each unit of importance times score.
WEIGHT = 1.0  # of an outlook that is believed. Half or twice as much makes little difference
COMMON_SD, OWN_SD = 0.6, 0.4  # of an outlook's weight, and of each opinion's own part, over the kernel's


def beliefs(outlooks: Sequence[Outlook], data: TrainingSet, domain: Domain) -> Floats:
    """(outlooks,) from 1 for one that ranks the results rightly, to -1 for one that has them the wrong way round.

    No agreement counts as neither, since results gather where an outlook tells them apart least.
    """
    log_odds = KEENNESS * transfer.evidence(outlooks, data, domain, chance=0.0)
    return (2 * transfer.trust(log_odds) - 1) / (1 + (len(data) / FADING) ** 2)


def advised(data: TrainingSet, outlooks: Sequence[Outlook], domain: Domain) -> TrainingSet:
    """The results with the outlooks in their mean: for each, one weight for the whole and one for each opinion."""
    if not outlooks:
        return data

    def features(x: Floats) -> Floats:
        parts = [outlook.parts(x) for outlook in outlooks]
        wholes = [each.sum(1) for each in parts]
        return np.column_stack([*wholes, *parts])

    opinions = sum(len(outlook.effects) for outlook in outlooks)
    precisions = [COMMON_SD**-2] * len(outlooks) + [OWN_SD**-2] * opinions
    expected_weights = WEIGHT * beliefs(outlooks, data, domain)
    return data.with_features(features, precisions, [*expected_weights.tolist(), *[0.0] * opinions])
