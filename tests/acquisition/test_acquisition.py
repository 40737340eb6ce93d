import numpy as np
from colony_runs import archive
from pytest import approx
from scipy.stats import norm

from gasbfo.acquisition.acquisition import Acquisition
from gasbfo.acquisition.feasibility import Feasibility
from gasbfo.acquisition.improvement import ExpectedImprovement, log_expected_improvement
from gasbfo.acquisition.newton import newton_step
from gasbfo.acquisition.spacing import Spacing
from gasbfo.acquisition.swarm import Swarm
from gasbfo.domain import Domain
from gasbfo.gp.kernels import Matern, trend
from gasbfo.gp.prior import Prior
from gasbfo.space.box import Box
from gasbfo.surrogate.fitter import Fitter
from gasbfo.surrogate.observations import Observations
from gasbfo.surrogate.surrogate import Surrogate

X = np.random.default_rng(0).random((30, 2))
OBSERVED = Observations(archive(X, 50 * ((X - [0.8, 0.4]) ** 2).sum(1), 2, g=X[:, 0] - 0.6))
SURROGATE = Surrogate.fit(
    Fitter(Domain.of(0, 0), 10), "", Prior(Matern() + trend(0.0)), [OBSERVED.objective(0)], X[0], limited_by=OBSERVED
)


def test_log_expected_improvement_matches_the_formula_and_keeps_its_order_far_out():
    mean = np.linspace(-3, 8, 12)
    z = (1 - mean) / 2
    assert np.exp(log_expected_improvement(mean, np.full(12, 2.0), 1.0)) == approx(2 * (norm.pdf(z) + z * norm.cdf(z)))
    assert (np.diff(log_expected_improvement(np.geomspace(10, 1e8, 20), np.ones(20), 0.0)) < 0).all()


def test_the_acquisition_is_the_product_of_its_factors_in_the_objectives_units():
    factors = (
        ExpectedImprovement(SURROGATE, 10.0),
        Feasibility(SURROGATE.constraints),
        Spacing(Box.unit(2), np.array([[0.5, 0.6]]), 0.1),
    )
    sure, infeasible, crowded = np.exp(
        Acquisition(SURROGATE, factors)(np.array([[0.5, 0.4], [0.8, 0.4], [0.5, 0.55]]))[0]
    )
    assert sure == approx(10 - 4.5, rel=0.01)
    assert infeasible < 1e-9
    assert crowded == 0


def test_the_swarm_tries_an_infeasible_point_just_inside_the_limit():
    swarm = Swarm(
        Box.unit(2),
        Acquisition(SURROGATE, [ExpectedImprovement(SURROGATE, 10.0), Feasibility(SURROGATE.constraints)]),
        X[0],
    )
    swarm.visit(np.array([[0.8, 0.4]] * 5))  # the optimum without the limit
    assert swarm.leaders(1)[0] == approx([0.6, 0.4], abs=0.02)


def test_the_swarm_maximises_any_factor():
    swarm = Swarm(Box.unit(2), Acquisition(SURROGATE, [lambda posterior: -((posterior.x - 0.123) ** 2).sum(1)]), X[0])
    swarm.explore(X, np.random.default_rng(0))
    assert swarm.leaders(1)[0] == approx([0.123, 0.123], abs=0.02)
    swarm.polish(20)
    assert swarm.leaders(1)[0] == approx([0.123, 0.123], abs=1e-5)


def test_newton_steps_respect_the_radius_and_the_box():
    free, eye, x = np.ones(2, bool), np.eye(2), np.array([0.5, 0.5])
    hessian = np.array([[2.0, 1.0], [1.0, 2.0]])
    assert newton_step(np.array([0.3, 0.0]), hessian, eye, x, free, 1.0) == approx([-0.2, 0.1], abs=1e-3)
    assert 0.08 < np.linalg.norm(newton_step(np.array([0.3, 0.0]), -hessian, eye, x, free, 0.1)) <= 0.1
    assert newton_step(np.array([1.2, 0.0]), hessian, eye, x, free, 9.0) == approx([-0.5, 0.25], abs=1e-3)
