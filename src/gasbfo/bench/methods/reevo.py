"""ReEvo: the model reflects on why one program beats another, and its reflections guide crossover and mutation."""

from itertools import combinations

import numpy as np

from gasbfo.bench.methods.conversation import Conversation
from gasbfo.bench.methods.programs import BATCH, TASK, Program, Workshop, fittest
from gasbfo.bench.run import Run

POPULATION, MUTANTS = 10, 5


def reevo(run: Run) -> None:
    with Conversation(run) as model:
        workshop = Workshop(run, model)
        first = f"Here is a simple version:\n{workshop.seed.shown()}\n\nWrite a better one. Be creative."
        population = [workshop.seed, *filter(None, map(workshop.write, [first] * POPULATION))]
        elite, lessons = fittest(population, 1), ""
        while run.left:
            # A reflection is paid for only if the budget can still evaluate its child.
            couples = pairs(population, run.rng)[: -(-run.left // BATCH)]
            shown = [f"Worse code:\n{worse.shown()}\n\nBetter code:\n{better.shown()}" for worse, better in couples]
            hints = _reflect(model, [f"{pair}\n\nIn under 20 words, why is the better code better?" for pair in shown])
            children = [
                workshop.write(f"{pair}\n\nHint: {hint}\n\nFollow the hint, and write a function that beats both.")
                for pair, hint in zip(shown, hints, strict=True)
            ]
            elite = fittest([*elite, *filter(None, children)], 1)
            if any(hints) and run.left:
                news = "\n".join(filter(None, hints))
                merge = f"Earlier lessons: {lessons}\n\nNew hints:\n{news}\n\nMerge them into advice of under 50 words."
                lessons = _reflect(model, [merge])[0] or lessons
            mutation = (
                f"Lessons: {lessons}\n\nThe best code so far:\n{elite[0].shown()}\n\nWrite a better mutant of it."
            )
            offspring = list(filter(None, children + [workshop.write(mutation) for _ in range(MUTANTS)]))
            elite = fittest(elite + offspring, 1)
            population = elite + offspring if offspring else population


def pairs(population: list[Program], rng: np.random.Generator) -> list[tuple[Program, Program]]:
    """Random (worse, better) pairs with unequal scores; none if all scores are equal."""
    possible = list(combinations(fittest(population, len(population))[::-1], 2))
    return [possible[i] for i in rng.integers(len(possible), size=POPULATION)] if possible else []


def _reflect(model: Conversation, questions: list[str]) -> list[str]:
    answers = model.ask([f"{TASK}\n\n{question}" for question in questions], lambda reply: reply.strip() or None)
    return [answer or "" for answer in answers]
