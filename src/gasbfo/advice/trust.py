"""What a source of advice has earned. It follows from the trials alone: no claim of confidence enters it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from gasbfo.store.trial import Trial
from gasbfo.surrogate.archive import Archive

FIRST = 3  # evaluations that a new source may buy: a fair hearing, which leaves most of the design
PRIZE = 2  # evaluations that a win earns, so that a source keeps going if every other trial wins
MOST = 5  # that can be saved up: one reply's worth, so that a source that goes wrong soon stops
RIVALS = 3  # results of others that a win must beat, at least: beating one or two is too often luck


@dataclass(frozen=True)
class Trust:
    evaluations: int  # bought so far, pending ones included
    wins: int  # those that were a new best; with several objectives, a new point of the front
    gain: float  # by how much its wins lowered the first objective's best feasible value, in all
    allowance: int  # evaluations that it may buy now
    last_win: int = -1  # trial numbers
    last_loss: int = -1


def trust(archive: Archive, source: str, spoke: Iterable[int], finished: Iterable[Trial] = ()) -> Trust:
    """Replay a source's account. `spoke` has the trial numbers from which it gave new advice.

    Each evaluation costs one, and a win earns `PRIZE`. New advice can always buy one, so a source can recover.
    A win beats the earlier results and the whole design, since coming first is no merit. A trial among the `finished`
    that was pruned or run at a cheaper level is in no archive, and counts as a loss.
    """
    y, sources = archive.y, np.array(archive.source, dtype=object)
    own = sources == source
    design = (sources == "design") | (~own & (np.cumsum(~own) <= RIVALS))  # advice may have cut the design short
    violation = np.where(np.isnan(np.hstack([y, archive.g])).any(1), np.inf, np.maximum(archive.g, 0).sum(1))
    news = sorted(set(spoke), reverse=True)
    allowance, wins, gain, last_win, last_loss = FIRST, 0, 0.0, -1, -1
    rows = dict(zip(archive.number[own].tolist(), np.flatnonzero(own).tolist(), strict=True))
    in_order = [t.number for t in finished if t.number in rows or (t.source == source and _is_cut_short(t))]
    bought = in_order or list(rows)
    for number in bought:
        while news and news[-1] <= number:
            news.pop()
            allowance = max(allowance, 1)
        allowance = max(allowance - 1, 0)
        if (row := rows.get(number)) is None:
            last_loss = max(last_loss, number)
            continue
        rivals = design | (np.arange(len(y)) < row)
        as_good = np.where(violation == violation[row], (y <= y[row]).all(1), violation < violation[row])
        failed, untested = violation[row] == np.inf, (rivals & ~own).sum() < RIVALS
        if failed or untested or (rivals & as_good).any():
            last_loss = max(last_loss, number)
            continue
        allowance, wins = min(allowance + PRIZE, MOST), wins + 1
        last_win = max(last_win, number)
        if (feasible := rivals & (violation == 0)).any():
            gain += max(float(y[feasible, 0].min() - y[row, 0]), 0.0)
    pending = archive.pending_source.count(source)
    left = max(allowance, 1 if news else 0) - pending
    return Trust(len(bought) + pending, wins, gain, max(left, 0), last_win, last_loss)


def _is_cut_short(trial: Trial) -> bool:
    return trial.state == "pruned" or trial.cost < 1
