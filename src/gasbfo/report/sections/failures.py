"""What failed, why, and where."""

import re
from collections import Counter, defaultdict

import numpy as np
from scipy.special import xlogy

from gasbfo import wording
from gasbfo.arrays import Bools, Floats
from gasbfo.report import words
from gasbfo.report.blocks import Block, Fold, Row, Section, Table, Verbatim
from gasbfo.report.facts import Facts
from gasbfo.report.text import clean, prose, shortened
from gasbfo.store.trial import Trial

QUESTION = "What failed, and why?"
MOST_CAUSES = 10
LONGEST_LOG = 4_000
LONGEST_HEADLINE = 160
_EXIT = r"exit(?:ed)?(?: with)?|code|status|signal|returned|\brc"
_CODE = rf"(?:(?:{_EXIT}|errno)[ :=(#]*|(?:error|http)[ =(#]*|\b(?-i:[A-Z]+-?))(?:0x[0-9a-f]+|-?\d+)\b(?!\.\d|e[-+]\d)"
_EXIT_CODE = re.compile(rf"(?:{_EXIT})[ :=]*-?\d+\b(?!\.\d)", re.IGNORECASE)
# A number that names a fault tells causes apart. Any other, such as a step, an address or a run's folder, does not.
_NUMBER = re.compile(rf"(?P<code>{_CODE})|0x[0-9a-f]+|(?:[-+]?\d[\d.]*(?:e[-+]?\d+)?)+", re.IGNORECASE)


def section(facts: Facts) -> Section | None:
    parts = [part(facts) for part, applies in ((_failures, facts.result.nfev), (_outages, facts.outages)) if applies]
    if not parts:
        return None
    answer, blocks = " ".join(text for text, _ in parts), [block for _, blocks in parts for block in blocks]
    return Section("failures", QUESTION, answer, blocks, "heed" if blocks else "good")


def _failures(facts: Facts) -> tuple[str, list[Block]]:
    failed = facts.result.failures
    evaluations = wording.count(facts.result.nfev, "trial" if facts.definition.has_cheap_trials else "evaluation")
    if not failed:
        return f"Nothing failed in {evaluations}.", []
    alike: dict[str, list[Trial]] = defaultdict(list)
    for trial in failed:
        alike[_NUMBER.sub(lambda found: found["code"] or "#", _headline(trial.message))].append(trial)
    causes = sorted(alike.values(), key=len, reverse=True)
    headlines = [_headline(cause[0].message) for cause in causes[:MOST_CAUSES]]
    short = shortened(headlines, LONGEST_HEADLINE)
    share = "" if len(failed) == 1 else "all " if len(causes) == 1 else f"{len(causes[0]):,} of them "
    like = "a message like " * any(_headline(trial.message) != headlines[0] for trial in causes[0])
    answer = f"{len(failed):,} of {evaluations} failed, {share}with {like}“{prose(short[headlines[0]])}”."
    rows, logs = list[Row](), list[Block]()
    for cause, headline in zip(causes, headlines, strict=False):
        numbers, log, half = [trial.number for trial in cause], clean(cause[0].message), LONGEST_LOG // 2
        where = _where(facts, np.isin([trial.number for trial in facts.tried], numbers))
        rows.append([prose(short[headline]), words.cell(len(cause)), where, words.series(map(str, numbers), 4)])
        if log.strip() != short[headline]:
            log = log if len(log) <= LONGEST_LOG else f"{log[:half]}\n…\n{log[-half:]}"
            logs.append(Fold(f"The whole message of trial {numbers[0]}", [Verbatim(prose(log))]))
    blocks: list[Block] = [Table(["Cause", "Count", "Where", "Trials"], rows), *logs]
    if rest := causes[MOST_CAUSES:]:
        blocks.append(f"The table of trials has {wording.count(len(rest), 'rarer cause')}.")
    return answer, blocks


def _outages(facts: Facts) -> tuple[str, list[Block]]:
    """Trials that failed through no fault of their settings."""
    errors = {number: _headline(error) for number, error in facts.outages.items()}
    short, rows = shortened(errors.values(), LONGEST_HEADLINE), list[Row]()
    for error, count in Counter(errors.values()).most_common(MOST_CAUSES):
        numbers = (str(number) for number in errors if errors[number] == error)
        rows.append([prose(short[error]), words.cell(count), words.series(numbers, 4)])
    answer = f"{wording.count(len(errors), 'trial was', 'trials were')} lost to an outage, and not charged."
    about = "An outage says nothing about the settings that it struck, so the search does not avoid them."
    return answer, [about, Table(["Outage", "Count", "Trials"], rows)]


def _headline(message: str) -> str:
    """The line that names the fault, and the exit code if that stands on another."""
    lines = [" ".join(line.split()) for line in clean(message).splitlines() if line.strip()] or ["no message"]
    headline = lines[-1] if lines[0].startswith("Traceback") else lines[0]
    with_code = [line for line in lines if _EXIT_CODE.search(line)]
    return f"{headline} … {with_code[-1]}" if with_code and headline not in with_code else headline


def _where(facts: Facts, hit: Bools) -> str:
    """The one threshold or choice that best parts these failures from the other trials, if chance is unlikely to."""
    n, total = len(hit), int(hit.sum())
    if total == n:
        return "Everywhere so far"
    best, found = np.log(n * facts.box.d) + 2, "No clear pattern"
    for j, name in enumerate(facts.space.names):
        present = np.array([name in trial.point for trial in facts.tried])
        if not (hit & present).any():
            continue
        _, first, level = np.unique(facts.tried_x[present, j], return_index=True, return_inverse=True)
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
                edge = facts.tried[np.flatnonzero(present)[first[i]]].point[name]
                shown = words.level(facts.space, name, facts.rounding.values({name: edge})[name])
                rule = f"{name} {sign} {shown}{words.unit(facts.space, name)}"
                hits, of = int(inside[i]), int(size[i])
                rates = f"{hits} of {wording.count(of, 'trial')}, against {total - hits} of {n - of} elsewhere"
                best, found = gain[i], f"At {rule}: {rates}"
    return found


def _likelihood(hits: np.ndarray | int, size: np.ndarray | int) -> np.ndarray:
    """The log-likelihood of so many hits at their own rate."""
    return np.asarray(xlogy(hits, hits) + xlogy(size - hits, size - hits) - xlogy(size, size))
