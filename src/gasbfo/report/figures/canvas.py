"""Marks and axes that all figures share, in a parameter's own units."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from gasbfo.arrays import Floats
from gasbfo.report import text, words
from gasbfo.report.facts import Facts
from gasbfo.report.magnitude import unit_of
from gasbfo.report.picture import INK, SOFT
from gasbfo.space.parameters import Choice, Float, Int
from gasbfo.space.space import Space

BLUE, GOLD, RED = "#2563eb", "#f59e0b", "#dc2626"
PALETTE = (BLUE, "#e8710a", "#15936b", "#9333ea", "#db2777", "#0891b2", "#84a10b", "#92400e", "#4338ca", INK)
MOST_DECADES = 1e150  # the widest ratio on a log axis, whose ticks would overflow beyond it
MOST_MARKS = 1500  # in one panel
ACROSS, BESIDE = 32, 10  # the characters that fit under the narrowest panel, and to its left
CROSS: dict[str, Any] = {"marker": "x", "color": RED, "mew": 1.0}
RING: dict[str, Any] = {"color": SOFT, "mfc": "none", "mew": 0.7}


def labels(names: Collection[str], longest: int) -> dict[str, str]:
    """Users' names as labels that differ, each about as broad as so many small letters at most."""
    stretch = max((text.breadth(name) / len(name) for name in names if len(name) > longest / 2), default=1)
    return {name: text.drawn(label) for name, label in text.shortened(names, round(longest / stretch)).items()}


def objective(facts: Facts, k: int) -> str:
    return labels(facts.goals.names, 22)[facts.goals.names[k]] + times(facts.units[k])


def times(unit: float) -> str:
    """What follows the name of an axis that is drawn in this unit."""
    return f" / {unit:g}" * bool(unit != 1)


def parameter(space: Space, j: int, longest: int) -> str:
    """A parameter's name, with its unit."""
    name = space.names[j]
    unit = text.cut(words.unit(space, name), 10)
    return labels(space.names, longest)[name] + text.drawn(f" [{unit}]") * bool(unit)


def dots(axes: Axes, x: Any, y: Any, name: str = "", **look: Any) -> None:
    """Marks for trials. Of very many, an even sample."""
    if len(x):
        every = -(-len(x) // MOST_MARKS)
        look = {"marker": "o", "ms": 4.5 if len(x) < 300 else 3, "mew": 0, "ls": "", "color": BLUE} | look
        axes.plot(x[::every], y[::every], label=name, **look)


def star(axes: Axes, x: Any, y: Any, name: str, **look: Any) -> None:
    look = dict[str, Any]({"ms": 14, "mfc": GOLD, "mec": INK, "mew": 0.7, "zorder": 9, "clip_on": False}) | look
    axes.plot(x, y, "*", label=name, **look)


def value_axis(axes: Axes, which: str, values: Floats, name: str = "", *, log: bool | None = None) -> None:
    """Fit an axis to these values, on a log scale if they are positive and span decades."""
    axis, low, high = getattr(axes, f"{which}axis"), float(values.min()), float(values.max())
    if low > 0 and (high > 100 * low if log is None else log) and high / MOST_DECADES < low:
        axes.set(**{f"{which}scale": "log"})
        few = high < 200 * low
        axis.set_major_locator(
            MaxNLocator(4) if high < 4 * low else LogLocator(subs=(1, 2, 5)[: 1 + 2 * few], numticks=7)
        )
        axis.set_major_formatter(FuncFormatter(lambda tick, _: f"{tick:g}"))
        axis.set_minor_locator(NullLocator())
        room = 0.05 * (np.log(high) - np.log(low) or 1)
        limits: tuple[float, float] = low * np.exp(-room), high * np.exp(room)
    else:
        axis.set_major_locator(MaxNLocator(6 if which == "y" else 5, steps=[1, 2, 5, 10]))
        axis.get_major_formatter().set_powerlimits((-3, 5))  # longer ticks would not fit the margin
        room = 0.05 * (high - low or abs(high) or 1)
        limits = low - room, high + room
    axes.set(**{f"{which}lim": limits, f"{which}label": name})
    axes.grid(axis=which)  # type: ignore[arg-type]


def parameter_axis(axes: Axes, which: str, space: Space, j: int) -> None:
    """An axis from 0 to 1, labelled with the parameter's own values."""
    name = space.names[j]
    declared = space.parameters[name]
    if isinstance(declared, Choice):
        ticks = list(declared.choices[:: -(-len(declared.choices) // 6)])
        texts = _choice_labels([words.exact(tick) for tick in ticks], which)
    else:
        ticks = _number_ticks(declared)
        texts = words.distinct(ticks)
        if which == "x":
            every = -(-len(texts) * (max(map(len, texts)) + 2) // ACROSS)
            ticks, texts = ticks[::every], texts[::every]
    getattr(axes, f"{which}axis").set_ticks(space.axes[name].encode(ticks), texts)
    axes.set(**{f"{which}lim": (-0.03, 1.03), f"{which}label": parameter(space, j, 22)})


def _choice_labels(names: list[str], which: str) -> list[str]:
    """Along x, labels that would touch take turns on two lines."""
    fits = BESIDE if which == "y" else ACROSS // len(names) - 1
    stagger = which == "x" and max(map(len, names)) > fits
    short = labels(names, min(2 * fits, ACROSS // 2 - 2) if stagger else fits)
    return ["\n" * (stagger and i % 2) + short[name] for i, name in enumerate(names)]


def _number_ticks(declared: Float | Int) -> list[Any]:
    low, high = float(declared.low), float(declared.high)
    if declared.log and high >= 10 * low:
        powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
        found = [float(f"{lead}e{power}") for power in powers for lead in ((1,) if high >= 100 * low else (1, 3))]
    else:
        unit = unit_of(np.array([low, high]))
        finder = MaxNLocator(6, steps=[1, 2, 5, 10], integer=isinstance(declared, Int))
        found = [unit * float(tick) for tick in finder.tick_values(low / unit, high / unit)]
    inside = [tick + 0.0 for each in found if low <= (tick := words.rounded(each, 14)) <= high]
    return inside[:: -(-len(inside) // (5 if declared.log else 6))] if inside else [low, high]


def plane_axes(axes: Axes, space: Space, plane: list[int]) -> None:
    parameter_axis(axes, "x", space, plane[0])
    if len(plane) > 1:
        parameter_axis(axes, "y", space, plane[1])
    else:
        axes.set(ylim=(-0.03, 1.03), yticks=[])


def on_plane(x: Floats, plane: list[int]) -> tuple[Floats, Floats]:
    """The coordinates of points (n, d) on a map. With one parameter, they lie on a line across its middle."""
    return x[:, plane[0]], x[:, plane[1]] if len(plane) > 1 else np.full(len(x), 0.5)


def cost_axis(axes: Axes, facts: Facts) -> None:
    trial_axis(axes, facts.cost, "cost in full evaluations" if facts.definition.has_cheap_trials else "evaluations")


def trial_axis(axes: Axes, count: float, name: str) -> None:
    axes.set(xlabel=name, xlim=(-0.01 * count, 1.02 * count + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))
