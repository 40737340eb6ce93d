"""A colony, kept up to date with a history that other threads and processes also change."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

import numpy as np

from gasbfo.advice import suggestions
from gasbfo.arrays import Floats
from gasbfo.colony import state as states
from gasbfo.colony.settings import resolve
from gasbfo.pheromone.digest import Digest
from gasbfo.pheromone.emission import Emission
from gasbfo.store.history import Change, History
from gasbfo.store.steps import Cutoffs
from gasbfo.store.trial import Point, is_written_off, point_key
from gasbfo.study.knowledge import Knowledge
from gasbfo.study.rows import Rows
from gasbfo.surrogate.archive import Archive
from gasbfo.surrogate.ladder import FULL, Ladder
lazy from gasbfo.advice.policy import Policy
lazy from gasbfo.colony.loop import Colony, Proposal
lazy from gasbfo.colony.plate import Plate
lazy from gasbfo.pheromone.reply import Draw
lazy from gasbfo.study.hearing import hear_consultation
lazy from gasbfo.study.shortlist import shortlist


class Request(NamedTuple):
    """What an ask wants: the first of `size` trials that will have its values of the `shared` parameters."""

    held: Point
    shared: Sequence[str] = ()
    size: int = 1
    full: bool = False


class Plan(NamedTuple):
    """A trial to be."""

    point: Point
    source: str
    cutoffs: Cutoffs = frozendict()


class Search:
    """Proposes points. Call it inside one of the history's transactions. `model` is the model's name as a source."""

    def __init__(self, history: History, model: str | None) -> None:
        self._history = history
        self._model = model
        self._unheard: list[tuple[int, list[Draw]]] = []  # replies to digests, by their index
        self._replies: list[tuple[int, list[Emission]]] = []  # those for the field, and not yet taken in
        self._policy: Policy | None = None
        self._rows: Rows | None = None
        self._knowledge: Knowledge | None = None
        self._colony: Colony | None = None
        self._built_for: tuple[int, Point] | None = None  # the epoch and the held parameters
        self._unsaved: list[states.Event] = []
        self._starts: list[Point] = []
        self._starts_read = (-1, 0)  # the epoch, and how many trials were compared with the starting points

    @staticmethod
    def load_libraries() -> None:
        """Import SciPy now, rather than while others wait for the file."""
        import_module("gasbfo.advice.policy")

    @property
    def knowledge(self) -> Knowledge:
        if self._knowledge is None or self._knowledge.definition is not self._history.definition:
            self._knowledge = Knowledge(self._history)
        return self._knowledge

    def archive(self, *, residuals: bool = False) -> Archive:
        """`residuals` adds those of the study's matches, if it has any."""
        with self._updating() as rows:
            archive = self.knowledge.added_to(rows.archive())
            return rows.with_residuals(archive) if residuals and self._history.definition.goals.matches else archive

    def _ladder(self, request: Request) -> Ladder | None:
        with self._updating() as rows:
            offered = rows.rungs and rows.rungs.offered(request.held, full=request.full)
            ladder = rows.ladder(offered) if offered else None
            return ladder and replace(ladder, results=self.knowledge.added_to(ladder.results))

    @contextmanager
    def _updating(self) -> Iterator[Rows]:
        rows, self._rows = self._rows, None  # not kept if Ctrl-C leaves it half updated
        if rows is None or rows.epoch != self._history.epoch:
            rows = Rows(self._history)
        yield rows
        self._rows = rows

    def starts(self) -> list[Point]:
        """The points of x0 that no trial has taken yet."""
        history = self._history
        epoch, count = self._starts_read
        starts, count = (self._starts, count) if epoch == history.epoch else (list(history.definition.x0), 0)
        if starts:
            trials = [history.trials[number] for number in range(count, len(history.trials))]
            tried = (trial for trial in trials if not is_written_off(trial))
            taken, left = Counter(point_key(trial.asked or trial.point) for trial in tried), []
            for point in starts:
                key = point_key(point)
                taken[key] -= 1
                if taken[key] < 0:
                    left.append(point)
            starts = left
        self._starts, self._starts_read = starts, (history.epoch, len(history.trials))
        return starts

    def hear(self, replies: list[tuple[int, list[Draw]]]) -> None:
        """Outside a transaction: take a model's replies. Advice is stored at once; draws for the field wait."""
        history = self._history
        with history.lock:
            self._unheard += replies
            while self._model and self._unheard:
                index, draws = self._unheard[0]
                emissions = [draw for draw in draws if isinstance(draw, Emission)]
                if resolve(history.definition.strategy).anonymous:
                    self._replies += [(index, emissions)] if emissions else []
                else:
                    with history.writing() as change:
                        points = suggestions.from_draws(history.definition.space, self._model, emissions)
                        suggestions.record(change, history, points)
                        for text in (draw for draw in draws if isinstance(draw, str)):
                            hear_consultation(change, history, self._model, text, index)
                del self._unheard[0]  # only now, so that a write that fails loses no reply

    def step(self, change: Change, request: Request) -> Plan | Digest | None:
        """The next trial, with the colony's state and events added to `change`; see `Colony.step`."""
        definition, catalogue = self._history.definition, self.knowledge.catalogue
        (fixed, shared, size, _), levels = request, definition.space.fidelity
        fixed = fixed | {levels.name: levels.full} if levels else fixed  # a rung, not the box, says how cheap it is
        colony = self._current_colony(fixed)
        while colony.adviser and self._replies:
            colony.absorb(*self._replies.pop(0))
        archive, ladder, number = self.archive(residuals=True), self._ladder(request), change.next_number
        axes = np.array([definition.space.names.index(name) for name in shared], dtype=np.intp)
        plate = Plate(axes, size) if shared and size > 1 else None
        if catalogue:
            rows, box = shortlist(catalogue, self._history, archive, colony.box, fixed, plate)
            if box is None:
                return None
            colony.box = box
        found, budget = None, definition.budget
        if ladder and budget:  # as the number of full evaluations that there may be
            budget = len(archive.x) + len(archive.pending) + int(budget - ladder.spent)
        if not ladder or FULL in ladder.rungs:
            found = self._advice(colony).step(change, colony, archive, confined=bool(fixed or plate or catalogue))
        found = found or colony.step(archive, number, budget, plate, ladder)
        self._unsaved += colony.audit.drain()
        if found is None or isinstance(found, Digest):
            return found
        for event in self._unsaved:
            change.record(event.kind, event.data, change.next_number)
        self._unsaved = []
        if self._history.file:
            change.search = states.dump(colony.state)
        if catalogue and len(at := rows[(colony.box.rows == found.x).all(1)]):
            return self._plan(catalogue.point(at[0]), found, request)
        return self._plan(self._decode(found.x, ladder.results if ladder else archive, fixed), found, request)

    def _plan(self, point: Point, proposal: Proposal, request: Request) -> Plan:
        """At the proposal's level, unless a constraint rules that out, and with its cutoffs in the user's sign."""
        space, sign = self._history.definition.space, float(self._history.definition.goals.signs[0])
        if space.fidelity and proposal.rung.level is not None:
            cheaper = point | {space.fidelity.name: proposal.rung.level}
            if (broken := space.broken(cheaper)) and space.fidelity.name in request.held:
                raise ValueError(f"The next setting breaks {broken[0]!r} at that level. Hold its other parameters too.")
            point = point if broken else cheaper
        cutoffs = {step: None if loss is None else sign * loss for step, loss in proposal.cutoffs.items()}
        return Plan(point, proposal.source, cutoffs)

    def is_listed(self) -> bool:
        """Whether the latest step knew every point that it could have proposed."""
        return self._colony is not None and self._colony.box.listed.complete

    def _decode(self, x: Floats, archive: Archive, fixed: Point) -> Point:
        """The point in natural units. A repeat takes its floats from the first try, as decoding may change a bit."""
        point = self._history.definition.space.decode(x, fixed)
        for first_try in archive.number[(archive.x[:, : len(x)] == x).all(1)][:1].tolist():
            for name, value in self._history.trials[first_try].point.items():
                if type(value) is type(point.get(name)) is float and name not in fixed:
                    point[name] = value
        return point

    @contextmanager
    def transaction(self) -> Iterator[Change]:
        """A write to the history. If it fails, what the colony did meanwhile is forgotten too."""
        with self._history.lock:
            try:
                with self._history.writing() as change:
                    yield change
            except BaseException:
                self._colony, self._policy, self._unsaved = None, None, []
                raise

    def _advice(self, colony: Colony) -> Policy:
        if self._policy is None or self._policy.epoch != self._history.epoch:
            self._policy = Policy(self._history, None if colony.adviser else self._model)
        return self._policy

    def _current_colony(self, fixed: Point) -> Colony:
        """The colony, built anew if another process has stepped, or the study or the held values have changed."""
        history, colony = self._history, self._colony
        stored = history.newer_search(have=colony is not None)
        if colony and stored is None and self._built_for == (history.epoch, fixed):
            return colony
        state = colony.state if colony else None
        if stored is not None:
            state, self._unsaved = states.load(stored), []
        definition = history.definition
        box, settings = definition.space.box(fixed or None), resolve(definition.strategy)
        self._colony = Colony(box, settings, definition.seed, state, adviser=bool(self._model) and settings.anonymous)
        self._built_for = (history.epoch, fixed)
        return self._colony
