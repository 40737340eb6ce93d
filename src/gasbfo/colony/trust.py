"""What a source of advice has earned. It follows from the trials alone: no claim of confidence enters it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.colony.archive import Archive

FIRST = 3  # evaluations that a new source may buy
PRIZE = 2  # evaluations that a new best earns
MOST = 5  # that can be saved up


@dataclass(frozen=True)
class Trust:
    evaluations: int  # bought so far, pending ones included
    wins: int  # those that were a new best; with several objectives, a new point of the front
    gain: float  # by how much its wins lowered the first objective's best feasible value, in all
    allowance: int  # evaluations that it may buy now


def trust(archive: Archive, source: str, spoke: Iterable[int]) -> Trust:
    """Replay a source's account. `spoke` has the trial numbers from which it gave new advice.

    Each evaluation costs one, and a new best earns `PRIZE`. New advice can always buy one, so a source can recover.
    A result must beat the earlier ones and the whole design, since coming first is no merit.
    """
    sources, violation = np.array(archive.source, dtype=object), violations(archive)
    design, rows = sources == "design", np.flatnonzero(sources == source).tolist()
    news = sorted(set(spoke), reverse=True)
    allowance, wins, gain = FIRST, 0, 0.0
    for row in rows:
        while news and news[-1] <= archive.number[row]:
            allowance, news = max(allowance, 1), news[:-1]
        rivals = design | (np.arange(len(design)) < row)
        won = (
            bool(rivals.any()) and np.isfinite(violation[row]) and not (rivals & as_good(archive, violation, row)).any()
        )
        allowance = min(max(allowance - 1, 0) + PRIZE * won, MOST)
        wins += won
        if won and (feasible := rivals & (violation == 0)).any():
            gain += max(float(archive.y[feasible, 0].min() - archive.y[row, 0]), 0.0)
    pending = archive.pending_source.count(source)
    return Trust(len(rows) + pending, int(wins), gain, max(int(max(allowance, bool(news))) - pending, 0))


def violations(archive: Archive) -> Floats:
    """(n,) how far each trial is from feasible: 0 if it is, and infinite if it failed."""
    return np.where(np.isfinite(archive.y[:, 0]), np.maximum(archive.g, 0).sum(1), np.inf)


def as_good(archive: Archive, violation: Floats, row: int) -> Bools:
    """(n,) which trials are nearer to feasible than this row, or as near and no worse in any objective."""
    return (violation < violation[row]) | ((violation == violation[row]) & (archive.y <= archive.y[row]).all(1))


def standings(archive: Archive) -> Ints:
    """The rows, best first: by violation, then by the first objective."""
    return np.lexsort((archive.y[:, 0], violations(archive)))
