"""The paper's tables: final quality (4), survival (5), ablations and sweeps (6), cost (7) and retention (8)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from gasbfo.bench.analysis import statistics
from gasbfo.bench.analysis.scores import FLOOR, evaluations_to
from gasbfo.bench.analysis.table import Table
from gasbfo.bench.experiments import LATENCIES, LOSS_RATES, STRESSED, stressed
from gasbfo.bench.run import DESIGN_SIZE

NOMINAL_PRICES = (5.0, 15.0)  # dollars per million tokens: those that the paper's own ledger implies
EVALUATION_SECONDS = 30
BASELINES = ("bo-ei", "unadvised")
COUNTED = {"bits": "field's bits", "guarded": "guard's share", "condensations": "condensations", "requests": "requests"}


def quality(runs: pd.DataFrame, subject: str) -> Iterator[Table]:
    wins = {}
    for budget, tier in runs.groupby("budget"):
        means = tier.pivot_table("gap", "problem", "method", sort=False)
        floored = means.clip(lower=FLOOR)
        wins[budget] = floored.eq(floored.min(axis=1), axis=0).sum()
        means.loc["runs"] = tier.groupby("method").size()
        yield Table(f"Mean gap at {budget} evaluations", means)
    counts = pd.DataFrame(wins).rename_axis("method")
    note = f"Problems on which a method has the best mean gap. Ties, and gaps under {FLOOR}, count for each."
    yield Table("Wins by budget", counts.assign(all=counts.sum(axis=1)), note)


def margins(runs: pd.DataFrame, subject: str) -> Iterator[Table]:
    for budget, tier in runs.groupby("budget"):
        rows = {problem: _margin(raced, subject) for problem, raced in tier.groupby("problem", sort=False)}
        table = pd.DataFrame.from_dict({problem: row for problem, row in rows.items() if row}, orient="index")
        if not table.empty:
            yield Table(
                f"Margin of {subject} at {budget} evaluations",
                table.rename_axis("problem"),
                f"Improvement is the share of the strongest rival's mean gap that {subject} removes, with gaps under "
                f"{FLOOR} counted as {FLOOR}: a mean of {table['improvement, %'].mean():,.1f}% and a median of "
                f"{table['improvement, %'].median():,.1f}%. Evaluations are those after which its mean gap is as small "
                "as the baseline's final one; inf: never.",
            )


def _margin(raced: pd.DataFrame, subject: str) -> dict[str, Any]:
    means = raced.groupby("method", sort=False).gap.mean().clip(lower=FLOOR)
    if subject not in means or len(means) < 2:
        return {}
    rival = means.drop(subject).idxmin()
    row = {"strongest rival": rival, "improvement, %": 100 * (1 - means[subject] / means[rival])}
    for baseline in means.index.intersection(BASELINES)[:1]:
        curve = np.mean(list(raced.curve[raced.method == subject]), axis=0)
        row[f"evaluations to match {baseline}"] = evaluations_to(means[baseline], curve)
    return row


def survival(runs: pd.DataFrame, subject: str) -> Iterator[Table]:
    for budget, tier in runs.groupby("budget"):
        timed = statistics.times_to_target(tier)
        rows = {rival: _contrast(timed, subject, rival) for rival in timed.method.unique() if rival != subject}
        table = pd.DataFrame([{"rival": rival, **row} for rival, row in rows.items() if row])
        if table.empty:
            continue
        table["Holm p"] = statistics.holm(table["Holm p"])
        reached = timed.pivot_table("reached", "problem", "method", sort=False)
        yield Table(f"Share of runs that reached the target within {budget} evaluations", reached)
        yield Table(
            f"Time to target against {subject} at {budget} evaluations",
            table.set_index("rival"),
            f"{subject} reached the target in {timed.reached[timed.method == subject].mean():.0%} of its runs. "
            "Tests are stratified by problem, with 95% intervals. A hazard ratio below 1, a positive difference in "
            f"restricted mean time and a positive Cliff's delta favour {subject}. The difference replaces the ratio "
            "where the Schoenfeld check rejects proportional hazards at 0.05, or the ratio has no interval.",
        )


def _contrast(timed: pd.DataFrame, subject: str, rival: str) -> dict[str, Any]:
    race = timed[timed.method.isin([subject, rival])]
    race = race[race.groupby("problem").method.transform("nunique") == 2].assign(rival=lambda r: r.method == rival)
    if race.empty:
        return {}
    chi2, p = statistics.log_rank(race)
    ratio, proportional = statistics.cox(race)
    holds = not (proportional < 0.05 or np.isnan(ratio.low))
    deltas = [statistics.cliffs_delta(r.gap[~r.rival], r.gap[r.rival]) for _, r in race.groupby("problem")]
    return {
        "reached": race.reached[race.rival].mean(),
        "log-rank": chi2,
        "Holm p": p,
        "hazard ratio": _interval(ratio) if holds else None,
        "Schoenfeld p": proportional,
        "restricted mean difference": None if holds else _interval(statistics.restricted_mean_difference(race)),
        "Cliff's delta": np.mean(deltas),
    }


def _interval(interval: statistics.Interval) -> str:
    limits = "" if np.isnan(interval.low) else f" ({interval.low:.3g} to {interval.high:.3g})"
    return f"{interval.estimate:.3g}{limits}"


def variants(runs: pd.DataFrame, subject: str) -> Iterator[Table]:
    for (problem, budget), tier in _with(runs, *COUNTED).groupby(["problem", "budget"]):
        by_method = tier.groupby("method", sort=False)
        table = by_method.gap.agg(["size", "mean", "sem", "median", lambda gaps: (gaps <= FLOOR).sum()])
        table.columns = ["runs", "mean gap", "standard error", "median gap", "solved"]
        if subject in table.index:
            by_seed = tier.pivot_table("gap", "seed", "method")
            ours = by_seed[subject].dropna()
            table["difference"] = {
                method: _interval(statistics.mean_difference(ours, by_seed[method]))
                for method in table.index.drop(subject)
            }
            table["Cliff's delta"] = {method: statistics.cliffs_delta(ours, gaps) for method, gaps in by_method.gap}
        table[list(COUNTED.values())] = by_method[list(COUNTED)].mean()
        note = (
            f"Solved: within {FLOOR}. The difference in mean gap is paired by seed, with its 95% interval. A positive "
            f"one, or a positive Cliff's delta, favours {subject}. Bits are Eq. 11's, and the guard's share is of its "
            "checks."
        )
        yield Table(f"Variants on {problem} at {budget} evaluations", table.dropna(axis=1, how="all"), note)


def cost(runs: pd.DataFrame, subject: str) -> Iterator[Table]:
    runs = _with(runs, "prompt_tokens", "completion_tokens", "dollars", "replies", "unusable", "fallbacks")
    nominal = runs[["prompt_tokens", "completion_tokens"]] @ np.array(NOMINAL_PRICES) / 1e6
    for budget, tier in runs.assign(dollars=runs.dollars.fillna(nominal)).groupby("budget"):
        by_method = tier.groupby("method", sort=False)
        table = by_method[["cpu", "wall", "prompt_tokens", "completion_tokens", "dollars", "fallbacks"]].mean()
        table["unusable replies"] = by_method.unusable.sum() / by_method.replies.sum()
        table["overhead"] = table.wall / (EVALUATION_SECONDS * budget)
        for baseline in table.index.intersection(BASELINES)[:1]:
            gaps = tier.pivot_table("gap", "method", "problem").clip(lower=FLOOR)
            dollars = tier.pivot_table("dollars", "method", "problem", dropna=False).replace(0, np.nan)
            table[f"wall over {baseline}"] = table.wall / table.wall[baseline]
            table["quality per dollar"] = ((1 - gaps / gaps.loc[baseline]) / dollars).median(axis=1)
        yield Table(
            f"Cost of a run of {budget} evaluations",
            table.dropna(axis=1, how="all"),
            f"Means. Times are the method's own, in seconds; overhead is their share of {EVALUATION_SECONDS} s an "
            "evaluation. Quality per dollar is Eq. 14, as a median over problems. A model without a list price is "
            f"billed ${NOMINAL_PRICES[0]:g} and ${NOMINAL_PRICES[1]:g} per million prompt and completion tokens.",
        )


def retained(tier: pd.DataFrame) -> pd.DataFrame:
    """Percent of the unstressed improvement over the design that is left: (method, latency) by loss rate."""
    gains = tier.assign(
        name=tier.method.str.partition("@")[0],
        gain=[curve[:DESIGN_SIZE][-1] - gap for curve, gap in zip(tier.curve, tier.gap, strict=True)],
    ).pivot_table("gain", "seed", "name")

    def percent(method: str, loss: float, latency: int) -> float:
        both = gains.reindex(columns=[stressed(method, loss, latency), stressed(method, 0, 0)]).dropna()
        under_stress, without = both.sum()
        return 100 * under_stress / without if without > 0 else np.nan

    index = pd.MultiIndex.from_product([STRESSED, LATENCIES], names=["method", "latency"])
    table = [[percent(method, loss, latency) for loss in LOSS_RATES] for method, latency in index]
    return pd.DataFrame(table, index, LOSS_RATES).dropna(how="all")


def retention(runs: pd.DataFrame, subject: str) -> Iterator[Table]:
    for (problem, budget), tier in runs.groupby(["problem", "budget"]):
        yield Table(
            f"Retention on {problem} at {budget} evaluations",
            retained(tier).rename(columns="loss {:g}".format),
            "Percent of the unstressed improvement over the design. In the paper's protocol gas-bfo loses only posts, "
            "while its rivals lose results. gas-bfo-lossy loses both, like for like.",
        )


def _with(runs: pd.DataFrame, *notes: str) -> pd.DataFrame:
    return runs.assign(**{name: np.nan for name in notes if name not in runs})
