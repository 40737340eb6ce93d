"""A mixture of a few Gaussian processes, whose intervals hold on real tasks where those of any single one do not.

Measure a change with `scripts/check_predictions.py`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit, ndtri, softmax, stdtrit

from gasbfo.arrays import Floats
from gasbfo.domain import Domain
from gasbfo.gp.fitting import derivatives, loss
from gasbfo.gp.kernels import Matern, additive, trend
from gasbfo.gp.prior import Prior
from gasbfo.gp.regression import GP, Prediction
from gasbfo.surrogate import survey
from gasbfo.surrogate.estimate import COVERAGE
from gasbfo.surrogate.fitter import Fitter
from gasbfo.surrogate.scale import Scale
from gasbfo.surrogate.surrogate import Surrogate
from gasbfo.surrogate.training import TrainingSet
from gasbfo.surrogate.transfer import RelatedModel, informed

# Simulations: nearly exact, and often with one long tail.
SMOOTH = Prior(Matern() + trend(-2.0) + additive(-3.0, bands=2), lengthscale=0.5, log_noise=-7.0, log_offset=1.0)

STEPS = 10  # of fitting, after which predictions hardly change
TRUSTED_RESULTS = 8  # members are weighed as if by so many results: all of them would pick one, and be too sure
NEGLIGIBLE = 0.01  # a weight that moves no interval much, and is not worth a member's time
OPTIMISM = 3.0  # an interval's widening for each fitted hyperparameter per result, as fitting flatters a model
LABEL_SHARPNESS = 0.9  # of every member among labels, between which nothing is smooth
UNPROVEN_SHARE = 0.15  # of the nugget counts as the point's own while nothing tells noise from fine detail
LEAST_SHARE = 0.05  # and at least this where noise seems to explain it all, since that is an estimate too
BISECTIONS = 24  # of the gap between the members' own quantiles
OCTILES = ndtri((np.arange(8) + 0.5) / 8)  # a mean over these Gaussian quantiles is not ruled by a warp's far tail
TAIL = (1 - COVERAGE) / 2


class Recipe(NamedTuple):
    """A member models `scale(sign * y)`. A warp shortens only the upper tail, so a sign of -1 is for the lower."""

    prior: Prior
    scale: Callable[[Floats, Floats], Scale]
    sign: float
    sharpness: float  # a factor on its GP's standard deviation
    informed: bool = False  # by related studies, whose grades suit only a scale of ranks


# The mixture adds the members' disagreement, so each can be sharper than it would be alone. The smooth ones most of
# all: where they win, the function is smoother than a Matérn kernel expects.
RECIPES = (
    Recipe(survey.PRIOR, Scale.normal_scores, sign=1, sharpness=0.85, informed=True),  # tuning jobs and experiments
    Recipe(SMOOTH, Scale.linear, sign=1, sharpness=0.65),
    Recipe(SMOOTH, Scale.linear, sign=-1, sharpness=0.65),
)


@dataclass(frozen=True)
class Member:
    """One of the models. Its latent values are those that its GP predicts: signed, scaled and warped."""

    recipe: Recipe
    scale: Scale
    gp: GP
    log_evidence: float  # the density of the results in their own units, so that members compare
    sharpness: float  # its recipe's, as far as the axes are no labels
    widening: float  # of its intervals, for what was estimated

    @classmethod
    def fit(cls, domain: Domain, recipe: Recipe, data: TrainingSet, related: Sequence[RelatedModel]) -> Self:
        signed, n = recipe.sign * data.y, len(data)
        scale = recipe.scale(data.x, signed)
        error = None if data.error is None else data.error / scale.slope(signed)
        scaled = replace(data, y=scale(signed), error=error)
        scaled = informed(scaled, related, domain) if recipe.informed else scaled
        gp = Surrogate.fit(Fitter(domain, STEPS), "", recipe.prior, [scaled], np.full(domain.d, 0.5)).objective

        # Laplace's approximation: the share of its prior variance that the results leave to each hyperparameter.
        left = np.linalg.lstsq(derivatives(gp)[1], gp.prior.precision)[0]
        log_occam_factor, fitted_count = 0.5 * np.linalg.slogdet(left)[1], max(len(left) - np.trace(left), 0)
        log_occam_factor += 0.5 * np.log(scaled.mean.precisions[1:]).sum()  # which `loss` takes for a constant
        log_jacobian = -(n - 1) * np.log(gp.warp.typical * scale.slope(signed)).mean()
        student = stdtrit(n - 1, TAIL) / ndtri(TAIL)
        widening = student * (1 + OPTIMISM * fitted_count / n)
        labelled = np.count_nonzero(domain.labels) / domain.d
        sharpness = recipe.sharpness + float(labelled) * (LABEL_SHARPNESS - recipe.sharpness)
        return cls(recipe, scale, gp, log_occam_factor + log_jacobian - loss(gp), sharpness, widening)

    def latent(self, y: Floats) -> Floats:
        """Beyond the results, the warp goes on straight: its exponential would make intervals absurdly long."""
        scaled, warp = self.scale(self.recipe.sign * y), self.gp.warp
        within = scaled.clip(self.gp.y.min(), self.gp.y.max())
        return warp(within) + (scaled - within) / warp.slope(warp(within))

    def result(self, latent: Floats) -> Floats:
        """The inverse of `latent`."""
        within, warp = latent.clip(self.gp.warped.min(), self.gp.warped.max()), self.gp.warp
        return self.recipe.sign * self.scale.inverse(warp.inverse(within) + (latent - within) * warp.slope(within))

    def scatter(self, y: Floats) -> Floats:
        """The standard deviation of the nugget, which is all that it cannot follow, around these results."""
        warp, signed = self.gp.warp, self.recipe.sign * y
        within = self.scale(signed).clip(self.gp.y.min(), self.gp.y.max())
        return self.gp.noise * warp.slope(warp(within)) * self.scale.slope(signed)


class _Component:
    """A member's distribution of m true values. It is logistic in the latent value, as real errors have long tails."""

    def __init__(self, member: Member, x: Floats, noise: float | None) -> None:
        prediction, nugget = Prediction(member.gp, x), member.gp.noise
        self._member, self._sign, self._centre = member, member.recipe.sign, prediction.mean
        self.mean = member.result(self._centre + np.outer(OCTILES, np.hypot(prediction.sd, nugget))).mean(0)
        own_share: Floats | float = UNPROVEN_SHARE
        if noise is not None:
            own_share = np.fmax(1 - (noise / member.scatter(self.mean)) ** 2, LEAST_SHARE)
        sd = member.widening * np.sqrt((member.sharpness * prediction.sd) ** 2 + own_share * nugget**2)
        self._spread = self._sign * sd * ndtri(TAIL) / logit(TAIL)  # so that its interval is the Gaussian's

    def quantile(self, share: float) -> Floats:
        return self._member.result(self._centre + self._spread * logit(share))

    def share_below(self, y: Floats) -> Floats:
        return expit((self._member.latent(y) - self._centre) / self._spread)


