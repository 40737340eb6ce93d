"""When a model is asked: at the start, and again only if the results contradict it or the search is stuck."""

import numpy as np

from gasbfo.advice.progress import Progress
from gasbfo.advice.suggestions import opinions
from gasbfo.advice.verdicts import judged
from gasbfo.colony.loop import horizon
from gasbfo.pheromone.digest import Digest, Post
from gasbfo.pheromone.emission import MAX_REGIONS
from gasbfo.store.history import History

# Between two consultations lie so many results, times the root of those before the earlier one. So each prompt has
# news, and there are at most three in 100 evaluations.
PAUSE = 10
WEIGHTY = 0.5  # the importance from which a refuted trend is worth a consultation; of many minor ones, one always is
REVIEW = 5  # trials between two looks at the verdicts, each of which takes as long as a proposal
BEST = 5  # results in a digest, as in the paper's channel


class Asking:
    """For the `model` with this source name, in one epoch of a history."""

    def __init__(self, history: History, model: str) -> None:
        self._history, self._model = history, model
        said = [event for kind in ("advice", "opinion", "heard") for event in history.events(kind)]
        self._stored_at = max((event.trial or 0 for event in said if event.data["source"] == model), default=-1)

    def request(self, progress: Progress, budget: int | None) -> Digest | None:
        """The digest to send, if this is a time to ask. `budget` counts full trials."""
        archive, spent = progress.archive, len(progress.tried)
        remaining = horizon(spent, budget) - spent
        last = max(progress.state.asked.get(self._model, -1), self._stored_at)
        if last >= 0:
            since = int((archive.number >= last).sum())
            too_soon = since < PAUSE * max(len(archive.x) - since, 1) ** 0.5
            too_late = budget and remaining < MAX_REGIONS  # to try all that a reply may hold
            if too_soon or too_late or not self._has_cause(progress):
                return None
        progress.state.asked[self._model] = progress.number
        rows = progress.observations.best_first(np.isfinite(archive.y[:, 0]))[:BEST]
        best = tuple(Post(tuple(archive.x[row].tolist()), float(archive.y[row, 0]), True) for row in rows)
        return Digest(progress.number, progress.box.d, spent, remaining, draws=1, recent=(), salient=(), best=best)

    def _has_cause(self, progress: Progress) -> bool:
        if progress.stalled:
            return True
        is_reviewed = progress.number % REVIEW == 0
        return is_reviewed and (self._went_unanswered() or self._has_lost(progress) or self._is_refuted(progress))

    def _has_lost(self, progress: Progress) -> bool:
        """Whether all trials of its latest reply did worse than a typical point of the design."""
        archive, regret = progress.archive, progress.observations.regret
        sources = np.array(archive.source)
        own, blind = regret[(sources == self._model) & (archive.number >= self._stored_at)], regret[sources == "design"]
        return bool(len(own) and len(blind) and own.min() > np.median(blind))

    def _went_unanswered(self) -> bool:
        """Whether the latest consultation brought no valid reply, as in an outage."""
        latest = self._history.events("consultation")[-1:]
        return not any(event.data["draws"] for event in latest) and (bool(latest) or self._stored_at < 0)

    def _is_refuted(self, progress: Progress) -> bool:
        """Whether the results refute a weighty opinion of its latest reply. It has been told of any earlier one."""
        own = [each for each in opinions(self._history) if each.source == self._model]
        weighty = [each for each in own if each.since >= self._stored_at and each.importance >= WEIGHTY]
        verdicts = judged(self._history.definition.space, weighty, progress.archive)
        return any(each.verdict == "refuted" for each in verdicts)
