"""Whether the search is still improving."""

from collections import defaultdict
from functools import partial
from statistics import median_low

import numpy as np

from gasbfo import wording
from gasbfo.arrays import Floats
from gasbfo.report import words
from gasbfo.report.blocks import Chart, Section
from gasbfo.report.facts import Facts
from gasbfo.report.figures import history

QUESTION = "Is it still improving?"
NOTABLE = 0.01  # a share of the whole gain, or of the value itself
STEADY = 5  # recent records that make a trend
# A gain counts as none below either of these shares:
OF_THE_WHOLE = 1e-9  # of the way from a typical early result to the best; no instrument or solver resolves that
OF_THE_VALUE = 1e-11  # of the value itself, which is what a long sum's rounding errors come to
EARLY = 10  # results
SAMPLES = 20_000


def section(facts: Facts) -> Section | None:
    if not facts.complete.any():
        return None
    n, cost = len(facts.done), facts.cost
    recent = max(int(cost // 4), 5) if cost >= max(12, 2 * facts.box.free.sum()) else 0  # in full evaluations
    earlier, lately = _rows_before(facts, recent), _last(facts, recent)
    volume = hypervolume(facts) if facts.several and facts.feasible.any() else None
    if facts.box.size <= n and len(np.unique(facts.x[facts.complete], axis=0)) >= facts.box.size:
        going, answer = False, "No: every possible setting has been tried."
    elif not facts.feasible.any():
        going, answer = True, "It is still looking for a feasible setting. Give it more budget, or loosen a constraint."
    elif not recent:
        so_far = f"trials worth {words.cost(cost)}" if facts.full else wording.count(n, "evaluation")
        going, answer = True, f"It is too early to say, after {so_far}. Keep going."
    elif not facts.feasible[:earlier].any():
        going, answer = True, f"Yes: the first feasible {facts.full}result came in {lately}. Keep going."
    elif volume is not None:
        grown = 1 - volume[earlier - 1]
        going = grown >= NOTABLE
        answer = (
            f"{'Yes' if going else 'Hardly'}: {lately} added {words.percent(grown)} of the "
            f"front's hypervolume. More budget is {'likely to pay' if going else 'unlikely to move the front much'}."
        )
    else:
        going, answer = _verdict(facts, recent)
    caption = "Results in the order in which they came in."
    if len(facts.tried) > n:
        caption += " Only full ones are drawn; cheaper trials count in the cost."
    if (facts.capped < facts.loss).any():
        caption += " Values far beyond all others, such as penalties, are drawn just behind the worst of the rest."
    chart = Chart("progress", caption, partial(history.progress, facts, recent, volume))
    return Section("progress", QUESTION, answer, [chart], "heed" if going else "good")


def _rows_before(facts: Facts, amount: float) -> int:
    """How many rows there were before so much of the latest cost."""
    return int((facts.spent <= facts.cost - amount).sum())


def _last(facts: Facts, amount: float) -> str:
    """The trials that make up so much of the latest cost."""
    if not facts.full:
        return f"the last {wording.count(round(amount), 'evaluation')}"
    return f"the latest trials (worth {words.cost(amount)})"


def _verdict(facts: Facts, recent: int) -> tuple[bool, str]:
    sign, name, unit = facts.goals.signs[0], facts.goals.names[0], float(facts.units[0])
    record, earlier, lately = facts.record / unit, _rows_before(facts, recent), _last(facts, recent)
    before, now = float(record[earlier - 1]), float(record[-1])
    low, high = facts.result.interval or (0.0, 0.0)
    noise = high / unit - low / unit
    if before - now < noise:
        return False, (
            f"Not clearly: {lately} gained nothing that noise could not explain. "
            "More budget would mainly firm up the estimate."
        )
    if before == now:
        idle = _last(facts, facts.cost - facts.spent[record == now][0])
        return False, f"No: {idle} found nothing better. More budget would be a bet on another region."
    then, today = words.distinct((sign * facts.record[[earlier - 1, -1]]).tolist())
    moved = f"{lately} took the best {name} from {then} to {today}"
    if before - now <= _negligible(facts, 0):
        return False, f"No: {moved}, which is as good as no change. More budget would be a bet on another region."
    # From a typical early result, as the very first may be lucky or absurd.
    start = max(float(np.median(facts.tamed[facts.feasible, 0][:EARLY])), before)
    screened = _gain_by_screening(facts) / unit
    share = (before - now) / max(start - now, screened)
    if share >= NOTABLE:
        part = "" if screened else f", which is {words.percent(share)} of the whole gain"
        return True, f"Yes: {moved}{part}. More budget is likely to pay."
    if before - now >= NOTABLE * abs(before):
        return True, f"Yes, in small steps: {moved}. More budget is worth it if a change of that size matters to you."
    gain_before = record[: _rows_before(facts, 2 * recent)].min(initial=np.inf) - before
    if facts.gains[earlier:].sum() >= STEADY and before - now >= gain_before / 2:
        return True, f"Slowly, but without slowing down: {moved}. It may be following a long valley."
    return False, f"Hardly: {moved}. At this pace, more budget adds only digits."


def _gain_by_screening(facts: Facts) -> float:
    """From a typical early value to the best, on the busiest lower rung. Full results begin where that has led."""
    by_rung, sign = defaultdict(list), float(facts.goals.signs[0])
    for trial in facts.tried:
        value = trial.reports.get(trial.step or 0) if trial.state == "pruned" else trial.value
        if trial.cost < 1 and value is not None:
            by_rung[trial.state, trial.cost].append(sign * value)
    losses = max(by_rung.values(), key=len, default=[0.0])
    return median_low(losses[:EARLY]) - min(losses)


def _negligible(facts: Facts, k: int) -> float:
    """The largest change in an objective that means nothing, in its unit."""
    losses = (facts.loss[facts.feasible, k] / facts.units[k]).tolist()
    early = list(dict.fromkeys(losses))[:EARLY]  # each once, so that neither a plateau nor a penalty is typical
    return max(OF_THE_WHOLE * (median_low(early) - min(losses)), OF_THE_VALUE * abs(min(losses)))


def hypervolume(facts: Facts) -> Floats:
    """(n,) the share of today's hypervolume that each row had reached, by sampling the box around the front."""
    front = facts.tamed[[facts.row(trial) for trial in facts.result.pareto]]
    low, span = front.min(0), np.ptp(front, axis=0)
    least = np.array([_negligible(facts, k) for k in range(len(low))])
    feasible = facts.tamed[facts.feasible]
    whole_span = np.ptp(feasible, axis=0)
    span = np.where(span > least, span, whole_span)
    unit = np.where(span > least, 1.1 * span, np.inf)
    points = (facts.tamed - low) / unit
    left, taken = np.random.default_rng(0).random((SAMPLES, len(low))), np.zeros(len(points))
    for row in np.flatnonzero(facts.feasible & (points < 1).all(1)):
        beaten = (left >= points[row]).all(1)
        if beaten.any():
            left, taken[row] = left[~beaten], beaten.sum()
    return taken.cumsum() / (taken.sum() or 1)
