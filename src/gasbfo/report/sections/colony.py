"""Which strain proposed what, and what it gained."""

from collections import Counter
from functools import partial
from itertools import cycle

import numpy as np

from gasbfo import wording
from gasbfo.colony.settings import STRAINS
from gasbfo.colony.strains import strain_named
from gasbfo.report import picture, words
from gasbfo.report.blocks import Block, Cell, Chart, Row, Section, Table
from gasbfo.report.facts import Facts
from gasbfo.report.figures import canvas, field, history
from gasbfo.store.trial import CHECK, CONTROL, RELATED

GIVEN = {
    "design": "Points spread over the space, to begin with.",
    CHECK: "Settings that the trends expect to be bad, tried in case they are wrong.",
    RELATED: "Settings that did well in a related study.",
    "x0": "Your starting points.",
    "user": "Points of your own.",
    "import": "Rows that you imported.",
    CONTROL: "A setting that had worked, run again to tell an outage from a region that fails.",
}
ADVISED = {
    "numeric": "Points that the built-in condenser was confident of.",
    "model": "Points that follow the language model's advice.",
    "guess": "Points that follow a person's guess.",
}


def section(facts: Facts) -> Section | None:
    lane = [trial.source for trial in facts.tried]
    counts = Counter(lane)
    if counts.keys() <= GIVEN.keys():
        return None
    names = sorted(counts, key=lambda name: (name not in GIVEN, name not in STRAINS, name))
    shades = cycle(canvas.PALETTE)
    colours = {name: picture.SOFT if name in GIVEN else next(shades) for name in names}
    gain = "on the front" if facts.several else "new best"
    gains = np.isin([trial.number for trial in facts.tried], facts.number[facts.gains])
    wins = Counter(name for name, won in zip(lane, gains, strict=True) if won)
    rows: list[Row] = []
    for name in names:
        own, about = np.array([trial.source == name for trial in facts.done], dtype=bool), _about(name)
        row = [Cell(name, note=about, colour=colours[name]), words.cell(counts[name]), words.cell(wins[name])]
        if facts.definition.has_cheap_trials:
            cost = sum(trial.cost for trial in facts.tried if trial.source == name)
            row.insert(2, words.cell(cost, f"{cost:,.2f}"))
        losses = facts.loss[own & facts.feasible, 0]
        best = words.cell(float(facts.goals.signs[0] * losses.min())) if len(losses) else Cell()
        rows.append(row if facts.several else [*row, best])
    head = ["Source", "Trials", *["Cost"] * facts.definition.has_cheap_trials]
    head += ["On the front"] if facts.several else ["New bests", "Its best"]
    caption = "Who proposed each trial. A strain is one way of searching; all of them learn from every result."
    chart = Chart("colony", caption, partial(history.sources, facts, colours, gains, gain))
    blocks: list[Block] = [chart, Table(head, rows)]
    if len(lane) >= 10 and len(facts.plane) == 2:
        caption = "Where the trials fell as the search went on, in the colours of their sources."
        blocks.append(Chart("territory", caption, partial(field.territory, facts, colours)))
    return Section("colony", "What did the colony do?", _answer(facts, counts, wins), blocks)


def _about(source: str) -> str:
    if source in STRAINS:
        return (strain_named(source).__doc__ or "").partition("\n")[0]
    return (GIVEN | ADVISED).get(source.partition(":")[0], "")


def _answer(facts: Facts, counts: Counter[str], wins: Counter[str]) -> str:
    searched = Counter({name: count for name, count in counts.items() if name not in GIVEN})
    answer = f"It proposed {wording.count(searched.total(), 'trial')}"
    if won := Counter({name: wins[name] for name in searched if wins[name]}):
        name, most = won.most_common(1)[0]
        what = f"{won.total():,} on the front" if facts.several else wording.count(won.total(), "new best")
        answer += f" and found {what}, {'all' if most == won.total() else most} by “{name}”"
    if (best := facts.result.recommended) and best.source not in dict(won.most_common(1)):
        answer += f". The best setting came from “{best.source}”"
    return f"{answer}."
