"""Each trend as it was said, against what the results say."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from gasbfo.advice.curves import effect, positions
from gasbfo.advice.phrases import telling
from gasbfo.advice.trends import Opinion, Verdict
from gasbfo.report import words
from gasbfo.report.figures import canvas
from gasbfo.report.figures.canvas import BLUE, RED, dots
from gasbfo.report.picture import GREY, INK, LINE, SOFT, WIDE, Picture, margin_for
from gasbfo.space.space import Space

COLOURS: dict[Verdict, str] = {"borne out": "#15936b", "refuted": RED, "untested": SOFT}
MOST_LABELS = 12  # lines in a panel
LONGEST_LABEL = 16  # characters: three panels fit side by side
SCORES, SCORE_NAMES = (-1, 0, 1), ("bad", "0", "good")
ENDS = (-1.15, 1.15)


def has_labels(space: Space, trend: Opinion) -> bool:
    return not space.domain.ordered[space.names.index(trend.parameter)]


def trends(space: Space, shown: Sequence[Opinion]) -> Picture:
    """A panel for each of one source's trends. All have labels or none has, and all fit today's space."""
    if has_labels(space, shown[0]):
        rows = [_rows(space, trend) for trend in shown]
        margin = margin_for([label for each in rows for label in each.values()])
        height, width = max(0.8, 0.17 * max(map(len, rows))), min(WIDE, (margin + 2.3) * len(shown))
        figure, panels = Picture.of(len(shown), height, 3, width=width, left=margin, gap=margin + 0.2, alike=True)
        for axes, trend, labels in zip(panels, shown, rows, strict=True):
            _labels(axes, trend, labels)
            axes.set_xlabel(canvas.parameter(space, space.names.index(trend.parameter), 22))
    else:
        figure, panels = Picture.of(len(shown), 1.1, width=min(WIDE, 1.2 + 2.6 * len(shown)), shared=True)
        for axes, trend in zip(panels, shown, strict=True):
            _numbers(axes, space, trend)
    for axes, trend in zip(panels, shown, strict=True):
        axes.set_title(trend.verdict, color=COLOURS[trend.verdict], pad=4)
    return figure.with_legend()


def _numbers(axes: Axes, space: Space, trend: Opinion) -> None:
    axes.axhline(0, color=LINE, lw=1)
    at = positions(space.axes[trend.parameter], [value for value, _ in trend.scores])
    if said := effect(space, trend):
        axes.plot(said.curves[0].positions, said.curves[0].scores, color=GREY, lw=2)
    axes.plot(at, [score for _, score in trend.scores], "o", ms=7, mfc="white", mec=SOFT, label="said")
    observed = np.array(trend.observed, dtype=float)
    axes.plot(at, observed, "o-", color=BLUE, ms=4.5, mew=0, lw=1.2, label="observed")
    canvas.parameter_axis(axes, "x", space, space.names.index(trend.parameter))
    axes.set_yticks(SCORES, SCORE_NAMES)
    axes.set_ylim(ENDS)


def _rows(space: Space, trend: Opinion) -> dict[int, str]:
    """The labels to draw, best said first, by their places among the scores."""
    places = sorted(telling(trend, MOST_LABELS), key=lambda place: -trend.scores[place][1])
    names = {place: words.exact(trend.scores[place][0]) for place in places}
    short = canvas.labels(list(names.values()), LONGEST_LABEL)
    return {place: short[name] for place, name in names.items()}


def _labels(axes: Axes, trend: Opinion, labels: dict[int, str]) -> None:
    lines, said = np.arange(len(labels)), [trend.scores[place][1] for place in labels]
    observed = np.array([trend.observed[place] for place in labels], dtype=float)
    axes.axvline(0, color=LINE, lw=1)
    axes.hlines(lines, said, observed, color=LINE, lw=2)
    axes.plot(said, lines, "o", ms=7, mfc="white", mec=SOFT, label="said")
    dots(axes, observed, lines, "observed")
    axes.set_yticks(lines, labels.values(), color=INK)
    axes.set_xticks(SCORES, SCORE_NAMES)
    axes.set(xlim=ENDS, ylim=(len(labels) - 0.4, -0.6))
