"""The collective memory: a table with one post a row, oldest first. Values are in the objective's units."""

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.pheromone.digest import Post, PostTrend

# The columns. The position fills the rest of the row.
VALUE, EVALUATED, AGENT, ITERATION, CONFIDENCE, PREVIOUS, USUAL, BAND, HEADING, POSITION = range(10)
# PREVIOUS is the agent's last value, and USUAL the mean of its private memory: within BAND of that, the trend is flat.
# HEADING is the axis along which it moved most, counted from 1, with the move's sign.

RECENT, SALIENT = 60, 40  # the paper's two views
FLAT = 0.02  # in standard deviations of the values: too small a change to report. The paper gives no figure
FENCE = 3  # outliers lie this many inter-decile ranges beyond the outer deciles: so far that only wild values do
DECIMALS = 3  # of a position: as many as the prompt shows


def empty(d: int) -> Floats:
    """A memory without posts."""
    return np.empty((0, POSITION + d))


def author(x: Floats, estimates: Floats, confidence: Floats, trail: Floats, scale: float) -> Floats:
    """The posts of N agents at x (N, d), given their private memories (N, 10, d + 1) from before the move."""
    agents, past = np.arange(len(x)), trail[..., -1]
    known = ~np.isnan(past)
    move = np.where(known[:, -1:], x - trail[:, -1, :-1], 0)
    axis = np.abs(move).argmax(1)
    posts = np.zeros((len(x), POSITION + x.shape[1]))
    posts[:, VALUE], posts[:, AGENT], posts[:, CONFIDENCE] = estimates, agents, confidence
    posts[:, PREVIOUS] = np.where(known[:, -1], past[:, -1], estimates)
    usual = np.where(known, past, 0).sum(1) / np.maximum(known.sum(1), 1)
    usual = np.where(known[:, -1], usual, estimates)
    posts[:, USUAL] = usual
    posts[:, BAND], posts[:, HEADING] = FLAT * scale, (axis + 1) * np.sign(move[agents, axis])
    posts[:, POSITION:] = x.round(DECIMALS)
    return posts


def results(x: Floats, values: Floats, post: Floats | None = None) -> Floats:
    """Posts of true evaluations at x (m, d): an agent's own `post` with its estimate replaced, or else agent -1's."""
    posts = np.zeros((len(x), POSITION + x.shape[1]))
    if post is None:
        posts[:, AGENT], posts[:, PREVIOUS], posts[:, USUAL] = -1, values, values
    else:
        posts[:] = post
    posts[:, VALUE], posts[:, EVALUATED], posts[:, CONFIDENCE], posts[:, POSITION:] = values, 1, 1, x.round(DECIMALS)
    return posts


def append(memory: Floats, posts: Floats, iteration: int, cap: int, latency: int) -> Floats:
    """Stamp and add posts. Of those old enough to be read, only the newest `cap` stay."""
    grown = np.concatenate([memory, posts])
    grown[len(memory) :, ITERATION] = iteration
    readable = grown[:, ITERATION].searchsorted(iteration - latency, "right")
    return grown[max(readable - cap, 0) :]


def between(memory: Floats, first: int, last: int) -> Floats:
    """The posts of iterations `first` to `last`, inclusive."""
    return memory[(memory[:, ITERATION] >= first) & (memory[:, ITERATION] <= last)]


def best_evaluated(memory: Floats, n: int) -> Floats:
    """The n best posts of true evaluations, best first."""
    true = memory[memory[:, EVALUATED] > 0]
    return true[np.argsort(true[:, VALUE], kind="stable")[:n]]


def winsorise(memory: Floats) -> tuple[Floats, int]:
    """The posts with outlying values pulled in, and how many those were. A good true value is never touched."""
    if not len(memory):
        return memory, 0
    ranked, tenth = np.sort(memory[:, VALUE]), len(memory) // 10
    low, high = ranked[tenth], ranked[-1 - tenth]
    low, high = low - FENCE * (high - low), high + FENCE * (high - low)
    low = min(low, memory[memory[:, EVALUATED] > 0, VALUE].min(initial=np.inf))
    tamed = memory.copy()
    tamed[:, [VALUE, PREVIOUS]] = memory[:, [VALUE, PREVIOUS]].clip(low, high)
    return tamed, int((tamed[:, VALUE] != memory[:, VALUE]).sum())


def views(memory: Floats) -> tuple[Floats, Floats]:
    """The newest posts, and those whose value changed most from their agent's previous one."""
    change = np.abs(memory[:, VALUE] - memory[:, PREVIOUS])
    return memory[-RECENT:], memory[np.argsort(-change, kind="stable")[:SALIENT]]


def read(posts: Floats) -> tuple[Post, ...]:
    """Rows as a condenser sees them."""
    return tuple(_post(row) for row in posts.tolist())


def _post(row: list[float]) -> Post:
    value, evaluated, agent, iteration, confidence, previous, usual, band, heading = row[:POSITION]
    trend: PostTrend = "improving" if value < usual - band else "worsening" if value > usual + band else "flat"
    note = ""
    if heading:
        verdict = "better than" if value < previous else "no better than"
        note = f"moved {'up' if heading > 0 else 'down'} axis {abs(int(heading)) - 1}; {verdict} its previous post"
    return Post(tuple(row[POSITION:]), value, bool(evaluated), int(agent), int(iteration), trend, confidence, note)
