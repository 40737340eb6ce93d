"""Learning curves, and cheaper levels against the full one."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator

from gasbfo.arrays import Floats
from gasbfo.report.agreement import Agreement
from gasbfo.report.facts import Facts
from gasbfo.report.figures import canvas
from gasbfo.report.figures.canvas import BLUE, CROSS, GOLD, dots, star
from gasbfo.report.magnitude import unit_of
from gasbfo.report.picture import GREY, SOFT, WIDE, Picture
from gasbfo.store.trial import Trial

MOST_CURVES = 200  # of one kind in a panel; more make one grey area
IN_VIEW = 0.95  # the share of the reports that a panel holds at least, so that one that diverged flattens no others


def learning_curves(facts: Facts, by_level: Mapping[str, Sequence[Trial]]) -> Picture:
    """A panel for each level, of which the full one has no name."""
    figure, panels = Picture.of(len(by_level), 3.0, 3)
    titles = canvas.labels([level or "At the full level" for level in by_level], 30).values()
    for axes, title, trials in zip(panels, titles, by_level.values(), strict=True):
        _curves(axes, facts, trials)
        axes.set_title(title if facts.space.fidelity else "Learning curves")
    return figure.with_legend()


def _curves(axes: Axes, facts: Facts, trials: Sequence[Trial]) -> None:
    sign, name, steps = facts.goals.signs[0], facts.goals.names[0], facts.definition.steps or 1
    losses = sign * np.array([value for trial in trials for value in trial.reports.values()])
    in_view = sign * losses[losses <= np.quantile(losses, IN_VIEW, method="higher")]
    unit = unit_of(in_view)

    def curve(trial: Trial) -> Floats:
        """(k, 2) steps and values."""
        return np.array([(step, value / unit) for step, value in trial.reports.items()])

    looks = (
        ("pruned", "pruned", GREY, {"color": SOFT, "ms": 3.5}),
        ("failed", "failed", GREY, CROSS),
        ("complete", "ran to its end", BLUE, {"ms": 3.5}),
    )
    for state, label, colour, end in looks:
        if curves := [curve(trial) for trial in trials if trial.state == state]:
            curves = curves[:: -(-len(curves) // MOST_CURVES)]
            axes.add_collection(LineCollection(curves, colors=colour, lw=1, alpha=0.6), autolim=False)
            ends = np.array([each[-1] for each in curves])
            dots(axes, ends[:, 0], ends[:, 1], label, **end)
    if (best := facts.result.recommended) and best in trials:
        x, y = curve(best).T
        axes.plot(x, y, color=GOLD, lw=2.2)
        star(axes, x[-1], y[-1], "best", clip_on=True)
    canvas.value_axis(axes, "y", in_view / unit, canvas.labels([name], 22)[name] + canvas.times(unit))
    axes.set(xlabel="step", xlim=(-0.01 * steps, 1.03 * steps))
    axes.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=True))


def levels(compared: Sequence[Agreement]) -> Picture:
    figure, panels = Picture.of(len(compared), 2.6, 3, width=5.6 if len(compared) == 1 else WIDE)
    names = canvas.labels({each.objective for each in compared}, 16)
    titles = canvas.labels({each.level for each in compared}, 30)
    for axes, each in zip(panels, compared, strict=True):
        unit = unit_of(np.append(each.cheap, each.full))
        cheap, full, name = each.cheap / unit, each.full / unit, names[each.objective] + canvas.times(unit)
        axes.plot(np.sort(full), np.sort(full), color=GREY, lw=1)
        dots(axes, full, cheap, alpha=0.8)
        canvas.value_axis(axes, "x", full, f"{name} in full")
        is_log = axes.get_xscale() == "log"
        canvas.value_axis(
            axes,
            "y",
            np.append(cheap, full),
            f"{name} {'expected here' if each.modelled else 'at this level'}",
            log=is_log,
        )
        axes.set_title(titles[each.level])
    return figure
