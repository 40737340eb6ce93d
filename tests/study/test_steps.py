"""Early stopping: what is reported, pruned, charged and learnt."""

import math
from types import SimpleNamespace

import numpy as np
import pytest

import gasbfo

SPACE = {"a": (0.0, 1.0), "b": (0.0, 1.0)}
STEPS = 18


def final(params):
    return (params["a"] - 0.25) ** 2 + (params["b"] - 0.7) ** 2


def training(curve, steps=STEPS):
    """An objective that reports `curve(params, step)`, and counts its steps."""

    def train(params):
        for step in range(1, steps + 1):
            train.steps_run += 1
            gasbfo.current_trial().report(loss := curve(params, step), step)
        return loss

    train.steps_run = 0
    return train


def learning(params, step):
    return final(params) + 1 / step


def drive(study, curve=learning, trials=math.inf):
    while study.finished < trials and study.spent + 1 <= study.budget:
        trial = study.ask()
        for step in range(1, STEPS + 1):
            if study.tell(trial, curve(trial.params, step), step=step).state != "pending":
                break
    return study


def test_the_budget_counts_full_evaluations():
    train = training(learning)
    result = gasbfo.minimize(train, SPACE, budget=5, seed=0, steps=STEPS)
    assert result.success and result.nfev > 10 and not result.failures
    assert 4 < result.cost == pytest.approx(train.steps_run / STEPS) and train.steps_run <= 5 * STEPS
    assert result.best.step == STEPS and final(result.x) < 0.01
    assert "pruned" in str(result) and "full evaluations" in str(result)


@pytest.mark.parametrize("budget", [1, 2])
def test_the_least_budgets_end_with_a_full_result(budget):
    result = gasbfo.minimize(training(learning), SPACE, budget=budget, seed=0, steps=STEPS)
    assert result.best.step == STEPS and result.cost <= budget


def test_a_pruned_trial_with_the_lowest_number_is_not_the_best():
    result = gasbfo.minimize(training(lambda p, step: final(p) + step), SPACE, budget=3, seed=0, steps=STEPS)
    pruned = [trial for trial in result.trials if trial.state == "pruned"]
    assert pruned and all(trial.value is None and not trial.feasible for trial in pruned)
    assert result.fun >= STEPS > max(trial.reports[trial.step] for trial in pruned)


def test_a_training_that_ends_itself_early_is_complete():
    result = gasbfo.minimize(training(learning, steps=17), SPACE, budget=4, seed=0, steps=52)
    assert (result.best.state, result.best.step, result.best.cost) == ("complete", 17, 1)


@pytest.mark.parametrize("seed", range(2))
def test_slow_starters_that_win_are_found(seed):
    def curve(params, step):  # the better a setting ends, the worse it starts
        return final(params) + 2 * math.exp(-final(params) / 0.1) * (1 - step / STEPS) ** 2

    result = gasbfo.minimize(training(curve), SPACE, budget=20, seed=seed, steps=STEPS)
    starts = [trial.reports[1] for trial in result.trials]
    assert result.fun < 0.01 and result.best.reports[1] > np.median(starts)


def test_maximising_mirrors_minimising():
    low = drive(gasbfo.Study(SPACE, budget=5, seed=0, steps=STEPS))
    high = drive(gasbfo.Study(SPACE, budget=5, seed=0, steps=STEPS, objectives="max"), lambda p, s: -learning(p, s))
    assert [(t.point, t.step) for t in low.trials] == [(t.point, t.step) for t in high.trials]


def test_a_trial_that_is_meant_to_run_in_full_is_pruned_if_it_falls_far_behind():
    study = gasbfo.Study(SPACE, budget=12, seed=0, steps=STEPS)
    while not any((trial := study.ask()).cutoffs.values()):
        for step in range(1, STEPS + 1):
            if study.tell(trial, learning(trial.params, step), step=step).state != "pending":
                break
    step, cutoff = min(trial.cutoffs.items())
    assert study.tell(trial, cutoff + 1e-6, step=step).state == "pruned"


def test_a_nan_fails_its_trial_and_leaves_the_others_alone():
    study = gasbfo.Study(SPACE, budget=9, seed=0, steps=STEPS)
    first, second = study.ask(full=True), study.ask()
    study.tell(first, 1.0, step=1)
    failed = study.tell(first, math.nan, step=2)
    assert (failed.state, failed.reports, failed.message) == ("failed", {1: 1.0}, "The value at step 2 is nan")
    assert study.trials[1].cutoffs == second.cutoffs
    study.release(second)
    assert math.isfinite(drive(study, trials=30).best.value)


@pytest.mark.parametrize(
    ("value", "step", "complaint"),
    [
        (0.5, 1, "steps must rise.*cross-validation"),
        (0.5, 3, "steps must rise"),
        (0.5, 19, "steps=18"),
        (4, 0.5, "The value comes first"),
        ({"loss": 1}, 4, "one number"),
    ],
)
def test_a_bad_report_is_refused_and_changes_nothing(value, step, complaint):
    study = gasbfo.Study(SPACE, steps=STEPS)
    before = study.tell(study.ask(full=True), 1.0, step=3)
    with pytest.raises(ValueError, match=complaint):
        study.tell(before, value, step=step)
    assert study.trials == [before]


