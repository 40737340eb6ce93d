"""Defining a study from the user's arguments."""

import secrets
from collections.abc import Mapping
from dataclasses import asdict
from numbers import Real
from typing import Any

from gasbfo.colony.settings import Settings, resolve
from gasbfo.counts import whole
from gasbfo.redaction import blank
from gasbfo.space.goals import Goals
from gasbfo.space.messages import shown
from gasbfo.space.space import Space
from gasbfo.store.definition import Definition
from gasbfo.store.steps import MOST_STEPS
from gasbfo.store.trial import Point


def define(
    space: Space, goals: Goals, *, budget: Any, seed: Any, strategy: Any, x0: Any, description: Any, steps: Any
) -> Definition:
    """A new study's definition. Every bad argument is refused here, before a file is touched."""
    if not isinstance(description, str | None):
        raise TypeError(f"description must be text, not {shown(description)}")
    settings = settings_of(strategy)
    definition = Definition(
        id=secrets.token_hex(8),
        space=space,
        goals=goals,
        seed=secrets.randbits(32) if seed is None else whole("seed", seed, 0),
        budget=None if budget is None else whole("budget", budget, 1),
        strategy=strategy if isinstance(strategy, str) else asdict(settings),
        description=description and blank(description),
        x0=_starts(space, x0),
        steps=checked_steps(steps, goals),
    )
    if definition.budget is not None and len(definition.x0) > definition.budget:
        raise ValueError(f"x0 has {len(definition.x0)} points, which is more than the budget of {budget}")
    return definition


def checked_steps(steps: Any, goals: Goals) -> int | None:
    if steps is not None and len(goals.names) > 1:
        raise ValueError("steps needs a single objective, as a trial that is behind in one may still lead in another")
    return None if steps is None else whole("steps", steps, 1, MOST_STEPS)


def settings_of(strategy: Any) -> Settings:
    """The settings that a user's `strategy` stands for. A table varies the default, or the "preset" that it names."""
    if not isinstance(strategy, Mapping):
        return resolve(strategy)
    changes = dict(strategy)
    return resolve(asdict(resolve(changes.pop("preset", "default"))) | changes)


def _starts(space: Space, x0: Any) -> list[Point]:
    if x0 is None:
        return []
    if hasattr(x0, "columns") and hasattr(x0, "to_dict"):
        x0 = x0.to_dict("records")
    x0 = x0.tolist() if hasattr(x0, "ndim") and not hasattr(x0, "keys") else x0
    several = not isinstance(x0, Real | str) and not hasattr(x0, "keys")
    points = list(x0) if several else [x0]
    scalars = points and not all(hasattr(point, "__len__") and not isinstance(point, str) for point in points)
    if several and scalars and len(space.names) > 1:
        points = [points]
    try:
        checked = [space.check(space.at_full_level(point)) for point in points]
    except (ValueError, TypeError) as error:
        raise type(error)(f"x0: {error}") from None
    for point in checked:
        if broken := space.broken(point):
            raise ValueError(f"x0: the point {shown(point)} breaks the constraint {broken[0]!r}")
    return checked
