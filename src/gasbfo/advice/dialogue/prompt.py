"""The described prompt: the user's problem and its true evaluations, by name and in natural units."""

from collections.abc import Callable, Hashable, Sequence
from statistics import multimode
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from gasbfo.advice.accounts import Account
from gasbfo.advice.dialogue.form import contract
from gasbfo.advice.dialogue.named import NamedPoints
from gasbfo.advice.dialogue.recap import Recap
from gasbfo.pheromone.prompt import digits_for, in_sections
from gasbfo.space.goals import Goals, pareto_mask
from gasbfo.space.space import Space
from gasbfo.store.trial import Point, Trial
from gasbfo.wording import one_line

# Results beside those that the model advised. They are few and fixed, so that a prompt costs the same however long
# the study, and fewer where each has many parameters. Half are the best, which say most.
FEWEST_ROWS, MOST_ROWS, CELLS = 6, 16, 96
FAILURES = 4  # further rows: the latest
CHEAP = 6  # further rows, of pruned trials and of a cheaper level each: they say less than a full result
RELATED = 3  # studies whose best setting is shown
OTHER_METRICS = 6  # columns beyond the goals' own: a simulator may report hundreds
LONGEST_ERROR = 100  # characters: an error's start names its cause
METRIC_DIGITS = 12  # at most: any more are a computation's rounding noise

_ROLE = "You are an expert in the field of this problem. You advise an optimizer whose evaluations are expensive."


class Background(NamedTuple):
    """What a prompt tells beside the problem and its trials."""

    left: int | None = None  # full evaluations; None without a budget
    noise: Sequence[float] = ()  # each objective's standard deviation; 0 where none is known
    account: Account | None = None  # of the model that is asked, if it has spoken
    related: Sequence[tuple[Point, str]] = ()  # each study's best setting and verdict, the most trusted first


def described_prompt(
    space: Space, goals: Goals, description: str | None, trials: Sequence[Trial], background: Background
) -> str:
    """It needs no digest, so it can be read before the colony asks."""
    points = NamedPoints(space)
    recap = Recap(points, background.account, trials)
    evidence = _results(goals, trials, points, recap) + _cheaper_level(goals, trials, points)
    evidence += _pruned(goals, trials, points) + _failures(trials, points)
    sections = {
        "Role": _ROLE,
        "Problem": "\n".join([_problem(space, goals, description or ""), *_conditions(goals, background)]),
        "Parameters": points.describe(),
        "Related studies": _related(background.related, points),
        "Evidence": "\n".join(evidence) or "Nothing has been evaluated yet.",
        "Your earlier advice": (earlier := recap.text()),
        "Output": contract(points, follow_up=bool(earlier)),
    }
    return in_sections(**{title: text for title, text in sections.items() if text})


