"""What a study knows beforehand, from its file to the arrays of the search."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gasbfo.store.history import History
lazy from gasbfo.known.catalogue import Catalogue
lazy from gasbfo.known.points import EMPTY, Points
lazy from gasbfo.known.related import RelatedStudy
lazy from gasbfo.surrogate.transfer import RelatedModel

BEYOND = 0.5  # a related result counts as at most this share of a range outside it, so that it bends no model


class Knowledge:
    """Each part is read when it is first needed, and serves until the definition changes."""

    def __init__(self, history: History) -> None:
        self._history, self.definition = history, history.definition

    @cached_property
    def catalogue(self) -> Catalogue | None:
        if not (candidates := self.definition.candidates):
            return None
        return Catalogue(Points.load(self._history.attachment(candidates)), self.definition.space)

    @cached_property
    def studies(self) -> list[RelatedStudy]:
        return [RelatedStudy.load(each.name, self._history.attachment(each)) for each in self.definition.related]

    @cached_property
    def models(self) -> tuple[RelatedModel, ...]:
        """One for each objective of each related study, unless its results say nothing."""
        return tuple(model for study in self.studies for model in self._models(study) if model.has_shape)

    def _models(self, study: RelatedStudy) -> Iterator[RelatedModel]:
        space, points = self.definition.space, study.points
        codes = {name: points.columns[name].codes for name in space.names if points.fits(name, space)}
        codes = {name: each for name, each in codes.items() if (each != EMPTY).any()}
        if not codes:
            return
        axes = np.array([space.names.index(name) for name in codes])
        x = np.column_stack([points.positions(name, space)[each] for name, each in codes.items()])
        x, placed = x.clip(-BEYOND, 1 + BEYOND), ~np.isnan(x).any(1)
        in_use = float(np.mean([each != EMPTY for each in codes.values()]))
        domain = space.domain.part(axes.tolist())
        for j, name in enumerate(self.definition.goals.names):
            if (losses := study.losses.get(name)) is not None:
                rows = placed & np.isfinite(losses)
                yield RelatedModel(
                    study.name, j, len(space.names), axes, domain, x[rows], losses[rows], study.feasible[rows], in_use
                )
