"""Where a study stands: whether it runs, and whether its objective has changed."""

from itertools import pairwise

from gasbfo import wording
from gasbfo.report import words
from gasbfo.report.facts import Facts
from gasbfo.report.text import cut, prose

MOST_CHANGES = 3  # of the objective, in a sentence


def activity(facts: Facts) -> str:
    if facts.running:
        return f"live: {wording.count(len(facts.running), 'trial is', 'trials are')} running"
    return "no trial is running"


def changes(facts: Facts) -> str:
    """A sentence if the trials are not all of one objective, and else nothing."""
    told = []
    for before, after in pairwise(event for event in facts.events if event.kind == "objective"):
        name = after.data.get("name", "")
        how = "edited" if name == before.data.get("name", "") else f"replaced by “{prose(cut(name, 100))}”"
        told.append(how if after.trial is None else f"{how} at trial {after.trial}")
    if not told:
        return ""
    if len(told) > MOST_CHANGES:
        told = [f"changed {wording.count(len(told), 'time')}, and last {told[-1]}"]
    return f"The objective was {words.series(told)}, so earlier results may not compare with later ones."
