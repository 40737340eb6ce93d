"""Figures of the report's model."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from gasbfo.arrays import Floats
from gasbfo.report import words
from gasbfo.report.facts import Facts
from gasbfo.report.figures import canvas
from gasbfo.report.figures.canvas import BLUE, CROSS, RED, RING, dots, star
from gasbfo.report.model import IDLE, Model
from gasbfo.report.picture import GREY, INK, LINE, SOFT, WIDE, Picture, margin_for

MOST_BARS = 20
MOST_LEVELS = 24  # up to which a discrete parameter is drawn level by level
NEAR = 0.1  # how far a trial may be from a slice, in every other parameter, to be drawn on it


def importance(facts: Facts, model: Model, ranked: list[int]) -> Picture:
    """The parameters' shares, in grey if the model is not to be believed."""
    shown = [j for place, j in enumerate(ranked[:MOST_BARS]) if place < 8 or model.importance[j] >= IDLE]
    short = canvas.labels(facts.space.names, 22)
    labels = [short[facts.space.names[j]] for j in shown]
    figure, (bars,) = Picture.of(1, max(1.2, 0.19 * len(shown)), width=7.4, left=margin_for(labels))
    shares = model.importance[shown]
    drawn = bars.barh(range(len(shown)), shares, 0.66, color=BLUE if model.trusted else GREY)
    bars.bar_label(drawn, [f"{share:.0%}" for share in shares], padding=4, color=SOFT)
    bars.set_yticks(range(len(shown)), labels, color=INK)
    bars.set(xticks=[], xlim=(0, 1.3 * shares.max() or 1), ylim=(max(len(shown), 3) - 0.4, -0.6))
    bars.spines["bottom"].set_visible(False)
    bars.set_title("Share of the influence")
    return figure


def held_out(models: dict[str, Model]) -> Picture:
    """For each metric, cross-validated predictions against results."""
    columns = 2 if len(models) in (1, 2, 4) else 3
    figure, panels = Picture.of(len(models), 3.0, columns, width=5.6 if len(models) == 1 else WIDE)
    short = canvas.labels(models, 22)
    for axes, (name, model) in zip(panels, models.items(), strict=True):
        _held_out(axes, model, short[name])
    return figure.with_legend()


def _held_out(axes: Axes, model: Model, name: str) -> None:
    """One metric, on the scale that R² is measured on."""
    sign, warp, covered = model.sign, model.warp, model.covered
    losses = np.array([model.observed, *model.held_out])
    observed, mean, low, high = drawn = sign * (warp(losses) if model.logarithmic else losses)
    both = drawn[:2]
    axes.plot([both.min(), both.max()], [both.min(), both.max()], color=GREY, lw=1)
    axes.vlines(observed, low, high, color=BLUE, alpha=0.2, lw=1.2)
    dots(axes, observed[covered], mean[covered], "inside its interval", alpha=0.7)
    dots(axes, observed[~covered], mean[~covered], "outside", color=RED, marker="D")
    for which, label in (("x", "measured"), ("y", "predicted")):
        canvas.value_axis(axes, which, both, f"{label}{canvas.times(model.unit)}", log=False)
        if model.logarithmic:
            ticks = np.linspace(observed.min(), observed.max(), 4)
            texts = words.distinct((sign * warp.inverse(sign * ticks)).tolist(), 3)
            getattr(axes, f"{which}axis").set_ticks(ticks, texts)
    axes.set_title(f"{name}: R² = {model.r2:.2f}")


def slices(facts: Facts, k: int, model: Model, shown: list[int]) -> Picture:
    """The model along each of these parameters, with the others held at the best trial."""
    columns = len(shown) if len(shown) <= 4 else 3 if len(shown) in (5, 6, 9) else 4
    figure, panels = Picture.of(len(shown), 2.4 if len(shown) < 3 else 1.6, columns, shared=True)
    row, sign = facts.leader(k), facts.goals.signs[k]
    reach = [_slice(axes, facts, k, model, j) for axes, j in zip(panels, shown, strict=True)]
    best, least = facts.tamed[row, k], 0.03 * np.ptp(np.concatenate(reach))
    for i, axes in enumerate(panels):
        means = np.concatenate([*reach[i - i % columns :][:columns], [best, best + least]])  # of the panel's row
        _centre(axes, facts, row, facts.x[row, shown[i]], sign * best)
        limits = sign * np.array([means.min(), means.max() + 0.1 * np.ptp(means)])
        canvas.value_axis(axes, "y", limits, canvas.objective(facts, k), log=None if model.logarithmic else False)
    return figure.with_legend()


