"""What trends and regions to avoid do to a search."""

import numpy as np
import pytest

import gasbfo
from gasbfo import Avoid, Trend
from gasbfo.surrogate import belief
from gasbfo.surrogate.effects import FULL_SPREAD
from gasbfo.surrogate.training import TrainingSet

NAMES = [f"x{j}" for j in range(6)]
SPACE = dict.fromkeys(NAMES, gasbfo.Float(0, 1))
BEST = np.array([0.1, 0.85, 0.2, 0.9, 0.8, 0.15])
SEEDS = range(3)


def cone(params):
    return float(np.abs(np.array([params[name] for name in NAMES]) - BEST).sum())


def trends(sign=1):
    peaks = zip(NAMES, BEST.tolist(), strict=True)
    return [Trend(name, {0: sign * (1 - 2 * at), at: sign, 1: sign * (2 * at - 1)}, 0.7) for name, at in peaks]


def search(objective, budget, seed=0, space=SPACE, **options):
    return gasbfo.minimize(objective, space, budget=budget, seed=seed, progress=False, **options)


def typical(budget, **options):
    return np.median([search(cone, budget, seed, **options).fun for seed in SEEDS])


def test_right_trends_do_more_in_half_the_evaluations():
    assert typical(6, guesses=trends()) < typical(12)


def test_scores_do_not_depend_on_the_objectives_sign():
    lowest = search(cone, 8, guesses=trends())
    highest = search(lambda params: -cone(params), 8, guesses=trends(), objectives={"value": "max"})
    assert [trial.point for trial in highest.trials] == [trial.point for trial in lowest.trials]


def test_reversed_trends_are_overcome():
    assert typical(28, guesses=trends(-1)) < 1.2 * typical(24)


def test_belief_follows_the_results_and_fades():
    def belief_in(sign, results):
        study, x = gasbfo.Study(SPACE, guesses=trends(sign)), np.random.default_rng(0).random((results, 6))
        data = TrainingSet.of(x, np.abs(x - BEST).sum(1))
        return belief.beliefs(study.archive().outlooks, data, study.space.domain).item()

    assert belief_in(-1, 6) < -0.8 < 0 < belief_in(1, 1) < belief_in(1, 6)
    assert 0 < belief_in(1, 100) < 0.1


def test_many_trends_claim_no_more_than_a_few():
    guesses = [Trend(f"x{j}", {0: -1, 1: 1}, 1) for j in range(50)]
    (outlook,) = gasbfo.Study([(0, 1)] * 50, guesses=guesses).archive().outlooks
    assert outlook.grades(np.random.default_rng(0).random((2000, 50))).std() == pytest.approx(FULL_SPREAD, rel=0.1)


def test_a_first_batch_lies_where_the_trends_point():
    def mean_loss(**options):
        return np.mean([cone(trial.params) for trial in gasbfo.Study(SPACE, seed=0, **options).ask_batch(8)])

    assert mean_loss(guesses=trends()) < 0.8 * mean_loss()


def test_a_trend_given_during_a_run_acts_at_once_and_can_be_taken_back():
    def next_loss(*said):
        study = search(cone, 4).study
        study.budget = 30
        for each in said:
            study.guess(each)
        return cone(study.ask().params)

    assert next_loss(*trends()) < next_loss() == next_loss(*trends(), *[Trend(name, {}, 0) for name in NAMES])


def test_trends_that_bear_themselves_out_on_a_low_hill_are_checked():
    def yield_lost(params):
        """Beside any "a", each further one helps a little. With none, all is far better."""
        count = list(params.values()).count("a")
        return 1 - 0.01 * count if count else 0.0

    space = dict.fromkeys(NAMES[:5], gasbfo.Choice(list("abcdef")))
    points = [dict.fromkeys(space, "a") | {"x0": label} for label in "abc"]
    guesses = [*points, *(Trend(name, dict.fromkeys("bcdef", -1) | {"a": 1}, 1) for name in space)]
    trials = search(yield_lost, 14, space=space, guesses=guesses).trials
    assert min(trial.value for trial in trials[:10]) > 0.9
    assert [trial.value for trial in trials if trial.source == "check"] == [0]


def test_wrong_trends_do_not_hold_a_search_on_a_plateau():
    result = search(lambda params: float(params["x0"] > 0.4), 14, guesses=Trend("x0", {0: -1, 1: 1}, 1))
    assert result.trials[0].value == 1
    assert result.fun == 0


def test_a_region_to_avoid_gets_few_trials():
    def visits(**options):
        trials = [trial for seed in SEEDS for trial in search(cone, 15, seed, **options).trials]
        return sum(trial.params["x0"] > 0.4 for trial in trials)

    assert visits(guesses=Avoid({"x0": (0.4, 1)})) <= visits() / 3


def test_a_best_point_inside_a_region_to_avoid_is_still_found():
    plane = dict.fromkeys("ab", gasbfo.Float(0, 1))
    result = search(
        lambda p: (p["a"] - 0.2) ** 2 + (p["b"] - 0.6) ** 2, 30, space=plane, guesses=Avoid({"a": (0, 0.5)})
    )
    assert result.fun < 1e-3


def test_a_resumed_run_with_trends_is_the_unbroken_one(tmp_path):
    def points(path):
        options = {"budget": 14, "seed": 0, "guesses": trends(), "storage": path}
        study = gasbfo.Study(SPACE, **options)
        for _ in range(14):
            trial = study.ask()
            study.tell(trial, cone(trial.params))
            if path:
                study.close()
                study = gasbfo.Study.open(path) if trial.number % 2 else gasbfo.Study(SPACE, **options)
        with study:
            return [trial.point for trial in study.trials]

    assert points(tmp_path / "study.db") == points(None)


def noisy(params):
    return cone(params) + np.random.default_rng(gasbfo.current_trial().number).normal(0, 0.3)


def stepped(params):
    for step in range(1, 10):
        gasbfo.current_trial().report(cone(params) + 1 / step, step)
    return cone(params)


ROWS = np.random.default_rng(0).random((300, 6))
FEATURES = {
    "paper": (cone, {"strategy": "paper"}),
    "constraint": (cone, {"constraints": ["x0 + x1 <= 1.2"]}),
    "noise": (noisy, {}),
    "objectives": (lambda p: {"a": cone(p), "b": p["x0"]}, {"objectives": {"a": "min", "b": "min"}}),
    "candidates": (cone, {"candidates": [dict(zip(NAMES, row, strict=True)) for row in ROWS.tolist()]}),
    "steps": (stepped, {"steps": 9}),
    "fidelity": (cone, {"space": SPACE | {"mesh": gasbfo.Fidelity(0.1, 1.0)}}),
}


@pytest.mark.parametrize("feature", FEATURES)
def test_trends_work_with_the_other_features(feature):
    objective, options = FEATURES[feature]

    def mean_loss(**advice):
        result = search(objective, 12, **options, **advice)
        assert "numerical fault" not in result.guards
        return np.mean([cone(trial.params) for trial in result.trials])

    assert mean_loss(guesses=[*trends(), Avoid({"x0": (0.8, 1), "x1": (0, 0.3)})]) < 0.9 * mean_loss()
