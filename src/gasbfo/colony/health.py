"""How the strains share the budget: the paper's reproduction, one level up."""

import numpy as np

from gasbfo.colony.strain import Scene

SCOUT = 0.85
DECAY, POWER, EVEN, SMALL, END = 0.94, 0.4, 0.35, 2e-2, 0.88
FAR, SPAN, MOVE = 0.06, 1, 0.005
CLOSE, KAPPA, OWN, PEERS, FLOOR = 2.0, 0.8, 0.75, 20, 0.03
LEAP = 0.3
ROAM, HOPE, TIRE, POLISH = 1.0, 3.0, 4, 0.3


def ranking(scene: Scene, appetites: dict[str, float]) -> list[str]:
    """The strains, in the order in which they are owed an evaluation."""
    names = [name for name in appetites if appetites[name] > 0] or list(appetites)
    archive, y, d = scene.archive, scene.values.y, scene.box.d
    if len(names) == 1:
        return list(names)
    window = 200
    least = np.minimum.accumulate(y)
    gain = np.append(0, -np.diff(least))[-window:]
    source = np.array(archive.source[-window:] + archive.pending_source)
    mine = source == np.array(names)[:, None]
    recency = DECAY ** np.arange(len(source))[::-1]
    done = mine[:, : len(gain)]
    finished = done * recency[: len(gain)]
    best = archive.x[scene.ranked[0]]
    far = np.linalg.norm(archive.x - best, axis=1) > FAR * d**0.5
    small = SMALL * max(y[far].min(initial=1.0), 1e-100)
    health = finished @ gain**POWER / (finished.sum(1) + 0.5) + 1e-100
    scout = np.array([n == "scout" for n in names])
    leap = np.array([n == "leaper" for n in names])
    weight = np.array([(appetites[n] + 1e-9) for n in names]) * ~scout
    health = weight * health

    home = np.flatnonzero((source[: len(gain)] != "scout") | (gain > 0))
    values = y[-window:][home]
    lag = np.arange(len(home))[:, None] - np.arange(len(home))
    earlier = (lag > 0) & (lag <= PEERS)
    beaten = (((values[:, None] < values) & earlier).sum(1) + 0.5) / (earlier.sum(1) + 1)
    own = done[:, home]
    own = own * OWN ** (own.sum(1, keepdims=True) - own.cumsum(1))
    closeness = (own @ beaten**CLOSE + 0.5 * 0.5**CLOSE) / (own.sum(1) + 0.5)

    span = int(SPAN * d + 8)
    away = 0.0
    if len(home) > span + 10:
        then = len(y) - len(gain) + home[-span]
        moved = np.linalg.norm(archive.x[y[:then].argmin()] - best) / d**0.5
        probes = np.sort(y[-window:][source[: len(gain)] == "local"][-4:])[:2].sum()
        away = SCOUT / (1 + ((least[then - 1] + probes) / small) ** 2 + (moved / MOVE) ** 2)
    share = ((1 - EVEN) * health / health.sum() + EVEN * weight / weight.sum()) * np.where(
        leap, closeness.mean(), closeness
    ) ** KAPPA
    share = share / share.sum() + FLOOR * (weight > 0)
    hope = HOPE / (1 + (source == "scout").sum() / (TIRE * d)) * (scene.progress < END)
    share = (1 - away) * share + away * (hope * scout + LEAP * leap + ROAM * (np.array(names) == "wide")) / (
        hope + LEAP + ROAM
    )
    if scene.progress > END:
        share[np.array(names) == "local"] += POLISH
    recent = mine @ 0.94 ** np.arange(len(source))[::-1]
    return [names[i] for i in np.argsort((recent + 0.5) / np.maximum(share, 1e-9), kind="stable")]
