"""Joins a study's stored advice to its colony."""

from dataclasses import replace
from typing import Any

import numpy as np

from gasbfo.advice import suggestions
from gasbfo.advice.counsel import Counsel
from gasbfo.arrays import Floats
from gasbfo.colony.loop import Colony, Proposal
from gasbfo.pheromone.digest import Digest
from gasbfo.space.box import Box
from gasbfo.space.space import Space
from gasbfo.store.history import Change, History
from gasbfo.surrogate.archive import Archive


class Advisory:
    """The advice in one epoch of a history. `expert` is the source name of the model to ask, if there is one."""

    def __init__(self, history: History, expert: str | None) -> None:
        self.epoch = history.epoch
        self._definition, self._expert, self._tips = history.definition, expert, suggestions.tips(history)
        self._boxes: dict[bytes, Box | None] = {}

    def step(self, change: Change, colony: Colony, archive: Archive, *, held: bool) -> Proposal | Digest | None:
        """A request for the model's advice, a trial that advice buys, or one from a region that advice has proved."""
        if not (self._expert or self._tips):
            return None
        budget, space = self._definition.budget, self._definition.space
        counsel = Counsel(colony, archive, self._tips, change.next_number)
        if self._expert and (digest := counsel.request(self._expert, budget)):
            return digest
        if bought := counsel.buy():
            if bought.tips:
                change.record("followed", {"advice": list(bought.tips)}, change.next_number)
            return Proposal(bought.x, bought.source)
        if held or colony.adviser:
            return None
        scalable = np.array([not (axis.levels or axis.parameter.when) for axis in space.axes.values()])
        before = colony.state.advice.focus
        found = counsel.focused(scalable, self._box, budget)
        if (focus := colony.state.advice.focus) and focus is not before:
            change.record(
                "focus", {"source": focus.source, "ranges": self._ranges(focus.low, focus.high)}, change.next_number
            )
        return found

    def _ranges(self, low: Floats, high: Floats) -> dict[str, list[float]]:
        """The bounds, in natural units, of the parameters that two corners of the unit box narrow."""
        axes = enumerate(self._definition.space.axes.items())
        return {
            name: axis.values(np.array([low[j], high[j]])).tolist() for j, (name, axis) in axes if high[j] - low[j] < 1
        }

    def _box(self, low: Floats, high: Floats) -> Box | None:
        """The box of the space between two corners, or None if the constraints leave nothing there."""
        key, space = low.tobytes() + high.tobytes(), self._definition.space
        if key not in self._boxes:
            parameters: dict[str, Any] = dict(space.parameters)
            for name, (first, last) in self._ranges(low, high).items():
                parameters[name] = replace(parameters[name], low=first, high=last)
            try:
                self._boxes[key] = Space(
                    list(parameters.values()) if space.is_array else parameters, space.constraints
                ).box()
            except ValueError:
                self._boxes[key] = None
        return self._boxes[key]
