"""All of a space's constraints, as a function of positions in the unit box."""

from collections.abc import Mapping, Sequence
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from gasbfo.arrays import Bools, Floats, Ints
from gasbfo.space.axes import Axis
from gasbfo.space.conditions import Conditions
from gasbfo.space.constraints.forms import Columns, Constraint, Function
from gasbfo.space.constraints.rounding import leeway
from gasbfo.space.parameters import Float, Int

PROBES = 256
TYPED = 1e4  # an equality holds this much less exactly in a point that a person gives: to seven digits
ON_INTEGERS = 0.1 / TYPED  # the most rounding error in a constraint on integers, so that a miss by 1 always shows


class Rows(NamedTuple):
    """What is known of the k residuals."""

    owner: Ints  # the constraint that each belongs to
    equality: Bools
    rounding: Floats  # a residual this small is rounding error


class Feasibility:
    """Inequalities must hold exactly, and equalities up to rounding."""

    def __init__(self, axes: Mapping[str, Axis], conditions: Conditions, constraints: Sequence[Constraint]) -> None:
        self.constraints = constraints
        self.calls_functions = any(isinstance(each, Function) for each in constraints)
        named = {name for each in constraints for name in each.names}
        self._used = [(j, name, axis) for j, (name, axis) in enumerate(axes.items()) if name in named]
        self.involved = np.array([name in named for name in axes])
        self._axes, self._names = axes, list(axes)
        self._conditions = conditions
        self._fixed: Mapping[str, Any] = {}

    def holding(self, fixed: Mapping[str, Any]) -> Feasibility:
        """The same constraints, with some parameters at exactly these values rather than at their positions."""
        self.rows  # noqa: B018  (measured over the whole space)
        held = copy(self)
        held._fixed = fixed
        return held

    def residuals(self, u: Floats) -> Floats:
        """(m, k), on the very values that the objective would receive. Undefined ones are NaN."""
        columns = {name: axis.values(u[:, j]) for j, name, axis in self._used}
        for name in self._fixed.keys() & columns.keys():
            columns[name].fill(self._fixed[name])
        return self._evaluate(columns, self._conditions.active(u))

    def _evaluate(self, columns: Columns, active: Bools) -> Floats:
        with np.errstate(all="ignore"):
            return np.hstack([each.residuals(columns, active) for each in self.constraints])

    @cached_property
    def rows(self) -> Rows:
        """Rounding is judged against each residual's own scale, measured on fixed points, so units do not matter."""
        probed = self.residuals(np.random.default_rng(0).random((PROBES, len(self._names)))).T
        sizes = [np.sort(size[np.isfinite(size) & (size > 0)]) for size in np.abs(probed)]
        rounding = 1e-11 * np.array([size[len(size) // 10] if len(size) else 0.0 for size in sizes])
        described = [each.rows() for each in self.constraints]
        target = np.concatenate([targets for _, targets in described])
        # a + b <= 1 with a + b >= 1 is an equality, and cannot be held more exactly than one.
        seen = {(column + 0.0).tobytes() for column in probed if len(np.unique(column)) > PROBES // 2}
        opposed = np.array([(0.0 - column).tobytes() in seen for column in probed], dtype=bool)
        owner = np.repeat(np.arange(len(described)), [len(flags) for flags, _ in described])
        rounding = np.where(target > 0, np.clip(rounding, 1e-15 * target, 1e-9 * target), rounding)
        whole = [all(isinstance(self._axes[name].parameter, Int) for name in each.names) for each in self.constraints]
        return Rows(
            owner=owner,
            equality=np.concatenate([flags for flags, _ in described]).astype(bool) | opposed,
            rounding=np.where(np.array(whole)[owner], np.minimum(rounding, ON_INTEGERS), rounding),
        )

    def met(self, residuals: Floats) -> Bools:
        """(m, k)"""
        return np.where(self.rows.equality, np.abs(residuals) <= self.rows.rounding, residuals <= 0)

    def holds(self, u: Floats) -> Bools:
        """(m,) whether the points u (m, d) meet every constraint."""
        return self.all_met(self.residuals(u))

    def all_met(self, residuals: Floats) -> Bools:
        """(m,)"""
        return np.asarray(self.met(residuals).all(axis=1))

    def labels(self, rows: Bools) -> list[str]:
        return [self.constraints[i].label for i in np.unique(self.rows.owner[rows]).tolist()]

    def typed_hold(self, columns: Columns, active: Bools) -> Bools:
        """(m,) whether `broken` would find nothing, for each of m points."""
        residuals = self._evaluate(columns, active)
        return np.asarray(((self._typed_excess(residuals) <= 0) & ~_is_tie(residuals)).all(1))

    def _typed_excess(self, residuals: Floats) -> Floats:
        rows = self.rows
        return np.where(rows.equality, np.abs(residuals) - TYPED * rows.rounding, residuals - 1e-2 * rows.rounding)

    def broken(self, params: Mapping[str, Any], measured: bool) -> list[str]:
        """For points that people give, which may have been typed with fewer digits than we hold ourselves to."""
        rows = self.rows
        residuals = self._evaluate(*self._one(params))[0]
        excess = self._typed_excess(residuals)
        met = excess <= 0
        if measured:
            for i in np.unique(rows.owner[~met]).tolist():
                own = rows.owner == i
                met[own] |= excess[own] < self._leeway(self.constraints[i], params, residuals[own])
        return self.labels(~met | _is_tie(residuals))

    def _leeway(self, constraint: Constraint, params: Mapping[str, Any], residuals: Floats) -> Floats:
        """Only Floats are ever rounded, and not to beyond their bounds."""
        declared = {name: self._axes[name].parameter for name in constraint.names if name in params}
        reals = {name: parameter for name, parameter in declared.items() if isinstance(parameter, Float)}

        def moved(name: str, value: float) -> Floats:
            inside = min(max(value, reals[name].low), reals[name].high)
            return constraint.residuals(*self._one({**params, name: inside}))[0]

        return leeway({name: float(params[name]) for name in reals}, residuals, moved)

    def _one(self, params: Mapping[str, Any]) -> tuple[Columns, Bools]:
        """A point, as constraints take it."""
        columns = {
            name: np.fromiter([params[name]], dtype=object) if name in params else axis.values(np.zeros(1))
            for _, name, axis in self._used
        }
        return columns, np.array([[name in params for name in self._names]])


def _is_tie(residuals: Floats) -> Bools:
    """Where equal sides break a strict inequality."""
    return (residuals > 0) & (residuals < 1e-290)
