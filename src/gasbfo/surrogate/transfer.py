"""Related studies in the surrogate: a model of each is a feature of the mean, as far as the results bear it out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
from scipy.special import expit

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.domain import Domain
from gasbfo.gp.regression import GP
from gasbfo.gp.warp import graded
from gasbfo.surrogate import survey
from gasbfo.surrogate.effects import Outlook
from gasbfo.surrogate.fitter import Fitter
from gasbfo.surrogate.training import TrainingSet

MOST_ROWS = 120  # in a model, so that twenty are fitted within a second; half of them are the best ones
STEPS = 5  # of fitting it
FEWEST = 3  # results that show any shape

PRIOR_LOG_ODDS = 1.5  # that a study is alike, as the user thought so
DOUBTFUL = 0.5  # the trust below which a study is not used, as even a little of a wrong one holds the search back
CHANCE = 0.2  # the rank agreement (Kendall's tau) that speaks neither way: good results are hard to tell apart
CONVICTION = 2.0  # log odds for each unit of it. They grow only by the root of the results, which are not independent

# A weight is how far this study's grades move for each of a related study's.
WEIGHT = 0.8  # of one that is alike: under 1, as some of its shape is its own
COMMON_SD, OWN_SD = 1.0, 0.7  # of the weight of all studies together, and of each one's part, over the kernel's


@dataclass(frozen=True, eq=False)
class RelatedModel:
    """What a related study says of one `objective`, from n results on the k of d `axes` that it shares."""

    name: str
    objective: int
    d: int
    axes: Ints  # (k,)
    domain: Domain  # of those axes
    x: Floats  # (n, k); below 0 on a category, for a label that this study lacks
    losses: Floats  # (n,)
    feasible: Bools  # (n,)
    in_use: float  # the share of its cells that are active

    @property
    def has_shape(self) -> bool:
        return len(self.losses) >= FEWEST and bool(self.losses.min() < self.losses.max())

    @cached_property
    def best(self) -> Floats:
        """(d,) its best point, a feasible one if it has any. Parameters and labels that it lacks are NaN."""
        best, shared = np.full(self.d, np.nan), self.x[np.lexsort((self.losses, ~self.feasible))[0]]
        best[self.axes] = np.where((shared < 0) & np.logical_not(self.domain.ordered), np.nan, shared.clip(0, 1))
        return best

    @cached_property
    def _gp(self) -> GP:
        data, middle = _distinct(TrainingSet.of(self.x, self.losses), self.domain), np.full(self.domain.d, 0.5)
        grades = TrainingSet.of(data.x, graded(data.y))
        return Fitter(self.domain, STEPS).fit("", survey.PRIOR, grades, middle, unit=self.in_use**0.5)

    def grades(self, x: Floats) -> Floats:
        """(m,) what it expects at this study's points x (m, d): 0 for its best, and 1 for a typical result."""
        return self._gp.mean_at(x[:, self.axes]) / self._gp.warp.unit


def _distinct(data: TrainingSet, domain: Domain) -> TrainingSet:
    """The results, best first, of which a cluster counts once."""
    return data[np.argsort(data.y, kind="stable")].thinned(survey.THINNING * domain.d**0.5, MOST_ROWS, domain.stretch)


def evidence(
    models: Sequence[RelatedModel | Outlook], data: TrainingSet, domain: Domain, chance: float = CHANCE
) -> Floats:
    """(models,) the log odds that each is alike rather than unrelated, from how it ranks this study's results."""
    data = _distinct(data, domain)
    order = np.sign(data.y[:, None] - data.y)
    if not order.any():
        return np.zeros(len(models))
    grades = (model.grades(data.x) for model in models)
    agreement = np.array([np.vdot(np.sign(each[:, None] - each), order) for each in grades]) / np.abs(order).sum()
    return CONVICTION * (len(data) - 1) ** 0.5 * (agreement - chance)


def trust(log_odds: Floats) -> Floats:
    """How far to lean on each study, from 0 to 1, given the `evidence`."""
    return expit(PRIOR_LOG_ODDS + log_odds)


def informed(
    data: TrainingSet, related: Sequence[RelatedModel], domain: Domain, objective: int | None = None
) -> TrainingSet:
    """The results of one objective, or of a mix of all, with the related studies in their mean."""
    models = [model for model in related if objective in (None, model.objective)]
    trusts = trust(evidence(models, data, domain)) if models else np.empty(0)
    models, trusts = list(compress(models, trusts >= DOUBTFUL)), trusts[trusts >= DOUBTFUL]
    if not models:
        return data
    shares = trusts / trusts.sum()
    overall = shares @ trusts

    def features(x: Floats) -> Floats:
        grades = np.column_stack([model.grades(x) for model in models])
        common = grades @ shares
        return np.column_stack([overall * common, np.sqrt(overall * shares) * (grades - common[:, None])])

    precisions, centres = [COMMON_SD**-2, *[OWN_SD**-2] * len(models)], [WEIGHT, *[0.0] * len(models)]
    return data.with_features(features, precisions, centres)
