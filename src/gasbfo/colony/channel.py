"""The colony's side of the pheromone channel: posts go in, and a field comes out."""

from collections.abc import Sequence

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.colony.state import ChannelState, Event
from gasbfo.colony.strain import Scene
from gasbfo.pheromone import memory
from gasbfo.pheromone.digest import Digest
from gasbfo.pheromone.emission import Emission
from gasbfo.pheromone.link import next_lossy
from gasbfo.pheromone.vote import clip_weights, vote

BEST = 5


def tick(scene: Scene, rng: np.random.Generator) -> None:
    """Move the link on by one iteration."""
    channel = scene.state.channel
    channel.lossy = next_lossy(channel.lossy, scene.settings.dropout, rng)


def write(scene: Scene, posts: Floats) -> None:
    """Add posts to the collective memory, unless the link is down."""
    channel, settings = scene.state.channel, scene.settings
    if settings.condenser != "none" and not channel.lossy:
        channel.posts = memory.append(channel.posts, posts, scene.state.iteration, settings.memory, settings.latency)


def is_due(scene: Scene) -> bool:
    """Whether the coming iteration starts with a condensation that has not been requested yet."""
    return scene.settings.condenser != "none" and scene.state.iteration + 1 >= (
        scene.state.channel.due + scene.settings.cadence
    )


def request(scene: Scene, events: list[Event]) -> Digest:
    """The next digest. It is made of observations alone, so no emission can echo."""
    state, settings, values = scene.state, scene.settings, scene.values
    channel, now = state.channel, state.iteration - settings.latency
    posts = memory.between(channel.posts, 0 if settings.collective_memory else now, now)[-settings.memory :]
    if settings.collective_memory:
        ranked = scene.ranked[:BEST]
        ranked = ranked[~values.failed[ranked]]
        best = memory.results(scene.archive.x[ranked], values.natural(values.y[ranked]))
    else:
        best = memory.best_evaluated(posts, BEST)
    posts, clipped = memory.winsorise(posts)
    if clipped:
        events.append(Event("guard", {"guard": "winsorise", "count": clipped}))
    recent, salient = memory.views(posts)
    channel.due, channel.requested = state.iteration + 1, channel.requested + 1
    return Digest(
        index=channel.requested - 1,
        dimension=scene.box.d,
        spent=len(scene.tried),
        remaining=scene.remaining,
        draws=settings.draws,
        recent=memory.read(recent),
        salient=memory.read(salient),
        best=memory.read(best),
    )


def absorb(channel: ChannelState, index: int, draws: Sequence[Emission], d: int, source: str) -> list[Event]:
    """Vote on the draws, and make the survivors the field. Without survivors, the previous field stays."""
    if index <= channel.absorbed:
        return [Event("guard", {"guard": "stale reply", "count": 1})]
    channel.absorbed = index
    voted = vote(draws, d)
    if not voted.regions:
        return [Event("guard", {"guard": "no majority", "count": 1})]
    field, clipped = clip_weights(voted)
    channel.field, channel.source = field, source
    channel.order = (field.focus or field.regions[0].centre) if field.confident else None
    regions = [
        {"centre": list(r.centre), "lengthscale": r.lengthscale, "weight": r.weight, "rationale": r.rationale}
        for r in field.regions
    ]
    told = {"hypothesis": field.hypothesis, "confident": field.confident, "focus": field.focus and list(field.focus)}
    events = [Event("field", {"index": index, "source": source, "regions": regions, **told})]
    return [*events, Event("guard", {"guard": "weight clip", "count": 1})] if clipped else events
