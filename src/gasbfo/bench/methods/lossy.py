"""The paper's algorithm, stressed like its rivals: besides posts, it loses results before its GP sees them."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from gasbfo.bench.methods.conversation import account
from gasbfo.bench.methods.link import Link
from gasbfo.bench.run import Run
from gasbfo.colony.loop import Colony, Proposal
from gasbfo.colony.settings import PAPER
from gasbfo.pheromone.digest import Digest
from gasbfo.pheromone.emission import Emission
from gasbfo.pheromone.prompt import anonymous_prompt
from gasbfo.pheromone.reply import unit_form
from gasbfo.space.box import Box
from gasbfo.store.definition import Unstorable
from gasbfo.store.history import History
from gasbfo.study.consult import Consultant
from gasbfo.surrogate.archive import Archive


def lossy_colony(run: Run, dropout: float = 0.0, latency: int = 0) -> None:
    """Drives the colony itself, since a Study would not let a result get lost."""
    link, log = Link(run, dropout, latency), History(None, Unstorable())
    model = Consultant(run.llm, log) if run.llm else None
    colony = Colony(Box.unit(run.d), replace(PAPER, dropout=dropout, latency=latency), run.seed, adviser=bool(model))
    with ExitStack() as at_end:
        if model:
            at_end.callback(account, run, log)
            at_end.callback(model.close)
            model.check()
        while run.left and (found := _step(colony, link, run)):
            if not isinstance(found, Digest):
                link.evaluate(found.x)
            elif model:
                model.submit(found, anonymous_prompt(found), unit_form(run.d))
                for index, draws in model.collect():
                    colony.absorb(index, [draw for draw in draws if isinstance(draw, Emission)])


def _step(colony: Colony, link: Link, run: Run) -> Proposal | Digest | None:
    x, y = link.known()
    n = len(y)
    unknown = np.full((n, 1), np.nan)
    archive = Archive(x, y[:, None], np.empty((n, 0)), unknown, link.numbers(), ("user",) * n, x[:0], ())
    return colony.step(archive, len(run.seen), n + run.left)
