"""How well the simulation reproduces the measurements, and what that says of the parameters."""

from functools import partial

from gasbfo import wording
from gasbfo.report import words
from gasbfo.report.blocks import Block, Cell, Chart, Row, Section, Table
from gasbfo.report.facts import Facts
from gasbfo.report.figures import fit as figures
from gasbfo.result import Calibration

MOST_CURVES = 8  # that are drawn; the table has all
CAPTION = (
    "The best fit over the measurements. Residuals that scatter evenly about 0 are noise; a pattern in them is "
    "something that the fit misses. Of a long curve, the extremes of each stretch are drawn."
)
INTERVALS = (
    "Each interval holds the true value 95 times in 100, if the simulator is right. An undetermined parameter hardly "
    "changes the fit, or others can make up for it: fix it, or measure something that depends on it."
)


def section(facts: Facts) -> Section | None:
    found, matches = facts.result.calibration, facts.goals.matches
    if not found or not found.fitted:
        return None
    blocks: list[Block] = []
    if drawn := {name: matches[name] for name in matches.curves[:MOST_CURVES]}:
        blocks.append(Chart("fit", CAPTION, partial(figures.curves, drawn, found.fitted)))
        rows: list[Row] = [
            [name, words.cell(int(matches[name].used.sum())), words.cell(noise)] for name, noise in found.noise.items()
        ]
        blocks += [Table(["Curve", "Points", "Scatter about the fit"], rows)] if rows else []
    if numbers := [name for name in matches if name not in matches.curves]:
        rows = [[n, words.cell(matches[n].values.item()), words.cell(found.fitted[n].item())] for n in numbers]
        blocks.append(Table(["Metric", "Measured", "Best fit"], rows))
    if found.intervals:
        rows = [_row(facts, found, name) for name in found.intervals]
        blocks += [Table(["Parameter", "Best fit", "From", "To", ""], rows), INTERVALS]
    answer = " ".join(filter(None, [_verdict(found), found.note])) or "No parameter is a number that has an interval."
    question = "What do the measurements determine?"
    return Section("fit", question, answer, blocks, "heed" if found.note or found.undetermined else "plain")


def _verdict(found: Calibration) -> str:
    if found.undetermined:
        return f"They cannot pin down {words.series(found.undetermined)}."
    return f"They pin down {wording.count(len(found.intervals), 'parameter')}." if found.intervals else ""


def _row(facts: Facts, found: Calibration, name: str) -> Row:
    assert facts.result.recommended
    ends, parameter = found.intervals[name], facts.space.axes[name].parameter
    bounds = getattr(parameter, "low", None), getattr(parameter, "high", None)
    remark = "undetermined" if name in found.undetermined else "ends at a bound" * bool(set(ends) & set(bounds))
    best = facts.result.recommended.point[name]
    return [words.heading(facts.space, name), *map(words.cell, (best, *ends)), Cell(remark)]
