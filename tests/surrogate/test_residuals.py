"""Residuals in few coordinates, and the model of them."""

import numpy as np
import pytest

from gasbfo.domain import Domain
from gasbfo.surrogate import residuals
from gasbfo.surrogate.calibration.model import VectorModel


def table_of(vectors):
    table = residuals.ResidualTable(np.ones(500))
    for vector in vectors:
        table.append(vector)
    return table.residuals.coordinates


def test_coordinates_keep_lengths_and_angles():
    vectors = np.random.default_rng(0).normal(size=(9, 3)) @ np.random.default_rng(1).normal(size=(3, 500))
    coordinates = table_of([None, *vectors])
    assert coordinates.shape == (10, 4)
    assert np.isnan(coordinates[0]).all()
    assert coordinates[1:] @ coordinates[1:].T == pytest.approx(vectors @ vectors.T)


def test_a_full_basis_still_keeps_lengths(monkeypatch):
    monkeypatch.setattr(residuals, "MOST_DIRECTIONS", 4)
    vectors = np.random.default_rng(0).normal(size=(9, 500))
    coordinates = table_of(vectors)
    assert coordinates.shape == (9, 5)
    assert np.linalg.norm(coordinates, axis=1) == pytest.approx(np.linalg.norm(vectors, axis=1))


def test_the_models_slopes_are_those_of_its_predictions():
    x = np.random.default_rng(0).random((14, 3))
    y = np.sin(x @ np.random.default_rng(1).normal(size=(2, 3, 5)) * 3)
    model, at, steps = VectorModel(Domain.of(0, 0, 0), x, y), np.array([[0.3, 0.6, 0.4]]), 1e-4 * np.eye(3)
    (_, *slopes), ahead, behind = model.linearised(at), model.predict(at + steps), model.predict(at - steps)
    for slope, up, down in zip(slopes, ahead, behind, strict=True):
        assert slope[:, 0] == pytest.approx((up - down) / 2e-4, abs=1e-4)
    weights, _ = model.slopes_at(at[0])
    assert weights @ y[0] == pytest.approx(slopes[0][0, 0] @ model.directions[0], abs=1e-6)
