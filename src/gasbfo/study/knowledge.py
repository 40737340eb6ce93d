"""What a study knows beforehand, from its file to the arrays of the search."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from gasbfo.advice.curves import outlooks
from gasbfo.advice.suggestions import opinions
from gasbfo.store.history import History
from gasbfo.surrogate.effects import Outlook
lazy from gasbfo.known.catalogue import Catalogue
lazy from gasbfo.known.points import EMPTY, Points
lazy from gasbfo.known.related import RelatedAccount, RelatedStudy
lazy from gasbfo.surrogate import transfer
lazy from gasbfo.surrogate.archive import Archive
lazy from gasbfo.surrogate.observations import Observations
lazy from gasbfo.surrogate.transfer import RelatedModel

BEYOND = 0.5  # a related result counts as at most this share of a range outside it, so that it bends no model
TELLING = 1.0  # log odds from this study's own results that bear a related one out: trust is then over 90%
NO_SHAPE = "It has too few results that differ, or no longer shares a parameter and an objective."


class Knowledge:
    """Each part is read when it is first needed, and serves until the definition changes."""

    def __init__(self, history: History) -> None:
        self._history, self.definition = history, history.definition
        self._outlooks: tuple[int, tuple[Outlook, ...]] = -1, ()  # with the epoch in which they were read

    @property
    def outlooks(self) -> tuple[Outlook, ...]:
        """New advice keeps the definition, but starts an epoch."""
        if self._outlooks[0] != self._history.epoch:
            self._outlooks = self._history.epoch, outlooks(self.definition.space, opinions(self._history))
        return self._outlooks[1]

    def added_to(self, archive: Archive) -> Archive:
        return replace(archive, related=self.models, outlooks=self.outlooks)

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

    def accounts(self, archive: Archive) -> list[RelatedAccount]:
        """What the results so far say of each related study. With several objectives, the evidence is their mean."""
        observations, domain = Observations(archive), self.definition.space.domain
        evidence: dict[str, list[float]] = {study.name: [] for study in self.studies}
        for j in range(archive.y.shape[1]):
            models = [model for model in self.models if model.objective == j]
            found = np.zeros(len(models))
            if models and observations.has_y[:, j].any():
                found = transfer.evidence(models, observations.objective(j), domain)
            for model, log_odds in zip(models, found.tolist(), strict=True):
                evidence[model.name].append(log_odds)
        return [_account(study, evidence[study.name]) for study in self.studies]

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


def _account(study: RelatedStudy, evidence: list[float]) -> RelatedAccount:
    if not evidence:
        return RelatedAccount(study.name, len(study.points), None, "unused", (*study.notes, NO_SHAPE))
    log_odds = np.mean(evidence, keepdims=True)
    trust = transfer.trust(log_odds).item()
    verdict = "borne out" if log_odds.item() > TELLING else "refuted" if trust < transfer.DOUBTFUL else "undecided"
    return RelatedAccount(study.name, len(study.points), trust, verdict, study.notes)
