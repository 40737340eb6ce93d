"""Each integration's result and CPU time beside those of `minimize`. Arguments name problems; the default is all."""

import sys
import time

import numpy as np
import optuna
import scipy.optimize
import scipy.stats
from sklearn.base import BaseEstimator
from sklearn.model_selection import RandomizedSearchCV

import gasbfo
from gasbfo.integrations.optuna import GasbfoSampler
from gasbfo.integrations.scipy import method
from gasbfo.integrations.sklearn import GasbfoSearchCV

SEEDS = 20


def branin(x):
    valley = x[1] - 5.1 / (4 * np.pi**2) * x[0] ** 2 + 5 / np.pi * x[0] - 6
    return valley**2 + (10 - 1.25 / np.pi) * (np.cos(x[0]) + 1)


def ackley(x):
    z = x - np.linspace(-3, 4, len(x))
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt(np.mean(z * z))) - np.exp(np.mean(np.cos(2 * np.pi * z)))


PROBLEMS = {  # function, bounds and budget; each minimum is 0
    "branin2": (branin, [(-5, 10), (0, 15)], 40),
    "rosenbrock4": (scipy.optimize.rosen, [(-5, 10)] * 4, 100),
    "ackley6": (ackley, [(-15, 20)] * 6, 150),
}


class Holder(BaseEstimator):
    """An estimator that only keeps its parameters."""

    def __init__(self, x0=0, x1=0, x2=0, x3=0, x4=0, x5=0):
        self.x0, self.x1, self.x2, self.x3, self.x4, self.x5 = x0, x1, x2, x3, x4, x5

    def fit(self, X):
        return self


def by_optuna(sampler, f, bounds, budget):
    study = optuna.create_study(sampler=sampler)
    study.optimize(lambda t: f(np.array([t.suggest_float(f"x{j}", *ends) for j, ends in enumerate(bounds)])), budget)
    return study.best_value


def by_scipy(f, bounds, budget, seed):
    x0 = np.random.default_rng(seed).uniform(*np.transpose(bounds))
    return scipy.optimize.minimize(f, x0, method=method, bounds=bounds, options={"maxfev": budget, "seed": seed}).fun


def by_sklearn(kind, f, bounds, budget, seed):
    space = {f"x{j}": scipy.stats.uniform(low, high - low) for j, (low, high) in enumerate(bounds)}

    def score(holder, X):
        return -f(np.array([getattr(holder, name) for name in space]))

    search = kind(Holder(), space, n_iter=budget, scoring=score, cv=[([0], [1])], refit=False, random_state=seed)
    return -search.fit(np.zeros((2, 1))).best_score_


WAYS = {
    "minimize": lambda f, bounds, budget, seed: gasbfo.minimize(f, bounds, budget, seed=seed, progress=False).fun,
    "scipy": by_scipy,
    "optuna": lambda f, bounds, budget, seed: by_optuna(GasbfoSampler(seed=seed, budget=budget), f, bounds, budget),
    "optuna, random": lambda f, bounds, budget, seed: by_optuna(optuna.samplers.RandomSampler(seed), f, bounds, budget),
    "sklearn": lambda *problem: by_sklearn(GasbfoSearchCV, *problem),
    "sklearn, random": lambda *problem: by_sklearn(RandomizedSearchCV, *problem),
}


def compare(problem):
    gaps, seconds = {way: [] for way in WAYS}, dict.fromkeys(WAYS, 0.0)
    for seed in range(SEEDS):
        for way, run in WAYS.items():  # in turns, so that a change in the machine's load hits all alike
            start = time.process_time()
            gaps[way].append(run(*PROBLEMS[problem], seed))
            seconds[way] += (time.process_time() - start) / SEEDS
    print(f"{problem}: minimize takes {seconds['minimize']:.2f} s")
    for way in WAYS:
        low, middle, high = np.quantile(gaps[way], [0.25, 0.5, 0.75])
        whole, own = np.array([seconds[way], seconds[way] - seconds.get(f"{way}, random", 0)]) / seconds["minimize"]
        print(f"  {way:16} gap {middle:.2g} ({low:.2g} to {high:.2g}), own time {own:.2f}x, whole {whole:.2f}x")


if __name__ == "__main__":
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    for run in WAYS.values():  # imports are not timed
        run(*PROBLEMS["branin2"], 0)
    for problem in sys.argv[1:] or PROBLEMS:
        compare(problem)
