"""Noisy objectives, through the interfaces that users call."""

import zlib

import numpy as np
import pytest
from colony_runs import bowl

from gasbfo import Choice, Float, Int, Study, minimize

SQUARE = [(0, 1)] * 2


def noisy(f, sd, seed=0):
    rng = np.random.default_rng(seed)
    return lambda x: f(x) + sd * rng.standard_normal()


def repeats(trials):
    return len(trials) - len({repr(trial.point) for trial in trials})


def probes(trials):
    return sum(trial.source == "probe" for trial in trials)


def drive(study, f, count, batch=1):
    for _ in range(count // batch):
        for trial in [study.ask() for _ in range(batch)]:
            study.tell(trial, f(trial.params))
    return study


def test_noise_is_detected_and_the_estimate_beats_the_best_draw():
    results = [minimize(noisy(bowl, 0.05, seed), [(0, 1)] * 3, budget=70, seed=seed) for seed in range(4)]
    assert all(result.interval[0] < result.fun < result.interval[1] for result in results)
    assert all(result.best.value < result.interval[0] for result in results)
    assert sum(bowl(result.x) for result in results) < 0.5 * sum(bowl(result.best.params) for result in results)


def test_slight_noise_costs_no_precision():
    result = minimize(noisy(bowl, 1e-7), SQUARE, budget=60, seed=0)
    assert bowl(result.x) < 1e-6
    assert abs(result.fun) < 1e-6


def test_noise_in_whole_counts_is_detected():
    rng = np.random.default_rng(0)
    result = minimize(lambda x: rng.binomial(50, 0.1 + 0.8 * bowl(x)), SQUARE, budget=70, seed=0)
    assert result.interval
    assert bowl(result.x) < 0.02


@pytest.mark.parametrize("luck", [0.5, 50])
def test_one_lucky_draw_is_shown_but_not_recommended(luck):
    study = drive(Study(SQUARE, budget=70, seed=0), f := noisy(bowl, 0.02), 20)
    lucky = study.tell([0.7, 0.6], bowl(np.array([0.7, 0.6])) - luck)
    result = drive(study, f, 49).result()
    assert result.best == lucky
    assert bowl(result.x) < 0.01
    assert abs(result.fun) < 0.03
    assert "estimate for trial" in repr(result) and "lucky draw" in repr(result)


def test_repeats_by_hand_settle_it_and_keep_the_sign():
    study = Study({"catalyst": Choice(["a", "b", "c"])}, objectives={"yield": "max"})
    for catalyst, yields in {"a": [70, 72, 71, 69, 73], "b": [60, 58, 79, 61, 59], "c": [40, 44, 41]}.items():
        for each in yields:
            study.tell({"catalyst": catalyst}, each)
    result = study.result()
    assert (result.x, result.best.value) == ({"catalyst": "a"}, 79)
    assert 60 < result.interval[0] < 71 < result.interval[1] < 80


def test_a_narrow_dip_is_believed_once_repeats_confirm_it():
    f = noisy(lambda x: -1.0 if list(x) == [0.7, 0.6] else bowl(x), 0.02)
    study = drive(Study(SQUARE, budget=40, seed=0), f, 25)
    study.tell([0.7, 0.6], f(np.array([0.7, 0.6])))
    result = drive(study, f, 14).result()
    assert list(result.x) == [0.7, 0.6]
    assert result.interval[0] < -1 < result.interval[1] < -0.8


def test_slight_noise_on_a_rugged_objective_keeps_what_was_seen():
    def rugged(x):
        return bowl(x) + 0.05 * np.sin(300 * x).sum()

    result = minimize(noisy(rugged, 1e-4), SQUARE, budget=80, seed=0)
    assert rugged(result.x) < min(rugged(trial.params) for trial in result.trials) + 1e-3
    assert abs(result.fun - rugged(result.x)) < 1e-3


@pytest.mark.parametrize("hidden", [lambda x, y: 1e50 if x[0] > 0.4 else y, lambda x, y: max(y, 0.02)])
def test_noise_is_detected_beside_penalties_and_above_a_floor(hidden):
    f = noisy(bowl, 0.03)
    results = (minimize(lambda x: hidden(x, f(x)), [(0, 1)] * 3, budget=60, seed=seed) for seed in range(5))
    assert sum(result.interval is not None for result in results) >= 4


def test_a_told_error_needs_no_probe():
    gaps = []
    for seed in range(7):
        f = noisy(bowl, 0.05, seed)
        result = minimize(lambda x, f=f: {"value": f(x), "standard_error": 0.05}, SQUARE, budget=40, seed=seed)
        assert probes(result.trials) == 0
        assert {trial.source for trial in result.trials[10:]} == {"averager"}
        assert 0.01 < np.ptp(result.interval) < 4 * 0.05
        gaps.append(bowl(result.x))
    assert np.median(gaps) < 0.005


def test_a_result_counts_by_its_told_error():
    study = Study([(0, 1)])
    for x in np.linspace(0, 1, 9):
        study.tell([x], (x - 0.25) ** 2, error=0.01)
    study.tell([0.8], -0.5, error=1.0)
    assert study.result().x == [0.25]


@pytest.mark.parametrize("count", [1, 2, 3])
def test_a_few_results_keep_their_told_error(count):
    study = Study([(0, 1)])
    for i in range(count):
        study.tell([i / 3], 5.0 + i, error=0.5)
    result = study.result()
    assert result.x == [0]
    assert result.interval[0] < 4.6 and 5.4 < result.interval[1] < 12


def test_an_error_that_is_told_for_a_fixed_result_buys_one_repeat_at_most():
    def f(p):
        return {"value": abs(p["a"] - 3) + abs(p["b"] - 5), "standard_error": 1.0}

    assert repeats(minimize(f, {"a": Int(0, 9), "b": Int(0, 9)}, budget=40, seed=0).trials) <= 1


@pytest.mark.parametrize(
    "f",
    [
        bowl,
        lambda x: bowl(x) + 0.05 * np.sin(300 * x).sum(),
        lambda x: np.floor(20 * np.abs(x - 0.3)).sum(),
        lambda x: x[1] + (x[0] if x[0] > 0.3 else 2),
    ],
    ids=["smooth", "rugged", "steps", "cliff"],
)
def test_a_deterministic_objective_keeps_its_best_and_is_never_repeated(f):
    result = minimize(f, SQUARE, budget=80, seed=0)
    assert (result.fun, result.interval) == (min(trial.value for trial in result.trials), None)
    assert repeats(result.trials) == 0
    assert probes(result.trials) <= 2


@pytest.mark.parametrize("seed", range(3))
def test_a_chaotic_but_repeatable_objective_is_repeated_once_to_the_last_bit(seed):
    def f(p):
        return np.log10(p["rate"] / 1e-3) ** 2 + p["decay"] ** 2 + zlib.crc32(repr(p).encode()) / 2**32

    result = minimize(f, {"rate": Float(1e-5, 0.3, log=True), "decay": Float(-0.7, 2.3)}, budget=50, seed=seed)
    assert (probes(result.trials), repeats(result.trials)) == (2, 1)
    assert (result.fun, result.interval) == (result.best.value, None)


@pytest.mark.parametrize("f", [abs, np.square, lambda n: abs(n) ** 0.5, lambda n: abs(n) // 7])
def test_one_integer_is_not_paid_for_twice(f):
    assert repeats(minimize(lambda p: f(p["n"] - 37), {"n": Int(0, 200)}, budget=100, seed=0).trials) == 0


def test_noise_on_a_grid_is_detected_and_then_repeats_pay():
    f = noisy(lambda p: (p["a"] - 3) ** 2 + (p["b"] - 7) ** 2, 4)
    result = minimize(f, {"a": Int(0, 12), "b": Int(0, 12)}, budget=90, seed=0)
    assert repeats(result.trials) > 5
    assert abs(result.x["a"] - 3) + abs(result.x["b"] - 7) <= 1


def test_noise_combines_with_constraints_failures_conditions_and_batches():
    space = {"a": Float(0, 1), "b": Float(0, 1), "kind": Choice(["x", "y"]), "n": Int(0, 9, when={"kind": "y"})}

    def true(p):
        return (p["a"] - 0.2) ** 2 + (p["b"] - 0.2) ** 2 + (0.01 * (p["n"] - 4) ** 2 if "n" in p else 0.3)

    def measure(p, f=noisy(true, 0.02)):  # noqa: B008
        return np.nan if p["b"] > 0.7 else {"value": f(p), "lift": p["a"] ** 2}

    study = Study(space, budget=100, seed=0, constraints=["lift >= 0.16", "a + b <= 1.5"])
    result = drive(study, measure, 100, batch=4).result()
    late = result.trials[50:]
    assert result.interval and result.recommended.feasible
    assert true(result.x) < 0.04 + 0.02
    assert sum(trial.state == "failed" for trial in late) <= 3
    assert all(trial.point["a"] + trial.point["b"] <= 1.5 for trial in result.trials)
    assert "numerical fault" not in result.guards


def test_held_values_hold():
    study = drive(Study(SQUARE, budget=60, seed=0), f := noisy(bowl, 0.05), 12)
    for _ in range(30):
        trial = study.ask({"x0": 0.9})
        assert trial.point["x0"] == 0.9
        study.tell(trial, f(trial.params))


@pytest.mark.parametrize("scale", [1e-18, 1e18])
def test_the_scale_does_not_matter(scale):
    result = minimize(noisy(lambda x: scale * bowl(x), scale * 0.02), SQUARE, budget=50, seed=0)
    assert bowl(result.x) < 0.005
    assert abs(result.fun / scale) < 0.02


def test_a_noisy_run_resumes_exactly(tmp_path):
    whole = drive(Study(SQUARE, budget=45, seed=0), noisy(bowl, 0.05), 45)
    f = noisy(bowl, 0.05)
    for _ in range(15):
        with Study(SQUARE, budget=45, seed=0, storage=tmp_path / "study.db") as study:
            trials = drive(study, f, 3).trials
    assert [trial.point for trial in trials] == [trial.point for trial in whole.trials]
    assert trials[-1].source == "averager"
