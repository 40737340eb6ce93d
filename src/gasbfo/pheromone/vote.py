"""Self-consistency: the majority vote over a condensation's draws, and the weight clip."""

import math
from collections.abc import Sequence
from statistics import fmean

from msgspec.structs import replace

from gasbfo.pheromone.emission import MAX_REGIONS, Emission, Region

MAX_WEIGHT = 0.6  # the paper's
SHORTEST, LONGEST = 0.01, 0.5  # a lengthscale's range, as shares of the diagonal: from the last step to the whole box

Point = tuple[float, ...]


def vote(draws: Sequence[Emission], d: int) -> Emission:
    """The heaviest regions that more than half of the draws propose. Malformed regions have no vote."""
    clusters: list[list[Region]] = []
    for draw in draws:
        voted: set[int] = set()
        means = [_mean(cluster) for cluster in clusters]
        for region in _usable(draw.regions, d):
            near = [
                (distance, i)
                for i, mean in enumerate(means)
                if (distance := math.dist(region.centre, mean.centre)) <= (region.lengthscale + mean.lengthscale) / 2
            ]
            if free := [pair for pair in near if pair[1] not in voted]:
                i = min(free)[1]
                voted.add(i)
                clusters[i].append(region)
            elif not near:
                voted.add(len(clusters))
                clusters.append([region])
                means.append(region)
    kept = [_mean(cluster) for cluster in clusters if 2 * len(cluster) > len(draws)]
    foci = [_inside(draw.focus) for draw in draws if draw.focus is not None and _is_point(draw.focus, d)]
    most_central = min(foci, key=lambda p: sum(math.dist(p, q) for q in foci), default=None)
    return Emission(
        regions=tuple(sorted(kept, key=lambda r: -r.weight)[:MAX_REGIONS]),
        hypothesis=next((draw.hypothesis for draw in draws if draw.hypothesis), ""),
        confident=2 * sum(draw.confident for draw in draws) > len(draws),
        focus=most_central if 2 * len(foci) > len(draws) else None,
    )


def clip_weights(emission: Emission) -> tuple[Emission, bool]:
    """Weights scaled to sum to 1 and then capped, and whether the cap was needed."""
    total = sum(r.weight for r in emission.regions)
    regions = tuple(replace(r, weight=min(r.weight / total, MAX_WEIGHT)) for r in emission.regions)
    return replace(emission, regions=regions), any(r.weight / total > MAX_WEIGHT for r in emission.regions)


def _is_point(point: Point, d: int) -> bool:
    return len(point) == d and all(map(math.isfinite, point))


def _inside(point: Point) -> Point:
    return tuple(min(max(float(u), 0.0), 1.0) for u in point)


def _usable(regions: Sequence[Region], d: int) -> list[Region]:
    """A draw's heaviest well-formed regions, brought into range."""
    shortest, longest = SHORTEST * d**0.5, LONGEST * d**0.5
    usable = [
        Region(_inside(r.centre), min(max(r.lengthscale, shortest), longest), min(r.weight, 1.0), r.rationale)
        for r in regions
        if _is_point(r.centre, d) and r.weight > 0 and not math.isnan(r.lengthscale)
    ]
    return sorted(usable, key=lambda r: -r.weight)[:MAX_REGIONS]


def _mean(cluster: list[Region]) -> Region:
    centre = tuple(map(fmean, zip(*(r.centre for r in cluster), strict=True)))
    rationale = max(cluster, key=lambda r: r.weight).rationale
    return Region(centre, fmean([r.lengthscale for r in cluster]), fmean([r.weight for r in cluster]), rationale)
