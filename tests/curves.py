"""A decay, measured with noise, for the tests of calibration."""

import numpy as np

import gasbfo

TIMES = np.linspace(0, 5, 40)
SPACE = {"height": (0.5, 5.0), "rate": gasbfo.Float(0.05, 5.0, log=True)}
TRUTH = {"height": 2.0, "rate": 0.9}
SD = 0.02


def decay(params, times=TIMES):
    return params["height"] * np.exp(-params["rate"] * times)


NOISE = np.random.default_rng(1).normal(0, SD, len(TIMES))
MEASURED = decay(TRUTH) + NOISE
GOOD = 1.2 * NOISE @ NOISE  # a sum of squares


def study_of(space=SPACE, measured=MEASURED, **options):
    match = measured if isinstance(measured, gasbfo.Match) else gasbfo.Match(measured)
    return gasbfo.Study(space, objectives={"curve": match}, seed=0, **options)


def run(study, trials, simulate=decay, **asked):
    for _ in range(trials):
        trial = study.ask(**asked)
        simulated = simulate(trial.params)
        study.tell(trial, simulated if isinstance(simulated, dict) else {"curve": simulated})
    return study
