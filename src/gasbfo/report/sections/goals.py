"""The Pareto front, and the constraints."""

from functools import partial

import numpy as np

from gasbfo import wording
from gasbfo.arrays import Floats
from gasbfo.report import words
from gasbfo.report.blocks import Block, Cell, Chart, Fold, Row, Section, Table, Verbatim
from gasbfo.report.facts import Facts
from gasbfo.report.figures import goals as figures
from gasbfo.report.sections import trials
from gasbfo.space.goals import Goals
from gasbfo.store.trial import Trial

TIGHT = 0.02  # a margin below this share of a typical one holds the best back
MOST_PANELS = 6
MOST_CONSTRAINTS = 50
PROBES = 20  # trials, which tell a constraint's typical margin well enough to rank it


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
        f"{name} from {' to '.join(words.distinct([float(each.min()), float(each.max())]))}"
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
    settings = ",\n".join(f'"{trial.number}": {words.to_copy(facts.space, trial.point)}' for trial in pareto)
    whole = Fold("The whole front in full precision, by trial", [Verbatim(f"{{\n{settings}\n}}", copyable=True)])
    blocks = [chart, *trials.table(facts, pareto, [facts.done[middle]]), whole]
    return Section("pareto", "What are the trade-offs?", answer, blocks)


def constraints(facts: Facts) -> Section | None:
    texts, functions = facts.constraints, facts.space.to_plain()["functions"]
    if not (texts or functions) or not facts.complete.any():
        return None
    margins = {text: _margins(facts, text, facts.done) for text in _listed(facts)}
    leaders, total = [facts.row(trial) for trial in facts.result.pareto], int(facts.complete.sum())
    rows: list[Row] = []
    tight, costly, never = [], [], []
    for held, margin in margins.items():
        text, measured = facts.goals.as_written.get(held, held), facts.complete & ~np.isnan(margin)
        if not (known := margin[measured]).size:
            rows.append([text, "", "", "not measured yet"])
            continue
        # Rounding may leave a constraint on parameters a hair's breadth below 0.
        met = int(((known >= 0) | facts.feasible[measured]).sum())
        room = max(float(margin[leaders].min()), 0.0) if leaders else float(known.max())
        binds = bool(leaders) and room <= TIGHT * _typical(known)
        beaten = not facts.several and bool(leaders) and bool((facts.loss[margin < 0, 0] < facts.record[-1]).any())
        status = "at its limit" if binds else "broken by better trials" if beaten else "" if met else "never met"
        tight += [text] * binds
        costly += [text] * beaten
        never += [text] * (not met)
        rows.append([text, f"{met:,} of {len(known):,}", Cell(words.value(room + 0.0, 3), numeric=True), status])
    subject = "front" if facts.several else "best"
    answer = f"{facts.feasible.sum():,} of {wording.count(total, 'result')} met them all. "
    if tight:
        answer += f"The {subject} is at the limit of {words.series(tight, 3)}."
    elif costly:
        answer += f"Some that broke {words.series(costly, 3)} were better than the best."
    elif never:
        answer += f"No trial has met {words.series(never, 3)}."
    elif leaders and texts:
        answer += f"The {subject} is not right at any limit{' that is given as text' * bool(functions)}."
    heading = f"Margin at the {subject}" if leaders else "Best margin so far"
    blocks: list[Block] = [Table(["Constraint", "Met by", heading, ""], rows)] if rows else []
    if unlisted := functions + len(texts[MOST_CONSTRAINTS:]):
        blocks.append(
            f"Not listed: {wording.count(unlisted, 'constraint')} (functions, or past the {MOST_CONSTRAINTS} tightest)."
        )
    on_metrics = [
        text for text in margins if text in facts.goals.constraints and np.isfinite(margins[text][facts.complete]).any()
    ]
    if drawn := {text: margins[text] for text in on_metrics[:MOST_PANELS]}:
        caption = "Good values in the shaded part show what loosening that constraint could gain."
        blocks.append(Chart("constraints", caption, partial(figures.margins, facts, drawn)))
    return Section("constraints", "Do the constraints bind?", answer.strip(), blocks, "plain" if leaders else "heed")


def _listed(facts: Facts) -> list[str]:
    """The constraints. Of too many, those that leave the best the least room."""
    if len(facts.constraints) <= MOST_CONSTRAINTS:
        return facts.constraints
    complete = [trial for trial in facts.done if trial.state == "complete"]
    probes = complete[:: 1 + len(complete) // PROBES]

    def room(text: str) -> float:
        typical = _margins(facts, text, probes)
        if not (typical := typical[~np.isnan(typical)]).size:
            return np.inf
        left = _margins(facts, text, facts.result.pareto).min() if facts.result.pareto else typical.max()
        return float(left) / (_typical(typical) or 1)

    return sorted(facts.constraints, key=room)[:MOST_CONSTRAINTS]


def _typical(margins: Floats) -> float:
    return 2 * float(np.median(np.abs(margins) / 2))  # the sum of two may overflow


def _margins(facts: Facts, text: str, among: list[Trial]) -> Floats:
    """By how much each trial met the constraint; below 0 if it did not, and NaN if that is unknown."""
    alone = Goals(None, [text]).bind(facts.space)
    return np.array([-alone.violations(trial.point, trial.metrics).max() for trial in among])
