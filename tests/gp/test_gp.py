from dataclasses import dataclass, replace

import numpy as np
import pytest
from pytest import approx
from sklearn.gaussian_process import GaussianProcessRegressor, kernels

from gasbfo.domain import Domain
from gasbfo.gp.fitting import derivatives, fitted, loss
from gasbfo.gp.kernel import Kernel
from gasbfo.gp.kernels import Bowl, Matern, additive, trend
from gasbfo.gp.mean import Mean
from gasbfo.gp.prior import Prior
from gasbfo.gp.regression import GP, Prediction
from gasbfo.gp.warp import Warp, graded

WAVE = Mean(lambda x: np.sin(20 * x[:, :1]), (0.0, 0.01))
PRIORS = [
    Prior(),
    Prior(log_noise=-4, log_offset=0, rotated=True),
    Prior(Matern() + trend(-2) + Bowl(-2), log_noise=-4, log_offset=0, rotated=True),
    Prior(Matern() + trend(-2) + additive(-1), log_noise=-4),
    WITH_WAVE := Prior(log_noise=-4, log_offset=0),
]


def sample(n, d, seed=0):
    x = np.random.default_rng(seed).random((n, d))
    y = np.sin(3 * x[:, 0]) + x[:, 0] * x[:, -1] + ((x - 0.3) ** 2).sum(1)
    return x, y - y.min()


def plain(prior, x, y, labels=None, mean=None):
    hyperprior = prior.on(Domain.of(*(labels or [0] * x.shape[1])))
    return GP(hyperprior, hyperprior.centre, x, y, Warp.of(y), np.ones(len(y)), x[0], mean=mean or Mean())


def model(prior, labels=(0, 0, 0)):
    """With hyperparameters, noise and a unit that are nothing special."""
    gp, rng = (
        plain(prior, *sample(25, len(labels)), labels, WAVE if prior is WITH_WAVE else None),
        np.random.default_rng(1),
    )
    theta = gp.theta + 0.3 * rng.normal(size=len(gp.theta))
    return replace(gp, theta=theta, unit=0.7, noise_shares=rng.uniform(0.2, 5, 25))


def differences(f, at, step=1e-5):
    return np.array([(f(at + e) - f(at - e)) / (2 * step) for e in step * np.eye(len(at))])


def test_eqs_2_and_3_agree_with_scikit_learn():
    (x, y), q, lengths = sample(30, 3), sample(20, 3, seed=1)[0], [0.3, 0.8, 1.5]
    gp = replace(plain(Prior(), x, y), theta=np.log([*lengths, 1e-4]))
    variance = gp.variance * gp.warp.slope(0.0) ** 2
    # A constant of very large variance stands for our estimated mean.
    kernel = variance * (kernels.Matern(lengths, nu=2.5) + kernels.ConstantKernel(1e6))
    mean, sd = GaussianProcessRegressor(kernel, alpha=1e-4 * variance, optimizer=None).fit(x, y).predict(q, True)
    assert Prediction(gp, q).unwarped() == approx(mean, abs=1e-5)
    assert Prediction(gp, q).unwarped(1) == approx(mean + sd, abs=1e-5)


@pytest.mark.parametrize("kernel", list(Matern() + trend(0) + Bowl() + additive(0)), ids=repr)
def test_every_kernel_is_a_covariance_with_its_own_diagonal(kernel):
    x, kernel = sample(12, 3)[0], kernel.on(Domain.of(0, 3, 0))
    features = kernel.features(x, 2 * x - 1)
    covariance = kernel.covariance(features, features)
    assert covariance == approx(covariance.T)
    assert np.linalg.eigvalsh(covariance).min() > -1e-9
    assert covariance.diagonal() == approx(np.broadcast_to(kernel.variance(features), 12))