def _centre(axes: Axes, facts: Facts, row: int, x: Any, y: Any) -> None:
    """Mark the trial that the model is cut through. Only a feasible one is a best."""
    if facts.feasible[row]:
        star(axes, x, y, "best trial")
    else:
        axes.plot(x, y, "s", ms=8, color=INK, mfc="none", zorder=9, label=f"trial {facts.number[row]}, infeasible")


def _slice(axes: Axes, facts: Facts, k: int, model: Model, j: int) -> Floats:
    """Draw one slice, and return the losses along it."""
    box, sign, centre = facts.box, facts.goals.signs[k], facts.x[facts.leader(k)]
    points = np.tile(centre, (81, 1))
    points[:, j] = np.linspace(0, 1, len(points))
    points = box.snap(points)
    points = points[np.unique(points[:, j], return_index=True)[1]]
    along, (mean, low, high) = points[:, j], sign * np.array(model.predict(points))
    if box.categorical[j] or 0 < box.levels[j] <= 4:
        axes.vlines(along, low, high, color=BLUE, alpha=0.2, lw=7 if len(along) < MOST_LEVELS else 1)
        dots(axes, along, mean, marker="_", ms=13, mew=2)
    else:
        axes.fill_between(along, low, high, color=BLUE, alpha=0.14, lw=0, label="95% interval")
        axes.plot(along, mean, color=BLUE, lw=2, label="model")
    if (barred := ~box.feasible(points)).any():
        edges = np.concatenate([[0], (along[1:] + along[:-1]) / 2, [1]])
        shade: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "color": LINE, "lw": 0, "zorder": 0.4}
        axes.stairs(barred, edges, fill=True, label="breaks a constraint", **shade)
    near = facts.complete & (np.abs(np.delete(facts.x - centre, j, axis=1)).max(1, initial=0) <= NEAR)
    met, broke, values = near & facts.feasible, near & ~facts.feasible, sign * facts.tamed[:, k]
    dots(axes, facts.x[met, j], values[met], "nearby trials", color=INK, alpha=0.45, ms=3.5)
    dots(axes, facts.x[broke, j], values[broke], "nearby, infeasible", **RING)
    canvas.parameter_axis(axes, "x", facts.space, j)
    axes.set_xlabel(f"{canvas.parameter(facts.space, j, 20)} · {model.importance[j]:.0%}")
    return np.asarray(sign * mean)


def landscape(facts: Facts, model: Model) -> Picture:
    """The model over two parameters, through the best trial, under all the trials."""
    figure, (axes,) = Picture.of(1, 3.9, width=7.4, left=1.15, below=0.75)
    plane, row, sign = facts.plane, facts.leader(), facts.goals.signs[0]
    side = np.linspace(0, 1, 48)
    points = np.tile(facts.x[row], (len(side) ** 2, 1))
    points[:, plane] = np.stack(np.meshgrid(side, side), axis=-1).reshape(-1, 2)
    heights = model.mean(points).reshape(len(side), -1)
    levels = np.unique(np.quantile(heights, np.linspace(0, 1, 13) ** 1.5))  # finer where it is good
    if np.ptp(heights) > 1e-9 * np.ptp(model.observed):
        shades = colormaps["Blues"](np.linspace(0.72, 0.03, len(levels) - 1))
        filled = axes.contourf(side, side, heights, levels, colors=list(shades))
        bar = figure.colorbar(
            filled, figure.strip_below(axes), orientation="horizontal", label=canvas.objective(facts, 0)
        )
        ticks = sign * levels[::4]
        bar.set_ticks(list(levels[::4]), labels=words.distinct(ticks.tolist(), 3))
        bar.ax.spines[:].set_visible(False)
        bar.ax.xaxis.set_inverted(sign < 0)
    broke = facts.complete & ~facts.feasible
    dots(axes, *canvas.on_plane(facts.x[facts.feasible], plane), "trial", color=INK, mec="white", mew=0.5)
    dots(axes, *canvas.on_plane(facts.x[broke], plane), "infeasible", **RING | {"mfc": "white"})
    dots(axes, *canvas.on_plane(facts.x[facts.failed], plane), "failed", **CROSS)
    _centre(axes, facts, row, *canvas.on_plane(facts.x[[row]], plane))
    canvas.plane_axes(axes, facts.space, plane)
    return figure.with_legend()
