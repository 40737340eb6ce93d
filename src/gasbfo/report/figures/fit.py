"""Fitted curves over their measurements, with what is left between them."""

from collections.abc import Mapping

import numpy as np

from gasbfo.arrays import Floats, Ints
from gasbfo.report.figures import canvas
from gasbfo.report.figures.canvas import BLUE, dots
from gasbfo.report.magnitude import unit_of
from gasbfo.report.picture import GREY, INK, SOFT, Picture
from gasbfo.space.matches import Measurement

STRETCHES = 150  # of a long curve, each drawn by its two extremes: about as many as a panel can show
MOST_BARS = 100  # more error bars would hide the curve


def curves(measurements: Mapping[str, Measurement], fitted: Mapping[str, Floats]) -> Picture:
    """A row for each curve: the fit, and its residuals."""
    figure, panels = Picture.of(2 * len(measurements), 2.4, 2)
    titles = canvas.labels(measurements, 32)
    for (name, each), fit, left in zip(measurements.items(), panels[::2], panels[1::2], strict=True):
        at = np.arange(each.values.size, dtype=float) if each.at is None else each.at
        rows = np.flatnonzero(each.used & np.isfinite(at))
        if not len(rows):
            continue
        unit, at_unit = unit_of(each.values[rows]), unit_of(at[rows])
        x, measured, simulated = at[rows] / at_unit, each.values[rows] / unit, fitted[name].ravel()[rows] / unit
        residuals = measured - simulated
        if each.errors is not None:
            errors = np.broadcast_to(each.errors, at.shape)[rows] / unit
            residuals = residuals / errors
            if len(rows) <= MOST_BARS:
                fit.vlines(x, measured - errors, measured + errors, color=GREY, lw=0.8)
        shown = _extremes(measured)
        dots(fit, x[shown], measured[shown], "measured", color=SOFT)
        order = np.lexsort((x, rows // each.shape[-1]))  # a table is drawn row by row
        line = order[_extremes(simulated[order])]
        breaks = np.flatnonzero(np.diff(rows[line] // each.shape[-1]) * (len(rows) == len(line))) + 1
        curve = [x[line], simulated[line]]
        broken = np.insert(curve, breaks, np.nan, axis=1)
        fit.plot(*broken, color=BLUE, label="best fit", zorder=3)
        shown = _extremes(residuals)
        left.axhline(0, color=INK, lw=0.7)
        dots(left, x[shown], residuals[shown], color=SOFT)

        for axes in (fit, left):
            across = "point" if each.at is None else f"at{canvas.times(at_unit)}"
            canvas.value_axis(axes, "x", x, across, log=bool(np.median(x) < x.max() / 10 and each.at is not None))
        canvas.value_axis(fit, "y", np.append(measured, simulated), canvas.times(unit).strip(), log=False)
        scale = canvas.times(unit) if each.errors is None else ", in standard errors"
        canvas.value_axis(left, "y", np.append(residuals, -residuals), f"measured - fit{scale}")
        fit.set_title(titles[name])
        left.set_title("residuals")
    return figure.with_legend()


def _extremes(values: Floats) -> Ints:
    """All of few values; of many, the lowest and the highest in each stretch, so that no spike is lost."""
    rows = np.arange(len(values))
    if len(rows) <= 2 * STRETCHES:
        return rows
    stretches = np.array_split(rows, STRETCHES)
    return np.unique([each[[values[each].argmin(), values[each].argmax()]] for each in stretches])
