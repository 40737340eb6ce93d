"""Evolution of Heuristics: an individual is an idea in one sentence, and its code."""

import numpy as np

from gasbfo.bench.methods.conversation import Conversation
from gasbfo.bench.methods.programs import Program, Workshop, fittest
from gasbfo.bench.run import Run

POPULATION = 5
IDEA_FIRST = "First state your algorithm's idea in one sentence, inside braces."
# Name: the number of parents, and the instruction.
OPERATORS = {
    "E1": (2, "Design an algorithm that is entirely different from these."),
    "E2": (2, "Find the idea that these algorithms share, and design a new algorithm on it."),
    "M1": (1, "Design a version of this algorithm with a different structure."),
    "M2": (1, "Keep this algorithm, and give its parameters better values."),
}


def eoh(run: Run) -> None:
    with Conversation(run) as model:
        workshop = Workshop(run, model)
        population, prompts = [workshop.seed], [f"Design an algorithm. {IDEA_FIRST}"] * POPULATION
        while True:
            population = fittest([*population, *filter(None, map(workshop.write, prompts))], POPULATION)
            prompts = [variation(population, run.rng) for _ in range(POPULATION)]


def variation(population: list[Program], rng: np.random.Generator) -> str:
    """The prompt of a random operator, on parents drawn by rank from a population that is sorted best first."""
    wanted, instruction = list(OPERATORS.values())[rng.integers(len(OPERATORS))]
    size = len(population)
    weights = 1 / (np.arange(size) + 1 + size)
    parents = [population[i] for i in rng.choice(size, min(wanted, size), False, weights / weights.sum())]
    shown = "\n\n".join(f"Algorithm {i}: {parent.idea}\n{parent.shown()}" for i, parent in enumerate(parents, 1))
    return f"{shown}\n\n{instruction} {IDEA_FIRST}"