def test_additive_terms_hold_all_pairs_of_labels_alike():
    x = np.column_stack([(np.arange(6) + 0.5) / 6, np.full(6, 0.3)])
    for term in Prior(Matern() + additive(0)).on(Domain.of(6, 0)).terms[1:]:
        covariance = term.covariance(term.features(x, x), term.features(x, x))
        assert np.ptp(covariance[np.triu_indices(6, 1)]) < 1e-6


def test_grades_keep_order_and_ties_and_spread_out_a_plateau():
    y = np.array([0.101, 0.1, 0.9, 0.102, 0.9, 1e6])
    grades = graded(y)
    assert (np.sign(grades[:, None] - grades) == np.sign(y[:, None] - y)).all()
    assert grades[0] - grades[1] > 0.01 * np.ptp(grades)
    assert graded(7 * y - 3) == approx(grades)


def test_a_bowl_finds_a_round_funnels_centre_from_fewer_results_than_a_quadratic_has_terms():
    x = sample(40, 12)[0]
    y, start = ((x - 0.4) ** 2).sum(1), np.full(12, 0.5)

    def miss(kernel):
        gp = fitted(plain(Prior(kernel, evenness=25), x, y), 20)
        return np.linalg.norm(start - np.linalg.solve(gp.hessian(start), gp.gradient(start[None])[0]) - 0.4)

    assert miss(Matern() + trend(-4) + Bowl(-4)) < 0.1 * miss(Matern() + trend(-4))


def test_a_new_kernel_needs_only_its_features():
    @dataclass(frozen=True)
    class Ripple(Kernel):
        def features(self, x, whitened):
            return np.column_stack([np.sin(60 * x[:, 0]), np.cos(60 * x[:, 0])])

    x, q = sample(15, 1)[0], sample(50, 1, seed=1)[0]
    gp = fitted(plain(Prior(Matern() + Ripple()), x, np.sin(60 * x[:, 0] + 1) + x[:, 0]), 20)
    assert Prediction(gp, q).unwarped() == approx(np.sin(60 * q[:, 0] + 1) + q[:, 0], abs=0.05)


def test_a_feature_of_the_mean_is_the_same_as_a_kernel_of_it():
    class Wave(Kernel):
        def features(self, x, whitened):
            return WAVE.features(x)

    (x, y), q = sample(20, 2), sample(9, 2, seed=1)[0]
    in_mean, in_kernel = plain(Prior(), x, y, mean=WAVE), plain(Prior(Matern() + Wave(np.log(100))), x, y)
    assert Prediction(in_mean, q).unwarped(1) == approx(Prediction(in_kernel, q).unwarped(1))


@pytest.mark.parametrize("prior", PRIORS[:3])
def test_the_means_derivatives_agree_with_finite_differences(prior):
    gp, q = model(prior), np.array([0.4, 0.7, 0.2])
    scale = np.ptp(gp.warped)
    slopes = differences(lambda u: Prediction(gp, u[None]).mean[0], q)
    assert gp.gradient(q[None])[0] == approx(slopes, abs=1e-6 * scale)
    assert gp.hessian(q) == approx(differences(lambda u: gp.gradient(u[None])[0], q), abs=1e-5 * scale)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("labels", [(0, 0, 0), (0, 3, 0, 0)])
def test_the_likelihoods_gradient_agrees_with_finite_differences(prior, labels):
    gp = model(prior, labels)
    gradient, curvature = derivatives(gp)
    assert gradient == approx(differences(lambda theta: loss(replace(gp, theta=theta)), gp.theta), abs=1e-5)
    assert np.linalg.eigvalsh(curvature).min() > 0


@pytest.mark.parametrize("prior", PRIORS)
def test_leave_one_out_gives_the_residuals_of_models_without_each_point(prior):
    gp = model(prior)
    without = replace(gp, x=gp.x[1:], y=gp.y[1:], noise_shares=gp.noise_shares[1:])
    assert gp.leave_one_out()[0][0] == approx(gp.warped[0] - Prediction(without, gp.x[:1]).mean[0], rel=1e-6, abs=0)


