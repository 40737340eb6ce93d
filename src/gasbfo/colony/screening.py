"""The surveyor where evaluations can be cheap: it tries settings on low rungs, and runs the most promising in full."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from gasbfo.acquisition.acquisition import Acquisition
from gasbfo.acquisition.feasibility import Feasibility
from gasbfo.acquisition.improvement import ExpectedImprovement, log_expected_improvement
from gasbfo.acquisition.spacing import Spacing
from gasbfo.acquisition.swarm import Swarm, untried
from gasbfo.arrays import Floats
from gasbfo.colony.context import Context, Stream
from gasbfo.colony.design import initial_design, spread
from gasbfo.colony.strain import Strain
from gasbfo.colony.strains import surveyor
from gasbfo.gp.kernels import Bias
from gasbfo.gp.regression import Prediction
from gasbfo.gp.warp import graded
from gasbfo.surrogate import survey
from gasbfo.surrogate.ladder import FULL, Ladder, Rung
from gasbfo.surrogate.observations import Observations
from gasbfo.surrogate.surrogate import Surrogate

P = dict(
    design=8,
    share=0.4,
    lead=1.0,
    bold=1.7,
    boldfull=1.0,
    bias=-1.5,
    reach=1.0,
    anchored=False,
    keep=0.3,
    power=1.0,
    rows=120,
    res=0.04,
    firm=0.45,
    noise=-4.0,
    ls=0.55,
    lin=0.3,
    trust=0.0,
    minvalue=0.0,
    grade=0,
)


class Screened(NamedTuple):
    x: Floats
    source: str
    rung: Rung
    cutoffs: dict[int, float | None]


class Screening(Strain):
    def __init__(self, context: Context, ladder: Ladder) -> None:
        super().__init__(context)
        self.ladder, self.archive = ladder, ladder.results
        self.observations = Observations(self.archive, [context.seed, context.number, Stream.WEIGHTS])
        self.tried = np.vstack([self.archive.x, self.archive.pending])
        self.prior = replace(
            survey.PRIOR,
            kernel=survey.PRIOR.kernel + Bias(P["bias"], reach=P["reach"], anchored=P["anchored"], slope=P["lin"]),
            firmness=P["firm"],
            log_noise=P["noise"],
            lengthscale=P["ls"],
        )

    def at(self, x: Floats, rung: Rung) -> Floats:
        return np.hstack([x, np.tile(rung.depths, (len(x), 1))])

    def next(self) -> Screened | None:
        ladder, box, context = self.ladder, self.box, self.context
        room = np.inf if ladder.budget is None else ladder.budget - ladder.spent - 1
        cheap = [rung for rung in ladder.rungs if rung != FULL and (rung.cost <= room + 1e-9 or len(ladder.rungs) == 1)]
        settings = np.unique(self.tried[:, : box.d], axis=0)
        if len(settings) < P["design"] and cheap or not self.observations.sd:
            rung = cheap[0] if cheap and len(settings) < 2 * P["design"] else ladder.rungs[-1]
            rng = np.random.default_rng([context.seed, 0, Stream.DESIGN, 0])
            x = box.repair(initial_design(box, P["design"], rng, centred=True)[len(settings) :][:1])
            if not untried(x, settings).any():
                x = spread(box, settings, context.rng(Stream.SPREAD))
            return Screened(x[0], "design", rung, {rung.step: None} if rung.step else {}) if len(x) else None
        in_full = ladder.spent - ladder.spent_cheaply
        share = P["share"] * self.agreement ** P["trust"] if P["trust"] else P["share"]
        is_cheap_turn = ladder.spent_cheaply < (in_full + P["lead"]) * share / (1 - share)
        last = room < 1
        cheap = cheap if is_cheap_turn or last or FULL not in ladder.rungs else []
        swarm = self.search(P["bold"] if cheap else P["boldfull"] * min(1, (room + 0.5) / 3))
        if not len(swarm.candidates.x) or swarm.candidates.log_acquisition.max() == -np.inf:
            return None
        x = swarm.leaders(1)
        rung = self.rung_for(x, cheap) or ladder.rungs[-1]
        cutoffs = {rung.step: None} if rung.step else {} if rung != FULL or last else self.cutoffs(x)
        return Screened(x[0], "surveyor", rung, cutoffs)

    @cached_property
    def agreement(self) -> float:
        gp = self.model[1].objective
        x = self.data.x[:16, : self.box.d]
        both = [gp.kernel.features(z, gp.whiten(z)) for z in (x, self.at(x, self.ladder.rungs[0]))]

        def v(a, b):
            k = gp.kernel.covariance(a, b)
            return np.trace(k) / len(x) - k.mean()

        return float(np.clip(v(*both) / np.sqrt(v(both[0], both[0]) * v(both[1], both[1]) + 1e-300), 0.01, 1)) / 0.8

    @cached_property
    def data(self):
        return self.observations.scalarised.thinned(
            survey.THINNING * self.box.d**0.5, P["rows"], np.append(self.box.stretch, [1, 1])
        )

    @cached_property
    def model(self):
        box, data = self.box, self.data
        data = replace(data, y=graded(data.y), mean=survey.by_depth(box.d))
        in_use = (box.active(data.x[:, : box.d]) & box.free).mean()
        centre = np.append(np.full(box.d, 0.5), [0, 0])
        return data, Surrogate.fit(
            self.fitter, "screening", self.prior, [data], centre, unit=in_use**0.5 or 1.0, limited_by=self.observations
        )

    def search(self, boldness: float) -> Swarm:
        box, (data, surrogate) = self.box, self.model
        settings = box.snap(data.x[:, : box.d])
        expected = surrogate.predict(settings).objective.unwarped()
        is_full = ~data.x[:, box.d :].any(1) & ~self.observations.infeasible[data.rows]
        self.incumbent = incumbent = data.y[is_full].min() if is_full.any() else expected.min()
        surrogate = self.conditioned = surrogate.condition_on(self.archive.pending)
        self.boldness = boldness
        factors = [ExpectedImprovement(surrogate, incumbent, boldness), Spacing(box, self.context.tried, P["res"])]
        if surrogate.constraints:
            factors.append(Feasibility(surrogate.constraints))
        elite = settings[np.argsort(expected, kind="stable")]
        swarm = Swarm(box, Acquisition(surrogate, factors), elite[0], repeats=True)
        swarm.visit(elite[:32])
        surveyor.Surveyor(self.context).roam(swarm, elite, self.context.rng(Stream.STRAIN))
        return swarm

    def link(self, x, rungs):
        gp = self.conditioned.objective
        final = Prediction(gp, x)
        early = Prediction(gp, np.vstack([self.at(x, rung) for rung in rungs]))
        sd = np.hypot(early.sd, gp.noise)
        return final, early, sd, early.covariance(final)[:, 0] / (sd * final.sd)

    def rung_for(self, x: Floats, rungs: list[Rung]) -> Rung | None:
        rungs = [rung for rung in rungs if untried(self.at(x, rung), self.tried)[0]]
        if not rungs:
            return None
        correlation = self.link(x, rungs)[3]
        worth = correlation**2 / np.array([rung.cost for rung in rungs]) ** P["power"]
        return rungs[worth.argmax()] if worth.max() > P["minvalue"] else None

    def cutoffs(self, x: Floats) -> dict[int, float | None]:
        rungs = [rung for rung in self.ladder.rungs if rung.step]
        if not rungs or not P["keep"]:
            return {}
        final, early, sd, correlation = self.link(x, rungs)
        gp, z = final.gp, np.linspace(0, 4, 41)
        best = gp.warp(self.incumbent)
        before = log_expected_improvement(final.mean, final.sd, best)
        cutoffs = {}
        grades, values = self.model[0].y, self.data.y
        order = np.argsort(grades)
        for i, rung in enumerate(rungs):
            after = log_expected_improvement(
                final.mean + correlation[i] * final.sd * z, final.sd * np.sqrt(1 - correlation[i] ** 2), best
            )
            hopeless = after < before + np.log(P["keep"] * (1 - rung.cost))
            if hopeless.any():
                grade = gp.warp.inverse(early.mean[i] + sd[i] * z[hopeless.argmax()])
                cutoffs[rung.step] = float(
                    self.observations.loss(np.interp(grade, grades[order], values[order])) * self.observations.units[0]
                )
        return cutoffs
