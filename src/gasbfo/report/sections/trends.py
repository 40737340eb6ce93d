"""The part of the advice section that sets each trend and region to avoid beside what the results say."""

from collections.abc import Sequence
from functools import partial

from gasbfo.advice.accounts import Account
from gasbfo.advice.phrases import comparison, most_important, subject
from gasbfo.advice.trends import Opinion
from gasbfo.report import words
from gasbfo.report.blocks import Block, Cell, Chart, Heading, Row, Table
from gasbfo.report.figures import trends as figures
from gasbfo.report.text import cut, prose
from gasbfo.space.space import Space

MOST_PANELS = 24  # in all: each takes about 50 ms to draw
MOST_LISTED = 200  # of a source
MOST_VALUES = 30  # in a row of the table
METHOD = (
    "Scores run from -1 (bad) to 1 (good). Observed is how far a value moves a result's rank, with the other "
    "parameters' effects taken out: 1 is from the middle to the top. So compare the shapes, not the sizes. "
    "A trend is untested until the results are clear."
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
        rows = [_row(space, each) for each in most_important(account.trends, MOST_LISTED)]
        found.append(Table(["About", "Verdict", "Importance", "Said (observed)"], rows))
        if len(account.trends) > len(rows):
            found.append(f"These are the {len(rows)} most important of {len(account.trends):,}.")
    return found


def _row(space: Space, opinion: Opinion) -> Row:
    def spell(name: str, value: object) -> str:
        return words.level(space, name, value, 40)

    about = words.heading(space, opinion.parameter) if opinion.parameter else f"avoid {subject(opinion, spell)}"
    gone = not all(name in space.axes for name in opinion.names)
    return [
        Cell(cut(about, words.LONGEST_CELL), note="no longer in the space" * gone),
        Cell(opinion.verdict.replace(" ", "\N{NO-BREAK SPACE}"), colour=figures.COLOURS[opinion.verdict]),
        words.cell(round(opinion.importance, 2)),
        Cell(comparison(opinion, spell, MOST_VALUES), note=prose(cut(opinion.note, 1_000))),
    ]