def _results(goals: Goals, trials: Sequence[Trial], points: NamedPoints, recap: Recap) -> list[str]:
    if not (complete := [trial for trial in trials if trial.state == "complete" and not trial.is_cheap]):
        return []
    rows = min(max(CELLS // len(points.names), FEWEST_ROWS), MOST_ROWS)
    shown = _selection(goals, complete, rows, recap.results)
    digits = {name: _digits(name, shown[: rows // 2]) for name in _metrics(goals, shown)}
    lines = [f"{len(shown)} of {len(complete)} results, best first:", f"{_columns(points)} -> {', '.join(digits)}"]
    for trial in shown:
        verdict = " (partly measured)" if trial.waits_for else " (infeasible)" * (not trial.feasible)
        lines.append(
            _row(points, trial, _values(trial, digits) + verdict + " (your advice)" * (trial.number in recap.advised))
        )
    return lines


def _failures(trials: Sequence[Trial], points: NamedPoints) -> list[str]:
    if not (failed := [trial for trial in trials if trial.state == "failed"]):
        return []
    rows = [_row(points, trial, one_line(trial.message, LONGEST_ERROR)) for trial in failed[-FAILURES:]]
    return [f"{len(failed)} failed. The latest ({_columns(points)} -> error):", *rows]


def _related(related: Sequence[tuple[Point, str]], points: NamedPoints) -> str:
    """Their names are left out, as those are often paths."""
    if not related:
        return ""
    heading = f"The best setting of each, and whether this study's results bear it out ({','.join(points.names)}):"
    return "\n".join([heading, *(f"{points.show(best)} -> {verdict}" for best, verdict in related[:RELATED])])


def _conditions(goals: Goals, background: Background) -> list[str]:
    noisy = [f"{name} {sd:.2g}" for name, sd in zip(goals.names, background.noise, strict=False) if sd]
    lines = [] if background.left is None else [f"Evaluations left: {background.left}."]
    return lines + [f"Noise, as a standard deviation: {', '.join(noisy)}."] * bool(noisy)


def _columns(points: NamedPoints) -> str:
    return ",".join(["trial", *points.names])


def _row(points: NamedPoints, trial: Trial, outcome: str) -> str:
    return f"{trial.number},{points.show(trial.point)} -> {outcome}"


def _cheaper_level(goals: Goals, trials: Sequence[Trial], points: NamedPoints) -> list[str]:
    """The best results at the cheaper level that has most."""
    cheap = _largest_group([t for t in trials if t.is_cheap and goals.names[0] in t.metrics], lambda t: t.cost)
    if not cheap:
        return []
    best = sorted(cheap, key=lambda trial: goals.losses(trial.metrics)[0])[:CHEAP]
    digits = {name: _digits(name, best) for name in _metrics(goals, best)}
    heading = (
        f"{len(best)} of {len(cheap)} rough results from a cheaper evaluation, best first. They may mislead, and do "
        f"not compare with real results ({_columns(points)} -> {', '.join(digits)}):"
    )
    return [heading, *(_row(points, trial, _values(trial, digits)) for trial in best)]


def _pruned(goals: Goals, trials: Sequence[Trial], points: NamedPoints) -> list[str]:
    """The best of those that were stopped on the rung that has most, since only their values compare."""
    stopped = [trial for trial in trials if trial.state == "pruned" and trial.reports]
    if not (stopped := _largest_group(stopped, lambda trial: (trial.step, trial.cost))):
        return []
    step, name = max(stopped[0].reports), goals.names[0]
    best = sorted(stopped, key=lambda trial: goals.signs[0] * trial.reports[step])[:CHEAP]
    so_far = [replace(trial, metrics={name: trial.reports[step]}) for trial in best]
    digits = {name: _digits(name, so_far)}
    heading = (
        f"{len(best)} of {len(stopped)} trials that were stopped early at step {step}, best first. They have no final "
        f"result ({_columns(points)} -> {name} so far):"
    )
    return [heading, *(_row(points, trial, _values(trial, digits)) for trial in so_far)]


def _largest_group(trials: list[Trial], key: Callable[[Trial], Hashable]) -> list[Trial]:
    commonest = multimode(map(key, trials))[:1]
    return [trial for trial in trials if key(trial) in commonest]


def _values(trial: Trial, digits: dict[str, int]) -> str:
    return ", ".join(f"{trial.metrics[name]:.{n}g}" if name in trial.metrics else "-" for name, n in digits.items())


def _problem(space: Space, goals: Goals, description: str) -> str:
    aims = " and ".join(f"{way}imise {name}" for name, way in goals.objectives.items())
    problem = f"{description.strip()}\nGoal: {aims}.".lstrip()
    if levels := space.fidelity:
        problem += f"\nSettings are judged at {levels.name} = {levels.full}, which is not yours to choose."
    if goals.formulas:
        problem += f"\nFormulas: {'; '.join(f'{name} = {text}' for name, text in goals.formulas.items())}"
    constraints = [each.label for each in space.constraints] + list(goals.constraints)
    return f"{problem}\nConstraints: {'; '.join(constraints)}" if constraints else problem


def _selection(goals: Goals, complete: list[Trial], rows: int, advised: list[Trial]) -> list[Trial]:
    """The trials to show: feasible ones first, the Pareto front first among them, then by rank over the objectives."""
    losses = np.array([goals.losses(trial.metrics) for trial in complete])
    feasible = np.array([trial.feasible for trial in complete])
    front = np.zeros(len(complete), dtype=bool)
    front[feasible] = pareto_mask(losses[feasible])
    ranks = losses.argsort(axis=0, kind="stable").argsort(axis=0).sum(axis=1)
    ranked = [complete[i] for i in np.lexsort((ranks, ~front, ~feasible))]
    best, rest = ranked[: rows // 2], ranked[rows // 2 :]
    sample = [rest[round(i)] for i in np.linspace(len(rest) - 1, 0, min(rows // 3, len(rest)), endpoint=False)]
    latest = complete[len(best) + len(sample) - rows :]
    chosen = {trial.number for trial in best + sample + latest + advised}
    return [trial for trial in ranked if trial.number in chosen]


def _metrics(goals: Goals, shown: list[Trial]) -> list[str]:
    """The objectives, the metrics that constraints mention, and a few more."""
    reported = dict.fromkeys(name for trial in shown for name in trial.metrics if name not in goals.names)
    constrained = [name for name in reported if any(name in text for text in goals.constraints)]
    others = [name for name in reported if name not in constrained]
    return [*goals.names, *constrained, *others[:OTHER_METRICS]]


def _digits(metric: str, trials: list[Trial]) -> int:
    """Enough to tell these trials apart."""
    values = [value for trial in trials if np.isfinite(value := trial.metrics.get(metric, np.nan))]
    return min(digits_for(min(values, default=0), max(values, default=0)), METRIC_DIGITS)
