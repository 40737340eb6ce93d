"""What a study predicts, and the forms in which it can be asked."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

from gasbfo import Choice, Float, Int, Study
from gasbfo.surrogate.ensemble import Ensemble

SQUARE = {"a": Float(0, 1), "b": Float(0, 1)}
POINTS = [{"a": 0.3, "b": 0.6}, {"a": 0.7, "b": 0.2}]


def plane(p):
    return 10 + 3 * p["a"] - p["b"]


def drawn(study, count, seed):
    return [study.space.decode(u) for u in np.random.default_rng(seed).random((count, len(study.space.names)))]


def told(objective, count=20, space=SQUARE, error=None, **options):
    study = Study(space, seed=0, **options)
    for point in drawn(study, count, 0):
        study.tell(point, objective(point), error=error)
    return study


def covered(said, truth):
    return np.mean((said.low <= truth) & (truth <= said.high))


@pytest.mark.parametrize("scale", [1, -1, 1e300, 1e-300])
@pytest.mark.parametrize("direction", ["min", "max"])
def test_predictions_are_in_the_users_units_and_sign(scale, direction):
    said = told(lambda p: scale * plane(p), objectives=direction).predict(POINTS)
    assert said.mean / scale == pytest.approx([10.3, 11.9], abs=0.01)
    assert covered(said, scale * np.array([10.3, 11.9])) == 1
    assert ((said.high - said.low) / abs(scale) < 0.1).all()


@pytest.mark.parametrize(("noise", "error"), [(0, None), (0.15, None), (0.15, 0.15)])
def test_intervals_hold_the_true_value_nineteen_times_in_twenty(noise, error):
    shares = []
    for rng in map(np.random.default_rng, range(8)):
        waves = rng.normal(0, 3, (4, 3))

        def true(p, waves=waves):
            return np.exp(np.sin(waves @ [*p.values()]).mean())

        space = SQUARE | {"c": Float(0, 1)}
        study = told(lambda p, rng=rng: true(p) + noise * rng.normal(), 40, space, error)
        points = drawn(study, 200, 1)
        shares.append(covered(study.predict(points), np.array([true(p) for p in points])))
    assert 0.90 <= np.mean(shares) <= 0.98


def test_the_interval_is_for_the_true_value_and_not_for_a_new_measurement():
    rng = np.random.default_rng(0)
    said = told(lambda p: plane(p) + rng.normal(0, 0.5), 150, error=0.5).predict(POINTS)
    assert covered(said, np.array([10.3, 11.9])) == 1
    assert (said.high - said.low < 2 * 0.5).all()  # a measurement's would be twice that


@pytest.mark.parametrize("direction", ["min", "max"])
def test_under_noise_the_recommended_point_is_predicted_as_the_result_has_it(direction):
    rng = np.random.default_rng(0)
    study = told(lambda p: plane(p) + rng.normal(0, 0.5), 30, error=0.5, objectives=direction)
    result = study.result()
    assert np.ravel(study.predict(result.x)) == pytest.approx([result.fun, *result.interval])


def test_a_measured_point_keeps_its_result():
    study = told(lambda p: np.sin(9 * p["a"]) + abs(p["b"] - 0.5), 30)
    values = np.array([trial.value for trial in study.trials])
    said = study.predict(study.trials)
    assert said.mean == pytest.approx(values, abs=0.02)
    assert covered(said, values) == 1
    assert (said.high - said.low < 0.1).all()
    study.tell(study.best.params, study.best.value)  # which proves that there is no noise
    assert np.array_equal(study.predict(study.trials[:30]), [values] * 3)


def test_every_form_of_points_gives_the_same_rows():
    space = {
        "kind": Choice(["tree", "line", None]),
        "depth": Int(1, 9, when={"kind": ["tree"]}),
        "shape": Choice([(1, 2), (2, 1)]),
        "rate": Float(0.01, 1, log=True, unit="1/s"),
    }
    study = told(lambda p: p.get("depth", 0) + p["rate"], 25, space)
    points = [trial.params for trial in study.trials]
    one_by_one = np.hstack([study.predict(point) for point in points])
    assert one_by_one[0] == pytest.approx([trial.value for trial in study.trials], abs=0.05)
    frame = study.to_frame()
    assert frame["depth"].isna().any()
    forms = [points, study.trials, iter(study.trials), frame, frame.to_dict("list")]
    for form in [*forms, frame.rename(columns={"rate": "rate [1/s]"})]:
        assert np.array(study.predict(form)) == pytest.approx(one_by_one, abs=1e-6)
    assert study.predict(frame.iloc[::-1]).mean == pytest.approx(one_by_one[0, ::-1])
    assert study.predict(frame.iloc[3]).mean == pytest.approx(study.predict(study.trials[3]).mean)
    assert study.predict([]).mean.shape == (0,)


def test_arrays_and_sweeps():
    study = told(lambda p: p["x0"] + 2 * p["x1"], space=[(0, 1)] * 2)
    rows = np.array([[0.5, 0.25], [0.25, 0.25]])
    for form in (rows, rows.tolist(), pd.DataFrame(rows), {"x0": rows[:, 0], "x1": 0.25}):
        assert study.predict(form).mean == pytest.approx([1, 0.75], abs=0.01)
    assert study.predict(rows[0]).mean == pytest.approx([1], abs=0.01)
    assert told(lambda p: p["x0"], space=[(0, 1)]).predict([0.2, 0.6]).mean == pytest.approx([0.2, 0.6], abs=0.01)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ({"a": 0.5}, "'b': it has no value"),
        ({"a": 0.5, "bb": 0.5}, "Did you mean 'b'"),
        (pd.DataFrame({"a": [0.1, np.nan], "b": 0.5}), "'a': at index 1, it has no value"),
        ([POINTS[0], {"a": "hot", "b": 0}], "'a': at index 1, 'hot' is not a number"),
        ({"a": [0.1, 0.2], "b": [0.1]}, "must have one length, but have 2, 1"),
        ({"a": np.inf, "b": 0}, "must be finite"),
        (np.zeros((4, 3)), "needs a value for each of 'a', 'b'"),
        ("points.csv", "Points are a dict"),
    ],
)
def test_bad_points_are_refused_by_name(points, message):
    with pytest.raises((ValueError, TypeError), match=message):
        told(plane, 3).predict(points)


def test_each_metric_is_predicted_from_the_trials_that_have_it():
    def objective(p):
        further = {"cost": -1e50 if p["b"] > 0.9 else 5 * p["b"]} if p["a"] > 0.2 else {}
        return {"yield": p["a"], "waste": p["b"], "heat": plane(p)} | further

    study = told(objective, 30, objectives={"yield": "max", "waste": "min"}, constraints=["heat < 11"])
    for metric, value in {"yield": 0.3, "waste": 0.6, "heat": 10.3, "cost": 3}.items():
        assert study.predict(POINTS[0], metric).mean == pytest.approx([value], abs=0.01)
    with pytest.raises(ValueError, match="name the metric: 'yield', 'waste'"):
        study.predict(POINTS)
    with pytest.raises(ValueError, match="Did you mean 'cost'"):
        study.predict(POINTS, "costs")


def test_too_few_results_give_an_error_and_then_a_wide_interval():
    study = Study(SQUARE)
    for known, point in enumerate(POINTS):
        with pytest.raises(ValueError, match=f"2 different settings at least, and the study has {known}"):
            study.predict(POINTS)
        study.tell(point, plane(point))
    said = study.predict({"a": 0.1, "b": 0.1})
    assert said.low < 9
    assert said.high > 13


def test_equal_results_are_expected_again_but_not_for_certain():
    assert np.ravel(told(lambda p: 7, 10).predict(POINTS[0])) == pytest.approx([7, 5.6, 8.4])


@pytest.mark.parametrize("failure", [np.nan, 1e50])
def test_failures_and_penalties_do_not_bend_the_model(failure):
    study = told(lambda p: failure if p["a"] > 0.8 else plane(p), 30)
    assert study.predict(POINTS).mean == pytest.approx([10.3, 11.9], abs=0.01)


def test_a_pile_of_zeros_is_a_limit():
    study = told(lambda p: max(0, 100 * (p["a"] - 0.5)), 30, objectives="max")
    assert study.predict(drawn(study, 100, 1)).low.min() == 0


def test_intervals_widen_beyond_the_bounds():
    said = told(lambda p: np.sin(4 * p["a"]) * p["b"]).predict({"a": [0.5, 1.5, 1e300], "b": 0.5})
    assert np.isfinite(said).all()
    assert (np.diff(said.high - said.low) > 0).all()


def test_many_points_take_bounded_memory_and_keep_their_order():
    study, points = told(plane, 60), np.random.default_rng(1).random((50_000, 2))
    tracemalloc.start()
    said = study.predict(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.abs(said.mean - (10 + points @ [3, -1])).max() < 0.01
    assert peak < 24e6  # which one matrix of their covariances with the results would take


def test_a_large_study_is_modelled_all_over_its_space():
    study = told(plane, 40)
    for a in np.linspace(0, 1e-3, 500):  # as a search that has converged
        study.tell({"a": a, "b": 1.0}, plane({"a": a, "b": 1.0}))
    assert study.predict(POINTS).mean == pytest.approx([10.3, 11.9], abs=0.01)


def test_the_fit_is_kept_until_the_results_change(monkeypatch):
    study, fits, fit = told(plane), [], Ensemble.fit
    monkeypatch.setattr(Ensemble, "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    point = study.trials[0].params
    before = study.predict(point).mean
    study.ask()
    assert (study.predict(point).mean, len(fits)) == (before, 1)
    study.correct(0, 20.0)
    assert study.predict(point).mean > before + 4


def test_predicting_changes_no_ask_and_needs_no_constraint_function(tmp_path):
    def run(name, predicting):
        with Study(SQUARE, seed=0, storage=tmp_path / name, constraints=[lambda p: p["a"] < 0.9]) as study:
            for done in range(12):
                trial = study.ask()
                if predicting and done > 1:
                    study.predict(trial)
                study.tell(trial, plane(trial.params))
            return [trial.params for trial in study.trials]

    assert run("plain.db", False) == run("asked.db", True)
    with Study.open(tmp_path / "asked.db") as study:
        assert study.predict(POINTS).mean == pytest.approx([10.3, 11.9], abs=0.05)
