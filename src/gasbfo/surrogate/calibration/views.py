"""Other ways to compare a simulated curve with a measured one. Far from a fit, one of them is often nearly linear.

Each is 0 where the curves agree. They guide the search, but only the plain residuals say how good a fit is.
"""

import numpy as np

from gasbfo.arrays import Floats

PIECES, WIDTH = 3, 64  # a curve is cut in pieces, as each may depend on other parameters; a long one is averaged to fit
KNEE = 0.1  # share of the measurements' size, below which their logarithm turns linear, as noise would rule it
QUANTILES = (np.arange(24) + 0.5) / 24  # enough to place a few peaks
SIZE_WEIGHT = 0.25  # of the log of a curve's sum of squares, beside its quantiles as shares of its length
VIEW_OF_PART = np.array([0] * PIECES + [1] * PIECES + [2, 3])  # plain, logarithmic, outline, outline of the spectrum
CYCLES = 1.5  # in a curve, from which its spectrum says more than noise does
FEWEST = 12  # points that make a curve


class Views:
    """Of curves that should match the weighted measurements (N,)."""

    def __init__(self, measured: Floats) -> None:
        self._starts = np.linspace(0, len(measured), min(len(measured), PIECES * WIDTH), endpoint=False).astype(np.intp)
        self._counts = np.diff(self._starts, append=len(measured))
        self._size = np.hypot.reduce(measured) / len(measured) ** 0.5 or 1.0
        self._measured = self._averaged(measured)
        self._oscillates = _spectrum(self._measured).argmax() >= 2 * CYCLES

    def _averaged(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self._starts) / self._counts / self._size

    def __call__(self, residuals: Floats) -> Floats:
        """(parts, WIDTH), filled up with zeros."""
        measured, plain = self._measured, self._averaged(residuals)
        simulated = measured + plain
        log_ratio = np.arcsinh(simulated / KNEE) - np.arcsinh(measured / KNEE)
        logarithmic = log_ratio * np.hypot(KNEE, measured)
        moved = _outline(simulated) - _outline(measured)
        retuned = (_outline(_spectrum(simulated)) - _outline(_spectrum(measured))) * self._oscillates
        parts = [*np.array_split(plain, PIECES), *np.array_split(logarithmic, PIECES), moved, retuned]
        return np.array([np.append(part, np.zeros(WIDTH - len(part))) for part in parts])


def _outline(curve: Floats) -> Floats:
    """Where a curve's squares lie, and how large they are. A peak that moves changes these in proportion."""
    squares = curve**2 + np.finfo(float).eps
    places = np.interp(QUANTILES * squares.sum(), np.append(0, squares.cumsum()), np.linspace(0, 1, len(curve) + 1))
    return np.append(places, SIZE_WEIGHT * np.log(squares.sum()))


def _spectrum(curve: Floats) -> Floats:
    """In which an oscillation is a peak. Padding makes that move smoothly."""
    return np.abs(np.fft.rfft(curve - curve.mean(), 2 * len(curve)))


def correlation(residuals: Floats) -> float:
    """That of neighbours among residuals (N,), or 0 if noise explains it. A fit that misses the shape shows here."""
    found = residuals[1:] @ residuals[:-1] / (residuals @ residuals or 1.0)
    return float(found) if found > 2.5 / len(residuals) ** 0.5 else 0.0  # which noise exceeds once in 160 times
