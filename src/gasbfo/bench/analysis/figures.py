"""Convergence plots, and the paper's three figures. Each function draws one budget's runs."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from gasbfo.bench.analysis import statistics
from gasbfo.bench.analysis.paper import retained
from gasbfo.bench.analysis.scores import FLOOR

FLAGSHIP = "hartmann6"


def convergence(tier: pd.DataFrame, subject: str) -> Figure:
    problems = tier.groupby("problem", sort=False)
    columns = min(4, len(problems))
    rows = math.ceil(len(problems) / columns)
    figure = Figure((3 * columns + 2, 2.3 * rows + 0.5), layout="constrained")
    styles, lines = _styles(tier, subject), {}
    for i, (problem, on_problem) in enumerate(problems, 1):
        axes = figure.add_subplot(rows, columns, i, title=_plain(problem), yscale="log")
        for method, curves in on_problem.groupby("method", sort=False).curve:
            mean = np.exp(np.log(np.stack(list(curves)).clip(min=FLOOR)).mean(axis=0))
            (lines[method],) = axes.plot(np.arange(1, len(mean) + 1), mean, **styles[method])
    figure.supxlabel("evaluations")
    figure.supylabel("best true gap so far (geometric mean)", fontsize="medium")
    figure.legend(handles=list(lines.values()), loc="outside right upper")
    return figure


def survival(tier: pd.DataFrame, subject: str) -> Figure:
    problem = FLAGSHIP if FLAGSHIP in set(tier.problem) else tier.problem.iloc[0]
    figure, axes = _single(title=_plain(problem), xlabel="evaluations", ylabel="share of runs short of the target")
    styles = _styles(tier, subject)
    for method, runs in statistics.times_to_target(tier[tier.problem == problem]).groupby("method", sort=False):
        times, shares = statistics.kaplan_meier(runs)
        axes.step([*times, runs.budget.iloc[0]], [*shares, shares[-1]], where="post", **styles[method])
    figure.legend(loc="outside right upper")
    return figure


def variants(tier: pd.DataFrame, subject: str) -> Figure:
    gaps = tier.groupby("method", sort=False).gap.agg(["mean", "sem"])
    figure, axes = _single(xlabel="mean final gap, with its standard error")
    axes.barh(list(map(_plain, gaps.index)), gaps["mean"], xerr=gaps["sem"].fillna(0))
    axes.invert_yaxis()
    return figure


def retention(tier: pd.DataFrame, subject: str) -> Figure:
    figure, axes = _single(xlabel="share of writes lost", ylabel="improvement retained, %")
    for colour, (method, rows) in enumerate(retained(tier).groupby("method", sort=False)):
        for dashes, ((_, latency), row) in zip(("-", "--", ":"), rows.iterrows(), strict=False):
            axes.plot(row.index, row, f"o{dashes}", color=f"C{colour}", label=f"{method}, latency {latency}")
    axes.set_ylim(min(0, axes.get_ylim()[0]), max(110, axes.get_ylim()[1]))  # or noise around 100 fills the plot
    if axes.lines:
        figure.legend(loc="outside right upper")
    return figure


def _single(**labels: str) -> tuple[Figure, Any]:
    figure = Figure((8, 4.5), layout="constrained")
    return figure, figure.add_subplot(**labels)


def _styles(tier: pd.DataFrame, subject: str) -> dict[str, dict[str, Any]]:
    colours = colormaps["tab10"]
    styles: dict[str, dict[str, Any]] = {
        method: {"color": colours(i % 10), "linestyle": "-" if i < 10 else "--", "label": _plain(method)}
        for i, method in enumerate(tier.method[tier.method != subject].unique())
    }
    return styles | {subject: {"color": "black", "linewidth": 2.2, "zorder": 3, "label": _plain(subject)}}


def _plain(name: str) -> str:
    return name.replace("$", r"\$")
