"""How the strains share the budget: the paper's reproduction, one level up."""

import numpy as np

from gasbfo.colony.strain import Scene

SCOUT = 0.75
DECAY, POWER, EVEN, SMALL, END = 0.94, 0.4, 0.35, 1e-2, 0.9
FAR, SPAN = 0.06, 2


def ranking(scene: Scene, appetites: dict[str, float]) -> list[str]:
    """The strains, in the order in which they are owed an evaluation."""
    names, archive, y = (
        [name for name in appetites if appetites[name] > 0] or list(appetites),
        scene.archive,
        scene.values.y,
    )
    if len(names) == 1:
        return list(names)
    window = 300
    gain = np.append(0, -np.diff(np.minimum.accumulate(y)))[-window:]
    source = np.array(archive.source[-window:] + archive.pending_source)
    mine = source == np.array(names)[:, None]
    recency = DECAY ** np.arange(len(source))[::-1]
    finished = (mine * recency)[:, : len(gain)]
    far = np.linalg.norm(archive.x - archive.x[scene.ranked[0]], axis=1) > FAR * scene.box.d**0.5
    small = SMALL * max(y[far].min(initial=1.0), 1e-100)
    health = finished @ gain**POWER / (finished.sum(1) + 0.5) + 1e-100
    weight = np.array([(appetites[n] + 1e-9) * (n != "scout") for n in names])
    scout = np.array([n == "scout" for n in names])
    health = weight * health
    span = int(SPAN * scene.box.d + 12)
    home = gain[(source[: len(gain)] != "scout") | (gain > 0)]
    away = (
        SCOUT / (1 + (home[-span:].sum() / small) ** 2) * (scene.progress < END) * scout.any() * (len(home) > span + 10)
    )
    share = (1 - away) * ((1 - EVEN) * health / health.sum() + EVEN * weight / weight.sum()) + away * scout
    if scene.progress > END:
        share[np.array(names) == "local"] += 0.5
    recent = mine @ 0.9 ** np.arange(len(source))[::-1]
    return [names[i] for i in np.argsort((recent + 0.5) / np.maximum(share, 1e-9), kind="stable")]
