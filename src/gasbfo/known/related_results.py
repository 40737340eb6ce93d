"""What a study and a table both come to, before their rows are sifted."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

from gasbfo.arrays import Bools, Floats
from gasbfo.known.tables import Table
from gasbfo.space.messages import listed
from gasbfo.space.space import Space

CHEAP = "at a cheaper level"  # beside the states, why a row is left out


class StandIn(NamedTuple):
    """A source's only result, which stands for our only objective though it has another name."""

    name: str
    values: Floats
    direction: str


@dataclass(frozen=True)
class Results:
    """A source's n rows. The `table` has the shared parameters, and metrics go by this study's names."""

    table: Table
    _: KW_ONLY
    is_study: bool  # so its values were declared: none is a slip of the pen
    complete: Bools  # (n,)
    feasible: Bools  # (n,) by its own verdict
    metrics: dict[str, Floats]  # (n,) each, NaN where unknown
    directions: dict[str, str]  # "min" or "max", where it has its own
    stand_in: Callable[[], StandIn]  # for when it names none of our objectives; refuses if it has no such result
    left_out: Counter[str]  # the rows that are not complete, by state
    further: list[str]  # its parameters or columns that mean nothing to us


def no_shared_parameter(name: str, theirs: Iterable[str], space: Space) -> ValueError:
    has = listed(filter(None, theirs)) or "none"
    return ValueError(f"{name} shares no parameter with this study: it has {has}, and not {listed(space.names)}.")
