"""The CPU time of one ask, and the peak memory, as studies grow: python scripts/time_scaling.py"""

import resource
import time

import numpy as np

import gasbfo


def valley(x):
    return float(np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2))


def milliseconds_an_ask(d, size):
    """Over the last 50 of 150 asks, which follow random results to make up the size."""
    study = gasbfo.Study([(-2, 2)] * d, budget=2 * size, seed=0)
    for x in np.random.default_rng(0).uniform(-2, 2, (size - 150, d)):
        study.tell(x, valley(x))
    seconds = []
    for _ in range(150):
        start = time.process_time()
        trial = study.ask()
        seconds.append(time.process_time() - start)
        study.tell(trial, valley(trial.params))
    return 1000 * np.mean(seconds[-50:])


for d, size in [(10, 300), (10, 1000), (20, 5000), (100, 500)]:
    spent, peak = milliseconds_an_ask(d, size), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{size} results, {d} parameters: {spent:.1f} ms an ask, {peak:.0f} MB so far")
