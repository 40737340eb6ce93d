import numpy as np
from scipy.special import ndtr

from gasbfo.domain import Domain
from gasbfo.gp.regression import Prediction
from gasbfo.surrogate.constraints import REGION
from gasbfo.surrogate.fitter import Fitter
from gasbfo.surrogate.training import TrainingSet


def fitted(x, bad, steps=10):
    fits, labels = {}, TrainingSet.of(x, np.where(bad, 1.0, -1.0))
    for size in range(1, steps + 1):
        model = Fitter(Domain.of(*[0] * x.shape[1]), 1, size, fits).classify("region", REGION, labels)
    return model


def chance(model, x):
    latent = Prediction(model, x)
    return ndtr(latent.mean / np.hypot(latent.sd, model.noise))


def test_one_label_gives_the_exact_posterior():
    x = np.array([[0.5]])
    latent = Prediction(fitted(x, np.array([False]), steps=1), x)
    hidden = np.random.default_rng(0).normal(0, 2**0.5, 400_000)  # the kernel's variance and the constant's
    expected = [hidden[hidden < 0].mean(), hidden[hidden < 0].std()]
    assert np.allclose([*latent.mean, *latent.sd], expected, atol=0.01)


def test_it_finds_the_one_parameter_that_decides():
    x, fresh = np.random.default_rng(0).random((2, 60, 6))
    model = fitted(x, x[:, 2] > 0.6)
    assert model.theta[:6].argmin() == 2
    assert ((chance(model, fresh) > 0.5) == (fresh[:, 2] > 0.6)).mean() > 0.9
    assert model.stray == 0


def test_strays_are_told_from_a_region():
    rng = np.random.default_rng(1)
    x = rng.random((100, 2))
    model = fitted(x, (x[:, 0] > 0.7) | (rng.random(100) < 0.2))
    assert 0.1 <= model.stray <= 0.3
    assert chance(model, x[x[:, 0] < 0.5]).max() < 0.5 < chance(model, x[x[:, 0] > 0.85]).min()
