"""What advice is worth: each method against the subject, which had none, on the same problems and seeds."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from gasbfo.arrays import Floats
from gasbfo.bench.analysis.scores import FLOOR, evaluations_to, geometric_mean
from gasbfo.bench.analysis.table import Table

STUCK = 0.9  # a run is stuck if its second half leaves this share of the gap


def advice(runs: pd.DataFrame, subject: str) -> Iterator[Table]:
    for budget, pairs in _paired(runs, subject).groupby("budget"):
        rows = {method: _worth(group) for method, group in pairs.groupby("method", sort=False)}
        yield Table(
            f"Advice against {subject} at {budget} evaluations",
            pd.DataFrame.from_dict(rows, orient="index").rename_axis("method").dropna(axis=1, how="all"),
            "Gap: the final gap over that without advice, so lower is better; a geometric mean, with its 95% interval. "
            "Halfway: the same for the gap after half the budget, so 1 is the same gap in half the evaluations. "
            "Evaluations: those needed to reach the final gap without advice, over those spent without advice; a "
            f"median. Gaps under {FLOOR} count as {FLOOR}, and a run is not charged for what it spends below that.",
        )


def rescues(runs: pd.DataFrame, subject: str) -> Iterator[Table]:
    for budget, pairs in _paired(runs, subject).groupby("budget"):
        halfway = pairs.curve_alone.map(lambda curve: curve[len(curve) // 2])
        stuck = (pairs.gap_alone > FLOOR) & (pairs.gap_alone >= STUCK * halfway)
        counted = pairs.assign(runs=1, stuck=stuck, freed=stuck & (pairs.gap <= pairs.gap_alone / 2))
        yield Table(
            f"Stuck runs of {subject} that advice freed, at {budget} evaluations",
            counted.groupby(["method", "problem"], sort=False)[["runs", "stuck", "freed"]].sum(),
            f"Stuck: without advice, the second half of the run closed at most {1 - STUCK:.0%} of the gap. "
            "Freed: with advice, the same run ended with at most half that gap.",
        )


def _paired(runs: pd.DataFrame, subject: str) -> pd.DataFrame:
    alone = runs.loc[runs.method == subject, ["problem", "budget", "seed", "gap", "curve"]]
    return runs[runs.method != subject].merge(alone, on=["problem", "budget", "seed"], suffixes=("", "_alone"))


def _worth(pairs: pd.DataFrame) -> dict[str, float]:
    ratios = pairs.gap.clip(lower=FLOOR) / pairs.gap_alone.clip(lower=FLOOR)
    halfway = pairs.curve.map(lambda curve: max(curve[len(curve) // 2 - 1], FLOOR)) / pairs.gap_alone.clip(lower=FLOOR)
    margin = np.exp(1.96 * np.log(ratios).sem())
    spent = pairs.reindex(columns=["prompt_tokens", "completion_tokens", "advised", "advised_wins"])
    return {
        "runs": len(pairs),
        "gap": geometric_mean(ratios),
        "from": geometric_mean(ratios) / margin,
        "to": geometric_mean(ratios) * margin,
        "halfway": geometric_mean(halfway),
        "evaluations": float(np.median(list(map(_share, pairs.curve, pairs.curve_alone, strict=False)))),
        "trials bought": spent.advised.mean(),
        "new bests": spent.advised_wins.mean(),
        "most tokens": (spent.prompt_tokens + spent.completion_tokens).max(),
    }


def _share(curve: Floats, alone: Floats) -> float:
    spent = min(int((alone > FLOOR).sum()) + 1, len(alone))
    return evaluations_to(max(alone[-1], FLOOR), curve) / spent
