"""The steps that a trial reports as it goes: which are valid, which are kept, and which one ends it."""

import math
from collections.abc import Mapping
from typing import Any

from gasbfo.counts import whole
from gasbfo.store.results import Misfit, as_returned

MOST_STEPS = 10**12
MOST_REPORTS = 200  # of a trial are kept, evenly spread: enough to draw it, and few enough to commit each at once

# By step: the value that a trial must match, at its first report from there on, to go on. None: it ends there.
type Cutoffs = Mapping[int, float | None]


def read_report(value: Any, step: Any, latest: int | None, steps: int | None) -> tuple[int, float]:
    """A step and its value, checked against the `latest` step of this attempt and the study's number of `steps`."""
    if steps is None:
        raise Misfit("A step was reported, but the study has none. Give steps=, the number in a full evaluation.")
    try:
        step = whole("The step", step, 0)
    except (TypeError, ValueError) as error:
        raise Misfit(f"{error}. The value comes first, and then the step.") from None
    if step > steps:
        raise Misfit(f"Step {step} was reported, but a full evaluation has steps={steps}.")
    if latest is not None and step <= latest:
        raise Misfit(
            f"Step {step} was reported after step {latest}, but steps must rise within a trial. With cross-validation, "
            "train the folds side by side and report their mean; or make each fold one step, with the mean so far."
        )
    returned = as_returned(value)
    if returned.named is not None or len(returned.entries) != 1 or type(returned.entries[0]) not in (float, int):
        raise Misfit(f"The value at step {step} must be one number, the objective so far, not {returned.text}.")
    return step, float(returned.entries[0])  # type: ignore[arg-type]


def is_cut(cutoffs: Cutoffs, sign: float, previous: int | None, step: int, value: float, steps: int) -> bool:
    """Whether this report, the next after the step `previous`, ends a trial. One at the last step never does."""
    passed = [at for at in cutoffs if (previous or 0) < at <= step]
    if not passed or step >= steps:
        return False
    cutoff = cutoffs[max(passed)]
    return cutoff is None or sign * value > sign * cutoff


def is_kept(previous: int | None, step: int, steps: int) -> bool:
    """Whether a report is the first in its part of the steps."""
    return previous is None or step * MOST_REPORTS // steps > previous * MOST_REPORTS // steps


def continued(reports: Mapping[int, float], new: Mapping[int, float], steps: int) -> dict[int, float]:
    """The reports so far, up to where the new ones begin, and then those. The latest is always among them."""
    first = min(new, default=math.inf)
    joined = {step: value for step, value in reports.items() if step < first} | dict(new)
    order = list(joined)
    kept = (s for p, s in zip([None, *order], order, strict=False) if s == order[-1] or is_kept(p, s, steps))
    return {step: joined[step] for step in kept}


def diverged(step: int, value: float) -> str:
    """Why a report fails its trial, or ""."""
    return "" if math.isfinite(value) else f"The value at step {step} is {value}"
