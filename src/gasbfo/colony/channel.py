"""The colony's side of the pheromone channel: posts go in, and a field comes out."""

from collections.abc import Sequence

from msgspec import json

from gasbfo.arrays import Floats
from gasbfo.colony.context import Audit, Context, Stream
from gasbfo.colony.paper.information import information
from gasbfo.colony.state import ChannelState
from gasbfo.pheromone import memory
from gasbfo.pheromone.digest import Digest
from gasbfo.pheromone.emission import Emission
from gasbfo.pheromone.link import next_lossy
from gasbfo.pheromone.numeric import numeric_draws, random_draw
from gasbfo.pheromone.vote import clip_weights, vote

BEST = 5  # true evaluations in a digest, one for each region that a reply may have


def advance(context: Context) -> None:
    """End an iteration, and move the link on."""
    context.state.iteration += 1
    if rate := context.settings.dropout:
        context.state.channel.lossy = next_lossy(context.state.channel.lossy, rate, context.rng(Stream.LINK))


def write(context: Context, posts: Floats) -> None:
    """Add posts to the collective memory, unless the link is down."""
    channel, settings = context.state.channel, context.settings
    if settings.condenser != "none" and not channel.lossy:
        channel.posts = memory.append(channel.posts, posts, context.state.iteration, settings.memory, settings.latency)


def write_result(context: Context, row: int) -> None:
    """Post a row of the archive, as the agent that moved there if one did."""
    observations, rows = context.observations, slice(row, row + 1)
    move = context.state.pending_moves.pop(int(observations.archive.number[row]), None)
    value = observations.loss(observations.regret[rows])
    write(context, memory.results(observations.archive.x[rows], value, move.post if move else None))


def condense(context: Context, *, by_adviser: bool) -> Digest | None:
    """If it is time, renew the field here, or return the digest that the adviser needs for it."""
    state, settings, audit = context.state, context.settings, context.audit
    if settings.condenser == "none" or state.iteration + 1 < state.channel.due + settings.cadence:
        return None
    digest, rng = _digest(context), context.rng(Stream.CONDENSE)
    state.channel.due, state.channel.requested = state.iteration + 1, digest.index + 1
    when = {"index": digest.index, "iteration": state.iteration + 1}
    audit.record("information", **when, bits=information(state.contingency))
    if state.agents:
        audit.record("agents", **when, positions=state.agents.position.round(3).tolist())
    if settings.condenser == "random":
        absorb(state.channel, audit, digest.index, [random_draw(digest, rng)] * digest.draws, context.box.d, "random")
    elif not by_adviser:
        draws = numeric_draws(digest, rng)
        absorb(state.channel, audit, digest.index, draws, context.box.d, "numeric")
    else:
        return digest
    return None


def _digest(context: Context) -> Digest:
    """It is made of observations alone, so no emission can echo."""
    channel, settings, observations = context.state.channel, context.settings, context.observations
    now = context.state.iteration - settings.latency
    posts = memory.between(channel.posts, 0 if settings.collective_memory else now, now)[-settings.memory :]
    if settings.collective_memory:
        rows = observations.best_first(~observations.failed)[:BEST]
        best = memory.results(observations.archive.x[rows], observations.loss(observations.regret[rows]))
    else:
        best = memory.best_evaluated(posts, BEST)
    posts, clipped = memory.winsorise(posts)
    context.audit.guard("winsorise", clipped)
    recent, salient = memory.views(posts)
    return Digest(
        index=channel.requested,
        dimension=context.box.d,
        spent=len(context.tried),
        remaining=context.remaining,
        draws=settings.draws,
        recent=memory.read(recent),
        salient=memory.read(salient),
        best=memory.read(best),
    )


def absorb(
    channel: ChannelState,
    audit: Audit,
    index: int,
    draws: Sequence[Emission],
    d: int,
    source: str,
    *,
    tried: bool = False,
) -> None:
    """Vote on the draws, and make the survivors the field. Without survivors, the previous field stays.

    Its best point is evaluated if it is confident, or is to be `tried` because no strain would follow the field.
    """
    if index <= channel.absorbed:
        return audit.guard("stale reply")
    channel.absorbed = index
    voted = vote(draws, d)
    if not voted.regions:
        return audit.guard("no majority")
    field, clipped = clip_weights(voted)
    channel.field, channel.source = field, source
    channel.confident_of = (field.focus or field.regions[0].centre) if field.confident or tried else None
    audit.record("field", index=index, source=source, **json.decode(json.encode(field)))
    return audit.guard("weight clip", int(clipped))
