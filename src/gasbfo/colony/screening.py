"""The surveyor's part where evaluations can be cheap: it tries settings on low rungs, and the most promising in full.

One model covers all rungs: a cheap result is the full one plus a bias, whose size the results show.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gasbfo.acquisition.acquisition import Acquisition, Factor
from gasbfo.acquisition.feasibility import Feasibility
from gasbfo.acquisition.improvement import ExpectedImprovement
from gasbfo.acquisition.rungs import Foresight, ImprovementInSight
from gasbfo.acquisition.spacing import Spacing
from gasbfo.acquisition.swarm import Swarm, untried
from gasbfo.arrays import Floats, Ints
from gasbfo.colony import warm_start
from gasbfo.colony.context import Context, Stream
from gasbfo.colony.design import initial_design, spread
from gasbfo.colony.strains.surveyor import Surveyor
from gasbfo.colony.trend_design import favoured
from gasbfo.gp.warp import Warp
from gasbfo.store.steps import Cutoffs
from gasbfo.store.trial import RELATED
from gasbfo.surrogate import survey
from gasbfo.surrogate.ladder import FULL, Ladder, Rung
from gasbfo.surrogate.observations import FEWEST, Observations
from gasbfo.surrogate.surrogate import Surrogate
from gasbfo.surrogate.training import TrainingSet

# Its share of the budget. Low rungs teach most at first: later, what is left to learn is where they are wrong.
ALLOWANCE, TAPER = 2.4, 0.35  # full evaluations' worth before the first full one; it grows by this power of those
LEAST_SHARE = 0.3  # of the full trials, so that what it finds on low rungs is followed up
FIRST_HEDGE = 4  # full results, from which a model of those alone is worth a turn
DESIGN = 6  # settings on the lowest rung
WORTHWHILE = 2.0  # what a rung must teach for its cost, where a full evaluation teaches 1
ROUND_OFF = 1e-9  # of a sum of costs

# Its model and its search.
PRIOR = replace(survey.PRIOR, log_noise=-6.0, firmness=3.0)  # few full results cannot move the variances far
MOST_ROWS = 120  # more cost time, and are cheap results far from the best
CAP = 2.0  # times a rung's typical excess: how much worse a diverged run is says nothing, and would swamp the rest
OFFSET = 1.0  # of the warp. Ranks would hide how much better one rung's results are than another's
BOLDNESS, BOLDNESS_IN_FULL = 2.7, 2.0  # a cheap trial that misses costs little
APART, APART_IN_FULL = 0.08, 0.04  # from earlier trials, as shares of a range
GENERATIONS = 3  # of its swarm: half the surveyor's, as there are several trials for each full one
HOPELESS = 0.15  # a trial is pruned once it promises this share of what it did at its start, for what it still costs


class Screened(NamedTuple):
    x: Floats
    source: str
    rung: Rung
    cutoffs: Cutoffs


class Screening:
    """It lives for one ask."""

    def __init__(self, context: Context, ladder: Ladder) -> None:
        self.context, self.box, self.ladder = context, context.box, ladder.without_broken_rungs()
        self.surveyor = Surveyor(context)
        self.tried = np.vstack([self.ladder.results.x, self.ladder.results.pending])  # with their depths
        self.room = np.inf if ladder.budget is None else ladder.budget - ladder.spent - 1  # a full trial comes last

    @cached_property
    def observations(self) -> Observations:
        results, context = self.ladder.results, self.context
        outside = self.box.excludes(self.settings_of(results.x))
        return Observations(results, [context.seed, context.number, Stream.WEIGHTS], outside)

    def settings_of(self, x: Floats) -> Floats:
        return x[:, : self.box.d]

    def propose(self) -> Screened | None:
        """The next trial, or None if it is another strain's turn, or no setting is left."""
        cheap, is_forced = self._cheap_rungs(), FULL not in self.ladder.rungs
        if self._stands_aside and not is_forced:
            return None
        settings = np.unique(self.settings_of(self.tried), axis=0)
        if cheap and (len(settings) < DESIGN or not self.observations.sd):
            return self._design(settings, cheap[0])
        if not self.observations.sd:
            return None
        if cheap and (x := self._search_cheaply(cheap[0])) is not None:
            rungs = [rung for rung in cheap if untried(x[None], self._tried_from(rung))[0]]
            worth = Foresight(self.surrogate.objective, x, rungs).worth()
            if is_forced or worth.max() > WORTHWHILE:
                return _screened(x, self.surveyor.name, rungs[worth.argmax()])
        if is_forced:
            return self._design(settings, cheap[0])
        if not self._is_due_in_full() or (x := self._search_in_full()) is None:
            return None
        return Screened(x, self.surveyor.name, FULL, self._cutoffs(x))

    @property
    def _stands_aside(self) -> bool:
        """In a calibration it only finds the start, as a model of the residuals then needs few trials."""
        context = self.context
        is_calibrating = context.observations.archive.residuals is not None and len(context.tried) > 0
        return is_calibrating or self.surveyor.name not in context.settings.strains

    def _cheap_rungs(self) -> list[Rung]:
        """Those that may be used now: within the allowance, or for the odd part of the budget before its last trial."""
        ladder = self.ladder
        if FULL not in ladder.rungs:
            return list(ladder.rungs)
        allowance = ALLOWANCE * (1 + len(self.context.tried)) ** TAPER
        is_due = ladder.spent_cheaply < allowance or (self.room < 1 and ladder.spent_cheaply < allowance + 1)
        return [rung for rung in ladder.rungs[:-1] if is_due and rung.cost <= self.room + ROUND_OFF]

    def _is_due_in_full(self) -> bool:
        """Whether the next full trial is its own. The other strains go by full results alone.

        After a miss they get every other one, in case the low rungs hide the best region, as they do a slow starter.
        """
        in_full, count = self.context.observations, len(self.context.tried)
        if not in_full.sd:
            return True
        if count >= FIRST_HEDGE and count % 2 == 0 and in_full.regret[-1] > 0 and self.room >= 1:
            return False
        has_news = self.tried[-1, self.box.d :].any()
        return self.surveyor.takes_over() or bool(has_news and self.surveyor.recent_share < LEAST_SHARE)

    def _design(self, settings: Floats, rung: Rung) -> Screened | None:
        """Every other setting is one that did well in a related study, while those last."""
        context, box, row = self.context, self.box, len(settings)
        is_start_due = self.ladder.results.related and row % 2 == 0 and row < DESIGN
        if is_start_due and (start := warm_start.next_start(replace(context, tried=settings))) is not None:
            return _screened(start, RELATED, rung)
        rng = np.random.default_rng([context.seed, 0, Stream.DESIGN, 0])
        x = box.repair(initial_design(box, DESIGN, rng, centred=True)[row : row + 1])
        if not untried(x, settings).any():
            x = spread(box, self._tried_from(rung), context.rng(Stream.SPREAD))
        x = favoured(box, x, settings, self.ladder.results, context.rng(Stream.SPREAD))
        return _screened(x[0], "design", rung) if len(x) else None

    def _tried_from(self, rung: Rung) -> Floats:
        """The settings that were tried on this rung, or on a higher one."""
        return self.settings_of(self.tried[(self.tried[:, self.box.d :] <= rung.depths).all(1)])

    @cached_property
    def data(self) -> TrainingSet:
        """The results, full ones first, on the scale of `warp`."""
        box, data = self.box, self.observations.scalarised
        data = data[np.argsort(data.x[:, box.d :].any(1), kind="stable")]
        data = data.thinned(survey.THINNING * box.d**0.5, MOST_ROWS, np.append(box.stretch, [1, 1]))
        _, rung, counts = np.unique(data.x[:, box.d :], axis=0, return_inverse=True, return_counts=True)
        comparable = data[rung == counts.argmax()]  # what is known is judged by how it ranks one rung's results
        comparable = replace(comparable, x=self.settings_of(comparable.x))
        mean = self.surveyor.informed(comparable).mean
        return replace(data, y=self.warp(_capped(data.y, rung)), mean=mean)

    @cached_property
    def warp(self) -> Warp:
        return replace(Warp.of(self.observations.scalarised.y), offset=OFFSET)

    @cached_property
    def surrogate(self) -> Surrogate:
        box, fitter = self.box, replace(self.surveyor.fitter, size=len(self.ladder.results.x))
        in_use = (box.active(self.settings_of(self.data.x)) & box.free).mean()
        centre = FULL.place(np.full((1, box.d), 0.5))[0]
        surrogate = Surrogate.fit(
            fitter, "screening", PRIOR, [self.data], centre, unit=in_use**0.5 or 1.0, limited_by=self.observations
        )
        return surrogate.condition_on(self.ladder.results.pending)

    @cached_property
    def leaders(self) -> tuple[Floats, float]:
        """The settings so far, by their expected full results; and the best of those results that may be feasible."""
        settings = self.box.snap(self.settings_of(self.data.x))
        posterior = self.surrogate.predict(settings)
        order = np.lexsort((posterior.objective.mean, (posterior.violation > 0).any(1)))
        return settings[order], float(posterior.objective.unwarped()[order[0]])

    @cached_property
    def incumbent(self) -> float:
        """The best full result or, without one, the best that is expected."""
        data, observations = self.data, self.observations
        counts = ~(data.x[:, self.box.d :].any(1) | (observations.infeasible | observations.outside)[data.rows])
        return float(data.y[counts].min()) if counts.any() else self.leaders[1]

    def _search_cheaply(self, rung: Rung) -> Floats | None:
        gain = ImprovementInSight(self.surrogate.objective, rung, self.leaders[1], BOLDNESS)
        return self._search(gain, Spacing(self.box, self._tried_from(rung), APART))

    def _search_in_full(self) -> Floats | None:
        boldness = BOLDNESS_IN_FULL * min(1, self.context.remaining / self.surveyor.payoff)
        gain = ExpectedImprovement(self.surrogate, self.incumbent, boldness)
        return self._search(gain, Spacing(self.box, self.context.tried, APART_IN_FULL))

    def _search(self, *factors: Factor) -> Floats | None:
        """The setting (d,) with the greatest acquisition."""
        surrogate, leaders = self.surrogate, self.leaders[0]
        feasibility = [Feasibility(surrogate.constraints)] if surrogate.constraints else []
        swarm = Swarm(self.box, Acquisition(surrogate, [*factors, *feasibility]), leaders[0], repeats=True)
        swarm.visit(leaders)
        self.surveyor.roam(swarm, leaders, self.context.rng(Stream.STRAIN), GENERATIONS)
        return swarm.leaders(1)[0] if (swarm.candidates.log_acquisition > -np.inf).any() else None

    def _cutoffs(self, x: Floats) -> Cutoffs:
        """For a trial that is meant to run in full. The last is never pruned, as no other could take its place."""
        rungs = [rung for rung in self.ladder.rungs if rung.step and rung.cost <= self.room]
        if not rungs:
            return {}
        limits = Foresight(self.surrogate.objective, x, rungs).limits(self.incumbent, HOPELESS)
        losses = self.observations.loss(self.warp.inverse(limits)) * self.observations.units[0]
        return {rung.step or 0: loss for rung, loss in zip(rungs, losses.tolist(), strict=True) if np.isfinite(loss)}


def _capped(y: Floats, rung: Ints) -> Floats:
    """The results (n,), each within `CAP` of its rung's best. A rung with few takes the commonest one's scale."""
    groups = [y[rung == each] for each in range(rung.max() + 1)]
    least_scale = Warp.of(max(groups, key=len)).typical
    scales = [max(Warp.of(group).typical * (len(group) >= FEWEST), least_scale) for group in groups]
    caps = np.array([group.min() for group in groups]) + CAP * np.array(scales)
    return np.minimum(y, caps[rung])


def _screened(x: Floats, source: str, rung: Rung) -> Screened:
    return Screened(x, source, rung, {rung.step: None} if rung.step else {})
