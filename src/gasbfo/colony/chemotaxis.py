"""Run and tumble (Eqs. 5, 6 and 12), for all N agents at once. Vectors are rows of (N, d) arrays."""

import numpy as np

from gasbfo.arrays import Bools, Floats
from gasbfo.colony.settings import Settings


def unit(vectors: Floats) -> Floats:
    """Rows scaled to length 1; zero rows stay zero."""
    return vectors / np.maximum(np.sqrt((vectors * vectors).sum(1, keepdims=True)), 1e-150)


def agreement(pull: Floats, gradient: Floats) -> Floats:
    """Eq. 12: the cosine between the field's pull and the surrogate's descent."""
    return -(unit(pull) * unit(gradient)).sum(1)


def run_direction(pull: Floats, gradient: Floats, attraction: float) -> Floats:
    """Eq. 5."""
    return unit(attraction * unit(pull) - unit(gradient))


def tumble_probability(agreed: Floats, settings: Settings) -> Floats:
    """Eq. 6."""
    return settings.min_tumble + (settings.max_tumble - settings.min_tumble) * (1 - agreed.clip(0, 1))


def directions(pull: Floats, gradient: Floats, settings: Settings, rng: np.random.Generator) -> tuple[Floats, Bools]:
    """Each agent's unit direction, and whether the hallucination guard fired for it."""
    pulled = pull.any(1)
    agreed = np.where(pulled, agreement(pull, gradient), 1.0)
    guarded = (agreed < settings.min_agreement) & settings.guard
    run = run_direction(pull, gradient, settings.attraction)
    has_slope = np.abs(run).sum(1) > 0
    tumbles = guarded | (rng.random(len(run)) < tumble_probability(agreed, settings)) | ~has_slope
    new_directions = unit(rng.standard_normal(run.shape))
    return np.where(tumbles[:, None], new_directions, run), guarded


def step_length(progress: float, d: int, first: float, last: float) -> float:
    """Decays geometrically as the budget is spent."""
    return d**0.5 * first * (last / first) ** progress


def reflect(x: Floats) -> Floats:
    """Fold points back into the unit box at its walls."""
    return 1 - np.abs(x % 2 - 1)
