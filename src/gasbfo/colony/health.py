"""How the strains share the budget: the paper's reproduction, one level up. It is worked out from the archive alone."""

from collections.abc import Mapping

import numpy as np

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.colony.strain import Scene, Strain

WINDOW = 200  # results that count
DECAY = 0.92  # of a result's weight, with each later one
EVEN = 0.28  # the share of the budget that gains do not decide
FLOOR = 0.03  # the least share of a strain with any appetite
RELIEF = 0.85  # the share that goes to other scales and basins once the best point is settled
SMALL = 0.006  # gains below this share of the basin's depth count as settled


def ranking(scene: Scene, strains: Mapping[str, Strain], appetites: Mapping[str, float]) -> list[str]:
    """The strains that have an appetite or can give relief, in the order in which they are owed an evaluation."""
    names = [name for name in appetites if appetites[name] or strains[name].relief()] or list(appetites)
    if len(names) == 1:
        return names
    archive, y = scene.archive, scene.values.y
    gain = np.append(0, -np.diff(np.minimum.accumulate(y)))[-WINDOW:]
    source = np.array(archive.source[-WINDOW:] + archive.pending_source)
    mine = source == np.array(names)[:, None]
    recency = DECAY ** np.arange(len(source))[::-1]
    finished = mine[:, : len(gain)]
    home = np.flatnonzero((source[: len(gain)] != "scout") | (gain > 0))

    appetite = np.array([appetites[name] for name in names]) + 1e-9
    relief = np.array([strains[name].relief() for name in names])
    weights = finished * recency[: len(gain)]
    health = appetite * (weights @ gain**0.4 / (weights.sum(1) + 0.5) + 1e-100)
    standing = _standing(y[-WINDOW:][home], finished[:, home])
    share = ((1 - EVEN) * health / health.sum() + EVEN * appetite / appetite.sum()) * standing**0.8
    share = share / share.sum() + FLOOR * (appetite > 1e-9)
    if relief.any():
        away = RELIEF * _settled(scene, len(y) - len(gain) + home, y[-WINDOW:][source[: len(gain)] == "local"])
        share = (1 - away) * share + away * relief / relief.sum()
    share[np.array(names) == "local"] += 0.3 * scene.closing
    return [names[i] for i in np.argsort((mine @ recency + 0.5) / np.maximum(share, 1e-9), kind="stable")]


def _standing(y: Floats, mine: Bools) -> Floats:
    """For each strain, how well its latest results ranked among the 20 before each: a steadier sign than rare gains."""
    lag = np.arange(len(y))[:, None] - np.arange(len(y))
    earlier = (lag > 0) & (lag <= 20)
    beaten = (((y[:, None] < y) & earlier).sum(1) + 0.5) / (earlier.sum(1) + 1)
    weights = mine * 0.75 ** (mine.sum(1, keepdims=True) - mine.cumsum(1))
    return (weights @ beaten**2 + 0.125) / (weights.sum(1) + 0.5)


def _settled(scene: Scene, home: Ints, local: Floats) -> float:
    """Near 1 if the best has hardly gained or moved over the last of the rows `home`, and `local` values match it."""
    x, y, d = scene.archive.x, scene.values.y, scene.box.d
    if len(home) <= d + 18:
        return 0.0
    then, best = int(y[: home[-d - 8]].argmin()), x[scene.ranked[0]]
    depth = max(y[np.linalg.norm(x - best, axis=1) > 0.06 * d**0.5].min(initial=1.0), 1e-100)
    unrest = y[then] + np.sort(local[-4:])[:2].sum()
    moved = np.linalg.norm(x[then] - best) / d**0.5
    return float(1 / (1 + (unrest / (SMALL * depth)) ** 2 + (moved / 0.005) ** 2))
