"""What FunSearch, EoH and ReEvo evolve: programs that propose a batch of points, scored by evaluating that batch."""

import re
from dataclasses import dataclass

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.bench.methods.conversation import Conversation
from gasbfo.bench.methods.sandbox import ProgramFailed, call
from gasbfo.bench.run import BudgetSpent, Run

BATCH = 5
RETRIES = 3  # failed programs in a row, before the seed program proposes a batch
SEED_IDEA = "Add small Gaussian steps to the best point so far."
SEED_CODE = """\
import random

def propose(history, dim, n, seed):
    random.seed(seed)
    best = min(history, key=lambda pair: pair[1])[0]
    return [[min(1.0, max(0.0, x + random.gauss(0, 0.1))) for x in best] for _ in range(n)]
"""
TASK = (
    "We minimise an expensive function on the unit box. A Python function `propose(history, dim, n, seed)` chooses "
    "the next points. `history` is a list of (point, value) pairs, and a point is a list of `dim` numbers between 0 "
    "and 1. The function must return a list of `n` new points whose values are as low as possible. It can import "
    "only `math` and `random`, so no NumPy, and it cannot use `yield`."
)
ANSWER = "Give the whole function, named `propose`, in one ```python block."


@dataclass(frozen=True)
class Program:
    code: str
    score: float  # higher is better
    idea: str = ""

    def shown(self) -> str:
        return f"```python\n{self.code.strip()}\n```"


class Workshop:
    """Has the model write programs, and charges their points to the run. A failed program costs only tokens."""

    def __init__(self, run: Run, model: Conversation) -> None:
        self._run, self._model, self._failures = run, model, 0
        self._history = [(u.tolist(), float(value)) for u, value in zip(*run.start(), strict=True)]
        self.seed = self._seed_program()

    def write(self, prompt: str) -> Program | None:
        """The scored program that the model writes for this prompt, or None if it is unusable."""
        if not self._run.left:
            raise BudgetSpent
        (program,) = self._model.ask([f"{TASK}\n\n{prompt}\n\n{ANSWER}"], self._try)
        self._failures = 0 if program else self._failures + 1
        if self._failures == RETRIES:
            self._failures = 0
            self._run.notes["fallbacks"] += 1
            self._seed_program()
        return program

    def _seed_program(self) -> Program:
        return Program(SEED_CODE, self._score(self._propose(SEED_CODE)), SEED_IDEA)

    def _try(self, reply: str) -> Program | None:
        blocks = [block for block in reply.split("```")[1::2] if "def propose" in block]
        code = re.sub(r"\A(python|py)\b", "", blocks[-1], flags=re.IGNORECASE) if blocks else reply
        idea = re.search(r"\{([^{}]+)\}", reply.partition("```")[0])
        try:
            points = self._propose(code)
        except ProgramFailed:
            return None
        return Program(code.strip(), self._score(points), idea[1].strip() if idea else "")

    def _propose(self, code: str) -> Floats:
        seed = int(self._run.rng.integers(2**31))
        returned = call(code, "propose", {"history": self._history, "dim": self._run.d, "n": BATCH, "seed": seed}, seed)
        shape = (BATCH, self._run.d)
        if not _is_table(returned, *shape) or not all(abs(x) < 1e300 for point in returned for x in point):
            raise ProgramFailed(f"propose must return {BATCH} lists of {self._run.d} finite numbers.")
        return np.clip(np.array(returned, dtype=float), 0, 1)

    def _score(self, points: Floats) -> float:
        """The gain, in standard deviations, over the history that the program saw. The batch's mean breaks ties."""
        before = np.array([value for _, value in self._history])
        self._history += [(u.tolist(), self._run.value(u)) for u in points[: max(self._run.left, 1)]]
        excess = (np.array([value for _, value in self._history[len(before) :]]) - before.min()) / (before.std() or 1)
        return float(max(-excess.min(), 0) - 0.01 * np.arctan(excess.mean()))


def _is_table(value: object, *shape: int) -> bool:
    if not shape:
        return isinstance(value, int | float)
    return isinstance(value, list | tuple) and len(value) == shape[0] and all(_is_table(v, *shape[1:]) for v in value)


def fittest(programs: list[Program], size: int) -> list[Program]:
    """The best programs with distinct scores, best first."""
    return sorted({program.score: program for program in programs}.values(), key=lambda p: -p.score)[:size]
