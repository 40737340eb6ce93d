"""How the strains share the budget: the paper's reproduction, one level up. It is worked out from the archive alone."""

from collections.abc import Sequence

import numpy as np

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.colony.context import Context
from gasbfo.colony.strain import Strain

WINDOW = 200  # results that count, to bound the time; `DECAY` leaves nothing of older ones
DECAY = 0.92  # a trial is forgotten after about a dozen more, so that the shares follow the search's phases
CONCAVITY = 0.4  # the power of a gain that counts, so that one leap does not outweigh steady progress
EVEN = 0.28  # the share that gains do not decide, as they are rare
PEERS, RANK_DECAY = 20, 0.75  # a result is ranked among so many before it, and a strain's last four or so count
TEMPER = 0.8  # the power of that standing, which would otherwise starve the strains that explore
HEAD_START = 0.5  # middling turns that every strain starts with, so that none is judged by one result
FLOOR = 0.03  # the least share of a strain that has any, so that it can come back
FREED = 0.85  # the share that goes to other scales and basins once the best point has converged
CLOSING = 0.3  # the share that is added at the end for the strain that refines
EARLIEST, QUIET = 18, 8  # convergence takes d and so many results, and is judged over the last d and so many
TRIES = 4  # of the refining strain's, the better half of which must match the best
BASIN = 0.06  # share of the diagonal beyond which results show how deep the best point's basin is
SMALL_GAIN, SMALL_MOVE = 0.006, 0.005  # shares of that depth, and of the diagonal, that no user would pay for


def turn_order(context: Context, strains: Sequence[Strain]) -> list[Strain]:
    """The strains in the order in which they are owed an evaluation, after any that takes over."""
    first = [strain for strain in strains if strain.takes_over()]
    others = [strain for strain in strains if strain not in first]
    sharing = [strain for strain in others if strain.share or strain.share_once_converged()] or others
    if len(sharing) < 2:
        return first + sharing
    archive = context.observations.archive
    finished = archive.source[-WINDOW:]
    proposed = np.array(finished + archive.pending_source) == [[strain.name] for strain in sharing]  # (strains, trials)
    recency = DECAY ** np.arange(proposed.shape[1])[::-1]
    shares = _shares(context, sharing, proposed[:, : len(finished)], recency[: len(finished)])
    return first + [sharing[i] for i in np.argsort((proposed @ recency + HEAD_START) / shares, kind="stable")]


def _shares(context: Context, strains: Sequence[Strain], proposed: Bools, recency: Floats) -> Floats:
    """(strains,) given which of the latest results each has `proposed`, and how much each of those counts."""
    regret = context.observations.regret
    rows, gain = np.arange(len(regret))[-WINDOW:], np.append(0, -np.diff(np.minimum.accumulate(regret)))[-WINDOW:]
    refines, leaves = np.array([(strain.refines, strain.leaves) for strain in strains]).T
    at_home = ~proposed[leaves].any(0) | (gain > 0)

    base = np.array([strain.share for strain in strains])
    health = proposed @ (recency * gain**CONCAVITY) / (proposed @ recency + HEAD_START)
    shares = (1 - EVEN) * _normalised(base * health) + EVEN * _normalised(base)
    shares *= _standing(regret[rows[at_home]], proposed[:, at_home]) ** TEMPER
    shares = _normalised(shares) + FLOOR * (base > 0)
    if (later := np.array([strain.share_once_converged() for strain in strains])).any():
        freed = FREED * _convergence(context, rows[at_home], rows[proposed[refines].any(0)])
        shares = (1 - freed) * shares + freed * _normalised(later)
    return shares + CLOSING * context.closing * refines


def _normalised(weights: Floats) -> Floats:
    return weights / (weights.sum() or 1)


def _standing(regret: Floats, proposed: Bools) -> Floats:
    """(strains,) the chance that a strain's result beats two recent ones. Ranks are a steadier sign than rare gains."""
    rows = np.arange(len(regret))
    peers = np.append(np.full(PEERS, -np.inf), regret)[rows[:, None] + np.arange(PEERS)]  # (n, PEERS)
    beaten = ((regret[:, None] < peers).sum(1) + 0.5) / (np.minimum(rows, PEERS) + 1)  # the share of its peers
    later_turns = proposed.sum(1, keepdims=True) - proposed.cumsum(1)
    weights = proposed * RANK_DECAY**later_turns
    return (weights @ beaten**2 + HEAD_START * 0.5**2) / (weights.sum(1) + HEAD_START)


def _convergence(context: Context, at_home: Ints, refining: Ints) -> float:
    """Near 1 if the best has hardly gained or moved over the last rows `at_home`, and `refining` ones match it."""
    observations, d = context.observations, context.box.d
    if len(at_home) <= d + EARLIEST:
        return 0.0
    x, regret = observations.archive.x, observations.regret
    distance = np.linalg.norm(x - x[observations.ranked[0]], axis=1) / d**0.5
    earlier_best = regret[: at_home[-d - QUIET]].argmin()
    depth = max(regret[distance > BASIN].min(initial=1.0), np.finfo(float).tiny ** 0.5)
    unrest = regret[earlier_best] + np.sort(regret[refining[-TRIES:]])[: TRIES // 2].sum()
    return float(1 / (1 + (unrest / (SMALL_GAIN * depth)) ** 2 + (distance[earlier_best] / SMALL_MOVE) ** 2))
