"""The evaluations that peers need to reach the subject's mean regret, over those that it used."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gasbfo.arrays import Floats
from gasbfo.bench.analysis.table import Table
from gasbfo.bench.methods.catalogue import get_method

BASELINE = "random"
RESAMPLES = 2000  # leaves 50 beyond each end of a 95% interval
ROUNDING = 1e-12  # equal losses are common on plateaus, and their means may differ in the last digits


class Bounded(NamedTuple):
    """A number for each mean curve. It is only a lower bound where `over` is true."""

    value: Floats
    over: Any

    def shown(self, index: int = 0) -> str:
        digits = np.format_float_positional(self.value[index], precision=2, trim="-")
        return f"over {digits}" if self.over[index] else digits

    def interval(self) -> str:
        """The middle 95% of all but the first, which is the estimate."""
        order = 1 + np.lexsort((self.over[1:], self.value[1:]))
        tail = len(order) // 40
        return f"{self.shown(order[tail])} to {self.shown(order[-1 - tail])}"


def savings(runs: pd.DataFrame, subject: str) -> Iterator[Table]:
    title = f"Evaluations saved by {subject}"
    ours, peers = _contestants(runs, subject)
    scales = _scales(runs)
    contestants = [*ours.values(), *peers.values()]
    tasks = [task for task in scales.index if all(task in set(part.problem) for part in contestants)]
    if not (ours and peers and tasks):
        stored = runs.groupby(["method", "budget"], sort=False).size().to_frame("runs")
        yield Table(title, stored, f"A saving needs runs of {subject} and of {BASELINE} search on the same task.")
        return
    our_curves = {budget: _mean_curves(part, scales[tasks]) for budget, part in ours.items()}
    peer_curves = {peer: _mean_curves(part, scales[tasks]) for peer, part in peers.items()}
    note = (
        f"Regret is 0 at the best known value and 1 at the median of {BASELINE} search's evaluations; means over "
        f"seeds, then over {len(tasks)} of {runs.problem.nunique()} tasks. A peer needs so many evaluations to reach "
        "our regret. The saving is the least of these over our budget, and its interval resamples each task's seeds. "
        '"over": the record ends first.'
    )
    yield Table(title, _by_budget(_over_tasks(our_curves), _over_tasks(peer_curves)), note)
    note = "Against the best peer on each task, which no user could pick in advance."
    yield Table(f"{title} on each task", _by_task(our_curves, peer_curves, tasks), note)


def _contestants(runs: pd.DataFrame, subject: str) -> tuple[dict[int, pd.DataFrame], dict[str, pd.DataFrame]]:
    """Our runs by budget, and each peer's longest. Only a peer that ignores its budget can be read at every count."""
    peers = {
        method: part[part.budget == part.budget.max()]
        for method, part in runs.groupby("method", sort=False)
        if method != subject and get_method(method).anytime
    }
    record = max((part.budget.max() for part in peers.values()), default=0)
    ours = dict(iter(runs[runs.method == subject].groupby("budget")))
    shorter = {budget: part for budget, part in ours.items() if budget < record}  # the others can show no gain
    return shorter or ours, peers


def _scales(runs: pd.DataFrame) -> pd.Series:
    """The gap that is a regret of 1, for each task on which random search's median is finite and not the best."""
    baseline = runs[runs.method == BASELINE]
    longest = baseline[baseline.budget == baseline.budget.max()]
    medians = {
        task: np.median(np.concatenate(list(gaps))) for task, gaps in longest.groupby("problem", sort=False).gaps
    }
    return pd.Series({task: median for task, median in medians.items() if 0 < median < np.inf}, dtype=float)


def _mean_curves(runs: pd.DataFrame, scales: pd.Series) -> Floats:
    """Mean regrets as (task, 1 + RESAMPLES, evaluation): over the seeds as they are, then over resamples of them.

    Methods with equally many seeds get the same resamples, which keeps a seed's runs together.
    """
    means = []
    for index, (task, scale) in enumerate(scales.items()):
        on_task = runs[runs.problem == task]
        curves, seeds = np.stack(list(on_task.curve)), len(on_task)
        worst = max(scale, on_task.gap.max(), curves[np.isfinite(curves)].max(initial=0))
        regrets = np.minimum(curves, worst) / scale  # a curve is infinite until its first success
        evenly = np.full(seeds, 1 / seeds)
        resampled = np.random.default_rng(index).multinomial(seeds, evenly, RESAMPLES) / seeds
        means.append(np.vstack([evenly, resampled]) @ regrets)
    return np.stack(means)


def _over_tasks[K](curves: Mapping[K, Floats]) -> dict[K, Floats]:
    return {key: by_task.mean(axis=0) for key, by_task in curves.items()}


def _needed(ours: Floats, peer: Floats) -> Bounded:
    """The evaluations that each of the peer's curves takes to come down to the end of ours."""
    reached = peer <= ours[:, -1:] + ROUNDING
    over = ~reached.any(axis=1)
    return Bounded(np.where(over, peer.shape[1], reached.argmax(axis=1) + 1), over)


def _saving(ours: Floats, peers: Mapping[str, Floats]) -> Bounded:
    """Against the peer that needs the fewest evaluations."""
    counts = [_needed(ours, peer) for peer in peers.values()]
    fewest = np.min([count.value for count in counts], axis=0)
    over = np.all([count.over | (count.value > fewest) for count in counts], axis=0)
    return Bounded(fewest / ours.shape[1], over)


def _by_budget(ours: Mapping[int, Floats], peers: Mapping[str, Floats]) -> pd.DataFrame:
    saved = {budget: _saving(curves, peers) for budget, curves in ours.items()}
    rows: dict[int | str, dict[str, Any]] = {}
    for budget, curves in ours.items():
        row = {"our regret": curves[0, -1]}
        for name, peer in peers.items():
            row[f"{name} regret"] = peer[0, budget - 1] if budget <= peer.shape[1] else np.nan
            row[f"{name} needs"] = _needed(curves, peer).shown()
        rows[budget] = row | _with_interval(saved[budget])
    values, overs = zip(*saved.values(), strict=True)
    mean = Bounded(np.exp(np.log(values).mean(axis=0)), np.any(overs, axis=0))
    rows["geometric mean"] = _with_interval(mean)
    return pd.DataFrame(rows.values(), index=pd.Index(rows, name="budget"))


def _with_interval(saving: Bounded) -> dict[str, str]:
    return {"saving": saving.shown(), "95% interval": saving.interval()}


def _by_task(ours: Mapping[int, Floats], peers: Mapping[str, Floats], tasks: list[str]) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    estimates = {name: peer[:, 0] for name, peer in peers.items()}
    for budget, curves in ours.items():
        saving = _saving(curves[:, 0], estimates)
        columns[f"regret at {budget}"] = curves[:, 0, -1]
        columns[f"saving at {budget}"] = [saving.shown(index) for index in range(len(tasks))]
    return pd.DataFrame(columns, index=pd.Index(tasks, name="task"))
