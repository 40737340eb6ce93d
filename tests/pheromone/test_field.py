import math

import numpy as np
from pytest import approx
from scipy.optimize import approx_fprime

from gasbfo.pheromone.emission import Region
from gasbfo.pheromone.field import Field

FIELD = Field([Region((0.2, 0.1), 0.5, 0.6), Region((0.5, 0.7), 0.1, 0.4)], 2)


def test_eq4_is_a_sum_of_gaussian_bumps():
    # The point is one lengthscale from the first centre, and two from the second.
    assert FIELD.value(np.array([[0.5, 0.5]])) == approx([0.6 * math.exp(-0.5) + 0.4 * math.exp(-2)])


def test_the_pull_is_the_gradient():
    for x in np.random.default_rng(0).random((10, 2)):
        assert FIELD.pull(x[None])[0] == approx(approx_fprime(x, lambda u: FIELD.value(u[None])[0]), abs=1e-5)


def test_an_empty_or_faint_field_does_not_pull():
    far = np.array([[0.9, 0.9]])
    assert not Field([], 2).pull(far).any()
    assert not Field([Region((0.1, 0.1), 0.1, 0.6)], 2).pull(far).any()
