"""All that a colony remembers between asks, as plain data of bounded size."""

from typing import Any

import msgspec
import numpy as np
from msgspec import Struct

from gasbfo.pheromone.emission import Emission
from gasbfo.surrogate.fit import Fit


class Event(Struct, frozen=True):
    """A line of the audit trail; `data` is JSON-able."""

    kind: str
    data: dict[str, Any]


class Agents(Struct):
    """The paper's N agents."""

    position: np.ndarray  # (N, d)
    health: np.ndarray  # (N,)
    trail: np.ndarray  # (N, 10, d + 1) private memory: positions and values, newest last, NaN where empty
    moves: int = 0


class Move(Struct, frozen=True):
    """An agent's move that is being evaluated."""

    post: np.ndarray  # it waits for the true value
    aligned: bool | None  # whether the step climbed the field; None without a pull


class Descent(Struct):
    """The descent into another basin than the best. Starts are trial numbers."""

    start: int = -1
    misses: int = 0  # tries from there
    left: list[int] = []  # starts that were improved on or given up


class ChannelState(Struct):
    """The collective memory and the field made from it."""

    posts: np.ndarray  # see pheromone.memory
    field: Emission = Emission(())
    source: str = ""  # who wrote the field
    confident_of: tuple[float, ...] | None = None  # the point whose evaluation the confidence flag asks for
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
    done: list[int] = []  # the suggestions that were tried or passed over
    focus: Focus | None = None


class ColonyState(Struct):
    """The search's state. The archive is the truth: without this, a colony starts again from there."""

    channel: ChannelState
    advice: AdviceState = msgspec.field(default_factory=AdviceState)
    iteration: int = 0  # completed iterations
    idle: int = 0  # iterations in a row that admitted nothing
    seen: int = 0  # rows of the archive that have been observed
    fits: dict[str, Fit] = {}  # by the model's name
    descent: Descent = msgspec.field(default_factory=Descent)
    calibration: Descent = msgspec.field(default_factory=Descent)
    polished: int = -1  # the latest trial whose fit had nothing left to polish
    agents: Agents | None = msgspec.field(default=None, name="swarm")
    pending_moves: dict[int, Move] = {}  # by trial number
    contingency: list[int] = msgspec.field(default_factory=lambda: [0] * 4, name="outcomes")  # Eq. 11's counts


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
