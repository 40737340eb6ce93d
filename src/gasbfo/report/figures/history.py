"""Figures along the order of evaluation."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gasbfo.arrays import Bools, Floats
from gasbfo.report.facts import Facts
from gasbfo.report.figures import canvas
from gasbfo.report.figures.canvas import BLUE, CROSS, GOLD, GREY, INK, RING, dots, star


def progress(facts: Facts, recent: int, volume: Floats | None) -> Figure:
    """Each objective's values and record; then the gap to the best, or the front's hypervolume."""
    n, names = len(facts.done), facts.goals.names
    order, gap = np.arange(1, n + 1), facts.record - facts.record[-1] if facts.feasible.any() else np.zeros(n)
    behind = (gap > 0) & np.isfinite(gap) & (facts.tamed[:, 0] >= facts.record)
    second = volume is not None or (not facts.several and len(set(gap[behind])) > 1)
    figure, panels = canvas.panels(len(names) + second, 2.7, 2 if len(names) == 3 else 3)
    for k, axes in enumerate(panels[: len(names)]):
        _values(axes, facts, k)
    if volume is not None:
        panels[-1].step(order, volume, where="post", color=BLUE, lw=2)
        canvas.value_axis(panels[-1], "y", np.array([0.0, 1.0]), "share of today's")
        panels[-1].set_title("The front's hypervolume")
    elif second:
        panels[-1].step(order[gap > 0], gap[gap > 0], where="post", color=BLUE, lw=2)
        canvas.value_axis(panels[-1], "y", gap[behind], log=True)
        panels[-1].set_title("Gap between the best so far and today's best")
    for axes in panels:
        canvas.trial_axis(axes, n)
        if recent:
            axes.axvspan(n - recent + 0.5, n + 0.5, color=GOLD, alpha=0.1, lw=0, label=f"last {recent}")
    canvas.legend(figure)
    return figure


def _values(axes: Axes, facts: Facts, k: int) -> None:
    sign, order = facts.goals.signs[k], np.arange(1, len(facts.done) + 1)
    values, broke = sign * facts.tamed[:, k], facts.complete & ~facts.feasible
    dots(axes, order[facts.feasible], values[facts.feasible], "trial", color=GREY)
    dots(axes, order[broke], values[broke], "infeasible", **RING)
    failed = order[~facts.complete]
    dots(axes, failed, np.full(len(failed), 0.5 + 0.48 * sign), "failed", transform=axes.get_xaxis_transform(), **CROSS)
    if facts.feasible.any():
        record = np.fmin.accumulate(np.where(facts.feasible, facts.tamed[:, k], np.nan))
        axes.step(order, sign * record, where="post", color=BLUE, lw=2, label="best so far")
    if facts.result.recommended:
        star(axes, order[facts.leader()], values[facts.leader()], "best")
    canvas.value_axis(axes, "y", values[facts.complete])
    axes.set_title(f"{canvas.label(facts.goals.names[k], 22)} ({'lower' if sign > 0 else 'higher'} is better)")


def sources(lane: Sequence[str], colours: Mapping[str, str], gains: Bools, failed: Bools, gain: str) -> Figure:
    """A lane for each source, with a mark for each of its trials."""
    figure, (axes,) = canvas.panels(1, 0.34 * len(colours) + 0.2, left=1.5)
    order, names = np.arange(1, len(lane) + 1), np.array(lane)
    for level, (name, colour) in enumerate(colours.items()):
        own, height = names == name, np.full(len(lane), level)
        dots(
            axes,
            order[own],
            height[own],
            marker="|",
            ms=9,
            mew=1.6 if len(lane) < 300 else 0.7,
            color=colour,
            alpha=0.6,
        )
        dots(axes, order[own & gains], height[own & gains], ms=7, color=colour, mec="white", mew=0.6)
        dots(axes, order[own & failed], height[own & failed], "failed", **CROSS)
    axes.plot([], [], "|", ms=9, color=INK, label="trial")
    axes.plot([], [], "o", color=INK, label=gain)
    axes.set_yticks(range(len(colours)), [canvas.label(name, 18) for name in colours], color=INK)
    axes.set_ylim(len(colours) - 0.4, -0.6)
    axes.grid(axis="y")
    canvas.trial_axis(axes, len(lane))
    canvas.legend(figure)
    return figure


def information(trials: Sequence[int], bits: Sequence[float]) -> Figure:
    figure, (axes,) = canvas.panels(1, 1.3)
    axes.step(trials, bits, where="post", color=BLUE, lw=2)
    canvas.value_axis(axes, "y", np.array([0, *bits]), "bits")
    canvas.trial_axis(axes, trials[-1])
    axes.set_title("What the field knew about where steps pay")
    return figure
