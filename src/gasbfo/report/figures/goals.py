"""Objectives against each other, and against constraints."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.report.facts import Facts
from gasbfo.report.figures import canvas
from gasbfo.report.figures.canvas import BLUE, RED, RING, dots, star
from gasbfo.report.magnitude import unit_of
from gasbfo.report.picture import GREY, Picture


def front(facts: Facts, balanced: int) -> Picture:
    pairs = list(combinations(range(len(facts.goals.names)), 2))
    figure, panels = Picture.of(len(pairs), 3.6 if len(pairs) == 1 else 2.4, 3, width=7.4 if len(pairs) == 1 else 10.2)
    values, rows = facts.tamed * facts.goals.signs, [facts.row(trial) for trial in facts.result.pareto]
    for axes, pair in zip(panels, pairs, strict=True):
        x, y = values[:, pair].T
        broke = facts.complete & ~facts.feasible
        dots(axes, x[broke], y[broke], "infeasible", **RING)
        dots(axes, x[facts.feasible], y[facts.feasible], "beaten", color=GREY)
        if len(pairs) == 1:
            axes.step(x[rows], y[rows], where="post", color=BLUE, lw=1, alpha=0.5)
        dots(axes, x[rows], y[rows], "on the front", ms=6, mec="white", mew=0.5)
        star(axes, x[balanced], y[balanced], "most balanced")
        for which, k in zip("xy", pair, strict=True):
            title = f"{canvas.objective(facts, k)} ({facts.goals.objectives[facts.goals.names[k]]})"
            seen, ends = values[facts.complete, k], values[rows, k]
            near = np.abs(seen - np.median(ends)) <= (2 * np.ptp(ends) or np.inf)
            canvas.value_axis(axes, which, seen[near], title, log=bool(ends.max() > 1000 * ends.min()))
    return figure.with_legend()


def margins(facts: Facts, margin: Mapping[str, Floats]) -> Picture:
    """The first objective against the room that each constraint had left."""
    figure, panels = Picture.of(len(margin), 2.4, 3, width=7.4 if len(margin) == 1 else 10.2)
    values, broke = facts.tamed[:, 0] * facts.goals.signs[0], facts.complete & ~facts.feasible
    for axes, title, natural in zip(panels, canvas.labels(margin, 32).values(), margin.values(), strict=True):
        measured = facts.complete & ~np.isnan(natural)
        unit = unit_of(natural[measured])
        room = natural / unit
        dots(axes, room[broke], values[broke], "infeasible", **RING)
        dots(axes, room[facts.feasible], values[facts.feasible], "feasible", alpha=0.6)
        if facts.result.recommended:
            star(axes, room[facts.leader()], values[facts.leader()], "best")
        canvas.value_axis(axes, "x", np.append(room[measured], 0), f"margin{canvas.times(unit)} (met from 0 up)")
        canvas.value_axis(axes, "y", values[facts.complete], canvas.objective(facts, 0))
        axes.axvspan(axes.get_xlim()[0], 0, color=RED, alpha=0.06, lw=0)
        axes.set_title(title)
    return figure.with_legend()
