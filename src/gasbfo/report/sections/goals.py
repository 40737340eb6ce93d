"""The Pareto front, and the constraints."""

from functools import partial

import numpy as np

from gasbfo.arrays import Floats
from gasbfo.report import words
from gasbfo.report.blocks import Block, Cell, Chart, Row, Section, Table
from gasbfo.report.facts import Facts
from gasbfo.report.figures import goals as figures
from gasbfo.report.sections import trials
from gasbfo.space.constraints import Text
from gasbfo.space.goals import Goals

TIGHT = 0.02  # a margin below this share of a typical one holds the best back
MOST_PANELS = 6
MOST_CONSTRAINTS = 50


def balanced(facts: Facts) -> int:
    """The row on the front whose worst objective is nearest to the front's best, as a share of the front's extent."""
    rows = [facts.row(trial) for trial in facts.result.pareto]
    front = facts.tamed[rows]
    span = np.ptp(front, axis=0)
    return rows[((front - front.min(0)) / np.where(span > 0, span, 1)).max(1).argmin()]


def front(facts: Facts) -> Section | None:
    pareto = facts.result.pareto
    if not (facts.several and pareto):
        return None
    values = facts.values[[facts.row(trial) for trial in pareto]]
    spans = (
        f"{name} from {each.min():.4g} to {each.max():.4g}"
        for name, each in zip(facts.goals.names, values.T, strict=True)
    )
    answer = f"{len(pareto):,} trials are on the Pareto front, with {words.series(spans)}."
    if len(pareto) == 1:
        answer = f"None so far: trial {pareto[0].number} is the best in every objective."
    middle = balanced(facts)
    chart = Chart(
        "pareto",
        "No trial beats one on the front in every objective. Those far behind it are out of view.",
        partial(figures.front, facts, middle),
    )
    return Section(
        "pareto", "What are the trade-offs?", answer, [chart, *trials.table(facts, pareto, [facts.done[middle]])]
    )


def constraints(facts: Facts) -> Section | None:
    texts = [*facts.goals.constraints, *(each.label for each in facts.space.constraints if isinstance(each, Text))]
    functions = facts.space.to_plain()["functions"]
    if not (texts or functions) or not facts.complete.any():
        return None
    margins = {text: _margins(facts, text) for text in texts[:MOST_CONSTRAINTS]}
    leaders, total = [facts.row(trial) for trial in facts.result.pareto], int(facts.complete.sum())
    rows: list[Row] = []
    tight, costly, never = [], [], []
    for text, margin in margins.items():
        known = margin[facts.complete]
        # Rounding may leave a constraint on parameters a hair's breadth below 0.
        met = int(((known >= 0) | facts.feasible[facts.complete]).sum())
        room = max(float(margin[leaders].min()), 0.0) if leaders else float(known.max())
        binds = bool(leaders) and room <= TIGHT * float(np.median(np.abs(known)))
        beaten = not facts.several and bool(leaders) and bool((facts.loss[margin < 0, 0] < facts.record[-1]).any())
        status = "at its limit" if binds else "broken by better trials" if beaten else "" if met else "never met"
        tight += [text] * binds
        costly += [text] * beaten
        never += [text] * (not met)
        rows.append([text, f"{met:,} of {total:,}", Cell(words.value(room + 0.0, 3), numeric=True), status])
    subject = "front" if facts.several else "best"
    answer = f"{facts.feasible.sum():,} of {words.count(total, 'result')} met them all. "
    if tight:
        answer += f"The {subject} is at the limit of {words.series(tight, 3)}."
    elif costly:
        answer += f"Some that broke {words.series(costly, 3)} were better than the best."
    elif never:
        answer += f"No trial has met {words.series(never, 3)}."
    elif leaders and texts:
        answer += f"The {subject} is not right at any limit."
    heading = f"Margin at the {subject}" if leaders else "Best margin so far"
    blocks: list[Block] = [Table(["Constraint", "Met by", heading, ""], rows)] if rows else []
    if unlisted := functions + len(texts[MOST_CONSTRAINTS:]):
        blocks.append(
            f"Not listed: {words.count(unlisted, 'constraint')} (functions, or past the first {MOST_CONSTRAINTS})."
        )
    if drawn := {text: margins[text] for text in facts.goals.constraints[:MOST_PANELS]}:
        caption = "Good values in the shaded part show what loosening that constraint could gain."
        blocks.append(Chart("constraints", caption, partial(figures.margins, facts, drawn)))
    return Section("constraints", "Do the constraints bind?", answer.strip(), blocks, "plain" if leaders else "heed")


def _margins(facts: Facts, text: str) -> Floats:
    """(n,) by how much each trial met the constraint; below 0 if it did not."""
    alone = Goals(None, [text]).bind(facts.space)
    return np.array([-alone.violations(trial.point, trial.metrics).max() for trial in facts.done])
