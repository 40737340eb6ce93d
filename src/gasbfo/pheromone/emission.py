"""What a condenser says. Positions and lengths are in the unit box."""

from msgspec import Struct

MAX_REGIONS = 5  # the paper's, in a reply and in the field


class Region(Struct, frozen=True):
    """One Gaussian bump of the field (Eq. 4)."""

    centre: tuple[float, ...]
    lengthscale: float
    weight: float
    rationale: str = ""


class Emission(Struct, frozen=True):
    """One draw from a condenser, or the vote over several."""

    regions: tuple[Region, ...]
    hypothesis: str = ""
    confident: bool = False
    focus: tuple[float, ...] | None = None
