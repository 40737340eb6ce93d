"""OPRO: the model reads the best points so far and proposes a better one."""

import re
from functools import partial

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.bench.methods.conversation import Conversation
from gasbfo.bench.methods.link import Link
from gasbfo.bench.run import Run

SHOWN, SAMPLES, DECIMALS = 20, 8, 3
RETRIES = 3  # steps in a row without a usable reply, before a step of random points


def opro(run: Run, dropout: float = 0.0, latency: int = 0) -> None:
    link = Link(run, dropout, latency)
    with Conversation(run) as model:
        while run.left:
            for point in _step(run, model, *link.known()):
                link.evaluate(point)


def _step(run: Run, model: Conversation, x: Floats, y: Floats) -> list[Floats]:
    samples, taken = min(SAMPLES, run.left), {tuple(point) for point in x.round(DECIMALS)}
    for _ in range(RETRIES):
        answers = model.ask([prompt(x, y)] * samples, partial(read_point, d=run.d, taken=taken))
        if points := [point for point in answers if point is not None]:
            return points
    run.notes["fallbacks"] += 1
    return list(run.rng.random((samples, run.d)))


def prompt(x: Floats, y: Floats) -> str:
    order = np.argsort(y, kind="stable")
    distinct = np.sort(np.unique(x[order].round(DECIMALS), axis=0, return_index=True)[1])
    rows = "\n".join(f"point: {x[i].round(DECIMALS).tolist()} value: {y[i]:.6g}" for i in order[distinct][:SHOWN][::-1])
    return (
        f"We minimise a function of {x.shape[1]} numbers, each between 0 and 1. "
        f"These points have been tried, from the highest value to the lowest:\n\n{rows}\n\n"
        "Give one new point that differs from all of them and has a lower value than any. "
        f"Write no code. End your reply with the point, as a list of {x.shape[1]} numbers in square brackets."
    )


def read_point(reply: str, d: int, taken: set[tuple[float, ...]]) -> Floats | None:
    """The reply's last list, if it is a point of the unit box that is not yet taken. It is then added to `taken`."""
    try:
        point = np.array(re.findall(r"\[([^\[\]]*)\]", reply)[-1].split(","), dtype=float)
    except IndexError, ValueError:
        return None
    if len(point) != d or not np.all((point >= 0) & (point <= 1)) or tuple(point) in taken:
        return None
    taken.add(tuple(point))
    return point
