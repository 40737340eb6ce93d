"""Condensers that need no language model. Like one, they read the digest alone, and their draws differ."""

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.pheromone.digest import Digest
from gasbfo.pheromone.emission import MAX_REGIONS, Emission, Region

# The paper has no numeric condenser, so these are our choices.
RADIUS = 0.15  # a region's reach, as a share of the box's diagonal: about twice the agents' first step
TEMPERATURE = 0.1  # noise on a draw's reading of the values, in their standard deviations: it reorders only near ties
OPTIMISM = 1.0  # standard deviations by which a post without confidence is favoured, as in a lower confidence bound
MEMBERS = 5  # posts that place a region's centre: more than one, which may be lucky, but only the best
RUNNER_UP = 0.5  # a draw is confident if its second region weighs less than this share of its first: a clear lead


def numeric_draws(digest: Digest, rng: np.random.Generator) -> list[Emission]:
    """Regions around the most promising posts that lie apart. A single draw is greedy; several are noisy."""
    posts = list(dict.fromkeys(digest.best + digest.recent + digest.salient))
    if not posts:
        return []
    x = np.array([post.position for post in posts])
    values = np.array([post.value for post in posts])
    values = (values - values.min()) / (np.ptp(values) or 1)
    score = values / (values.std() or 1) - OPTIMISM * np.array([1 - post.confidence for post in posts])
    radius = RADIUS * digest.dimension**0.5
    squares = (x * x).sum(1)
    near = (squares[:, None] + squares - 2 * x @ x.T) <= (2 * radius) ** 2  # (n, n) whose regions would overlap
    noise = TEMPERATURE * (digest.draws > 1) * rng.standard_normal((digest.draws, len(posts)))
    return [_draw(x, score + row, near, radius) for row in noise]


def _draw(x: Floats, score: Floats, near: np.ndarray, radius: float) -> Emission:
    left = np.argsort(score, kind="stable")
    top = score[left[0]]
    regions: list[Region] = []
    while len(left) and len(regions) < MAX_REGIONS:
        close = near[left[0], left]
        members, left = left[close], left[~close]
        shares = 1 / np.arange(1, min(len(members), MEMBERS) + 1)
        centre = shares @ x[members[:MEMBERS]] / shares.sum()
        behind = score[members[0]] - top
        rationale = f"{len(members)} posts lie here; their best is {behind:.2f} standard deviations behind the lead."
        regions.append(Region(tuple(centre.tolist()), radius, float(np.exp(-behind)), rationale))
    confident = len(regions) == 1 or regions[1].weight < RUNNER_UP
    hypothesis = "One basin stands out." if confident else "Several basins are about as promising."
    return Emission(tuple(regions), hypothesis, confident, regions[0].centre)


def random_draw(digest: Digest, rng: np.random.Generator) -> Emission:
    """The paper's control: random weights on centres picked blindly from the salience view."""
    radius = RADIUS * digest.dimension**0.5
    picked = rng.permutation(len(digest.salient))[:MAX_REGIONS]
    return Emission(tuple(Region(digest.salient[i].position, radius, rng.random(), "Random.") for i in picked))
