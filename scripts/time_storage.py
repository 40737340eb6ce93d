"""Measure what a stored study costs as it grows: python scripts/time_storage.py [FOLDER]

The study is made in a temporary folder, inside FOLDER if one is given, so that any disk can be measured.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import numpy as np

from gasbfo import Study

NAMES = [f"x{j}" for j in range(10)]
REPEATS = 5


def cpu_seconds() -> float:
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(label: str, action: Callable[[], object], repeats: int = REPEATS) -> None:
    cpu, wall = [], []
    for _ in range(repeats):
        start = cpu_seconds(), time.perf_counter()
        action()
        cpu.append(cpu_seconds() - start[0])
        wall.append(time.perf_counter() - start[1])
    print(f"  {label:<16}{1000 * median(cpu):8.1f} ms CPU{1000 * median(wall):8.1f} ms elapsed", flush=True)


def command(*words: object) -> None:
    subprocess.run([sys.executable, "-m", "gasbfo", *map(str, words)], check=True, stdout=subprocess.DEVNULL)


def measure(folder: Path, size: int) -> None:
    rng, path, table = np.random.default_rng(0), folder / f"{size}.db", folder / f"{size}.csv"
    x = rng.random((size, len(NAMES)))
    np.savetxt(table, np.c_[x, x.sum(axis=1)], delimiter=",", header=",".join([*NAMES, "value"]), comments="")
    print(f"{size:,} trials")
    with Study(dict.fromkeys(NAMES, (0, 1)), seed=0, storage=path) as study:
        timed("import", lambda: study.import_table(table), repeats=1)
        timed("begin and tell", lambda: study.tell(study.begin(rng.random(len(NAMES))), 5.0), repeats=25)
        waiting = [study.begin(rng.random(len(NAMES))).number for _ in range(REPEATS)]
    timed("Study.open", lambda: Study.open(path).close())
    timed("gasbfo tell", lambda: command("tell", path, waiting.pop(), 5))
    timed("gasbfo status", lambda: command("status", path))
    print(f"  {'file':<16}{path.stat().st_size / 1e6:8.2f} MB")


if __name__ == "__main__":
    timed("gasbfo --help", lambda: command("--help"))
    with tempfile.TemporaryDirectory(dir=sys.argv[1] if sys.argv[1:] else None) as name:
        for size in (100, 10_000):
            measure(Path(name), size)
