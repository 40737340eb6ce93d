"""The subject against its peers, as ratios of gaps on the seeds that both ran."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gasbfo.bench.analysis.scores import FLOOR, evaluations_to, geometric_mean
from gasbfo.bench.analysis.table import Table
from gasbfo.bench.methods.catalogue import get_method

LEVEL = 0.999


def leads(runs: pd.DataFrame, subject: str) -> Iterator[Table]:
    for budget, tier in runs.groupby("budget"):
        ours, peers = tier[tier.method == subject], tier[tier.method != subject]
        if table := _lead_table(ours, peers, f"Lead of {subject} at {budget} evaluations"):
            yield table
        else:
            gaps = _by_problem(tier.assign(gap=tier.gap.clip(lower=FLOOR)), "gap")
            gaps.loc["own CPU, s"] = tier.groupby("method").cpu.mean()
            yield Table(f"Gaps at {budget} evaluations", gaps, "Geometric means over seeds.")


def halves(runs: pd.DataFrame, subject: str) -> Iterator[Table]:
    for budget, ours in runs[runs.method == subject].groupby("budget"):
        peers = runs[(runs.method != subject) & (runs.budget == 2 * budget)]
        if table := _lead_table(ours, peers, f"Lead of {subject} at {budget} evaluations over peers at {2 * budget}"):
            yield table


def failures(runs: pd.DataFrame, subject: str) -> Iterator[Table]:
    for budget, tier in runs.groupby("budget"):
        counts = tier.pivot_table("failures", "problem", "method", sort=False)
        counts.loc["mean"] = counts.mean()
        yield Table(f"Failed evaluations out of {budget}", counts, "Means over seeds.")


def speedup(runs: pd.DataFrame, subject: str) -> Iterator[Table]:
    """How soon the subject's longest run reaches the final gap of the sequential one, if each evaluation takes 1."""
    workers = {method: get_method(method).options.get("workers", 1) for method in runs.method.unique()}
    if subject not in workers or 1 not in workers.values():
        return
    sequential = next(method for method, count in workers.items() if count == 1)
    longest = runs.sort_values("budget", kind="stable").drop_duplicates(["problem", "method", "seed"], keep="last")
    pairs = longest[longest.method == subject].merge(
        longest[longest.method == sequential], on=["problem", "seed"], suffixes=("", "_sequential")
    )
    shares = []
    for pair in pairs.itertuples():
        needed = evaluations_to(max(pair.gap_sequential, FLOOR), pair.curve)
        shares.append(np.ceil(needed / workers[subject]) / pair.budget_sequential)
    table = pairs.assign(share=shares).groupby("problem", sort=False)[["gap_sequential", "gap", "share"]].median()
    table.columns = ["sequential gap", "parallel gap", "share of the time"]
    table.loc["median", "share of the time"] = table["share of the time"].median()
    yield Table(
        f"Time for {subject} to reach the final gap of {sequential}",
        table,
        "On a simulated clock with equal evaluation times; medians over seeds. inf: not within the parallel budget.",
    )


def _lead_table(ours: pd.DataFrame, peers: pd.DataFrame, title: str) -> Table | None:
    pairs = peers.merge(ours, on=["problem", "seed"], suffixes=("", "_ours"))
    if pairs.empty:
        return None
    ratios = _by_problem(pairs.assign(lead=pairs.gap.clip(lower=FLOOR) / pairs.gap_ours.clip(lower=FLOOR)), "lead")
    closest = ratios.min(axis=1)
    table = ratios.assign(**{"best peer": closest})
    table.insert(0, "gap", ours.gap.clip(lower=FLOOR).groupby(ours.problem).agg(geometric_mean))
    table.loc["geometric mean"] = table.agg(geometric_mean)
    times = pairs.groupby("method")[["cpu", "cpu_ours"]].sum()
    table.loc["their CPU over ours"] = times.cpu / times.cpu_ours
    table.loc["shared runs"] = pairs.groupby("method").size()
    note = (
        f"A peer's gap over ours, so higher is better; gaps under {FLOOR} count as {FLOOR}. "
        f"Against the best peer on each problem: {geometric_mean(closest):.3g}x, "
        f"level or ahead on {(closest >= LEVEL).sum()} of {len(closest)}, "
        f"worst on {closest.idxmin()} ({closest.min():.3g}x). Our own CPU: {ours.cpu.mean():.2f} s a run."
    )
    return Table(title, table, note)


def _by_problem(runs: pd.DataFrame, column: str) -> pd.DataFrame:
    return runs.pivot_table(column, "problem", "method", aggfunc=geometric_mean, sort=False)
