"""What is known of a study's trials, as plain arrays."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.surrogate.effects import Outlook
from gasbfo.surrogate.residuals import Residuals

if TYPE_CHECKING:  # a dataclass would resolve a lazy import, and so load SciPy
    from gasbfo.surrogate.transfer import RelatedModel


@dataclass(frozen=True)
class Archive:
    """The n finished trials, in the order in which they finished, and the p pending ones.

    Points are in the unit box's coordinates. Those told under wider bounds may lie outside it. A failed trial's
    results are all NaN, and a partly measured one's in part. One with nothing to judge it by yet counts as pending.
    """

    x: Floats  # (n, d)
    y: Floats  # (n, m) objectives, all to be minimised
    g: Floats  # (n, k) constraints on metrics, met at <= 0
    error: Floats  # (n, m) standard errors that were told; NaN where none was
    number: Ints  # (n,) trial numbers
    source: tuple[str, ...]  # (n,) who proposed each: a strain, "design", "user", ...
    pending: Floats  # (p, d)
    pending_source: tuple[str, ...]  # (p,)
    related: tuple[RelatedModel, ...] = ()
    outlooks: tuple[Outlook, ...] = ()
    residuals: Residuals | None = None  # of the matches

    def subset(self, rows: Ints) -> Archive:
        """The archive with only these of its finished trials."""
        columns = {name: getattr(self, name)[rows] for name in ("x", "y", "g", "error", "number")}
        residuals = None if self.residuals is None else self.residuals[rows]
        return replace(self, **columns, source=tuple(self.source[row] for row in rows), residuals=residuals)

    @property
    def failed(self) -> Bools:
        """(n,)"""
        return np.isnan(self.y).all(1) & np.isnan(self.g).all(1)
