"""Draw the picture in docs/strategy.md: python scripts/draw_colony.py"""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

import gasbfo

BASINS = [(0.3, 0.35, 1.0, 0.09), (0.82, 0.8, 1.4, 0.03), (0.8, 0.15, 0.6, 0.02)]  # centre, depth, width
SOURCES = ["design", "surveyor", "local", "wide", "coarse", "additive", "scout", "numeric"]
COLOURS = dict(zip(SOURCES, ["white", "gold", "C0", "C9", "C2", "C1", "C3", "C4"], strict=True))


def landscape(x):
    return -sum(depth * np.exp(-((x[0] - a) ** 2 + (x[1] - b) ** 2) / width) for a, b, depth, width in BASINS)


result = gasbfo.minimize(landscape, [(0, 1)] * 2, budget=75, seed=3)
fields = result.study.events("field")
grid = np.meshgrid(*[np.linspace(0, 1, 200)] * 2)
figure = Figure((11, 3.6), layout="constrained")
for axes, end in zip(figure.subplots(1, 3), (25, 50, 75), strict=True):
    axes.contourf(*grid, landscape(grid), 14, cmap="Greys", alpha=0.45)
    axes.scatter(*np.array([trial.params for trial in result.trials[: end - 25]]).reshape(-1, 2).T, s=6, c="grey")
    for trial in result.trials[end - 25 : end]:
        axes.scatter(*trial.params, c=COLOURS.get(trial.source, "grey"), edgecolors="black", lw=0.5, clip_on=False)
    for region in [event for event in fields if event.trial < end][-1].data["regions"]:
        axes.scatter(*region["centre"], s=3000 * region["weight"], facecolors="none", edgecolors="C4", ls="--")
    best = min(trial.value for trial in result.trials[:end])
    axes.set(title=f"Evaluations {end - 24} to {end}: best {best:.3f}", xlim=(0, 1), ylim=(0, 1), xticks=[], yticks=[])
marks = [Line2D([], [], marker="o", ls="", mfc=colour, mec="black", label=name) for name, colour in COLOURS.items()]
figure.legend(handles=[*marks, Line2D([], [], ls="--", c="C4", label="field")], loc="outside right center")
figure.savefig(Path(__file__).parent.parent / "docs/images/colony.png", dpi=90)
