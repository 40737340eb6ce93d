"""Matches: what they take, what a trial may return, and the intervals of the fit."""

import pickle

import numpy as np
import pytest
from curves import GOOD, MEASURED, NOISE, SD, SPACE, TIMES, TRUTH, decay, run, study_of
from scipy.optimize import curve_fit

import gasbfo
from gasbfo import Match


@pytest.mark.parametrize(
    ("match", "message"),
    [
        (Match([1, np.inf]), "infinite"),
        (Match([np.nan, None]), "no measured value"),
        (Match([]), "no measured value"),
        (Match(["1", "2"]), "must be a number or an array"),
        (Match([[1, 2], [3]]), "must be a number or an array"),
        (Match([1j, 2]), "complex"),
        (Match([1, 2], errors=1, weights=1), "not both"),
        (Match([1, 2], errors=[1, 0]), "above 0"),
        (Match([1, 2], weights=[1, -1]), "from 0"),
        (Match([1, 2], errors=[1, 2, 3]), "errors has 3 points, but measured has 2"),
        (Match([1, 2], at=5), "at has 1 point"),
    ],
)
def test_bad_measurements_are_refused(match, message):
    with pytest.raises((ValueError, TypeError), match=message):
        study_of(measured=match)


@pytest.mark.parametrize(
    ("curve", "message"),
    [
        (np.where(TIMES == 0, np.nan, MEASURED), "is nan at 1 of its 40 points"),
        (MEASURED[1:], "has 39 points, but 40 points were measured"),
        (np.tile(MEASURED, (40, 1)), "has 40 by 40 points"),
    ],
)
def test_a_curve_that_cannot_be_compared_fails_its_trial(curve, message):
    trial = run(study_of(), 1, lambda _: curve).trials[0]
    assert trial.state == "failed"
    assert message in trial.message


def test_a_column_is_not_broadcast_and_missing_points_do_not_count():
    study = study_of(measured=Match(np.where(TIMES > 4, np.nan, MEASURED), errors=SD))
    study.tell(TRUTH, {"curve": np.where(TIMES > 4, np.nan, decay(TRUTH))[:, None]})
    assert study.best.value == pytest.approx(np.sum((NOISE[TIMES <= 4] / SD) ** 2))


def test_new_measurements_reuse_the_curves():
    study, other = run(study_of(), 8), {"height": 2.3, "rate": 0.7}
    study.change_space(SPACE, objectives={"curve": Match(decay(other) + NOISE)})
    assert study.best.value == pytest.approx(np.sum((decay(study.best.params) - decay(other) - NOISE) ** 2))
    assert run(study, 4).best.value < GOOD


def test_a_corrected_curve_replaces_the_old_one_in_the_model():
    study = run(run(study_of(), 2), 1, lambda p: 3 * decay(p))
    study.ask()
    study.correct(2, {"curve": decay(study.trials[2].params)})
    assert run(study, 6).best.value < GOOD


@pytest.mark.parametrize("errors", [None, SD])
def test_intervals_agree_with_exact_slopes(errors):
    result = run(study_of(measured=Match(MEASURED, errors=errors)), 12).result()
    told = {"sigma": np.full(40, SD), "absolute_sigma": True} if errors else {}
    best, covariance = curve_fit(lambda t, a, k: a * np.exp(-k * t), TIMES, MEASURED, [2, 1], **told)
    found = result.calibration
    for (low, high), value, sd in zip(found.intervals.values(), best, covariance.diagonal() ** 0.5, strict=True):
        assert [low, high] == pytest.approx([value - 2 * sd, value + 2 * sd], abs=0.2 * sd)
    assert (found.undetermined, found.note) == ([], "")
    assert found.noise["curve"] == pytest.approx(NOISE.std(), rel=0.1)
    assert "95% intervals: height" in repr(pickle.loads(pickle.dumps(result)))


def test_intervals_cover_the_truth_under_noise_that_grows_with_the_signal():
    study, covered = run(study_of(measured=decay(TRUTH)), 8), []
    for seed in range(40):
        measured = decay(TRUTH) * np.random.default_rng(seed).normal(1, 0.02, 40)
        study.change_space(SPACE, objectives={"curve": Match(measured)})
        covered += [low <= TRUTH[name] <= high for name, (low, high) in study.result().calibration.intervals.items()]
    assert len(covered) == 80
    assert np.mean(covered) >= 0.88


@pytest.mark.parametrize("noise", [NOISE, 0])
def test_of_a_product_neither_factor_is_determined(noise):
    study = study_of(SPACE | {"gain": (0.2, 4.0)}, decay(TRUTH) + noise)
    found = run(study, 22, lambda p: p["gain"] * decay(p)).result().calibration
    assert found.undetermined == ["height", "gain"]
    assert found.intervals["gain"] == (0.2, 4.0)
    assert 0.85 < found.intervals["rate"][0] <= 0.9 <= found.intervals["rate"][1] < 0.95


def test_an_equality_determines_the_other_parameter():
    study = study_of(SPACE | {"spare": (0.0, 3.0)}, constraints=["height + spare == 3.5"])
    low, high = run(study, 18).result().calibration.intervals["spare"]
    assert 1.4 < low < 1.5 < high < 1.6


def test_a_fit_on_a_bound_has_a_one_sided_interval():
    result = run(study_of(SPACE | {"rate": (0.91, 3.0)}), 12).result()
    low, high = result.calibration.intervals["rate"]
    assert low == result.x["rate"] == 0.91 < high < 0.95


def test_a_wrong_simulator_is_pointed_out():
    found = run(study_of(), 14, lambda p: p["height"] / (1 + p["rate"] * TIMES)).result().calibration
    assert "follow a pattern" in found.note


@pytest.mark.parametrize("errors", [None, 0.1])
def test_one_number_has_an_interval_only_with_its_error(errors):
    study = study_of({"base": (0.0, 10.0)}, Match(7, errors=errors))
    found = run(study, 6, lambda p: 1 + 2 * p["base"]).result().calibration
    assert found.undetermined == []
    assert found.intervals == ({"base": pytest.approx((2.902, 3.098), abs=0.002)} if errors else {})
    assert ("give the Match errors" in found.note) == (errors is None)


def test_without_enough_to_go_by_there_are_no_intervals():
    assert gasbfo.Study(SPACE).result().calibration is None
    study = study_of()
    assert "no best fit" in study.result().calibration.note
    found = run(study, 3).result().calibration
    assert (found.intervals, found.undetermined) == ({}, [])
    assert "too few trials" in found.note
    assert study.result(estimate=False).calibration is None
    labels = study_of({"rate": gasbfo.Choice([0.3, 0.9, 2.0])})
    assert run(labels, 3, lambda p: decay(TRUTH | p)).result().calibration.intervals == {}
