"""The parameters that users declare. A `Space` checks them, since only it knows their names."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any


@dataclass(frozen=True)
class Float:
    """A real number from `low` to `high`, both included.

    `log` searches its logarithm. `step` allows only low, low + step, ... `unit` and `note` are shown to people and
    models. `when={"booster": ["dart"]}` makes it exist only for those values of another parameter.
    """

    low: float
    high: float
    _: KW_ONLY
    log: bool = False
    step: float | None = None
    unit: str = ""
    note: str = ""
    when: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Int:
    """A whole number from `low` to `high`, both included. The options are those of `Float`."""

    low: int
    high: int
    _: KW_ONLY
    log: bool = False
    step: int = 1
    unit: str = ""
    note: str = ""
    when: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Choice:
    """One of several values. They reach the objective unchanged. See `Float` for the options.

    Three or more numbers are searched in their order of size; other values have no order. `descriptors` is a
    table of the labels' properties, with a row for each, so that a result for one label informs similar ones.
    `descriptors="model"` asks the study's language model for that table.
    """

    choices: Sequence[Any]
    _: KW_ONLY
    descriptors: Any = field(default=None, repr=False)
    unit: str = ""
    note: str = ""
    when: Mapping[str, Any] | None = None


Parameter = Float | Int | Choice
