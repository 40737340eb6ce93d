import numpy as np
import pandas as pd
import pytest
from scipy import stats

from gasbfo.bench.analysis import statistics


@pytest.fixture
def race():
    """Three problems, with ties, censoring at 50, and hazards that cross."""
    i = np.arange(96)
    rival, problem = i % 2 == 1, i // 32
    time = np.where(rival, 5 + (i * i * 7) % 83, 12 + (i * 11) % 29 + 9 * problem)
    return pd.DataFrame({"time": time.clip(max=50), "reached": time <= 50, "rival": rival, "problem": problem})


def censored(runs):
    return stats.CensoredData.right_censored(runs.time, ~runs.reached)


def test_kaplan_meier_agrees_with_scipy(race):
    times, shares = statistics.kaplan_meier(race)
    assert shares == pytest.approx(stats.ecdf(censored(race)).sf.evaluate(times))


def test_stratified_log_rank_agrees_with_scipys_strata(race):
    excess = variance = 0
    for _, stratum in race.groupby("problem"):
        z = stats.logrank(censored(stratum[stratum.rival]), censored(stratum[~stratum.rival])).statistic
        ends = stratum.time[stratum.reached]
        more = stratum.reached[stratum.rival].sum() - sum(stratum.rival[stratum.time >= t].mean() for t in ends)
        excess, variance = excess + more, variance + (more / z) ** 2
    chi2 = excess**2 / variance
    assert statistics.log_rank(race) == pytest.approx((chi2, stats.chi2.sf(chi2, 1)))


def test_cox_schoenfeld_and_restricted_mean_agree_with_lifelines(race):
    # From lifelines 0.30.3, which cannot be installed beside pandas 3: CoxPHFitter with strata,
    # proportional_hazard_test on the event times' mid-ranks, and restricted_mean_survival_time at 50.
    ratio, p = statistics.cox(race)
    assert ratio == pytest.approx((0.6708914, 0.4130766, 1.0896170), rel=1e-5)
    assert p == pytest.approx(0.01762757, rel=1e-5)
    assert statistics.restricted_mean_difference(race).estimate == pytest.approx(0.125)


def test_cliffs_delta_agrees_with_mann_whitney():
    ours, theirs = np.random.default_rng(0).integers(0, [[6], [9]], (2, 30))
    assert statistics.cliffs_delta(ours, theirs) == pytest.approx(stats.mannwhitneyu(theirs, ours).statistic / 450 - 1)


def test_the_paired_difference_agrees_with_scipy():
    ours, theirs = np.random.default_rng(0).random((2, 12))
    difference = statistics.mean_difference(pd.Series(ours), pd.Series(theirs[:9]))
    assert difference[1:] == pytest.approx(stats.ttest_rel(theirs[:9], ours[:9]).confidence_interval())


def test_holm():
    assert statistics.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_a_rival_that_never_arrives_has_no_hazard_and_a_longer_mean_time(race):
    race.loc[race.rival, ["time", "reached"]] = 50, False
    assert statistics.cox(race)[0].estimate == 0
    assert statistics.log_rank(race)[1] < 1e-10
    assert statistics.restricted_mean_difference(race).low > 0


@pytest.mark.parametrize("reached", [False, True])
def test_runs_that_all_end_alike_show_no_difference(race, reached):
    assert statistics.log_rank(race.assign(time=50, reached=reached)) == (0, 1)


def test_the_target_is_half_again_the_best_mean_gap():
    curves = [[9, 3.1, 3, 1], [9, 9, 9, 3], [9, 9, 9, 4]]
    tier = pd.DataFrame({"method": ["a", "a", "b"], "curve": map(np.array, curves), "gap": [1, 3, 4]})
    timed = statistics.times_to_target(tier.assign(problem="p", budget=4))
    assert (list(timed.time), list(timed.reached)) == ([3, 4, 4], [True, True, False])
