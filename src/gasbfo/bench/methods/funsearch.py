"""FunSearch: islands of programs, from which the model sees two versions and writes the next."""

from itertools import count

import numpy as np
from scipy.special import softmax

from gasbfo.bench.methods.conversation import Conversation
from gasbfo.bench.methods.programs import Program, Workshop
from gasbfo.bench.run import Run

ISLANDS, SAMPLES, TEMPERATURE = 10, 4, 0.1
RESET_SAMPLES = 40


def funsearch(run: Run) -> None:
    with Conversation(run) as model:
        workshop = Workshop(run, model)
        islands = [[workshop.seed] for _ in range(ISLANDS)]
        for prompts in count(1):
            island = islands[run.rng.integers(ISLANDS)]
            versions = "\n\n".join(f"Version {i}:\n{p.shown()}" for i, p in enumerate(parents(island, run.rng)))
            prompt = f"Each version is better than the one before.\n\n{versions}\n\nWrite the next, improved version."
            island += filter(None, [workshop.write(prompt) for _ in range(SAMPLES)])
            if prompts * SAMPLES % RESET_SAMPLES == 0:
                islands = reseeded(islands, run.rng)


def parents(island: list[Program], rng: np.random.Generator) -> list[Program]:
    """Up to two programs, worst first: clusters of equal score are drawn by softmax, and short code within each."""
    scores = np.unique([program.score for program in island])
    chosen = []
    for score in sorted(rng.choice(scores, min(2, len(scores)), False, softmax(_unit(scores) / TEMPERATURE))):
        cluster = [program for program in island if program.score == score]
        lengths = np.array([len(program.code) for program in cluster])
        chosen.append(cluster[rng.choice(len(cluster), p=softmax(-_unit(lengths)))])
    return chosen


def reseeded(islands: list[list[Program]], rng: np.random.Generator) -> list[list[Program]]:
    """The better half of the islands, and as many new ones, each founded by the best program of a survivor."""
    survivors = sorted(islands, key=lambda island: -_best(island).score)[: len(islands) // 2]
    return survivors + [[_best(survivors[i])] for i in rng.integers(len(survivors), size=len(islands) - len(survivors))]


def _best(island: list[Program]) -> Program:
    return max(island, key=lambda program: program.score)


def _unit(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / (np.ptp(values) or 1)
