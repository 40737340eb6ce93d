"""The CPU time of one ask with each kind of knowledge, and the peak memory: python scripts/time_known.py

Each case runs in a process of its own, on a stored study of six parameters with 30 results.
"""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from gasbfo import Choice, Float, Study

RNG = np.random.default_rng(0)
NUMBERS = {f"x{j}": Float(0, 1) for j in range(6)}
RESULTS = 30


def loss(point):
    return sum((point[name] - 0.3) ** 2 for name in NUMBERS)


def table(rows, names=NUMBERS):
    return {name: RNG.random(rows) for name in names}


def related(studies, rows):
    tables = [table(rows) for _ in range(studies)]
    return {"related": [each | {"value": loss(each) + 0.1 * RNG.random(rows)} for each in tables]}


def described(labels, columns):
    choice = Choice([f"label {i}" for i in range(labels)], descriptors=RNG.random((labels, columns)))
    return {"space": NUMBERS | {"label": choice}}


def wide_candidates(rows):
    space = NUMBERS | {f"y{j}": Float(0, 1) for j in range(14)}
    return {"space": space, "candidates": table(rows, space)}


def formulas(count):
    chain = {f"f{i}": f"{f'f{i - 1}' if i else 'value'} + x{i % 6} / 1000" for i in range(count)}
    return {"formulas": chain, "objectives": {f"f{count - 1}": "min"}}


CASES = {
    "Nothing": dict,
    "1 related study of 50 trials": lambda: related(1, 50),
    "20 related studies of 1,000 trials": lambda: related(20, 1000),
    "10 descriptors of 10 labels": lambda: described(10, 10),
    "500 descriptors of 2,000 labels": lambda: described(2000, 500),
    "500 candidates": lambda: {"candidates": table(500)},
    "1,000,000 candidates": lambda: {"candidates": table(1_000_000)},
    "1,000,000 candidates of 20 parameters": lambda: wide_candidates(1_000_000),
    "1 formula": lambda: formulas(1),
    "50 formulas": lambda: formulas(50),
    "Half partly measured": lambda: {"objectives": {"value": "min", "late": "min"}},
    "A plate of 8": dict,
    "A plate of 96": dict,
}


def seconds(function):
    start = time.process_time()
    found = function()
    return time.process_time() - start, found


def measure(case, path):
    options, size = {"space": NUMBERS} | CASES[case](), int(case.split()[-1]) if "plate" in case else 1
    import gasbfo.advice.policy  # noqa: F401 (so that no ask counts the import of SciPy)

    setting_up, study = seconds(lambda: Study(seed=0, storage=path, **options))
    options.clear()
    asks = []
    for _ in range(RESULTS):
        spent, trial = seconds(study.ask)
        asks.append(spent)
        study.tell(trial, {"value": loss(trial.params), "late": trial.params["x0"] if trial.number % 2 else None})
    shared = ["x0"] if size > 1 else []
    if shared:
        asks = [seconds(lambda: study.ask_batch(size, shared))[0]]
    command = [sys.executable, "-m", "gasbfo", "ask", path, "-n", str(size), *["--shared", *shared] * len(shared)]
    subprocess.run(command, check=True, capture_output=True)
    own, child = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    figures = setting_up, max(asks), np.median(asks[-10:]), child.ru_utime + child.ru_stime
    print(f"| {case} |", *(f"{each:.2g} s |" for each in figures), f"{own.ru_maxrss / 1024:.0f} MB |", flush=True)


if sys.argv[1:]:
    with tempfile.TemporaryDirectory() as folder:
        measure(sys.argv[1], str(Path(folder, "study.db")))
else:
    print("| With | Setting up | Slowest ask | Usual ask | `gasbfo ask` | Peak memory |")
    for name in CASES:
        subprocess.run([sys.executable, __file__, name], check=True)
