import numpy as np
from colony_runs import archive
from pytest import approx

from gasbfo import Choice
from gasbfo.domain import Domain
from gasbfo.gp.prior import Prior
from gasbfo.space.space import Space
from gasbfo.surrogate.fitter import Fitter
from gasbfo.surrogate.observations import Observations
from gasbfo.surrogate.surrogate import Surrogate
from gasbfo.surrogate.training import TrainingSet

X = np.random.default_rng(0).random((40, 2))


def fit(y, g=None, fitter=None):
    observations = Observations(archive(X, y, 2, g=g))
    data = [observations.objective(j) for j in range(observations.archive.y.shape[1])]
    return Surrogate.fit(fitter or Fitter(Domain.of(0, 0), 10), "test", Prior(), data, X[0], limited_by=observations)


def test_one_surrogate_predicts_objectives_limits_and_failure():
    y = np.column_stack([1e3 * X[:, 0], 7 - X[:, 0] * X[:, 1]])
    g = X[:, 0] - 0.5
    y[X[:, 1] > 0.7], g[X[:, 1] > 0.7] = np.nan, np.nan
    posterior = fit(y, g).predict(np.array([[0.3, 0.3], [0.8, 0.2], [0.3, 0.95]]))
    assert posterior.objectives[0].unwarped()[:2] == approx([300, 800], rel=0.01)
    assert posterior.objectives[1].unwarped()[:2] == approx([6.91, 6.84], abs=0.01)
    assert (posterior.violation > 0).tolist() == [[False, False], [True, False], [False, True]]


def test_pending_points_lower_the_uncertainty_and_leave_the_noise():
    surrogate = fit(X.sum(1) + np.random.default_rng(1).normal(0, 0.3, len(X)))
    pending = np.tile([0.9, 0.9], (30, 1))
    conditioned = surrogate.condition_on(pending)
    before, after = (each.predict(pending[:1]).objective for each in (surrogate, conditioned))
    assert after.unwarped() == approx(before.unwarped())
    assert after.sd < 0.8 * before.sd
    assert conditioned.objective.noise == surrogate.objective.noise


def test_no_fantasy_beats_the_incumbent():
    conditioned = fit(X.sum(1)).condition_on(np.zeros((1, 2)), incumbent=0.5)
    assert conditioned.objective.y[-1] == 0.5


def test_hyperparameters_move_only_with_new_results():
    fits, y = {}, np.sin(5 * X[:, 0])
    first, again, later = (
        fit(y, fitter=Fitter(Domain.of(0, 0), 1, size, fits)).objective.theta for size in (40, 40, 41)
    )
    assert (first == again).all()
    assert (first != later).any()


def test_training_sets_keep_the_first_and_the_nearest():
    data = TrainingSet.of(np.arange(100.0)[:, None], np.zeros(100))
    assert data.abridged(6).rows.tolist() == [0, 1, 2, 3, 51, 99]
    assert data.around(np.array([99.0]), 4).rows.tolist() == [99, 98, 97, 0]
    assert data.thinned(30, 50, np.array([1])).rows.tolist() == [0, 30, 60, 90]


def test_thinning_keeps_every_label_of_a_long_list():
    data = TrainingSet.of((np.arange(100.0)[:, None] + 0.5) / 100, np.zeros(100))
    assert len(data.thinned(0.05, 200, Space({"label": Choice([f"L{i}" for i in range(100)])}).box().stretch)) == 100
