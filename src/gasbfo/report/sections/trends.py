"""The part of the advice section that sets each trend and region to avoid beside what the results say."""

from collections.abc import Sequence
from functools import partial

from gasbfo.advice.accounts import Account
from gasbfo.advice.phrases import most_important, observation, subject, telling
from gasbfo.advice.trends import Opinion
from gasbfo.report import words
from gasbfo.report.blocks import Block, Cell, Chart, Fold, Heading, Row, Table
from gasbfo.report.figures import trends as figures
from gasbfo.report.text import cut, prose
from gasbfo.space.space import Space

MOST_PANELS = 24  # in all: each takes about 50 ms to draw
MOST_LISTED = 200  # of a source
MOST_VALUES = 30  # of a trend, in the table
METHOD = (
    "Scores run from -1 (bad) to 1 (good). What is observed of a value is its effect on the results' ranks, in "
    "standard deviations, with the other parameters' effects taken out. Until that is clear, a trend is untested."
)


def blocks(space: Space, accounts: Sequence[Account]) -> list[Block]:
    found: list[Block] = []
    room = MOST_PANELS
    for account in (account for account in accounts if account.trends):
        heading = Heading(f"What “{account.source}” expected" + " (model-labelled)" * account.is_model)
        found += [heading] if found else [heading, METHOD]
        fitting = [each for each in account.trends if each.parameter in space.without_fidelity(space.axes)]
        drawn = most_important(fitting, room)
        room -= len(drawn)
        for kind, labelled in (("numbers", False), ("labels", True)):
            if shown := [each for each in drawn if figures.has_labels(space, each) == labelled]:
                caption = f"Trends over {kind}, as said and as observed. A value without a result has no blue mark."
                if labelled and any(len(each.scores) > figures.MOST_LABELS for each in shown):
                    caption += f" Of more than {figures.MOST_LABELS} labels, those said to be best and worst."
                found.append(Chart(f"trends {kind} {account.source}", caption, partial(figures.trends, space, shown)))
        found += _tables(space, account.trends)
    return found


def _tables(space: Space, opinions: Sequence[Opinion]) -> list[Block]:
    listed = most_important(opinions, MOST_LISTED)
    verdicts = Table(["About", "Verdict", "Importance", "Reason"], [_verdict_row(space, each) for each in listed])
    scores = Table(["About", "Value", "Said", "Observed"], [row for each in listed for row in _score_rows(space, each)])
    left_out = f"These are the {len(listed)} most important of {len(opinions):,}."
    return [
        verdicts,
        Fold("Each score, as said and as observed", [scores]),
        *[left_out] * (len(opinions) > len(listed)),
    ]


def _about(space: Space, opinion: Opinion) -> str:
    if opinion.parameter:
        return cut(words.heading(space, opinion.parameter), words.LONGEST_CELL)
    return cut(f"avoid {subject(opinion, partial(words.level, space))}", 2 * words.LONGEST_CELL)


def _verdict_row(space: Space, opinion: Opinion) -> Row:
    gone = not all(name in space.axes for name in opinion.names)
    return [
        Cell(_about(space, opinion), note="no longer in the space" * gone),
        Cell(opinion.verdict, colour=figures.COLOURS[opinion.verdict]),
        words.cell(round(opinion.importance, 2)),
        prose(cut(opinion.note, 1_000)),
    ]


def _score_rows(space: Space, opinion: Opinion) -> list[Row]:
    about, observed = _about(space, opinion), [Cell(observation(each), numeric=True) for each in opinion.observed]
    if opinion.region:
        return [[about, "inside", words.cell(-1), observed[0]]]
    rows: list[Row] = []
    for place in telling(opinion, MOST_VALUES):
        value, score = opinion.scores[place]
        label = words.cell(value, words.level(space, opinion.parameter, value))._replace(numeric=False)
        rows.append([about, label, words.cell(round(score, 2)), observed[place]])
    if more := len(opinion.scores) - len(rows):
        rows.append([about, f"{more:,} more, with scores in between", "", ""])
    return rows
