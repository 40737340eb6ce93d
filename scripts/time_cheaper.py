"""Measure our own time for a trial of each kind: python scripts/time_cheaper.py [TRIALS]

The objectives do next to nothing, and their time is taken off. Each figure is the elapsed time of a whole run of 30
trials, or of TRIALS, divided by its trials. That of `gasbfo run` includes a supervisor for each trial, and leaves out
the start of Python. Its programs end before they can be pruned, so all their steps are read and stored.
"""

import contextlib
import io
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import gasbfo
from gasbfo.cli import main

NAMES, STEPS = "abcd", 50
BOWL = "(a - 0.3) ^ 2 + (b - 0.6) ^ 2 + (c - 0.5) ^ 2 + (d - 0.4) ^ 2"


class Kind(NamedTuple):
    objective: Callable[[Any], Any]
    awk: str  # the same, as a program
    options: Mapping[str, Any] = frozendict()  # of minimize
    parameters: Mapping[str, Any] = frozendict()
    toml: str = ""  # its keys, dotted


def bowl(p: Any) -> float:
    return sum((p[name] - centre) ** 2 for name, centre in zip(NAMES, (0.3, 0.6, 0.5, 0.4), strict=True))


def train(p: Any) -> float:
    for step in range(1, STEPS + 1):
        gasbfo.current_trial().report(loss := bowl(p) + 1 / step, step)
    return loss


def match(points: int) -> Kind:
    t = np.arange(points) / points

    def simulate(p: Any) -> Any:
        return p["a"] * np.exp(-3 * p["b"] * t) + p["c"] * np.sin(6 * p["d"] * t)

    measured = simulate({"a": 0.3, "b": 0.6, "c": 0.5, "d": 0.4}) + np.random.default_rng(0).normal(0, 0.01, points)
    file = Path(f"measured-{points}.csv")
    np.savetxt(file, np.c_[t, measured], delimiter=",", header="t,y", comments="")
    row = 'printf "%.9e %.9e\\n", t, a * exp(-3 * b * t) + c * sin(6 * d * t)'
    awk = f"for (i = 0; i <= {points}; i++) {{ t = i / {points}; {row} }}"
    toml = f'objectives.y = {{ match = "{file}", at = "t" }}\nrun.curves.y = {{ column = 2, at = 1 }}'
    return Kind(simulate, awk, {"objectives": {"y": gasbfo.Match(measured)}}, toml=toml)


def kinds() -> dict[str, Kind]:
    return {
        "plain": Kind(bowl, f"print {BOWL}"),
        f"{STEPS} steps": Kind(
            train,
            f'for (i = 1; i <= {STEPS}; i++) print "epoch", i, "loss", {BOWL} + 1 / i',
            {"steps": STEPS},
            toml=f"steps = {STEPS}\nrun.progress = 'epoch (\\d+) loss (\\S+)'",
        ),
        "fidelity": Kind(
            lambda p: bowl(p) + 0.1 * (1 - p["mesh"]),
            f"print {BOWL} + 0.1 * (1 - mesh)",
            parameters={"mesh": gasbfo.Fidelity(0.1, 1.0)},
            toml="parameters.mesh = { cheapest = 0.1, full = 1.0 }",
        ),
        "match of 40": match(40),
        "match of 100,000": match(100_000),
    }


def through_library(kind: Kind, trials: int, storage: str | None) -> tuple[float, float]:
    """Seconds for a trial, and what the trials cost in full evaluations."""
    inside = 0.0

    def objective(p: Any) -> Any:
        nonlocal inside
        start = time.perf_counter()
        value = kind.objective(p)
        if "steps" not in kind.options:  # reporting is ours
            inside += time.perf_counter() - start
        return value

    def is_enough(study: gasbfo.Study, _: gasbfo.Trial) -> bool:
        return study.finished >= trials

    space, start = dict.fromkeys(NAMES, (0.0, 1.0)) | dict(kind.parameters), time.perf_counter()
    result = gasbfo.minimize(
        objective, space, trials, seed=0, storage=storage, callback=is_enough, progress=False, **kind.options
    )
    return (time.perf_counter() - start - inside) / result.nfev, result.cost


def through_command(kind: Kind, budget: int, name: str) -> float:
    Path(f"{name}.awk").write_text(f"BEGIN {{ {kind.awk} }}")
    names = [*NAMES, *kind.parameters]
    words = ["awk", *(f"-v{each}={{{{{each}}}}}" for each in names), "-f", str(Path(f"{name}.awk").absolute())]
    lines = [f"budget = {budget}", "seed = 0", f'storage = "{name}.db"', f"run.command = {words!r}"]
    lines += [f"parameters.{each} = {{ low = 0, high = 1 }}" for each in NAMES]
    Path(f"{name}.toml").write_text("\n".join([*lines, kind.toml]))
    start = time.perf_counter()
    with contextlib.redirect_stdout(io.StringIO()) as said:
        if main(["run", f"{name}.toml"]):
            sys.exit(said.getvalue())
    elapsed, start = time.perf_counter() - start, time.perf_counter()
    with Path("output").open("w") as output:
        subprocess.run(["awk", *(f"-v{each}=0.5" for each in names), *words[-2:]], stdout=output, check=True)
    program = time.perf_counter() - start
    with gasbfo.Study.open(f"{name}.db") as study:
        return elapsed / study.finished - program


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 30
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        through_library(Kind(bowl, ""), 12, None)  # loads the libraries
        print(f"{'ms for a trial':<18}{'in memory':>12}{'in a file':>12}{'gasbfo run':>12}")
        for number, (label, kind) in enumerate(kinds().items()):
            in_memory, cost = through_library(kind, trials, None)
            in_file, _ = through_library(kind, trials, f"library-{number}.db")
            budget = max(2, round(cost)) if kind.parameters else trials  # for about as many trials
            seconds = in_memory, in_file, through_command(kind, budget, f"command-{number}")
            print(f"{label:<18}" + "".join(f"{1000 * each:12.1f}" for each in seconds), flush=True)
