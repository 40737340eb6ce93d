"""What failed, why, and where."""

import re
from collections import defaultdict

import numpy as np
from scipy.special import xlogy

from gasbfo.arrays import Bools, Floats
from gasbfo.report import words
from gasbfo.report.blocks import Block, Fold, Row, Section, Table, Verbatim
from gasbfo.report.facts import Facts
from gasbfo.store.trial import Trial

QUESTION = "What failed, and why?"
MOST_CAUSES = 10
LONGEST_LOG = 4_000
_VARYING = re.compile(r"0x[0-9a-f]+|[-+]?\d[\d.]*(e[-+]?\d+)?")


def section(facts: Facts) -> Section | None:
    failed, total = facts.result.failures, facts.result.nfev
    if not failed:
        answer = f"Nothing failed in {words.count(total, 'evaluation')}."
        return Section("failures", QUESTION, answer, tone="good") if total else None
    alike: dict[str, list[Trial]] = defaultdict(list)
    for trial in failed:
        alike[_VARYING.sub("#", _headline(trial))].append(trial)
    causes = sorted(alike.values(), key=len, reverse=True)
    share = "" if len(failed) == 1 else "all " if len(causes) == 1 else f"{len(causes[0]):,} of them "
    like = "a message like " * any(_headline(trial) != _headline(causes[0][0]) for trial in causes[0])
    answer = (
        f"{len(failed):,} of {words.count(total, 'evaluation')} failed, {share}with {like}“{_headline(causes[0][0])}”."
    )
    rows, logs = list[Row](), list[Block]()
    for cause in causes[:MOST_CAUSES]:
        numbers, first = [trial.number for trial in cause], cause[0]
        where = _where(facts, np.isin(facts.number, numbers))
        rows.append([_headline(first), words.cell(len(cause)), where, words.series(map(str, numbers), 4)])
        log, half = first.message, LONGEST_LOG // 2
        if log.strip() != _headline(first):
            log = log if len(log) <= LONGEST_LOG else f"{log[:half]}\n…\n{log[-half:]}"
            logs.append(Fold(f"The whole message of trial {first.number}", [Verbatim(log)]))
    blocks: list[Block] = [Table(["Cause", "Count", "Where", "Trials"], rows), *logs]
    if rest := causes[MOST_CAUSES:]:
        blocks.append(f"The table of trials has {words.count(len(rest), 'rarer cause')}.")
    return Section("failures", QUESTION, answer, blocks, "heed")


def _headline(trial: Trial) -> str:
    return words.cut(trial.message.strip().partition("\n")[0], 160) or "no message"


def _where(facts: Facts, hit: Bools) -> str:
    """The one threshold or choice that best parts these failures from the other trials, if chance is unlikely to."""
    n, total = len(hit), int(hit.sum())
    if total == n:
        return "Everywhere so far"
    best, found = np.log(n * facts.box.d) + 2, "No clear pattern"
    for j, name in enumerate(facts.space.names):
        present = np.array([name in trial.point for trial in facts.done])
        if not (hit & present).any():
            continue
        _, first, level = np.unique(facts.x[present, j], return_index=True, return_inverse=True)
        counts: Floats = np.array([np.bincount(level, hit[present]), np.bincount(level)])
        sides = (
            {"=": counts}
            if facts.box.categorical[j]
            else {"≤": counts.cumsum(1), "≥": counts[:, ::-1].cumsum(1)[:, ::-1]}
        )
        for sign, (inside, size) in sides.items():
            gain = _likelihood(inside, size) + _likelihood(total - inside, n - size) - _likelihood(total, n)
            gain = np.where(inside * n > total * size, gain, 0)
            if gain[i := gain.argmax()] > best:
                edge = facts.done[np.flatnonzero(present)[first[i]]].point[name]
                rule = f"{name} {sign} {words.cut(words.value(edge, 4), 60)}{words.unit(facts.space, name)}"
                hits, of = int(inside[i]), int(size[i])
                rates = f"{hits} of {of} trials, against {total - hits} of {n - of} elsewhere"
                best, found = gain[i], f"At {rule}: {rates}"
    return found


def _likelihood(hits: np.ndarray | int, size: np.ndarray | int) -> np.ndarray:
    """The log-likelihood of so many hits at their own rate."""
    return np.asarray(xlogy(hits, hits) + xlogy(size - hits, size - hits) - xlogy(size, size))
