"""Advice in the search: when a model is asked, and which trials a source's allowance buys."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from gasbfo.acquisition.swarm import untried
from gasbfo.advice.asking import Asking
from gasbfo.advice.focus import Focusing
from gasbfo.advice.leads import follow_lead
from gasbfo.advice.progress import Progress, distances
from gasbfo.advice.source import Source
from gasbfo.advice.suggestions import Suggestion, followed, stored
from gasbfo.advice.trust import Trust, trust
from gasbfo.arrays import Floats
from gasbfo.colony.loop import Colony, Proposal
from gasbfo.pheromone.digest import Digest
from gasbfo.store.history import Change, History
from gasbfo.store.trial import MODEL
from gasbfo.surrogate.archive import Archive

ALIKE = 0.1  # a distance, as a share of the ranges, within which a model's points are one idea
STREAM = 100  # of random numbers: any number that the colony's loop does not use


class Policy:
    """The advice in one epoch of a history. `model` is the source name of the model to ask, if there is one."""

    def __init__(self, history: History, model: str | None) -> None:
        definition, space = history.definition, history.definition.space
        self.epoch, self._history = history.epoch, history
        self._asking = Asking(history, model) if model else None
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
        if not (self._asking or self._sources):
            return None
        progress = Progress(colony, archive, change.next_number)
        found = (self._asking and self._asking.request(progress, self._budget)) or self._buy(change, progress)
        if found or confined or colony.adviser:
            return found
        return self._focusing.step(change, progress, self._sources.values(), self._budget)

    @property
    def _budget(self) -> int | None:
        """What cheap trials have left of it for full ones, which are all that an archive has."""
        definition = self._history.definition
        trials = self._history.finished if definition.has_cheap_trials else []
        spent_cheaply = sum(trial.cost for trial in trials if trial.cost < 1)
        return definition.budget and max(1, int(definition.budget - spent_cheaply))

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
        if not earned.wins and _repeats_itself(progress, source, row):
            continue
        centre, ids = source.joined(row, waiting)
        progress.state.done += ids
        yield centre, ids
    if progress.designing:
        row = source.nearest(progress.box, progress.incumbent) if earned.wins else earned.evaluations % len(source.ids)
        centre, _ = source.joined(row)
        is_open = np.isnan(centre) & progress.box.free & progress.box.active(np.nan_to_num(centre))
        if earned.wins or is_open.any():
            yield centre + source.radii[row] * rng.standard_normal(len(centre)) * ~progress.box.categorical, []


def _repeats_itself(progress: Progress, source: Source, row: int) -> bool:
    """Whether a model's point lies next to one of its trials. It fills its list so; a person means each guess."""
    own = progress.tried[np.array(progress.proposers, dtype=object) == source.name]
    return source.name.startswith(MODEL) and bool((distances(progress.box, own, source.centres[row]) < ALIKE).any())
