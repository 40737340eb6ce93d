"""A figure of panels, in the look that all share: side by side for a desktop, or stacked for a phone."""

import base64
import io
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import BboxTransformTo, ScaledTranslation, blended_transform_factory

from gasbfo.report.saving import save_figure
from gasbfo.report.text import breadth

INK, SOFT, GREY, LINE = "#1f2933", "#616e7c", "#aab4bf", "#e4e7eb"
# In inches, of which a browser makes 96 pixels. Fixed margins halve the time that drawing takes.
WIDE, NARROW = 10.2, 3.6
LEFT, RIGHT, TOP, BOTTOM, BETWEEN = 0.95, 0.25, 0.38, 0.6, 1.0
SHARED_GAP = 0.3  # between panels that share their y axis
LEGEND_ROW = 0.22
LETTER = 0.075  # the width of a small one
TALLEST_STACKED = 2.4  # so that a phone's screen holds two panels
LIST = 0.19  # the height of a line in a panel that lists names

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
    "axes.titlepad": 14,  # clear of an axis's power of ten
    "axes.axisbelow": True,
    "grid.color": LINE,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": SOFT,
    "ytick.labelcolor": SOFT,
    "legend.frameon": False,
}


class Picture(Figure):
    """A figure that a notebook shows without pyplot, and that never overwrites another's file."""

    _panels: list[Axes]
    _height: float
    _left: float
    _below: float
    _alike: bool

    @classmethod
    def of(
        cls,
        count: int,
        height: float,
        columns: int = 4,
        *,
        width: float = WIDE,
        left: float = LEFT,
        gap: float = LEFT,
        below: float = 0.0,
        shared: bool = False,
        alike: bool = False,
    ) -> tuple[Self, list[Axes]]:
        """Panels of this height, in rows. If they have a `shared` y axis, only the first of a row labels it.

        When they are stacked, the margin `left` is for the first alone, unless they share that axis or are `alike`.
        """
        columns, gap = min(columns, count), SHARED_GAP if shared else gap
        rows, top, bottom = -(-count // columns), TOP + LEGEND_ROW, BOTTOM + below
        tall, wide = rows * height + (rows - 1) * BETWEEN + top + bottom, (width - left - RIGHT + gap) / columns - gap
        figure = cls((width, tall))
        margins = {"left": left / width, "right": 1 - RIGHT / width, "bottom": bottom / tall, "top": 1 - top / tall}
        grid = figure.add_gridspec(rows, columns, wspace=gap / wide, hspace=BETWEEN / height, **margins)
        figure._panels = [figure.add_subplot(grid[i]) for i in range(count)]
        figure._height, figure._left, figure._below, figure._alike = height, left, below, shared or alike
        for i, axes in enumerate(figure._panels):
            _show_y_labels(axes, not shared or i % columns == 0)
        return figure, figure._panels

    def strip_below(self, axes: Axes) -> Axes:
        """Room for a colour bar, which follows the panel."""
        inches_from_its_foot = self.dpi_scale_trans + ScaledTranslation(0, 0, BboxTransformTo(axes.bbox))
        place = blended_transform_factory(axes.transAxes, inches_from_its_foot)
        return axes.inset_axes((0.08, -BOTTOM - 0.2, 0.84, 0.12), transform=place)

    def with_legend(self, columns: int = 7) -> Self:
        """Name all the panels' marks above them."""
        if named := self._marks():
            spacing: dict[str, Any] = {"borderaxespad": 0.1, "handletextpad": 0.4, "columnspacing": 1.0}
            self.legend(named.values(), named, loc="upper right", ncols=columns, **spacing)
        return self

    def stack(self) -> None:
        """Rearrange it for a phone: one panel under another, with text of the same size."""
        self.legends.clear()
        self.with_legend(2)
        top = TOP + LEGEND_ROW * -(-len(self._marks()) // 2)
        heights = [min(self._height, max(TALLEST_STACKED, LIST * len(axes.patches))) for axes in self._panels]
        tall = top + sum(heights) + (len(heights) - 1) * BETWEEN + BOTTOM + self._below
        self.set_size_inches(NARROW, tall)
        for i, (axes, height) in enumerate(zip(self._panels, heights, strict=True)):
            left, right = self._left if self._alike or i == 0 else LEFT, NARROW - RIGHT
            foot = tall - top - sum(heights[: i + 1]) - i * BETWEEN
            axes.set_position((left / NARROW, foot / tall, (right - left) / NARROW, height / tall))
            _show_y_labels(axes, True)
            if title := axes.get_title("left"):
                axes.set_title(title, x=(0.1 - left) / (right - left))  # from the figure's edge, or it would not fit

    def svg(self) -> str:
        text = io.StringIO()
        self.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
        return text.getvalue()

    def savefig(self, fname: Any, **options: Any) -> None:
        if isinstance(fname, str | os.PathLike):
            save_figure(self, fname, **options)
        else:
            super().savefig(fname, **options)

    def _marks(self) -> dict[str, Any]:
        return {
            name: mark for axes in self._panels for mark, name in zip(*axes.get_legend_handles_labels(), strict=True)
        }

    def _repr_svg_(self) -> str:
        with style():
            return self.svg()


class Image(NamedTuple):
    address: str
    width: int  # pixels
    height: int


class Images(NamedTuple):
    wide: Image
    narrow: Image


def images(picture: Picture) -> Images:
    """Both forms for the page. Rearranging one drawing is far quicker than making two."""
    wide = _image(picture)
    picture.stack()
    return Images(wide, _image(picture))


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the browser draws the text, with its own fonts
        yield


def margin_for(labels: Sequence[str]) -> float:
    """The left margin of a panel that lists these names."""
    return max(LEFT, 0.2 + LETTER * max(map(breadth, labels)))


def _image(picture: Picture) -> Image:
    width, height = (round(96 * inches) for inches in picture.get_size_inches())
    return Image(f"data:image/svg+xml;base64,{base64.b64encode(picture.svg().encode()).decode()}", width, height)


def _show_y_labels(axes: Axes, shown: bool) -> None:
    axes.tick_params(labelleft=shown)
    axes.yaxis.label.set_visible(shown)
