"""The table of trials."""

from collections import Counter
from collections.abc import Sequence

from gasbfo.report import words
from gasbfo.report.blocks import Block, Section, Table
from gasbfo.report.facts import Facts
from gasbfo.store.table_out import columns_of, headings
from gasbfo.store.trial import Trial

MOST_ROWS = 5_000
MOST_CELLS = 120_000


def section(facts: Facts) -> Section | None:
    if not facts.trials:
        return None
    states = Counter(trial.state for trial in facts.trials)
    answer = f"{words.series(f'{count:,} {state}' for state, count in states.most_common())}. Click a heading to sort."
    leaders = [facts.result.recommended] if facts.result.recommended else facts.result.pareto
    return Section("trials", "What was tried?", answer, table(facts, facts.trials, leaders))


def table(facts: Facts, trials: Sequence[Trial], leaders: Sequence[Trial]) -> list[Block]:
    """A sortable table, with the objectives first and the `leaders` marked. Of too many, the best and the latest."""
    space, total, best = facts.space, len(trials), {trial.number for trial in leaders}
    room = min(MOST_ROWS, MOST_CELLS // (len(space.names) + max(len(trial.metrics) for trial in trials) + 6))
    if total > room:
        name, sign = facts.goals.names[0], facts.goals.signs[0]
        ranked = sorted((t for t in trials if t.feasible), key=lambda t: (t.number not in best, sign * t.metrics[name]))
        kept = {trial.number for trial in [*ranked[: room // 2], *trials[-(room // 2) :]]}
        trials = [trial for trial in trials if trial.number in kept]
    columns, names = columns_of(facts.definition, trials), headings(facts.definition, ())
    columns[names.own["finished"]] = [
        at and f"{at.astimezone():%Y-%m-%d %H:%M:%S}" for at in columns[names.own["finished"]]
    ]
    if all(trial.feasible == (trial.state == "complete") for trial in trials):
        del columns[names.own["feasible"]]
    if not any(trial.message for trial in trials):
        del columns[names.own["message"]]
    first = [names.own["trial"], *names.metrics.values(), names.own["state"], names.own["source"]]
    cells = {
        words.heading(space, name): [
            words.cell(value) if value is not None or name in trial.point else ""  # None may be a choice
            for value, trial in zip(columns[name], trials, strict=True)
        ]
        for name in dict.fromkeys([*first, *columns])
    }
    marks = {
        row: "best" if trial.number in best else "failed" if trial.state == "failed" else "faint"
        for row, trial in enumerate(trials)
        if trial.number in best or not trial.feasible
    }
    blocks: list[Block] = [Table(list(cells), list(zip(*cells.values(), strict=True)), sortable=True, marks=marks)]
    if total > room:
        blocks.append(f"These are the best and the latest {len(trials):,} of {total:,}. gasbfo export writes them all.")
    return blocks
