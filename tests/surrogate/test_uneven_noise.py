import numpy as np
import pytest

from gasbfo.surrogate.fitting import derivatives, loss
from gasbfo.surrogate.gp import GP
from gasbfo.surrogate.kernel import Kernel, Prior

RNG = np.random.default_rng(0)
X, Y, Q, SHARES = RNG.random((20, 3)), RNG.random(20), RNG.random((6, 3)), RNG.uniform(0.2, 5, 20)
KERNEL = Kernel(np.array([0, 0, 3]), Prior(nugget=-2.0, trend=-1.0, additive=-1.0))


def test_half_the_noise_is_worth_two_results():
    twice = GP(KERNEL, KERNEL.centre, np.vstack([X, X]), np.append(Y, Y))
    halved = GP(KERNEL, KERNEL.centre, X, Y, shares=np.full(20, 0.5))
    assert halved.predict(Q)[0] == pytest.approx(twice.predict(Q)[0])


def test_the_joint_covariance_says_how_a_new_result_moves_the_mean():
    model = GP(KERNEL, KERNEL.centre, X, Y, shares=SHARES)
    mean, sd, covariance = model.joint(Q, 2)
    after = GP(KERNEL, KERNEL.centre, np.vstack([X, Q[1]]), np.append(Y, mean[1] + 1), shares=np.append(SHARES, 1))
    assert after.predict(Q)[0] - mean == pytest.approx(covariance[:, 1] / (sd[1] ** 2 + model.noise**2), abs=1e-6)


def test_the_likelihoods_gradient_heeds_the_shares():
    model = GP(KERNEL, KERNEL.centre, X, Y, shares=SHARES)
    nudges = 1e-5 * np.eye(len(model.theta))
    slopes = [(loss(model.refitted(model.theta + h)) - loss(model.refitted(model.theta - h))) / 2e-5 for h in nudges]
    assert derivatives(model)[0] == pytest.approx(slopes, abs=1e-5)
