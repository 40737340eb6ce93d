"""The best setting, and how sure that is."""

import numpy as np

from gasbfo import wording
from gasbfo.report import standing, words
from gasbfo.report.blocks import Block, Cell, Fold, Gauge, Row, Section, Table, Verbatim
from gasbfo.report.facts import Facts
from gasbfo.report.magnitude import unit_of
from gasbfo.report.sections.goals import balanced
from gasbfo.report.text import cut, prose
from gasbfo.space.parameters import Choice
from gasbfo.store.trial import Note, Trial, describe_waiting

QUESTION = "What is the best setting?"
APART = 0.25  # of a parameter's range: settings that differ by this much are not the same one, refined
NOISY = 0.05  # scatter, as a share of the results' spread, that is worth a warning


def section(facts: Facts) -> Section:
    found = (
        _nothing(facts) if not facts.result.pareto else _single(facts) if facts.result.recommended else _front(facts)
    )
    if waiting := describe_waiting(facts.trials):
        found.answer += f" Partly measured: {waiting}."
    if formulas := [f"{name} = {text}" for name, text in facts.goals.formulas.items()]:
        found.blocks = [*found.blocks, Fold("The formulas", [Verbatim("\n".join(formulas))])]
    if changes := standing.changes(facts):
        found.answer, found.tone = f"{found.answer} {changes}", "heed"
    return found


def _front(facts: Facts) -> Section:
    trial, peers = facts.done[balanced(facts)], [facts.row(each) for each in facts.result.pareto]
    metrics = facts.rounding.trial(trial, words.FEW_DIGITS).metrics
    reached = words.setting(facts.space, {name: metrics[name] for name in facts.goals.names})
    if len(peers) == 1:
        answer, how = f"Trial {trial.number} is the best in every objective: {reached}.", []
    else:
        answer = f"Trial {trial.number} is the most balanced of {len(peers):,} on the Pareto front: {reached}."
        how = ["With several objectives the choice is yours. This trial gives up the least in its weakest one."]
    return Section("best", QUESTION, answer, [*how, *_setting(facts, trial, peers, "trials on the front")], "good")


