"""The one settings type. The paper's algorithm, its ablations and the default are values of it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Annotated, Any, Literal

# The files in `strains/`. A strain's name is also the `source` of its trials.
GENERAL_STRAINS = ("local", "coarse", "additive", "scout", "wide")  # they share the budget
SPECIAL_STRAINS = ("calibrator", "probe", "surveyor", "averager", "front")  # the first that applies takes over
PAPER_STRAINS = ("forager",)
STRAINS = PAPER_STRAINS + GENERAL_STRAINS + SPECIAL_STRAINS
CONDENSERS = ("evidence", "random", "none")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How a colony searches. Numbers have their bounds. The defaults are the default strategy; see docs/paper.md."""

    strains: tuple[str, ...] = GENERAL_STRAINS + SPECIAL_STRAINS
    design: Annotated[int, 2, 100_000] = 4  # points in the initial design
    agents: Annotated[int, 2, 1000] = 30  # N

    cadence: Annotated[int, 1, 100_000] = 10  # L: iterations between condensations
    draws: Annotated[int, 1, 100] = 1  # k
    memory: Annotated[int, 1, 100_000] = 500  # posts kept
    collective_memory: bool = True  # False: a digest holds the latest iteration's posts alone
    condenser: Literal["evidence", "random", "none"] = "evidence"  # "evidence": the model if named, else numeric
    anonymous: bool = False  # True: prompts hide the problem's description, names and units

    attraction: Annotated[float, 0, math.inf] = 0.5  # gamma in Eq. 5
    guard: bool = True  # Eq. 12
    min_agreement: Annotated[float, -1, 1] = 0.2
    min_tumble: Annotated[float, 0, 1] = 0.1  # Eq. 6
    max_tumble: Annotated[float, 0, 1] = 0.7
    first_step: Annotated[float, 1e-9, 1] = 0.08  # shares of the box's diagonal
    last_step: Annotated[float, 1e-9, 1] = 0.01

    health_decay: Annotated[float, 0, 1] = 0.9  # lambda in Eq. 7
    selection: Annotated[float, 0, math.inf] = 1.0  # beta in Eq. 8
    dispersal: Annotated[float, 0, 1] = 0.25  # chance of a restart from Eq. 9

    threshold: Annotated[float, 0, math.inf] = 0.0  # the first tau of Eq. 10, in standard deviations of the values
    patience: Annotated[int, 0, 100] = 5  # iterations without an evaluation before the stall guard admits one

    dropout: Annotated[float, 0, 0.75] = 0.0  # long-run share of iterations whose posts are lost, in bursts
    latency: Annotated[int, 0, 1000] = 0  # iterations before a post can be read

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value, kind = field.name, getattr(self, field.name), type(field.default)
            if kind is bool and not isinstance(value, bool):
                raise TypeError(f"The setting {name} must be True or False, not {value!r}.")
            if bounds := getattr(field.type, "__metadata__", None):
                object.__setattr__(self, name, _number(name, value, kind, *bounds))
        if self.condenser not in CONDENSERS:
            raise ValueError(f"The setting condenser must be one of {CONDENSERS}, not {self.condenser!r}.")
        listed = isinstance(self.strains, tuple | list) and len(self.strains) > 0
        if not listed or any(name not in STRAINS for name in self.strains):
            raise ValueError(f"The setting strains must list one or more of {STRAINS}, not {self.strains!r}.")
        object.__setattr__(self, "strains", tuple(self.strains))
        if self.min_tumble > self.max_tumble:
            raise ValueError(f"The setting min_tumble ({self.min_tumble}) exceeds max_tumble ({self.max_tumble}).")


def _number(name: str, value: Any, kind: type, low: float, high: float) -> float:
    if not isinstance(value, Integral if kind is int else Real) or isinstance(value, bool):
        raise TypeError(f"The setting {name} must be {'a whole' if kind is int else 'a'} number, not {value!r}.")
    number = kind(value)
    if not low <= number <= high or number == math.inf:
        raise ValueError(f"The setting {name} must be finite and lie between {low} and {high}, not {value!r}.")
    return number


DEFAULT = Settings()
PAPER = Settings(strains=PAPER_STRAINS, design=10, draws=5, anonymous=True, threshold=0.01)
PRESETS: dict[str, Settings] = {"default": DEFAULT, "paper": PAPER}
ABLATIONS: dict[str, Settings] = {
    "no-guard": replace(PAPER, guard=False),
    "no-self-consistency": replace(PAPER, draws=1),
    "no-memory": replace(PAPER, collective_memory=False),
    "random-aggregation": replace(PAPER, condenser="random"),
    "bfo-gp": replace(PAPER, condenser="none"),
}
DEFAULT_ABLATIONS: dict[str, Settings] = {
    **{
        f"no-{strain}": replace(DEFAULT, strains=tuple(name for name in DEFAULT.strains if name != strain))
        for strain in ("surveyor", *GENERAL_STRAINS)
    },
    "no-field": replace(DEFAULT, condenser="none"),
}


def resolve(strategy: str | Settings | Mapping[str, Any]) -> Settings:
    """The settings that a preset's name, a table of fields, or a settings object stands for."""
    if isinstance(strategy, Settings):
        return strategy
    if isinstance(strategy, Mapping):
        known = [field.name for field in fields(Settings)]
        for name in strategy:
            if name not in known:
                raise ValueError(f"There is no setting {name!r}. The settings are: {', '.join(known)}.")
        return Settings(**strategy)
    if not isinstance(strategy, str):
        raise TypeError(f"strategy must be a preset's name or a Settings object, not {strategy!r}.")
    if strategy not in PRESETS:
        raise ValueError(f"There is no strategy {strategy!r}. Choose from: {', '.join(PRESETS)}.")
    return PRESETS[strategy]
