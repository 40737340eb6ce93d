"""The table of trials."""

from collections import Counter
from collections.abc import Sequence

from gasbfo.report import words
from gasbfo.report.blocks import Block, Cell, Section, Table
from gasbfo.report.facts import Facts
from gasbfo.report.text import prose
from gasbfo.store.table_out import STEPS, columns_of, headings_of
from gasbfo.store.trial import Note, Trial, partly_measured

MOST_ROWS = 5_000
MOST_CELLS = 120_000
_MARKS = frozendict(failed="failed", infeasible="infeasible")


def section(facts: Facts) -> Section | None:
    if not facts.trials:
        return None
    states = Counter(_state(facts, trial) for trial in facts.trials)
    answer = f"{words.series(f'{count:,} {state}' for state, count in states.most_common())}."
    leaders = [facts.result.recommended] if facts.result.recommended else facts.result.pareto
    return Section("trials", "What was tried?", answer, table(facts, facts.trials, leaders))


def table(facts: Facts, trials: Sequence[Trial], leaders: Sequence[Trial]) -> list[Block]:
    """A sortable table, with the objectives first and the `leaders` marked. Of too many, the best and the latest."""
    space, total, best = facts.space, len(trials), {trial.number for trial in leaders}
    ours = 10 if facts.definition.has_cheap_trials else 6  # columns such as the state and the cost
    notes = {name for trial in trials for name in trial.notes}
    room = min(MOST_ROWS, MOST_CELLS // (len(space.names) + max(len(t.metrics) for t in trials) + len(notes) + ours))
    if total > room:
        name, sign = facts.goals.names[0], facts.goals.signs[0]
        ranked = sorted((t for t in trials if t.feasible), key=lambda t: (t.number not in best, sign * t.metrics[name]))
        kept = {trial.number for trial in [*ranked[: room // 2], *trials[-(room // 2) :]]}
        trials = [trial for trial in trials if trial.number in kept]
    cells = _columns(facts, trials)
    marks = {
        row: "best" if trial.number in best else _MARKS.get(_state(facts, trial), "faint")
        for row, trial in enumerate(trials)
        if trial.number in best or not trial.feasible
    }
    picks = [words.to_copy(space, trial.point) for trial in trials]
    rows = list(zip(*cells.values(), strict=True))
    blocks: list[Block] = [Table(list(cells), rows, sortable=True, marks=marks, picks=picks)]
    if total > room:
        blocks.append(f"These are the best and the latest {len(trials):,} of {total:,}. gasbfo export writes them all.")
    return blocks


def _state(facts: Facts, trial: Trial) -> str:
    if trial.number in facts.outages:
        return "lost to an outage"
    if partly_measured([trial]):
        return f"waiting for {words.series(trial.waits_for)}"
    if trial.is_cheap:
        return "at a cheaper level"
    return "infeasible" if trial.state == "complete" and not trial.feasible else trial.state


def _columns(facts: Facts, trials: Sequence[Trial]) -> dict[str, list[Cell | str]]:
    """The cells under each heading."""
    space, definition, front = facts.space, facts.definition, {trial.number for trial in facts.result.pareto}
    names, rounding = headings_of(definition, trials), facts.rounding
    rounded = [(rounding.recommended if t.number in front else rounding.trial)(t, words.DIGITS) for t in trials]
    exact, shown = columns_of(definition, trials), columns_of(definition, rounded)
    ours: dict[str, list[Cell | str]] = {
        "state": [_state(facts, trial) for trial in trials],
        "finished": [f"{at.astimezone():%Y-%m-%d %H:%M:%S}" if at else "" for at in exact[names.own["finished"]]],
        "message": [_text(trial.message) for trial in trials],
    }
    written = {names.own[name]: column for name, column in ours.items()}
    for name, heading in names.notes.items():
        written[heading] = [_text(trial.notes[name]) if name in trial.notes else "" for trial in trials]
    del exact[names.own["feasible"]]  # the state says it
    exact.pop(names.own["waits_for"], None)  # and this
    if not any(trial.message for trial in trials):
        del exact[names.own["message"]]

    def cells(name: str) -> list[Cell | str]:
        return [
            words.cell(value, words.level(space, name, near, words.LONGEST_CELL))
            if value is not None or name in trial.point  # None may be a choice
            else ""
            for value, near, trial in zip(exact[name], shown[name], trials, strict=True)
        ]

    level = [space.fidelity.name] if space.fidelity else []
    rung = [names.own[name] for name in (*STEPS, "cost") if names.own.get(name) in exact]
    needed = [names.metrics[name] for name in definition.metrics]
    first = [names.own["trial"], *needed, names.own["state"], *level, *rung, names.own["source"]]
    return {words.heading(space, name): written.get(name) or cells(name) for name in dict.fromkeys([*first, *exact])}


def _text(note: Note) -> Cell:
    cell = words.cell(note)
    return cell._replace(text=prose(cell.text))
