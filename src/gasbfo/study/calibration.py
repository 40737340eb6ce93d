"""What a study's best fit says of its parameters, in the user's units."""

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.result import Calibration
from gasbfo.store.history import History
from gasbfo.store.trial import Trial
from gasbfo.surrogate.archive import Archive
from gasbfo.surrogate.calibration.intervals import Intervals, intervals
from gasbfo.surrogate.calibration.model import MOST_AXES
from gasbfo.threads import one_thread

NO_FIT = "There is no best fit yet."
SEVERAL = "With several objectives, no one fit is the best."
NO_CURVE = "The best trial has no curve to compare."
TOO_FEW = "There are too few trials to measure slopes at the best fit."
TOO_MANY = f"Intervals are for spaces of at most {MOST_AXES} parameters."
NO_NOISE = "The fit leaves nothing to show the noise. For intervals, give the Match errors."
UNSETTLED = "The fit has not settled, so the intervals are rough. Raise the budget."
SYSTEMATIC = (
    "The residuals follow a pattern, so the intervals are widened and may still mislead: the simulator may lack "
    "something, or a better fit may lie elsewhere."
)


def calibration(history: History, archive: Archive, fit: Trial | None) -> Calibration:
    """Call it while reading the history, with an archive that has residuals."""
    space, matches = history.definition.space, history.definition.goals.matches
    if fit is None:
        return Calibration(note=NO_FIT if len(history.definition.goals.names) == 1 else SEVERAL)

    def residuals_of(row: int) -> Floats:
        number = int(archive.number[row])
        residuals = matches.residuals(history.trials[number].metrics, history.curves(number))
        assert residuals is not None
        return residuals

    curves = history.curves(fit.number)
    if matches.residuals(fit.metrics, curves) is None:
        return Calibration(note=NO_CURVE)
    fitted = {k: curves[k].reshape(m.shape) if m.is_curve else np.array(fit.metrics[k]) for k, m in matches.items()}
    assert archive.residuals
    row = archive.number.tolist().index(fit.number)
    with one_thread(), np.errstate(all="ignore"):
        try:
            found = intervals(space, matches, archive.x, archive.residuals.coordinates, row, residuals_of)
        except np.linalg.LinAlgError:
            found = None
    points = sum(len(each.scale) for each in matches.values())
    kept = 1 - (found.fitted if found else 0) / points  # the share of the noise's variance that a fit leaves
    noise = {
        name: float(np.sqrt(np.mean((each.residuals(fitted[name]) / each.scale) ** 2) / kept))
        for name, each in matches.items()
        if each.is_curve and kept * points >= 0.5
    }
    if found is None:
        return Calibration(noise=noise, fitted=fitted, note=TOO_MANY if len(space.names) > MOST_AXES else TOO_FEW)
    names, ends = [space.names[j] for j in found.axes], {}
    for name, low, high in zip(names, found.low, found.high, strict=True):
        if not np.isnan(low):
            ends[name] = tuple(space.axes[name].values(np.clip([low, high], 0, 1)).tolist())
    undetermined = [name for name, is_loose in zip(names, found.undetermined, strict=True) if is_loose]
    return Calibration(ends, undetermined, noise, _note(found), fitted)


def _note(found: Intervals) -> str:
    if np.isnan(found.low).any():
        return NO_NOISE
    return " ".join([UNSETTLED] * (not found.is_settled) + [SYSTEMATIC] * found.is_systematic)