def test_half_the_noise_is_worth_two_results():
    gp, q = model(PRIORS[3], (0, 0, 3)), sample(6, 3, seed=1)[0]
    twice = replace(gp, x=np.tile(gp.x, (2, 1)), y=np.tile(gp.y, 2), noise_shares=np.tile(2 * gp.noise_shares, 2))
    assert Prediction(twice, q).unwarped() == approx(Prediction(gp, q).unwarped())


@pytest.mark.parametrize("prior", PRIORS)
def test_the_covariance_says_how_a_new_result_moves_the_mean(prior):
    gp, q = model(prior), sample(6, 3, seed=1)[0]
    before, there = Prediction(gp, q), Prediction(gp, q[:1])
    after = Prediction(gp.condition_on(q[:1], there.unwarped(1)), q)
    moved = before.covariance(there)[:, 0] / (there.sd**2 + gp.noise**2)
    assert (after.mean - before.mean) / there.sd == approx(moved, abs=1e-6)


def test_fitting_finds_the_one_direction_that_matters():
    x, direction = sample(60, 4)[0], np.array([1, -1, 1, 1]) / 2
    gp = fitted(plain(Prior(rotated=True), x, np.sin(4 * x @ direction)), 30)
    assert abs(gp.directions[:, 0] @ direction) > 0.99


def test_the_warp_sharpens_for_values_that_span_decades_but_not_for_ties():
    (x, y), prior = sample(50, 2), Prior(log_offset=0)
    assert fitted(plain(prior, x, np.expm1(6 * y)), 30).warp.offset < 0.1
    assert fitted(plain(prior, x, np.maximum(y - np.median(y), 0)), 30).warp.offset > 1e-3


@pytest.mark.parametrize("offset", [0.01, 1.0, 1e9])
def test_the_warp_has_an_inverse_and_its_slope(offset):
    warp, y = Warp(-3.0, 5.0, offset), np.array([-3.0, 0.0, 400.0])
    assert warp.inverse(warp(y)) == approx(y)
    assert (warp(y + 1e-6) - warp(y)) * warp.slope(warp(y)) == approx([1e-6] * 3, rel=1e-3)


def test_equal_rows_break_nothing():
    x, y = sample(5, 2)
    gp = replace(plain(Prior(), np.tile(x, (8, 1)), np.tile(y, 8)), theta=np.array([3.0, 3.0, -40.0]))
    assert Prediction(gp, x).unwarped() == approx(y, abs=0.01)


def test_a_firm_weight_stays_at_its_centre_in_typical_units():
    x, _ = sample(20, 2)
    feature = lambda x: np.sin(9 * x[:, :1])  # noqa: E731
    y = feature(x)[:, 0]
    gp = plain(Prior(), x, y, mean=Mean(feature, (0.0, 1e12), (0.0, 1 / Warp.of(y).typical)))
    far = np.array([[3.0, 3.0], [-2.0, 5.0]])
    assert Prediction(gp, far).unwarped() == approx(feature(far)[:, 0], abs=1e-6)
    assert gp.mean_at(far) == approx(Prediction(gp, far).mean)


def test_the_gradient_holds_for_the_lengthscales_of_descriptors():
    table = np.random.default_rng(0).normal(size=(5, 3))
    hyperprior = Prior(Matern() + trend(-2), log_noise=-4).on(Domain((5, 0), (False, True), (table.tobytes(), b"")))
    x, y = sample(25, 2)
    gp = GP(hyperprior, hyperprior.centre + 0.2, x, y, Warp.of(y), np.ones(25), x[0])
    assert gp.theta[hyperprior.lengthscales].shape == (5,)
    assert derivatives(gp)[0] == approx(differences(lambda t: loss(replace(gp, theta=t)), gp.theta), abs=1e-4)
