import numpy as np
import pytest
from pytest import approx
from scipy.stats import norm
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import ConstantKernel, Matern

from gasbfo.surrogate.acquisition import log_expected_improvement
from gasbfo.surrogate.fitting import derivatives, fit, loss
from gasbfo.surrogate.gp import GP
from gasbfo.surrogate.kernel import Kernel, Prior

PRIORS = [
    Prior(),
    Prior(nugget=-4, warp=0, rotation=0.5),
    Prior(nugget=-4, trend=-2, warp=0, rotation=0.5),
    Prior(nugget=-4, trend=-2, additive=-1),
]


def sample(n, d, seed=0):
    x = np.random.default_rng(seed).random((n, d))
    y = np.sin(3 * x[:, 0]) + x[:, 0] * x[:, -1] + ((x - 0.3) ** 2).sum(1)
    return x, y - y.min()


def model(prior, labels=(0, 0, 0)):
    kernel, (x, y) = Kernel(np.array(labels), prior), sample(25, len(labels))
    return GP(kernel, kernel.centre + 0.3 * np.random.default_rng(1).normal(size=len(kernel.centre)), x, y, x[0], 0.7)


def differences(f, at, step=1e-5):
    return np.array([(f(at + e) - f(at - e)) / (2 * step) for e in step * np.eye(len(at))])


def test_eqs_2_and_3_agree_with_scikit_learn():
    (x, y), q, lengths = sample(30, 3), sample(20, 3, seed=1)[0], [0.3, 0.8, 1.5]
    ours = GP(Kernel(np.zeros(3, int)), np.log([*lengths, 1e-4]), x, y)
    # A constant of very large variance stands for our estimated mean.
    kernel = ours.variance * (Matern(lengths, nu=2.5) + ConstantKernel(1e6))
    theirs = GaussianProcessRegressor(kernel, alpha=1e-4 * ours.variance, optimizer=None).fit(x, y)
    assert np.array(ours.predict(q)) == approx(np.array(theirs.predict(q, return_std=True)), abs=1e-5)


@pytest.mark.parametrize("prior", PRIORS[:3])
def test_the_means_derivatives_agree_with_finite_differences(prior):
    gp, q = model(prior), np.array([0.4, 0.7, 0.2])
    assert gp.gradient(q[None])[0] == approx(differences(lambda u: gp.predict(u[None])[0][0], q), abs=1e-6)
    assert gp.hessian(q) == approx(differences(lambda u: gp.gradient(u[None])[0], q), abs=1e-5)


@pytest.mark.parametrize("prior", PRIORS)
@pytest.mark.parametrize("labels", [(0, 0, 0), (0, 3, 0, 0)])
def test_the_likelihoods_gradient_agrees_with_finite_differences(prior, labels):
    gp = model(prior, labels)
    gradient, curvature = derivatives(gp)
    assert gradient == approx(differences(lambda theta: loss(gp.refitted(theta)), gp.theta), abs=1e-4)
    assert np.linalg.eigvalsh(curvature).min() > 0


def test_surprises_are_the_residuals_of_models_without_each_point():
    gp = model(Prior(nugget=-4))
    without = GP(gp.kernel, gp.theta, gp.x[1:], gp.y[1:], gp.origin, gp.unit)
    assert gp.surprises()[0][0] == approx(gp.y[0] - without.predict(gp.x[:1])[0][0])


def test_fitting_finds_the_one_direction_that_matters():
    x, direction = sample(60, 4)[0], np.array([1, -1, 1, 1]) / 2
    gp = fit(Kernel(np.zeros(4, int), Prior(rotation=0.5)), x, np.sin(4 * x @ direction), steps=30)
    assert abs(gp.directions[:, 0] @ direction) > 0.99


def test_the_warp_sharpens_for_values_that_span_decades_but_not_for_ties():
    (x, y), kernel = sample(50, 2), Kernel(np.zeros(2, int), Prior(warp=0))
    assert fit(kernel, x, np.expm1(6 * y) / np.median(np.expm1(6 * y)), steps=30).offset < 0.1
    assert fit(kernel, x, np.maximum(y - np.median(y), 0), steps=30).offset > 1e-3


def test_equal_rows_break_nothing():
    x, y = sample(5, 2)
    gp = GP(Kernel(np.zeros(2, int)), np.array([3.0, 3.0, -40.0]), np.tile(x, (8, 1)), np.tile(y, 8))
    assert gp.predict(x)[0] == approx(y, abs=0.01)


def test_log_expected_improvement_matches_the_formula_and_keeps_its_order_far_out():
    mean = np.linspace(-3, 8, 12)
    z = (1 - mean) / 2
    assert np.exp(log_expected_improvement(mean, np.full(12, 2.0), 1.0)) == approx(2 * (norm.pdf(z) + z * norm.cdf(z)))
    assert (np.diff(log_expected_improvement(np.geomspace(10, 1e8, 20), np.ones(20), 0.0)) < 0).all()
