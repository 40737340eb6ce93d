"""Figures along the order of evaluation."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes

from gasbfo.arrays import Bools, Floats
from gasbfo.report.facts import Facts
from gasbfo.report.figures import canvas
from gasbfo.report.figures.canvas import BLUE, CROSS, GOLD, RING, dots, star
from gasbfo.report.picture import GREY, INK, Picture, margin_for


def progress(facts: Facts, recent: int, volume: Floats | None) -> Picture:
    """Each objective's values and record; then the gap to the best, or the front's hypervolume."""
    n, names = len(facts.done), facts.goals.names
    order, record = facts.spent, facts.record / facts.units[0]
    gap = record - record[-1] if facts.feasible.any() else np.zeros(n)
    behind = (gap > 0) & np.isfinite(gap) & (facts.tamed[:, 0] >= record)
    second = volume is not None or (not facts.several and len(set(gap[behind])) > 1)
    figure, panels = Picture.of(len(names) + second, 2.7, 2 if len(names) == 3 else 3)
    for k, axes in enumerate(panels[: len(names)]):
        _values(axes, facts, k)
    if volume is not None:
        panels[-1].step(order, volume, where="post", color=BLUE, lw=2)
        canvas.value_axis(panels[-1], "y", np.array([0.0, 1.0]), "share of today's")
        panels[-1].set_title("The front's hypervolume")
    elif second:
        is_open, ceiling = gap > 0, 10 * gap[behind].max()
        heights = np.minimum(gap[is_open], ceiling)
        panels[-1].step(order[is_open], heights, where="post", color=BLUE, lw=2)
        canvas.value_axis(panels[-1], "y", gap[behind], canvas.objective(facts, 0), log=True)
        panels[-1].set_title("Gap to today's best")
    for axes in panels:
        canvas.cost_axis(axes, facts)
        if recent:
            end = facts.cost + 0.5 * (not facts.definition.has_cheap_trials)  # whole trials lie clear of its edges
            axes.axvspan(end - recent, end, color=GOLD, alpha=0.1, lw=0, label=f"last {recent}")
    return figure.with_legend()


def _values(axes: Axes, facts: Facts, k: int) -> None:
    sign, order = facts.goals.signs[k], facts.spent
    values, broke = sign * facts.tamed[:, k], facts.complete & ~facts.feasible
    dots(axes, order[facts.feasible], values[facts.feasible], "trial", color=GREY)
    dots(axes, order[broke], values[broke], "infeasible", **RING)
    failed = facts.tried_spent[[trial.state == "failed" for trial in facts.tried]]
    dots(axes, failed, np.full(len(failed), 0.5 + 0.48 * sign), "failed", transform=axes.get_xaxis_transform(), **CROSS)
    if facts.feasible.any():
        counted = np.where(facts.feasible, facts.tamed[:, k], np.nan)
        record = np.fmin.accumulate(counted)
        axes.step(
            [*order, facts.cost],
            sign * np.append(record, record[-1]),
            where="post",
            color=BLUE,
            lw=2,
            label="best so far",
        )
    if facts.result.recommended:
        star(axes, order[facts.leader()], values[facts.leader()], "best")
    canvas.value_axis(axes, "y", values[facts.complete])
    axes.set_title(f"{canvas.objective(facts, k)} ({'lower' if sign > 0 else 'higher'} is better)")


def sources(facts: Facts, colours: Mapping[str, str], gains: Bools, gain: str) -> Picture:
    """A lane for each source, with a mark for each of its trials. `gains` goes by `facts.tried`."""
    lane, failed = [trial.source for trial in facts.tried], np.array([t.state == "failed" for t in facts.tried])
    labels = list(canvas.labels(colours, 18).values())
    figure, (axes,) = Picture.of(1, 0.34 * len(colours) + 0.2, left=margin_for(labels))
    order, names = facts.tried_spent, np.array(lane)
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
    axes.set_yticks(range(len(colours)), labels, color=INK)
    axes.set_ylim(len(colours) - 0.4, -0.6)
    axes.grid(axis="y")
    canvas.cost_axis(axes, facts)
    return figure.with_legend()


def information(trials: Sequence[int], bits: Sequence[float]) -> Picture:
    figure, (axes,) = Picture.of(1, 1.3)
    axes.step(trials, bits, where="post", color=BLUE, lw=2)
    canvas.value_axis(axes, "y", np.array([0, *bits]), "bits")
    canvas.trial_axis(axes, trials[-1], "trials")
    axes.set_title("What the field knew about steps")
    return figure
