"""The search at a laboratory's size: labels, batches, slight noise, and a space that changes."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

from gasbfo import Choice, Float, Int, Study, minimize

EFFECTS = np.random.default_rng(0).uniform(0.3, 1, (3, 8))
PLATE = {
    "ligand": Choice([f"L{i}" for i in range(8)]),
    "base": Choice(["B0", "B1", "B2", "B3"]),
    "solvent": Choice(["S0", "S1", "S2", "S3"]),
    "heat": Choice([120, 60, 90]),
}


def plate(p):
    labels = [int(p[name][1]) for name in ("ligand", "base", "solvent")]
    return -100 * EFFECTS[range(3), labels].prod() * (1 - abs(p["heat"] - 100) / 200)


def batches(study, f, count, size):
    asked = []
    for _ in range(count):
        trials = [study.ask() for _ in range(size)]
        for trial in trials:
            study.tell(trial, f(trial.params))
        asked.append([tuple(trial.point.values()) for trial in trials])
    return asked


def test_the_design_starts_at_the_centre_and_repeats_no_label():
    space = {"rate": Float(1e-4, 1, log=True), "layers": Int(1, 5), "ligand": PLATE["ligand"], "heat": PLATE["heat"]}
    trials = minimize(lambda p: p["rate"], space, budget=5, seed=0).trials
    assert [trial.source for trial in trials] == ["design"] * 4 + ["surveyor"]
    assert [trials[0].point[name] for name in ("rate", "layers", "heat")] == pytest.approx([0.01, 3, 90])
    assert len({trial.point["ligand"] for trial in trials[:4]}) == 4


def test_the_best_of_384_wells_is_found_in_25_experiments():
    best = -100 * EFFECTS[0].max() * EFFECTS[1:, :4].max(1).prod() * 0.95
    found = [minimize(plate, PLATE, budget=25, seed=seed).fun for seed in range(8)]
    assert np.isclose(found, best).sum() >= 6  # random search: one run in 15


def test_the_surveyor_hands_over_only_what_can_be_refined():
    inner = minimize(lambda x: ((x - 0.3) ** 4).sum(), [(0, 1)] * 3, budget=30, seed=0)
    labelled = minimize(plate, PLATE, budget=24, seed=0)
    assert "surveyor" not in {trial.source for trial in inner.trials[15:]}
    assert {trial.source for trial in labelled.trials[4:]} == {"surveyor"}


def test_an_optimum_just_inside_a_corner_is_refined():
    assert minimize(lambda x: ((x - 0.012) ** 2).sum(), [(0, 1)] * 2, budget=50, seed=0).fun < 1e-5


def test_a_choice_of_numbers_is_searched_in_order_however_it_is_listed():
    levels = np.random.default_rng(0).permutation(30).tolist()

    def points(choices):
        space = {"a": Choice(choices), "b": Choice(choices)}
        result = minimize(lambda p: (p["a"] - 21) ** 2 + (p["b"] - 8) ** 2, space, budget=20, seed=0)
        assert result.fun <= 2
        return [trial.point for trial in result.trials]

    assert points(levels) == points(sorted(levels))


def test_numbers_that_are_only_names_are_still_learnt():
    effects = np.random.default_rng(1).permutation(8)
    space = dict.fromkeys("abc", Choice(range(8)))
    found = [minimize(lambda p: effects[list(p.values())].sum(), space, budget=36, seed=seed).fun for seed in range(6)]
    assert np.median(found) == 0


@pytest.mark.parametrize("seed", range(2))
def test_one_replicate_does_not_turn_a_campaign_into_repeats(seed):
    study = Study(PLATE, budget=66, seed=seed)
    before = batches(study, plate, 3, 5)
    study.tell(study.best.point, study.best.value + 0.3)
    points = [point for batch in before + batches(study, plate, 10, 5) for point in batch]
    assert len(points) - len(set(points)) <= 5


@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_batch_is_spread_out(noise):
    rng, study = np.random.default_rng(0), Study([(0, 1)] * 2, budget=61, seed=0)

    def f(x):
        return ((x - 0.3) ** 2).sum() + noise * rng.standard_normal()

    first = batches(study, f, 1, 5)
    study.tell(np.array(first[0][0]), f(np.array(first[0][0])))
    assert min(pdist(batch).min() for batch in batches(study, f, 11, 5)) > 0.01


def valley(p):
    return (p["x"] - p["y"]) ** 2 + 0.1 * (p["y"] + 2) ** 2


@pytest.mark.parametrize("how", ["narrowed", "fixed"])
def test_history_helps_once_its_best_is_out_of_reach(how):
    def gap(seed, history):
        study = Study({"x": Float(-5, 5), "y": Float(-5, 5)}, budget=history + 4, seed=seed)
        batches(study, valley, history, 1)
        if how == "narrowed":
            study.change_space({"x": Float(-5, 5), "y": Float(3, 3)})
        gaps = []
        for _ in range(4):
            trial = study.ask(fixed={"y": 3} if how == "fixed" else None)
            study.tell(trial, valley(trial.params))
            gaps.append((trial.params["x"] - 3) ** 2)
        return min(gaps)

    with_history, without = (np.median([gap(seed, history) for seed in range(5)]) for history in (25, 0))
    assert with_history < min(0.05, without / 5)
