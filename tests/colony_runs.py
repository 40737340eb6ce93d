"""Drives a colony by hand, without a study."""

import numpy as np

from gasbfo.colony.loop import Colony
from gasbfo.colony.settings import PAPER
from gasbfo.colony.state import dump, load
from gasbfo.pheromone.digest import Digest
from gasbfo.surrogate.archive import Archive


def bowl(x):
    return ((x - 0.3) ** 2).sum()


def archive(x, y, d, *, g=None, pending=()):
    n, p = len(x), len(pending)
    y = np.array(y, dtype=float).reshape(n, -1 if n else 1)
    g = np.empty((n, 0)) if g is None else np.array(g, dtype=float).reshape(n, -1)
    x, pending = np.reshape(x, (n, d)), np.reshape(pending, (p, d))
    return Archive(x, y, g, y * np.nan, np.arange(n), ("user",) * n, pending, ("user",) * p)


class Run:
    """A sequential search. `adviser` maps a digest to draws; `reload` passes the state through bytes at each step."""

    def __init__(self, f, box, budget, settings=PAPER, *, seed=0, adviser=None, reload=False):
        self.colony = Colony(box, settings, seed, adviser=adviser is not None)
        self.events, self.digests, self.sources = [], [], []
        x, y = [], []
        while len(x) < budget and (step := self.colony.step(archive(x, y, box.d), len(x), budget)):
            if isinstance(step, Digest):
                self.digests.append(step)
                self.colony.absorb(step.index, adviser(step))
            else:
                x.append(step.x)
                y.append(f(step.x))
                self.sources.append(step.source)
            self.events += self.colony.audit.drain()
            if reload:
                self.colony = Colony(box, settings, seed, load(dump(self.colony.state)), adviser=self.colony.adviser)
        self.x, self.y = np.array(x), np.array(y)

    def guards(self, name):
        return sum(e.data["count"] for e in self.events if e.kind == "guard" and e.data["guard"] == name)
