"""The look that all figures share, and axes in a parameter's own units."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from gasbfo.arrays import Floats
from gasbfo.report import words
from gasbfo.space.parameters import Choice, Int
from gasbfo.space.space import Space

INK, SOFT, GREY, LINE = "#1f2933", "#616e7c", "#aab4bf", "#e4e7eb"
BLUE, GOLD, RED = "#2563eb", "#f59e0b", "#dc2626"
PALETTE = (BLUE, "#e8710a", "#15936b", "#9333ea", "#db2777", "#0891b2", "#84a10b", "#92400e", "#4338ca", INK)
WIDTH = 10.2  # inches
MOST_MARKS = 1500  # in one panel
CROSS: dict[str, Any] = {"marker": "x", "color": RED, "mew": 1.0}
RING: dict[str, Any] = {"color": SOFT, "mfc": "none", "mew": 0.7}

_STYLE = {
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "svg.fonttype": "none",
    "svg.hashsalt": "gasbfo",
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # placing it automatically measures every label again
    "axes.axisbelow": True,
    "grid.color": LINE,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": SOFT,
    "ytick.labelcolor": SOFT,
    "legend.frameon": False,
}


class Picture(Figure):
    """A figure that a notebook shows without pyplot."""

    def _repr_svg_(self) -> str:
        with style():
            return svg(self)


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, with its own fonts
        yield


def svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return text.getvalue()


def panels(
    count: int, height: float, columns: int = 4, *, width: float = WIDTH, left: float = 0.85, gap: float = 0.85
) -> tuple[Figure, list[Axes]]:
    """Panels of this height, in rows, with room for a legend above. Fixed margins halve the time that drawing takes."""
    columns = min(columns, count)
    rows, between, top, bottom, right = -(-count // columns), 0.82, 0.55, 0.6, 0.25
    tall, wide = rows * height + (rows - 1) * between + top + bottom, (width - left - right + gap) / columns - gap
    figure = Picture((width, tall))
    margins = {"left": left / width, "right": 1 - right / width, "bottom": bottom / tall, "top": 1 - top / tall}
    grid = figure.add_gridspec(rows, columns, wspace=gap / wide, hspace=between / height, **margins)
    return figure, [figure.add_subplot(grid[i]) for i in range(count)]


def legend(figure: Figure) -> None:
    named = {name: mark for axes in figure.axes for mark, name in zip(*axes.get_legend_handles_labels(), strict=True)}
    if named:
        figure.legend(named.values(), named, loc="upper right", ncols=7, borderaxespad=0.1, handletextpad=0.4)


def label(text: str, longest: int = 30) -> str:
    """A user's text, kept from being read as mathematics."""
    return words.cut(text, longest).replace("$", r"\$")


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
    if low > 0 and (high > 100 * low if log is None else log):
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
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        room = 0.05 * (high - low or abs(high) or 1)
        limits = low - room, high + room
    axes.set(**{f"{which}lim": limits, f"{which}label": label(name)})
    axes.grid(axis=which)  # type: ignore[arg-type]


def parameter_axis(axes: Axes, which: str, space: Space, j: int, *, named: bool = True) -> None:
    """An axis from 0 to 1, labelled with the parameter's own values."""
    name = space.names[j]
    parameter = space.parameters[name]
    ticks: list[Any]
    if isinstance(parameter, Choice):
        ticks = list(parameter.choices[:: -(-len(parameter.choices) // 6)])
        texts = [words.value(tick, 4) for tick in ticks]
        fits = 10 if which == "y" else int(13 * axes.bbox.width / axes.figure.dpi / len(ticks))  # characters
        stagger = which == "x" and max(map(len, texts)) > fits
        texts = ["\n" * (stagger * i % 2) + label(text, fits + stagger * (fits - 1)) for i, text in enumerate(texts)]
    else:
        low, high = float(parameter.low), float(parameter.high)
        finder: Any = MaxNLocator(6, steps=[1, 2, 5, 10], integer=isinstance(parameter, Int))
        if parameter.log and high >= 10 * low:
            finder = LogLocator(subs=(1,) if high >= 100 * low else (1, 3), numticks=1000)
        room = 1e-9 * (low if parameter.log else high - low)
        ticks = [
            float(tick) for tick in finder.tick_values(low, high) if low - room <= tick <= high * (1 + 1e-12) + room
        ]
        ticks = ticks[:: -(-len(ticks) // (5 if parameter.log else 6))] if ticks else [low, high]
        texts = [f"{tick + 0.0:g}" for tick in ticks]
    getattr(axes, f"{which}axis").set_ticks(space.axes[name].encode(ticks), texts)
    axes.set(**{f"{which}lim": (-0.03, 1.03), f"{which}label": label(words.heading(space, name), 26) * named})


def plane_axes(axes: Axes, space: Space, plane: list[int], *, first: bool = True) -> None:
    parameter_axis(axes, "x", space, plane[0])
    if len(plane) > 1 and first:
        parameter_axis(axes, "y", space, plane[1])
    else:
        axes.set(ylim=(-0.03, 1.03), yticks=[])


def on_plane(x: Floats, plane: list[int]) -> tuple[Floats, Floats]:
    """The coordinates of points (n, d) on a map. With one parameter, they lie on a line across its middle."""
    return x[:, plane[0]], x[:, plane[1]] if len(plane) > 1 else np.full(len(x), 0.5)


def trial_axis(axes: Axes, count: int) -> None:
    axes.set(xlabel="evaluations", xlim=(-0.01 * count, 1.02 * count + 0.5))
    axes.xaxis.set_major_locator(MaxNLocator(8, steps=[1, 2, 5, 10], integer=True))