def test_steps_must_be_declared_and_need_one_objective():
    assert "Give steps=" in gasbfo.minimize(training(learning), SPACE, budget=5).message
    with pytest.raises(ValueError, match="single objective"):
        gasbfo.Study(SPACE, steps=5, objectives={"loss": "min", "size": "min"})


def test_the_last_step_completes_a_trial_and_its_result_may_still_be_told():
    study = gasbfo.Study(SPACE, steps=2)
    trial = study.ask(full=True)
    assert study.tell(trial, 0.5, step=2).state == "complete"
    told = study.tell(trial, {"value": 0.5, "size": 3, "checkpoint": "best.pt"})
    assert (told.metrics["size"], told.notes, study.spent) == (3, {"checkpoint": "best.pt"}, 1)
    with pytest.raises(ValueError, match="complete already"):
        study.tell(trial, 0.4)


def test_pruning_by_hand_is_charged_by_its_steps_and_survives_a_drop():
    study = gasbfo.Study(SPACE, steps=10)
    trial = study.ask(full=True)
    for step in range(4):  # counted from 0
        study.tell(trial, 1.0, step=step)
    assert study.prune(trial).cost == study.spent == 0.4
    study.drop(trial)
    assert study.spent == 0
    assert study.correct(trial).state == "pruned" and study.spent == 0.4


def test_many_steps_are_thinned():
    result = gasbfo.minimize(training(learning, steps=3000), SPACE, budget=1, steps=3000)
    assert len(result.best.reports) <= 201 and result.best.step == 3000


def test_a_resumed_study_asks_the_same(tmp_path):
    whole = drive(gasbfo.Study(SPACE, budget=6, seed=1, steps=STEPS))
    for trials in (3, 12, 24, math.inf):
        with gasbfo.Study(SPACE, budget=6, seed=1, steps=STEPS, storage=tmp_path / "s.db") as study:
            drive(study, trials=trials)
    assert [(t.point, t.reports, t.state) for t in study.trials] == [
        (t.point, t.reports, t.state) for t in whole.trials
    ]
    with pytest.raises(ValueError, match="steps=18, not 20"):
        gasbfo.Study(SPACE, steps=20, storage=tmp_path / "s.db")


def test_a_trial_that_is_issued_again_may_start_its_steps_anew():
    study = gasbfo.Study(SPACE, steps=STEPS)
    trial = study.ask(full=True)
    for step in (1, 2, 3):
        study.tell(trial, 9.0, step=step)
    study.release(trial)
    assert study.ask().reports == {1: 9.0, 2: 9.0, 3: 9.0}
    assert study.tell(trial, 1.0, step=2).reports == {1: 9.0, 2: 1.0}


def test_x0_runs_in_full():
    result = gasbfo.minimize(training(learning), SPACE, budget=3, steps=STEPS, x0={"a": 1, "b": 0})
    assert result.trials[0].state == "complete"


def test_a_limit_on_a_metric_is_learnt_from_the_full_trials():
    train = training(learning)
    result = gasbfo.minimize(
        lambda p: {"value": train(p), "size": 1 - p["a"]},
        SPACE,
        budget=14,
        seed=0,
        steps=STEPS,
        constraints=["size <= 0.5", "b <= 0.9"],
    )
    assert all(trial.point["b"] <= 0.9 for trial in result.trials)
    assert result.x["a"] >= 0.5 and final(result.x) < 0.25**2 + 0.03


def test_a_related_study_s_best_is_screened_first():
    earlier = gasbfo.minimize(final, SPACE, budget=15, seed=0).study
    first = gasbfo.Study(SPACE, budget=5, steps=STEPS, related=[earlier]).ask()
    assert first.source == "related" and first.cutoffs and final(first.point) < 0.01


def test_a_run_that_loses_patience_still_ends_with_a_full_result():
    result = gasbfo.minimize(training(learning), SPACE, seed=0, steps=STEPS, patience=1)
    assert "patience" in result.message and result.best.step == STEPS


def test_notes_reach_the_result_without_secrets(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789abcdefghij")
    study = gasbfo.Study(SPACE)
    trial = study.tell(study.ask(), 1.0)
    study.note(trial, checkpoint="run/best.pt", epoch=np.int64(3), url="https://x?key=sk-0123456789abcdefghij")
    notes = study.result().best.notes
    assert (notes["checkpoint"], notes["epoch"]) == ("run/best.pt", 3) and "0123456789" not in notes["url"]
    assert "run/best.pt" in str(study.result())


def test_the_last_of_a_time_limit_goes_to_full_trials(monkeypatch):
    train = training(learning)
    monkeypatch.setattr("gasbfo.evaluate.stopping.time", SimpleNamespace(monotonic=lambda: train.steps_run / STEPS))
    result = gasbfo.minimize(train, SPACE, seed=0, steps=STEPS, max_time=3.5)
    assert [trial.state for trial in result.trials[-4:]] == ["pruned", *["complete"] * 3]


def test_how_far_a_run_diverges_changes_nothing():
    def points(blow_up):
        study = gasbfo.Study(SPACE, budget=6, seed=0, steps=STEPS)
        drive(study, lambda p, step: blow_up if p["a"] > 0.9 else learning(p, step), trials=12)
        return [list(trial.point.values()) for trial in study.trials]

    mild = np.array(points(30.0))
    assert (mild[:, 0] > 0.9).any() and mild == pytest.approx(np.array(points(300.0)), abs=1e-6)