def _single(facts: Facts) -> Section:
    result, trial, name = facts.result, facts.done[facts.leader()], facts.goals.names[0]
    ranked = np.flatnonzero(facts.feasible)[facts.loss[facts.feasible, 0].argsort(kind="stable")]
    peers = ranked[: int(np.clip(len(ranked) // 10, 3, 20))].tolist()
    observed = words.exact(facts.rounding.trial(trial, words.DIGITS).metrics[name])
    answer = f"{name} ≈ {words.value(result.fun)}" if result.interval else f"{name} = {observed}"
    answer += f" in trial {trial.number}"
    point = facts.rounding.recommended(trial, words.FEW_DIGITS).point
    answer += f", at {words.setting(facts.space, point)}." if len(point) <= 6 else "."
    blocks = [f"{_certainty(facts, trial)} {_rival(facts, ranked)}", *_setting(facts, trial, peers, "best trials")]
    return Section("best", QUESTION, answer, blocks, "good")


def _nothing(facts: Facts) -> Section:
    in_full = sum(trial.state == "complete" and not trial.is_cheap for trial in facts.trials)
    if in_full:
        number, what = (in_full, "full result") if facts.full else (facts.result.nfev, "finished trial")
        verdict = wording.plural(number, f"the one {what} is not", f"none of the {number:,} {what}s is")
        answer = f"None yet: {verdict} feasible."
    elif facts.result.nfev > len(facts.result.failures):
        answer = "None yet: no trial has run in full, and only such a trial can be the best."
    elif facts.result.nfev:
        answer = "None yet: every evaluation failed."
    else:
        answer = "None yet: no trial has finished. This is the space to be searched."
    rows: list[Row] = [[_named(facts, name), _range(facts, name)] for name in facts.space.names]
    return Section("best", QUESTION, answer, [Table(["Parameter", "Range"], rows)], "heed" if facts.done else "plain")


def _certainty(facts: Facts, trial: Trial) -> str:
    result = facts.result
    again = facts.values[facts.complete & (facts.x == facts.x[facts.row(trial)]).all(1), 0]
    repeats = ""
    if len(again) > 1:
        unit = unit_of(again)
        mean, deviation = unit * float((again / unit).mean()), unit * float((again / unit).std(ddof=1))
        spread = f"a mean of {mean:.6g} and a standard deviation of {deviation:.2g}"
        found = spread if len(set(again)) > 1 else "equal results"
        repeats = f" This setting was evaluated {len(again)} times, with {found}."
    if result.interval and result.best:
        low, high = words.distinct(list(result.interval))
        return (
            f"The objective is noisy, so this is an estimate, likely between {low} and {high}.{repeats} The best "
            f"single result, {words.value(result.best.value)} in trial {result.best.number}, may be a lucky draw."
        )
    if repeats:
        return repeats.strip()
    if scatter := _scatter(facts, facts.row(trial)):
        close = int((facts.tamed[facts.feasible, 0] <= facts.tamed[facts.row(trial), 0] + 2 * scatter).sum()) - 1
        others = f", and {wording.count(close, 'other trial')} could be as good" * bool(close)
        size = scatter * float(facts.units[0])
        return (
            f"This value was observed once, and results scatter by about {size:.2g} around a smooth model. If that "
            f"is noise and not fine detail, the value is likely a lucky draw{others}."
        )
    return "This value was observed once; if your objective is noisy, repeat it before you rely on it."


def _scatter(facts: Facts, row: int) -> float:
    """What the model takes for noise there; 0 if that is slight, or the nearest trials agree too well for noise."""
    model = facts.models[0]
    if model is None or model.gp.noise < NOISY * model.gp.warped.std():
        return 0.0
    scatter = model.scatter(facts.tamed[row, 0])
    nearest = ((facts.x[facts.complete] - facts.x[row]) ** 2).sum(1).argsort()[:4]
    return scatter if np.ptp(facts.tamed[facts.complete, 0][nearest]) > 0.2 * scatter else 0.0


def _rival(facts: Facts, ranked: np.ndarray) -> str:
    """Whether a clearly different setting comes close."""
    row, model = facts.leader(), facts.models[0]
    matters = model.importance >= 0.4 / facts.box.d if model and model.trusted else facts.box.free
    apart = np.abs(facts.x[ranked] - facts.x[row])[:, matters] > np.where(facts.box.categorical, 0, APART)[matters]
    others = ranked[apart.any(1)]
    if not len(others):
        found = f"a feasible {facts.full}result"
        return f"No clearly different setting has given {found}, so a better one may lie elsewhere."
    rival, changed = facts.done[others[0]], np.array(facts.space.names)[matters][apart[apart.any(1)][0]]
    return (
        f"The best clearly different setting is trial {rival.number}, with {words.value(rival.value)}; it differs in "
        f"{words.series(changed, 3)}. No search of a black box can prove that nothing better exists."
    )


def _setting(facts: Facts, trial: Trial, peers: list[int], kind: str) -> list[Block]:
    space, rows, shown = facts.space, list[Row](), facts.rounding.recommended(trial, words.DIGITS)
    for j, name in enumerate(space.names):
        parameter = space.parameters[name]
        among = [row for row in peers if name in facts.done[row].point]
        place: str | Gauge | Cell
        if name not in trial.point:
            rows.append([_named(facts, name), "", Cell(note="does not apply at this setting")])
            continue
        at, spread = facts.x[facts.row(trial), j], facts.x[[facts.row(trial), *among], j]
        if space.fidelity and name == space.fidelity.name:
            place = Cell(note="the full level")
        elif isinstance(parameter, Choice):
            alike = int((spread[1:] == at).sum())
            agreement = f"; {alike} of the {len(peers)} {kind} {wording.plural(alike, 'has', 'have')} this one"
            place = Cell(note=_range(facts, name) + agreement * (len(peers) > 1))
        elif parameter.low == parameter.high:
            place = Cell(note="held at this value")
        else:
            ends = space.axes[name].encode([parameter.low, parameter.high])
            at, start, end = np.interp([at, spread.min(), spread.max()], ends, [0, 1])
            low, high = words.distinct([parameter.low, parameter.high])
            place = Gauge(low, high + " (log)" * parameter.log, at, start, end)
        text = words.level(space, name, shown.point[name], words.LONGEST_CELL) + words.unit(space, name)
        rows.append([_named(facts, name), words.cell(trial.point[name], text)._replace(numeric=False), place])
    stretch = f"; in blue, the {len(peers)} {kind}" * (len(peers) > 1)
    blocks: list[Block] = [Table(["Parameter", "Value", f"Its place in the range{stretch}"], rows)]
    metrics = facts.rounding.trial(trial, words.FEW_DIGITS).metrics
    if others := {name: each for name, each in metrics.items() if name not in facts.goals.names}:
        blocks.append(f"Its other {wording.plural(len(others), 'metric')}: {words.setting(space, others, 30)}.")
    if trial.notes:
        notes: list[Row] = [[cut(name, words.LONGEST_CELL), _note(note)] for name, note in trial.notes.items()]
        blocks.append(Table(["Its note", "Value"], notes))
    exact = Verbatim(words.to_copy(space, trial.point, indent=2), copyable=True)
    return [*blocks, Fold("The setting in full precision, to copy", [exact])]


def _note(note: Note) -> Cell:
    """Whole, as it may be a path to copy."""
    return Cell(prose(words.exact(note)))


def _named(facts: Facts, name: str) -> Cell:
    return Cell(name, note=prose(cut(facts.space.parameters[name].note, 200)))


def _range(facts: Facts, name: str) -> str:
    parameter = facts.space.parameters[name]
    if isinstance(parameter, Choice):
        text = words.series((words.level(facts.space, name, each, 40) for each in parameter.choices), 8, "or")
        text += words.unit(facts.space, name)
    else:
        text = f"{words.exact(parameter.low)} to {words.exact(parameter.high)}{words.unit(facts.space, name)}"
        text += (
            ", whole numbers"
            if parameter.step == 1 and parameter.low % 1 == 0
            else f", in steps of {parameter.step}" * bool(parameter.step)
        )
        text += ", on a log scale" * parameter.log
    for parent, values in (parameter.when or {}).items():
        text += f"; only when {parent} is {' or '.join(map(words.exact, values))}"
    return text
