"""Whether the best setting presses against a bound."""

import numpy as np

from gasbfo import wording
from gasbfo.report import words
from gasbfo.report.blocks import Row, Section, Table
from gasbfo.report.facts import Facts
from gasbfo.space.parameters import Choice

QUESTION = "Is the best against a bound?"
NEAR = 0.02  # of the range
INWARD = 0.15  # the step by which the model is asked whether the bound holds the best back


def section(facts: Facts) -> Section | None:
    searched = facts.space.without_fidelity(facts.space.parameters)
    ordered = [name for name, p in searched.items() if not isinstance(p, Choice) and p.low < p.high]
    if not (facts.result.pareto and ordered):
        return None
    leaders = [facts.result.recommended] if facts.result.recommended else facts.result.pareto
    rows: list[Row] = []
    found = []
    for name in ordered:
        j = facts.space.names.index(name)
        places = facts.x[[facts.row(trial) for trial in leaders if name in trial.point], j]
        ends = facts.space.axes[name].values(np.array([0.0, 1.0])).tolist()
        for side, bound, end in zip(("lower", "upper"), ends, facts.space.axes[name].encode(ends), strict=True):
            against = int((np.abs(places - end) <= NEAR).sum())
            if 2 * against > len(leaders) and facts.box.levels[j] != 2:  # one of two levels is always at an end
                found.append(f"{name} ({side})")
                share = f"{against} of the front's {wording.count(len(leaders), 'trial')}"
                how = share if facts.several else _pressure(facts, j, end)
                rows.append([name, f"{side}, {words.exact(bound)}{words.unit(facts.space, name)}", how])
    subject = "most of the front" if facts.several else "the best setting"
    if not rows:
        return Section("bounds", QUESTION, f"No: {subject} lies inside the ranges.", tone="good")
    advice = (
        "If such a bound is your choice and not a hard limit, widen it. The trials are kept: call "
        "study.change_space, or edit the study's TOML file and run gasbfo change."
    )
    table = Table(["Parameter", "Bound", "Against it" if facts.several else "Would a wider range help?"], rows)
    return Section("bounds", QUESTION, f"Yes, in {words.series(found)}.", [table, advice], "heed")


def _pressure(facts: Facts, j: int, end: float) -> str:
    model = facts.models[0]
    if model is None or not model.trusted:
        return "Perhaps: there is no good model yet."
    points = np.tile(facts.x[facts.leader()], (3, 1))
    points[2, j] = end
    points[1, j] += np.sign(0.5 - end) * max(INWARD, 1 / (facts.box.levels[j] or np.inf))
    there, inside, edge = model.warp(model.mean(facts.box.snap(points)))
    if edge - there > 0.001 * abs(inside - there):
        return "Hardly: the model has its best just inside this bound."
    if inside - there > 0.02 * model.warp(model.observed).std():
        return "Likely: the model improves towards this bound."
    return "Hardly: the model does not improve towards this bound."
