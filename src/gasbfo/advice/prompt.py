"""The described prompt: the user's problem and its true evaluations, by name and in natural units."""

from collections.abc import Callable, Hashable, Sequence
from statistics import multimode

import numpy as np
from msgspec.structs import replace

from gasbfo.advice.named import NamedPoints
from gasbfo.pheromone.emission import MAX_REGIONS
from gasbfo.pheromone.prompt import digits_for, in_sections
from gasbfo.space.goals import Goals, pareto_mask
from gasbfo.space.space import Space
from gasbfo.store.trial import MODEL, Trial
from gasbfo.wording import one_line

# Rows of evidence: the best, the latest, the latest that the model advised, a sample of the rest, and the latest
# failures. They are few and fixed, so that a prompt costs the same however long the study; the best say most.
BEST, LATEST, ADVISED, OTHERS, FAILURES = 8, 3, 4, 5, 4
CHEAP = 6  # further rows, of pruned trials and of a cheaper level each: they say less than a full result
OTHER_METRICS = 6  # columns beyond the goals' own: a simulator may report hundreds
LONGEST_ERROR = 100  # characters: an error's start names its cause
METRIC_DIGITS = 12  # at most: any more are a computation's rounding noise

_ROLE = "You are an expert in the field of the problem below. You advise an optimizer whose evaluations are expensive."


def described_prompt(space: Space, goals: Goals, description: str | None, trials: Sequence[Trial]) -> str:
    """It needs no digest, so it can be read before the colony asks."""
    points, evidence = NamedPoints(space), []
    columns = ", ".join(["trial", *points.names])
    if complete := [trial for trial in trials if trial.state == "complete" and not trial.is_cheap]:
        shown = _selection(goals, complete)
        digits = {name: _digits(name, shown[:BEST]) for name in _metrics(goals, shown)}
        evidence += [f"{len(shown)} of {len(complete)} results, best first:", f"{columns} -> {', '.join(digits)}"]
        for trial in shown:
            verdict = " (partly measured)" if trial.waits_for else " (infeasible)" * (not trial.feasible)
            flag = verdict + " (your advice)" * trial.source.startswith(MODEL)
            evidence.append(f"{trial.number}, {points.show(trial.point)} -> {_values(trial, digits)}{flag}")
    evidence += _cheaper_level(goals, trials, points) + _pruned(goals, trials, points)
    if failed := [trial for trial in trials if trial.state == "failed"]:
        evidence.append(f"{len(failed)} failed. The latest ({columns} -> error):")
        for trial in failed[-FAILURES:]:
            evidence.append(f"{trial.number}, {points.show(trial.point)} -> {one_line(trial.message, LONGEST_ERROR)}")
    return in_sections(
        Role=_ROLE,
        Problem=_problem(space, goals, description or ""),
        Parameters=points.describe(),
        Evidence="\n".join(evidence) or "Nothing has been evaluated yet.",
        Output=_contract(has_evidence=bool(evidence)),
    )


def _cheaper_level(goals: Goals, trials: Sequence[Trial], points: NamedPoints) -> list[str]:
    """The best results at the cheaper level that has most."""
    cheap = _largest_group([t for t in trials if t.is_cheap and goals.names[0] in t.metrics], lambda t: t.cost)
    if not cheap:
        return []
    best = sorted(cheap, key=lambda trial: goals.losses(trial.metrics)[0])[:CHEAP]
    digits = {name: _digits(name, best) for name in _metrics(goals, best)}
    heading = (
        f"{len(best)} of {len(cheap)} rough results from a cheaper evaluation, best first. They may mislead, and do "
        f"not compare with real results ({', '.join(['trial', *points.names])} -> {', '.join(digits)}):"
    )
    return [heading, *(f"{trial.number}, {points.show(trial.point)} -> {_values(trial, digits)}" for trial in best)]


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
        f"result ({', '.join(['trial', *points.names])} -> {name} so far):"
    )
    return [heading, *(f"{trial.number}, {points.show(trial.point)} -> {_values(trial, digits)}" for trial in so_far)]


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


def _selection(goals: Goals, complete: list[Trial]) -> list[Trial]:
    """The trials to show: feasible ones first, the Pareto front first among them, then by rank over the objectives."""
    losses = np.array([goals.losses(trial.metrics) for trial in complete])
    feasible = np.array([trial.feasible for trial in complete])
    front = np.zeros(len(complete), dtype=bool)
    front[feasible] = pareto_mask(losses[feasible])
    ranks = losses.argsort(axis=0, kind="stable").argsort(axis=0).sum(axis=1)
    ranked = [complete[i] for i in np.lexsort((ranks, ~front, ~feasible))]
    rest = ranked[BEST:]
    sample = [rest[round(i)] for i in np.linspace(len(rest) - 1, 0, min(OTHERS, len(rest)), endpoint=False)]
    advised = [trial for trial in complete if trial.source.startswith(MODEL)][-ADVISED:]
    chosen = {trial.number for trial in ranked[:BEST] + complete[-LATEST:] + advised + sample}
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


def _contract(*, has_evidence: bool) -> str:
    task = (
        "From what you know of such problems and from the evidence, propose untried settings that could beat the "
        "best so far, here or somewhere quite different."
        if has_evidence
        else f"From what you know of such problems, propose the {MAX_REGIONS} different settings to try first."
    )
    return (
        f"{task} Reply with one JSON object, on one line, and nothing else. Its keys are:\n"
        f'"regions": a list of at most {MAX_REGIONS} objects, most promising first, each with '
        '"centre" (an object with a value for every parameter, by name, within its bounds), '
        '"lengthscale" (how far around it to search, as a share of each range, such as 0.1), '
        '"weight" (its promise, from 0 to 1) and "rationale" (one short sentence);\n'
        '"hypothesis": one sentence on what matters most;\n'
        '"confident": true only if you have strong grounds.'
    )
