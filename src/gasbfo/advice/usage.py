"""What a study's model has done and cost, read from the audit log."""

from collections import Counter
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from gasbfo.llm.ledger import Entry, Ledger, Log
from gasbfo.pheromone.condensers import Consultation


class Usage(Struct, frozen=True):
    """A model's part in a study, over all its runs."""

    model: str = ""  # the last one named; empty if there was none
    versions: tuple[str, ...] = ()  # the models that answered, as their provider names them
    requests: int = 0
    unmetered: int = 0  # requests that may have cost tokens which are not counted here
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = None  # dollars (Eq. 13); None if a price is unknown
    consultations: int = 0
    answered: int = 0  # consultations that brought at least one valid draw
    guards: dict[str, int] = {}
    trouble: str = ""  # a sentence, if the search had to go on without the model

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens

    @property
    def spend(self) -> str:
        return spend(self.tokens, self.cost) if self.requests else ""

    def __str__(self) -> str:
        if not self.model:
            return "built-in numeric condenser (no model)"
        parts = [f"{self.model}: advice in {self.answered} of {self.consultations} consultations", self.spend]
        if self.requests and self.cost is None:
            parts.append("price unknown")
        if self.unmetered:
            parts.append(f"{self.unmetered} of {self.requests} requests not metered")
        return ", ".join(filter(None, parts))


def spend(tokens: int, cost: float | None) -> str:
    dollars = "" if cost is None else f", ${cost:.2f}" if cost >= 0.1 else f", ${cost:.4f}"
    return f"{tokens:,} tokens{dollars}"


def consultations(log: Log) -> list[Consultation]:
    """Each consultation of the study once, oldest first."""
    read = (msgspec.convert(event.data, Consultation) for event in log.events("consultation"))
    return list({consultation.key: consultation for consultation in read}.values())


def usage(log: Log) -> Usage:
    """The usage recorded in a study. Needs no model, and none of its libraries."""
    return summarise(Ledger(log).entries, consultations(log))


def summarise(entries: Sequence[Entry], records: Sequence[Consultation], model: str = "") -> Usage:
    held = [record for record in records if not record.skipped]
    replies = [entry.reply for entry in entries if entry.reply]
    costs = [entry.cost for entry in entries if entry.reply]
    return Usage(
        model=model or (records[-1].model if records else entries[-1].model if entries else ""),
        versions=tuple(dict.fromkeys(reply.version for reply in replies if reply.version)),
        requests=len(entries),
        unmetered=len(entries) - sum(reply.metered for reply in replies),
        prompt_tokens=sum(reply.prompt_tokens for reply in replies),
        completion_tokens=sum(reply.completion_tokens for reply in replies),
        cost=None if None in costs else sum(filter(None, costs), 0.0),
        consultations=len(held),
        answered=sum(bool(record.draws) for record in held),
        guards=dict(sum((Counter(record.guards) for record in records), Counter())),
        trouble=_trouble(entries, held),
    )


def _trouble(entries: Sequence[Entry], held: Sequence[Consultation]) -> str:
    if lost := [record for record in held if not record.draws]:
        cause = lost[-1].cause.removesuffix(".")
        return f"The search went on without the model in {len(lost)} of {len(held)} consultations: {cause}."
    if held or not entries:
        return ""
    last = entries[-1].reply
    if last and last.answered:
        return ""
    return f"The search went on without the model: {last.detail if last else 'it had not answered yet'}."