@dataclass(frozen=True)
class Ensemble:
    """`noise` is a result's standard deviation, if repeats or told errors show it. The nugget's rest is no noise."""

    members: tuple[Member, ...]  # the weightiest first
    weights: Floats
    noise: float | None

    @classmethod
    def fit(
        cls,
        domain: Domain,
        data: TrainingSet,
        noise: float | None,
        related: Sequence[RelatedModel],
        recipes: Sequence[Recipe] = RECIPES,
    ) -> Self:
        """The results must differ."""
        members = sorted(
            (Member.fit(domain, recipe, data, related) for recipe in recipes), key=lambda each: -each.log_evidence
        )
        weights = softmax(np.array([each.log_evidence for each in members]) * min(TRUSTED_RESULTS / len(data), 1))
        weights = weights[weights >= NEGLIGIBLE]
        return cls(tuple(members[: len(weights)]), weights / weights.sum(), noise)

    def mean(self, x: Floats) -> Floats:
        """(m,) at x (m, d)."""
        return self.weights @ [_Component(member, x, self.noise).mean for member in self.members]

    def predict(self, x: Floats) -> Floats:
        """(3, m) the means of the true values at x (m, d), and the low and high ends of their intervals."""
        components = [_Component(member, x, self.noise) for member in self.members]
        mean = self.weights @ [each.mean for each in components]
        low, high = (self._quantile(components, share) for share in (TAIL, 1 - TAIL))
        low, high = np.minimum(low, mean), np.maximum(high, mean)
        return np.array([mean, low, high])

    def _quantile(self, components: list[_Component], share: float) -> Floats:
        own = [each.quantile(share) for each in components]
        low, high = np.min(own, axis=0), np.max(own, axis=0)
        for _ in range(BISECTIONS if len(components) > 1 else 0):
            middle = (low + high) / 2
            too_low = self.weights @ [each.share_below(middle) for each in components] < share
            low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
        return (low + high) / 2
