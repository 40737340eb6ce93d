"""Advice in the search: when a model is asked, and which trials a source's allowance buys."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from gasbfo.acquisition.swarm import untried
from gasbfo.advice.focus import Focusing
from gasbfo.advice.leads import follow_lead
from gasbfo.advice.progress import NEAR, Progress, distances
from gasbfo.advice.source import Source
from gasbfo.advice.suggestions import Suggestion, followed, stored
from gasbfo.advice.trust import Trust, trust
from gasbfo.arrays import Floats
from gasbfo.colony.loop import Colony, Proposal, horizon
from gasbfo.pheromone.digest import Digest, Post
from gasbfo.pheromone.emission import MAX_REGIONS
from gasbfo.store.history import Change, History
from gasbfo.store.trial import Trial
from gasbfo.surrogate.archive import Archive

PAUSE = 10  # results between two consultations, at least: with fewer, the prompt has little that is new
GROWTH = 0.4  # and as a share of the trials before the earlier one, so that their number grows with log n
BEST = 5  # results in a digest, as in the paper's channel
STREAM = 100  # of random numbers: any number that the colony's loop does not use


class Policy:
    """The advice in one epoch of a history. `model` is the source name of the model to ask, if there is one."""

    def __init__(self, history: History, model: str | None) -> None:
        definition, space = history.definition, history.definition.space
        self.epoch, self._history, self._model = history.epoch, history, model
        self._focusing = Focusing(space)
        self._followed = set(followed(history))  # the colony's state forgets these when a result or the study changes
        by_source: dict[str, dict[int, Suggestion]] = defaultdict(dict)
        newest_and_surest = sorted(enumerate(stored(history)), key=lambda pair: (-pair[1].since, -pair[1].confidence))
        for number, each in newest_and_surest:
            if each.values.keys() <= space.axes.keys() and definition.inside(each.values):
                by_source[each.source][number] = each
        self._sources = {name: Source(name, suggestions, space) for name, suggestions in by_source.items()}

    def step(self, change: Change, colony: Colony, archive: Archive, *, confined: bool) -> Proposal | Digest | None:
        """A request for the model's advice, a trial that advice buys, or one from a region that advice has proved.

        A trial that is `confined`, by held values or to a table's rows, cannot come from such a region.
        """
        if not (self._model or self._sources):
            return None
        progress = Progress(colony, archive, change.next_number)
        found = self._request(progress) or self._buy(change, progress)
        if found or confined or colony.adviser:
            return found
        return self._focusing.step(change, progress, self._sources.values(), self._budget)

    @property
    def _cheap_trials(self) -> list[Trial]:
        history = self._history
        return [trial for trial in history.finished if trial.cost < 1] if history.definition.has_cheap_trials else []

    @property
    def _budget(self) -> int | None:
        """What cheap trials have left of it for full ones, which are all that an archive has."""
        budget = self._history.definition.budget
        return budget and max(1, int(budget - sum(trial.cost for trial in self._cheap_trials)))

    def _request(self, progress: Progress) -> Digest | None:
        """The digest to send, if this is a time to ask: at once; then if the last advice won, or on a plateau."""
        if not (model := self._model):
            return None
        archive, spent = progress.archive, len(progress.tried)
        remaining = horizon(spent, self._budget) - spent
        spoke = self._sources[model].since if model in self._sources else []
        last = max([progress.state.asked.get(model, -1), *spoke])
        if last >= 0:
            full_before = last - sum(trial.number < last for trial in self._cheap_trials)
            too_soon = (archive.number >= last).sum() < max(PAUSE, GROWTH * full_before)
            too_late = self._budget and remaining < MAX_REGIONS  # to try all that a reply may hold
            if too_soon or too_late:
                return None
            earned = trust(archive, model, spoke, self._history.finished)
            if earned.evaluations and earned.last_win < last and not progress.stalled:
                return None
        progress.state.asked[model] = progress.number
        rows = progress.observations.best_first(np.isfinite(archive.y[:, 0]))[:BEST]
        best = tuple(Post(tuple(archive.x[row].tolist()), float(archive.y[row, 0]), True) for row in rows)
        return Digest(progress.number, progress.box.d, spent, remaining, draws=1, recent=(), salient=(), best=best)

    def _buy(self, change: Change, progress: Progress) -> Proposal | None:
        """The trial that advice buys now, if any. The source that has bought least goes first."""
        rng = np.random.default_rng([progress.colony.seed, progress.number, STREAM])
        for name in sorted(self._sources, key=progress.proposers.count):
            source = self._sources[name]
            waiting = source.waiting(self._followed.union(progress.state.done))
            if not (waiting or progress.designing):
                continue
            earned = trust(progress.archive, name, source.since, self._history.finished)
            if not earned.allowance:
                continue
            for centre, ids in _candidates(progress, source, waiting, earned, rng):
                # Open axes are drawn during the design, and later taken from the best point.
                blind = progress.designing or not len(progress.archive.x)
                rest = rng.random(len(centre)) if blind else progress.incumbent
                x = progress.box.repair(np.where(np.isnan(centre), rest, centre))
                if untried(x, progress.tried).any():
                    if ids:
                        change.record("followed", {"advice": ids}, progress.number)
                    return Proposal(x[0], name)
        for name in self._sources:
            lead = follow_lead(progress, name)
            if lead is not None and untried(lead[None], progress.tried)[0]:
                return Proposal(lead, name)
        return None


def _candidates(
    progress: Progress, source: Source, waiting: list[int], earned: Trust, rng: np.random.Generator
) -> Iterator[tuple[Floats, list[int]]]:
    """What a source would buy, each with the ids of the suggestions that it is the first try of. These count as done.

    The waiting suggestions come first. Then, during the design, comes a point from around a suggestion that has paid,
    or that one trial cannot judge because it leaves parameters open.
    """
    for row in waiting:
        if source.is_model and _redundant(progress, source, row, earned):
            if not progress.designing:  # until then, the source may yet prove itself
                progress.state.done.append(source.ids[row])
            continue
        centre, ids = source.joined(row, waiting)
        progress.state.done += ids
        if earned.wins and source.is_model and not progress.designing:
            centre = source.consensus(progress.box, source.centres[row])
        yield centre, ids
    if progress.designing:
        row = source.nearest(progress.box, progress.incumbent) if earned.wins else earned.evaluations % len(source.ids)
        centre, _ = source.joined(row)
        if earned.wins or (np.isnan(centre[progress.box.free]).any() and not source.is_model):
            yield centre + source.radii[row] * rng.standard_normal(len(centre)) * ~progress.box.categorical, []


def _redundant(progress: Progress, source: Source, row: int, earned: Trust) -> bool:
    """Whether a suggestion points to known ground. A source that is new or has won may, until it loses there."""
    if not earned.evaluations:
        return False
    losses_count_from = source.since[row] if progress.stalled else progress.design
    if earned.wins and (progress.designing or earned.last_loss < losses_count_from):
        return False
    near = np.flatnonzero(distances(progress.box, progress.tried, source.centres[row]) < NEAR)
    repeats_itself = any(progress.proposers[each] == source.name for each in near)
    well_searched = len(near) > progress.box.d and not progress.stalled
    return repeats_itself or well_searched
