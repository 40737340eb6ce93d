"""The search of a study whose objective is a Match."""

from itertools import product

import numpy as np
import pytest
from curves import GOOD, MEASURED, NOISE, SD, SPACE, TIMES, TRUTH, decay, run, study_of

import gasbfo


def fitted(study, good=GOOD):
    return study.best.value <= good and "numerical fault" not in study.result(estimate=False).guards


def test_five_parameters_take_few_more_trials_than_their_slopes():
    def two_decays(p):
        return p[0] * np.exp(-p[1] * TIMES) + p[2] * np.exp(-8 * p[3] * TIMES) + p[4]

    study = study_of([(0.2, 2.0)] * 5, two_decays([1.5, 0.6, 0.7, 0.5, 0.4]) + NOISE)
    assert fitted(run(study, 15, two_decays))


def test_it_finds_the_right_one_of_many_basins():
    def wave(p):
        return p["height"] * np.sin(p["pitch"] * TIMES)

    study = study_of({"height": (0.5, 2.0), "pitch": (1.0, 15.0)}, wave({"height": 1.2, "pitch": 3.1}) + NOISE)
    assert fitted(run(study, 20, wave))


def test_once_the_fit_has_settled_other_basins_and_strains_get_turns():
    study = run(study_of(), 24)
    assert fitted(study)
    assert {trial.source for trial in study.trials[12:]} > {"calibrator"}
    assert max(trial.value for trial in study.trials[12:] if trial.source == "calibrator") > 100 * GOOD


def test_one_number_is_matched_by_several_parameters():
    study = study_of({"acid": (0.0, 10.0), "base": (0.0, 4.0)}, 7.0)
    run(study, 14, lambda p: 7 + 2 * np.arcsinh(1.7 * p["base"] - p["acid"]))
    assert study.best.metrics["curve"] == pytest.approx(7, abs=0.01)


def test_integers_labels_and_conditions():
    def simulate(p):
        return decay(p) * {"plain": 1, "rising": 1 + TIMES, "wavy": np.cos(TIMES)}[p["form"]] + p.get("floor", 0)

    floor = gasbfo.Float(0, 1, when={"form": "rising"})
    space = SPACE | {"height": gasbfo.Int(1, 9), "form": gasbfo.Choice(["rising", "plain", "wavy"]), "floor": floor}
    study = run(study_of(space), 25, simulate)
    assert fitted(study)
    assert set(study.result().calibration.intervals) == {"height", "rate"}


def test_limits_on_parameters_and_metrics_hold_the_fit_back():
    study = study_of(constraints=["height + rate <= 4", "peak <= 1.8"])
    run(study, 20, lambda p: {"curve": decay(p), "peak": p["height"]})
    assert all(sum(trial.params.values()) <= 4 for trial in study.trials)
    assert 1.75 < study.best.params["height"] <= 1.8


def test_failures_blow_ups_and_bare_sums_do_not_stop_it():
    def simulate(p):
        return decay(p) * (np.nan if p["height"] > 2.6 else 1e40 if p["rate"] > 2 else 1)

    study = study_of()
    study.tell({"height": 1.0, "rate": 0.1}, {"curve_sum_of_squares": 9.0})
    study.tell({"height": 1.0, "rate": 3.0}, {"curve": simulate({"height": 1.0, "rate": 3.0})})
    study.tell({"height": 3.0, "rate": 1.0}, {"curve": simulate({"height": 3.0, "rate": 1.0})})
    assert fitted(run(study, 18, simulate))


def test_batches_are_distinct_and_converge():
    study = study_of()
    for _ in range(5):
        for trial in study.ask_batch(4):
            study.tell(trial, {"curve": decay(trial.params)})
    assert len({tuple(trial.params.values()) for trial in study.trials}) == 20
    assert fitted(study)


def test_a_held_value_is_kept():
    study = run(run(study_of(), 3), 6, fixed={"height": 2.0})
    assert {trial.params["height"] for trial in study.trials[3:]} == {2.0}
    assert fitted(study)


def test_it_picks_the_best_of_the_candidates():
    rows = [{"height": h, "rate": r} for h, r in product(np.arange(0.5, 5, 0.25), (0.1, 0.3, 0.6, 0.9, 1.5, 3.0))]
    assert run(study_of(candidates=rows), 12).best.params == TRUTH


def test_a_related_study_gives_the_start():
    study = run(study_of(related=[run(study_of(measured=1.1 * MEASURED), 8)]), 8)
    assert study.trials[0].source == "related"
    assert fitted(study)


def test_a_noisy_simulator():
    rng = np.random.default_rng(0)
    result = run(study_of(), 20, lambda p: decay(p) + rng.normal(0, SD, len(TIMES))).result()
    assert result.x == pytest.approx(TRUTH, rel=0.03)


def test_a_resumed_run_asks_the_same_points(tmp_path):
    whole, path = run(study_of(), 16), tmp_path / "study.db"
    study_of(storage=path).close()
    for _ in range(4):
        with gasbfo.Study.open(path) as study:
            points = [trial.point for trial in run(study, 4).trials]
    assert points == [trial.point for trial in whole.trials]
