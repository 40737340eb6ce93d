"""How often predictions' intervals hold the true value: python scripts/check_predictions.py [PROBLEM ...]

For each problem of the benchmark, trials come from the search or at random, with and without noise. No error is told.
Studies of the first so many of them predict random points that were not tried. It needs the `bench` extra.
"""

import sys
import warnings
from collections import defaultdict
from itertools import product

import numpy as np
from scipy.stats import spearmanr

import gasbfo
from gasbfo.bench.problems.catalogue import get_problem

PROBLEMS = (
    *("hartmann3", "goldstein2", "shekel4", "styblinski7", "rosenbrock10", "levy10", "peaks9"),
    *("real-svr-diabetes", "real-knn-digits", "real-sgd-cancer"),
)
SIZES = (15, 30, 60, 150)
HELD_OUT = 200
NOISE = 0.2  # of the values' interquartile range, which one wild value does not move


def drawn(space, count, rng):
    return [space.decode(u) for u in space.box().sample(count, rng)]


def trials(problem, source, noise, seed):
    study, rng = gasbfo.Study(problem.space, budget=max(SIZES), seed=seed), np.random.default_rng([seed, 1])
    for point in drawn(study.space, max(SIZES), rng):
        trial = study.ask() if source == "search" else study.begin(point)
        study.tell(trial, problem.function(trial.params) + noise * rng.normal())
    return [trial for trial in study.trials if trial.state == "complete"]


def scores(problem, told, points, truth):
    """The share that is covered, and the rank correlation."""
    study = gasbfo.Study(problem.space)
    for trial in told:
        study.tell(trial.params, trial.value)
    mean, low, high = study.predict(points)
    return np.mean((low <= truth) & (truth <= high)), spearmanr(mean, truth).statistic


warnings.filterwarnings("ignore", module="sklearn")  # poor settings do not converge
rows = defaultdict(list)
for seed, name in enumerate(sys.argv[1:] or PROBLEMS):
    problem = get_problem(name, seed)
    points = drawn(gasbfo.Study(problem.space).space, HELD_OUT, np.random.default_rng([seed, 2]))
    truth = np.array([problem.function(point) for point in points])
    spread = np.subtract(*np.nanquantile(truth, [0.75, 0.25]))
    points, truth = [points[row] for row in np.flatnonzero(np.isfinite(truth))], truth[np.isfinite(truth)]
    for source, noise in product(("search", "random"), (0, NOISE)):
        told = trials(problem, source, noise * spread, seed)
        label = f"{'tuning' if name.startswith('real-') else 'functions'} | {source} | {'yes' if noise else 'no'}"
        rows[label].append([scores(problem, told[:size], points, truth) for size in SIZES])

print("Problems | Trials | Noise", *(f"{size} results" for size in SIZES), sep=" | ")
for label, each in rows.items():
    print(label, *(f"{covered:.0%} ({rank:.2f})" for covered, rank in np.mean(each, axis=0)), sep=" | ")
