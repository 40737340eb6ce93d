"""The colony and the pheromone field over time."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.colors import LinearSegmentedColormap

from gasbfo.pheromone.emission import Region
from gasbfo.pheromone.field import Field
from gasbfo.report.facts import Facts
from gasbfo.report.figures import canvas
from gasbfo.report.figures.canvas import dots, star
from gasbfo.report.picture import GREY, INK, Picture
from gasbfo.report.renewals import Renewal

SCENT = LinearSegmentedColormap.from_list("scent", ["#ffffff", "#d8f3e6", "#6fcfa6"])
MOST_DOTS = 300  # of earlier trials, in one panel


def territory(facts: Facts, colours: Mapping[str, str]) -> Picture:
    """Where each source placed its trials, in successive parts of the study."""
    parts = np.array_split(np.arange(len(facts.tried)), int(np.clip(len(facts.tried) // 10, 2, 4)))
    figure, panels = Picture.of(len(parts), 2.1, left=1.15, shared=True)
    lane = np.array([trial.source for trial in facts.tried])
    counted = "Trials" if facts.definition.has_cheap_trials else "Evaluations"
    for axes, rows in zip(panels, parts, strict=True):
        for name, colour in colours.items():
            in_lane = lane[rows] == name
            own_rows = rows[in_lane]
            own = facts.tried_x[own_rows]
            dots(axes, *canvas.on_plane(own, facts.plane), color=colour, alpha=0.8)
        if facts.result.recommended:
            best = canvas.on_plane(facts.x[[facts.leader()]], facts.plane)
            star(axes, *best, "today's best", mfc="none", ms=16)
        canvas.plane_axes(axes, facts.space, facts.plane)
        axes.set_title(f"{counted} {rows[0] + 1} to {rows[-1] + 1}")
    return figure.with_legend()


def snapshots(facts: Facts, renewals: Sequence[Renewal]) -> Picture:
    """For each renewal: its field, the agents, the trials before it, and those asked until the next one shown."""
    columns = 3 if len(renewals) > 4 else len(renewals)
    figure, panels = Picture.of(
        len(renewals), 2.3, columns, width=min(10.2, 3.2 + 2.8 * columns), left=1.15, shared=True
    )
    plane, side = facts.plane, np.linspace(0, 1, 36)
    grid = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)[:, : len(plane)]
    ends = [*(renewal.start for renewal in renewals[1:]), len(facts.trials)]
    for axes, renewal, end in zip(panels, renewals, ends, strict=True):
        flat = [Region(tuple(r.centre[j] for j in plane), r.lengthscale, r.weight) for r in renewal.regions]
        strength = Field(flat, len(plane)).value(grid).reshape(len(side), -1)
        axes.contourf(side, side, strength, np.linspace(0, strength.max() or 1, 9), cmap=SCENT)
        before = facts.number < renewal.start
        earlier = facts.x[before]
        dots(axes, *canvas.on_plane(earlier[:: 1 + len(earlier) // MOST_DOTS], plane), "earlier", color=GREY, ms=3)
        dots(axes, *canvas.on_plane(facts.x[~before & (facts.number < end)], plane), "trials that followed", ms=4)
        dots(axes, *canvas.on_plane(renewal.agents, plane), "agents", marker="^", ms=5, color="#9333ea", alpha=0.75)
        if not facts.several and (before & facts.feasible).any():
            best = np.where(before & facts.feasible, facts.loss[:, 0], np.inf).argmin()
            star(axes, *canvas.on_plane(facts.x[[best]], plane), "best then", ms=11)
        centres = canvas.on_plane(np.array([region.centre for region in renewal.regions]), plane)
        for number, centre in enumerate(zip(*centres, strict=True), 1):
            axes.annotate(str(number), centre, (6, 5), textcoords="offset points", color=INK, weight="bold", zorder=10)
        dots(axes, *centres, "region", marker="+", ms=9, mew=1.4, color=INK, zorder=10)
        canvas.plane_axes(axes, facts.space, plane)
        axes.set_title(f"At trial {renewal.start}")
    return figure.with_legend()
