"""What each source advised, what that gained, and what it cost."""

from collections.abc import Callable
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from gasbfo.advice.phrases import tally
from gasbfo.advice.suggestions import Advice, Suggestion, followed, opinions, stored
from gasbfo.advice.trends import Opinion
from gasbfo.advice.trust import trust
from gasbfo.advice.usage import spend, summarise
from gasbfo.advice.verdicts import judged
from gasbfo.llm.ledger import Ledger
from gasbfo.store.history import History
from gasbfo.store.trial import MODEL
from gasbfo.surrogate.archive import Archive
from gasbfo.wording import count


class Account(Struct, frozen=True):
    """One source's part in a study."""

    source: str  # also the `source` of the trials that it bought
    suggestions: list[Suggestion]  # oldest first
    evaluations: int  # trials that it bought
    wins: int  # those that beat every earlier trial and the whole initial design
    gain: float | None  # by how much those improved the best value, in all; None with several objectives
    allowance: int  # trials that it may buy now
    tokens: int = 0
    cost: float | None = 0.0  # dollars; None if the price is unknown
    trends: list[Opinion] = []  # those that stand, and regions to avoid, each with its verdict

    @property
    def is_model(self) -> bool:
        return self.source.startswith(MODEL)

    @property
    def named_points(self) -> bool:
        """False for a source that gave only trends: it bought no trial, and so could not win one."""
        return bool(self.suggestions or self.evaluations)

    def __str__(self) -> str:
        gained = f", gaining {self.gain:.4g}" if self.gain else ""
        points = (
            f"{count(len(self.suggestions), 'suggestion')}, {count(self.evaluations, 'evaluation')}, "
            f"{count(self.wins, 'new best')}{gained}; allowance {self.allowance}"
        )
        parts = [points] if self.named_points else []
        if self.trends:
            parts.append(tally(self.trends) + ", model-labelled" * self.is_model)
        if self.tokens:
            parts.append(spend(self.tokens, self.cost) + ", price unknown" * (self.cost is None))
        return f"{self.source}: {'; '.join(parts)}"


def accounts(history: History, archive: Callable[[], Archive]) -> list[Account]:
    """An account for each source, in the order in which they first spoke. Call it while reading the history."""
    advice, standing = stored(history), opinions(history)
    if not (advice or standing):
        return []
    tried = followed(history)
    said: list[Advice] = [*advice, *standing]
    speakers = [each.source for each in sorted(said, key=attrgetter("since"))]
    by_source: dict[str, list[Suggestion]] = {source: [] for source in speakers}
    for number, each in enumerate(advice):
        by_source[each.source].append(replace(each, trial=tried.get(number)))
    entries, rows, found = Ledger(history).entries, archive(), []
    standing = judged(history.definition.space, standing, rows)
    for source, suggestions in by_source.items():
        earned = trust(rows, source, (each.since for each in suggestions), history.finished)
        own_requests = [entry for entry in entries if MODEL + entry.model.partition(" at ")[0] == source]
        used = summarise(own_requests, ())
        gain = earned.gain if rows.y.shape[1] == 1 else None
        account = Account(source, suggestions, earned.evaluations, earned.wins, gain, earned.allowance)
        trends = [each for each in standing if each.source == source]
        found.append(replace(account, tokens=used.tokens, cost=used.cost, trends=trends))
    return found
