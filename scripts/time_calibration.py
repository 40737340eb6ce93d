"""Calibration on simulated systems: python scripts/time_calibration.py search|intervals|time [SEEDS]

`search` needs DFO-LS, from the extra `bench`.
"""

import sys
import time
import warnings
from contextlib import suppress

import numpy as np
from calibration_systems import HELD_OUT, NOISE, SYSTEMS, TUNED, Case
from scipy.optimize import least_squares

import gasbfo

CAP = 150  # evaluations; a run that has not fitted by then counts as this
FIRST_SEED = 100  # the search was tuned on lower ones


class Done(Exception):
    pass


def evaluations(method, name, seed):
    """Until the sum of squares is within 20% of the noise's."""
    case, sums = Case(name, seed), []
    target = 1.2 * np.sum((case.exact - case.measured) ** 2)

    def simulate(values):
        curve = case.simulate(*values)
        sums.append(np.sum((curve - case.measured) ** 2))
        if sums[-1] <= target or len(sums) == CAP:
            raise Done
        return curve

    with suppress(Done):
        method(case, simulate, seed)
    return len(sums)


def ours(case, simulate, seed):
    study = gasbfo.Study(case.space, objectives={"curve": gasbfo.Match(case.measured)}, budget=CAP, seed=seed)
    while trial := study.ask():
        study.tell(trial, {"curve": simulate(trial.params.values())})


def restarted(solve):
    """In the unit box: from its centre, and then from random points."""

    def method(case, simulate, seed):
        start, rng = np.full(len(case.space), 0.5), np.random.default_rng(seed)
        while True:
            solve(lambda u: (simulate(case.values(u)) - case.measured) / case.sd, start)
            start = rng.random(len(start))

    return method


def dfo_ls(residuals, start, **options):
    import dfols

    dfols.solve(residuals, start, bounds=(0 * start, 0 * start + 1), rhobeg=0.1, do_logging=False, **options)


METHODS = {
    "gasbfo": ours,
    "DFO-LS, random restarts": restarted(lambda f, x: dfo_ls(f, x, rhoend=1e-3)),
    "DFO-LS, own restarts": restarted(lambda f, x: dfo_ls(f, x, user_params={"restarts.use_restarts": True})),
    "least_squares": restarted(lambda f, x: least_squares(f, x, bounds=(0, 1), ftol=1e-3)),
}


def search(seeds):
    for label, method in METHODS.items():
        for half, names in {"tuned": TUNED, "held out": HELD_OUT}.items():
            counts = np.array([[evaluations(method, name, seed) for seed in seeds] for name in names])
            each = ", ".join(f"{n} {c:.1f}" for n, c in zip(names, np.exp(np.log(counts).mean(1)), strict=True))
            means = f"geometric mean {np.exp(np.log(counts).mean()):.1f}, mean {counts.mean():.1f}"
            print(f"{label}, {half}: {means}, {(counts == CAP).sum()} of {counts.size} unfitted\n  {each}")


def calibrated(case, noise, budget, seed):
    """With noise that is `even`, `told`, `proportional` to the signal, or five times larger on one of `two curves`."""
    size, half = len(case.exact), len(case.exact) // 2
    sd = NOISE * np.abs(case.exact) if noise == "proportional" else np.full(size, case.sd)
    pieces = {"curve": slice(None)}
    if noise == "two curves":
        sd[:half], pieces = case.sd / 5, {"first": slice(half), "second": slice(half, None)}
    measured = case.exact + sd * case.rng.standard_normal(size)
    matches = {k: gasbfo.Match(measured[at], errors=sd[at] if noise == "told" else None) for k, at in pieces.items()}

    def simulate(params):
        curve = case.simulate(*params.values())
        return {name: curve[at] for name, at in pieces.items()}

    return gasbfo.minimize(simulate, case.space, objectives=matches, budget=budget, seed=seed).calibration


def intervals(seeds):
    for noise, budget in [("even", 30), ("even", 100), ("told", 50), ("proportional", 50), ("two curves", 50)]:
        covered, total = [], 0
        for number, name in enumerate(SYSTEMS):
            for seed in seeds:
                case = Case(name, seed)
                found = calibrated(case, noise, budget, number + seed)
                truth, total = dict(zip(case.space, case.truth, strict=True)), total + len(case.space)
                pinned = {k: ends for k, ends in found.intervals.items() if k not in found.undetermined}
                covered += [low <= truth[k] <= high for k, (low, high) in pinned.items()]
        print(
            f"{noise}, budget {budget}: {len(covered)} of {total} determined, {np.mean(covered):.1%} of those covered"
        )


def own_time(_):
    for points, budget in [(40, 60), (40, 500), (100_000, 60)]:
        t = np.linspace(0, 5, points)

        def decay(p, t=t):
            return {"curve": p[0] * np.exp(-p[1] * t) + p[2] * np.exp(-5 * p[3] * t) + 0.1 * p[4]}

        measured = decay([0.6, 0.4, 0.8, 0.7, 0.3])["curve"] + np.random.default_rng(0).normal(0, 0.01, points)
        study = gasbfo.Study([(0.1, 1)] * 5, objectives={"curve": gasbfo.Match(measured)}, budget=budget, seed=0)
        start = time.process_time()
        for _ in range(budget):
            trial = study.ask()
            study.tell(trial, decay(trial.params))
        searched = time.process_time()
        study.result()
        each, last = 1000 * (searched - start) / budget, 1000 * (time.process_time() - searched)
        print(f"{points} points, {budget} trials: {each:.1f} ms a trial, {last:.0f} ms for the result")


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # the rivals'
    measure = {"search": search, "intervals": intervals, "time": own_time}[sys.argv[1]]
    measure(range(FIRST_SEED, FIRST_SEED + int(sys.argv[2] if len(sys.argv) > 2 else 10)))
