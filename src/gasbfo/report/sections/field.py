"""The pheromone field over time: its regions, their reasons, and what was found in them."""

from functools import partial

import numpy as np

from gasbfo import wording
from gasbfo.arrays import Bools, Ints
from gasbfo.pheromone.emission import Region
from gasbfo.report import words
from gasbfo.report.blocks import Block, Cell, Chart, Fold, Heading, Row, Section, Table
from gasbfo.report.facts import Facts
from gasbfo.report.figures import field as figures
from gasbfo.report.figures import history
from gasbfo.report.renewals import Renewal, renewals
from gasbfo.report.rounding import Rounding
from gasbfo.report.text import cut, prose

SNAPSHOTS = 6
MOST_LISTED = 200


def section(facts: Facts) -> Section | None:
    if not (fields := renewals(facts)):
        return None
    blocks: list[Block] = []
    if current := [renewal for renewal in fields if renewal.space is facts.space and facts.plane]:
        picked = np.unique(np.linspace(0, len(current) - 1, SNAPSHOTS).round().astype(int))
        caption = "The pheromone field (green) marks promising regions, and draws the search towards them."
        caption += " It is seen here along two parameters." * (facts.box.d > 2)
        blocks.append(Chart("field", caption, partial(figures.snapshots, facts, [current[i] for i in picked])))
    folds = [_fold(facts, renewal) for renewal in fields[-MOST_LISTED:]]
    folds[-1].open = True
    blocks += [Heading("The regions, and the reasons given for them"), folds[-1]]
    if len(folds) > 1:
        blocks.append(Fold("Earlier fields, latest first", folds[-2::-1]))
    told = [(event.trial or 0, event.data["bits"]) for event in facts.events if event.kind == "information"]
    if len(told) > 1 and any(bits for _, bits in told):
        caption = "The mutual information between a step's following the field and its beating the prediction."
        blocks.append(Chart("information", caption, partial(history.information, *zip(*told, strict=True))))
    writer = "" if facts.result.usage else ", with no language model and at no cost"
    answer = f"The field was drawn {wording.count(len(fields), 'time')}{writer}. {payoff(facts, fields)}"
    return Section("field", "Where did the pheromone lead?", answer, blocks)


def payoff(facts: Facts, fields: list[Renewal]) -> str:
    """How trials inside the regions of their time did, against those outside."""
    advised, inside = np.zeros((2, len(facts.done)), dtype=bool)
    for renewal in fields:
        during, members = _members(facts, renewal)
        advised[during], inside[during] = True, members.any(0)
    outside, won = advised & ~inside, int(facts.gains[inside].sum())
    forms = ("is on the front", "are on the front") if facts.several else ("was a new best", "were new bests")
    if not inside.any():
        return "No trial has fallen inside its regions."
    rest = (
        f"against {facts.gains[outside].sum()} of {outside.sum():,} outside"
        if outside.any()
        else "and no trial fell outside them"
    )
    trials = wording.count(int(inside.sum()), "trial")
    return f"{won} of {trials} inside its regions {wording.plural(won, *forms)}, {rest}."


def _members(facts: Facts, renewal: Renewal) -> tuple[Ints, Bools]:
    """The k rows that were asked while a field held, and (regions, k) which lie within a region's lengthscale."""
    during = np.flatnonzero((facts.number >= renewal.start) & (facts.number < renewal.end))
    x = facts.x[during]
    if renewal.space is not facts.space:
        has_place = np.array([renewal.space.encodable(facts.done[row].point) for row in during], dtype=bool)
        during = during[has_place]
        x = renewal.space.encode([facts.done[row].point for row in during])
    return during, np.array([np.linalg.norm(x - r.centre, axis=1) <= r.lengthscale for r in renewal.regions])


def _fold(facts: Facts, renewal: Renewal) -> Fold:
    during, members = _members(facts, renewal)
    rows: list[Row] = []
    for number, (region, inside) in enumerate(zip(renewal.regions, members, strict=True), 1):
        outcome = round(region.weight, 2), int(inside.sum()), int(facts.gains[during[inside]].sum())
        rows.append([str(number), _described(renewal, region), *map(words.cell, outcome)])
    span = (
        f"Trial {renewal.start}" if renewal.end == renewal.start + 1 else f"Trials {renewal.start} to {renewal.end - 1}"
    )
    head = ["Region", "Reason and centre", "Weight", "Trials in it", "On the front" if facts.several else "New bests"]
    summary = f"{span}, by “{renewal.source}”: {prose(cut(renewal.hypothesis, 300))}"
    return Fold(summary.removesuffix(": "), [Table(head, rows)])


def _described(renewal: Renewal, region: Region) -> Cell:
    point = Rounding(renewal.space, []).values(renewal.space.decode(np.array(region.centre)))
    centre = words.setting(renewal.space, point, 20)
    return Cell(prose(cut(region.rationale, 1_000)) or "No reason was given.", note=centre)
