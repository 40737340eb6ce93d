"""All that a colony remembers between asks, as plain data of bounded size."""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from gasbfo.pheromone.emission import Emission


class Event(Struct, frozen=True):
    """A line of the audit trail; `data` is JSON-able."""

    kind: str
    data: dict[str, Any]


class Swarm(Struct):
    """The forager's N agents."""

    position: np.ndarray  # (N, d)
    health: np.ndarray  # (N,)
    trail: np.ndarray  # (N, 10, d + 1) private memory: positions and values, newest last, NaN where empty
    moves: int = 0


class Fit(Struct, frozen=True):
    """A surrogate's hyperparameters, and how many results there were when they were fitted."""

    theta: np.ndarray
    size: int


class Bet(Struct, frozen=True):
    """What a strain expected of a point that the gate admitted, kept until the result is in."""

    strain: str
    mean: float  # in the units of the objective
    agent: int = -1
    aligned: bool | None = None  # whether the agent's step climbed the field; None without a pull
    post: np.ndarray | None = None  # the agent's post, which waits for the true value


class ChannelState(Struct):
    """The collective memory and the field made from it."""

    posts: np.ndarray  # see pheromone.memory
    field: Emission = Emission(())
    source: str = ""  # who wrote the field
    order: tuple[float, ...] | None = None  # the evaluation that the confidence flag asks for
    requested: int = 0  # digests issued
    absorbed: int = -1  # index of the latest digest answered
    due: int = 0  # the iteration of the latest digest
    lossy: bool | None = None  # the link's state; None before the first iteration


class Focus(Struct, frozen=True):
    """A region that advice has proved, and the state of the colony that searches it."""

    source: str
    low: np.ndarray  # (d,)
    high: np.ndarray  # (d,)
    state: ColonyState


class AdviceState(Struct):
    """What the archive does not tell of the advice so far."""

    asked: dict[str, int] = {}  # by model, the trial at which it was last asked
    done: list[int] = []  # the tips that were tried or passed over
    focus: Focus | None = None


class ColonyState(Struct, forbid_unknown_fields=True):
    """The search's state. The archive is the truth: without this, a colony starts again from there."""

    channel: ChannelState
    advice: AdviceState = msgspec.field(default_factory=AdviceState)
    iteration: int = 0  # completed iterations
    idle: int = 0  # iterations in a row that admitted nothing
    seen: int = 0  # rows of the archive that have been settled
    swarm: Swarm | None = None
    fits: dict[str, Fit] = {}
    base: tuple[int, int] = (-1, 0)  # the trial that the scout descends from, and its tries from there
    exhausted: list[int] = []  # trials at the bottom of a basin that the scout has given up
    bets: dict[int, Bet] = {}  # by trial number
    outcomes: list[int] = msgspec.field(default_factory=lambda: [0] * 4)  # Eq. 11's counts at 2 * aligned + improved


def _pack(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return value.shape, value.astype("<f8", copy=False).tobytes()


def _unpack(_: type, value: Any) -> np.ndarray:
    shape, data = value
    return np.frombuffer(data, "<f8").reshape(shape).copy()


def dump(state: ColonyState) -> bytes:
    """The state as MessagePack. Arrays are kept as float64."""
    return msgspec.msgpack.encode(state, enc_hook=_pack)


def load(data: bytes) -> ColonyState | None:
    """The state that `dump` wrote, or None if these bytes are not one."""
    try:
        return msgspec.msgpack.decode(data, type=ColonyState, dec_hook=_unpack)
    except msgspec.DecodeError:
        return None
