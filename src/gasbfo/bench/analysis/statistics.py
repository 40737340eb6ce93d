"""Survival analysis of the time to a target, for two methods at a time and stratified by problem.

A `race` has one row a run: `time`, `reached` (else censored at the budget), `rival` (else the subject), `problem`.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight, survdiff
from statsmodels.stats.multitest import multipletests

from gasbfo.arrays import Floats
from gasbfo.bench.analysis.scores import FLOOR

TARGET_SLACK = 1.5
Z95 = float(stats.norm.ppf(0.975))


class Interval(NamedTuple):
    """An estimate with its 95% confidence limits."""

    estimate: float
    low: float = np.nan
    high: float = np.nan


def times_to_target(tier: pd.DataFrame) -> pd.DataFrame:
    """The runs of one budget, with `time` and `reached`. A problem's target is 1.5 times its best mean gap."""
    best = tier.groupby(["problem", "method"]).gap.mean().groupby("problem").min()
    targets = tier.problem.map((TARGET_SLACK * best).clip(lower=FLOOR))
    misses = np.array([np.sum(curve > target) for curve, target in zip(tier.curve, targets, strict=True)])
    return tier.assign(time=np.minimum(misses + 1, tier.budget), reached=misses < tier.budget)


def kaplan_meier(runs: pd.DataFrame) -> tuple[Floats, Floats]:
    """The times at which the share of runs still short of the target steps down, and that share; from (0, 1)."""
    curve = SurvfuncRight(runs.time.to_numpy(), runs.reached.to_numpy(int))
    return np.append(0, curve.surv_times), np.append(1, curve.surv_prob)


def log_rank(race: pd.DataFrame) -> tuple[float, float]:
    """The chi-squared statistic and its p-value."""
    race = race[race.groupby("problem").reached.transform("any")]
    if race.empty:
        return 0.0, 1.0
    try:
        chi2, _ = survdiff(race.time, race.reached.astype(int), race.rival, strata=race.problem.to_numpy(str))
    except np.linalg.LinAlgError:  # no variance: all runs of each problem ended together
        return 0.0, 1.0
    return chi2, stats.chi2.sf(chi2, 1)  # statsmodels' own p-value rounds to 0 below 1e-16


def holm(p_values: Any) -> Floats:
    return multipletests(p_values, method="holm")[1]


def cox(race: pd.DataFrame) -> tuple[Interval, float]:
    """The rival's hazard ratio (Efron's ties), and the p-value of a trend in its Schoenfeld residuals.

    If one method never reaches the target while the other is still trying, the ratio is 0 or inf, without limits.
    """
    last = race.groupby(["problem", "rival"]).time.max().unstack()
    others_last = np.where(race.rival, race.problem.map(last[False]), race.problem.map(last[True]))
    winners = set(race.rival[race.reached & (race.time <= others_last)])
    if len(winners) < 2:
        return Interval(np.nan if not winners else np.inf if True in winners else 0.0), np.nan
    model = PHReg(
        race.time.to_numpy(float),
        race[["rival"]].to_numpy(float),
        race.reached.to_numpy(int),
        strata=pd.factorize(race.problem)[0],
        ties="efron",
    )
    with warnings.catch_warnings(action="ignore"):
        fit = model.fit()
    log_ratio, error = fit.params[0], fit.bse[0]
    ratio = Interval(*np.exp(log_ratio + Z95 * error * np.array([0, -1, 1])))
    return ratio, _schoenfeld(race, ratio.estimate, error**2)


def _schoenfeld(race: pd.DataFrame, ratio: float, variance: float) -> float:
    """Grambsch and Therneau's test, against the rank of the time."""
    times, residuals = [], []
    for _, stratum in race.groupby("problem"):
        time, rival, reached = (stratum[name].to_numpy() for name in ("time", "rival", "reached"))
        for now in np.unique(time[reached]):
            ending, waiting = rival[reached & (time == now)], rival[time >= now]
            gone = np.arange(len(ending)) / len(ending)
            rivals = ratio * (waiting.sum() - gone * ending.sum())
            subjects = (~waiting).sum() - gone * (~ending).sum()
            residuals += list(ending - np.mean(rivals / (rivals + subjects)))
            times += [now] * len(ending)
    trend = stats.rankdata(times) - (len(times) + 1) / 2
    if not trend.any():
        return np.nan
    return float(stats.chi2.sf(len(times) * variance * (trend @ residuals) ** 2 / (trend @ trend), 1))


def restricted_mean_difference(race: pd.DataFrame) -> Interval:
    """The rival's restricted mean time less the subject's, averaged over problems. Positive: the rival is slower.

    Runs are censored only at the budget, so the area under a Kaplan-Meier curve is the plain mean of the times.
    """
    times = race.groupby(["problem", "rival"]).time
    means = times.mean().unstack()
    error = np.sqrt((times.sem() ** 2).sum(skipna=False)) / len(means)
    difference = (means[True] - means[False]).mean()
    return Interval(difference, difference - Z95 * error, difference + Z95 * error)


def mean_difference(ours: pd.Series, theirs: pd.Series) -> Interval:
    """Their mean less ours over the seeds that both ran, with Student's interval for pairs."""
    pairs = (theirs - ours).dropna()
    margin = stats.t.ppf(0.975, len(pairs) - 1) * pairs.sem()
    return Interval(pairs.mean(), pairs.mean() - margin, pairs.mean() + margin)


def cliffs_delta(ours: Any, theirs: Any) -> float:
    """The chance that our gap is the smaller, less the chance that theirs is."""
    differences = np.subtract.outer(np.asarray(theirs), np.asarray(ours))
    return float(np.sign(differences).mean())
