"""What a study is about, and what that makes of each trial."""

import dataclasses
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from gasbfo.space.descriptors import Descriptors
from gasbfo.space.goals import Goals
from gasbfo.space.marks import Mark, Marks, first_changed
from gasbfo.space.parameters import Choice
from gasbfo.space.plain import Opaque
from gasbfo.space.space import Space
from gasbfo.store.trial import Point, Trial

_TRIAL = msgspec.json.Decoder(Trial)


class Unstorable(NamedTuple):
    """What this process knows and a file cannot hold: choices that are objects, and constraints that are functions."""

    space: Space | None = None
    functions: Sequence[Any] = ()
    marks: Marks = frozendict()


class Attachment(NamedTuple):
    """A table that is stored beside the definition, and read only by those who need it."""

    name: str
    digest: str  # of its content, under which that is stored
    rows: int
    origin: str  # a digest of the file that it was read from, if that can tell whether to read it again


def as_stored(plain: Any) -> bytes:
    """Plain data in a form that compares equal before and after storage."""
    return msgspec.json.encode(plain)


@dataclasses.dataclass(frozen=True, eq=False)
class Definition:
    id: str
    space: Space
    goals: Goals
    seed: int
    budget: int | None
    strategy: str | dict[str, Any]  # a preset's name, or the fields of the settings
    description: str | None
    x0: list[Point]
    marks: Marks = frozendict()  # of the choices that are objects, as they were first seen
    related: tuple[Attachment, ...] = ()
    candidates: Attachment | None = None
    steps: int | None = None  # in a full evaluation, if trials report as they go

    def to_plain(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in self.__dataclass_fields__}
        x0 = [self.space.params_to_plain(point) for point in self.x0]
        marks = {"marks": dict(self.marks)}
        return fields | {"space": self.space.to_plain(), "goals": self.goals.to_plain(), "x0": x0} | marks

    def dump(self) -> str:
        return as_stored(self.to_plain()).decode()

    @classmethod
    def load(cls, record: str) -> Definition:
        fields: dict[str, Any] = msgspec.json.decode(record, type=dict)
        space = Space.from_plain(fields["space"])
        x0 = [space.params_from_plain(point) for point in fields["x0"]]
        fields.update(space=space, goals=Goals.from_plain(fields["goals"]).bind(space), x0=x0)
        marks = {name: [Mark(*pair) for pair in pairs] for name, pairs in fields.pop("marks", {}).items()}
        related = tuple(Attachment(*each) for each in fields.pop("related", ()))
        candidates = fields.pop("candidates", None)
        return cls(**fields, marks=marks, related=related, candidates=candidates and Attachment(*candidates))

    @property
    def attachments(self) -> list[Attachment]:
        return [*self.related, *filter(None, [self.candidates])]

    def changed_choice(self, marks: Marks) -> tuple[str, int] | None:
        """The first parameter and level at which these are the marks of another object than the study's."""
        levels = ((name, first_changed(self.marks.get(name, ()), own)) for name, own in marks.items())
        return next(((name, level) for name, level in levels if level is not None), None)

    def described(self, tables: Mapping[str, Descriptors]) -> Definition:
        """With these model-labelled descriptors."""
        space = self.space.described(tables)
        return self if space is self.space else dataclasses.replace(self, space=space, goals=self.goals.bind(space))

    def revived(self, own: Unstorable) -> Definition:
        """A loaded definition with this process's own objects, as far as they fit it."""
        declared = own.space and own.space.described(self.space.tables)  # a model may have given some since
        alike = declared and as_stored(declared.to_plain()) == as_stored(self.space.to_plain())
        if declared and alike and not self.changed_choice(own.marks):
            space = declared
        elif own.functions and self.space.missing_functions and (own.space or self.space).names == self.space.names:
            space = Space(self.space, own.functions)
        else:
            return self
        x0 = [space.params_from_plain(self.space.params_to_plain(point)) for point in self.x0]
        return dataclasses.replace(self, space=space, goals=self.goals.bind(space), x0=x0)

    def dump_trial(self, trial: Trial) -> str:
        convert = self.space.params_to_plain
        return as_stored(
            replace(trial, point=convert(trial.point), asked=trial.asked and convert(trial.asked))
        ).decode()

    def load_trial(self, record: str) -> Trial:
        trial, convert = _TRIAL.decode(record), self.space.params_from_plain
        return replace(trial, point=convert(trial.point), asked=trial.asked and convert(trial.asked))

    @property
    def metrics(self) -> tuple[str, ...]:
        """The metrics that must be measured: for the objectives, then for constraints, then for other formulas."""
        return self.goals.measured

    @cached_property
    def _stand_ins(self) -> list[str]:
        choices = {name: p.choices for name, p in self.space.parameters.items() if isinstance(p, Choice)}
        return [name for name, values in choices.items() if any(isinstance(value, Opaque) for value in values)]

    def require_whole(self) -> None:
        """Refuse to go on without the Python objects that the file could not hold."""
        if self.space.missing_functions:
            self.space.box()  # says what is missing
        if self._stand_ins:
            raise ValueError(
                f"The choices of {self._stand_ins[0]!r} are Python objects, which cannot be stored. "
                "Open the study with Study(space, storage=...)."
            )

    def told(self, params: Any) -> Point:
        """A point that was evaluated. It may lie outside the bounds or off the steps."""
        return self.space.check(params, outside=True)

    def amend(self, point: Point, params: Any) -> Point:
        """`point` with the values that `params` names, or else all of `params`."""
        if params is None:
            return point
        kept = {name: value for name, value in point.items() if name in self.space.axes}
        return self.told(kept | dict(params) if hasattr(params, "keys") else params)

    def inside(self, point: Point) -> bool:
        """Whether a point is within today's bounds and choices."""
        for name, parameter in self.space.parameters.items():
            if name in point and not isinstance(parameter, Choice):
                value: Any = point[name]
                if not (isinstance(value, float | int) and parameter.low <= value <= parameter.high):
                    return False
        return self.space.encodable(point)

    def allows(self, point: Point) -> bool:
        """Whether a point may be asked for."""
        return self.inside(point) and not self.space.broken(point)

    def admits(self, trial: Trial) -> bool:
        """As `allows`, for a trial's point. If it was measured, it need hold only within its own rounding."""
        return self.inside(trial.point) and not self.space.broken(trial.point, measured=_is_measured(trial))

    def informs(self, trial: Trial) -> bool:
        """Whether the search can learn from a trial, which may date from another space or other goals."""
        lacks_all = trial.state == "complete" and self.metrics and trial.metrics.keys().isdisjoint(self.metrics)
        is_blank = trial.state == "pruned" and not (trial.reports and self.steps)
        return not (lacks_all or is_blank) and self.space.encodable(trial.point)

    @property
    def has_cheap_trials(self) -> bool:
        """Whether a trial may cost less than a full evaluation."""
        return bool(self.steps or self.space.fidelity)

    def level_cost(self, point: Point) -> float:
        """What an evaluation at this point's fidelity costs, if it runs to its end."""
        levels = self.space.fidelity
        return levels.cost(point.get(levels.name, levels.full)) if levels else 1.0

    def cost(self, trial: Trial) -> float:
        """One that was cut short pays for its steps. One that ended itself early was a full evaluation."""
        if self.steps and trial.reports and trial.state in ("pruned", "failed"):
            done = max(trial.reports) + (0 in trial.reports)  # steps may count from 0
            return self.level_cost(trial.point) * min(done / self.steps, 1.0)
        return self.level_cost(trial.point)

    def judge(self, trial: Trial) -> Trial:
        """The trial with the formulas' values, `waits_for`, `value`, `feasible` and `cost` that this gives it."""
        if trial.state == "dropped":
            return replace(trial, feasible=False)
        trial = replace(trial, cost=self.cost(trial))
        if trial.state != "complete":
            return replace(trial, feasible=False, value=None, waits_for=())
        metrics = self.goals.with_formulas(trial.point, trial.metrics)
        trial = replace(trial, metrics=metrics, waits_for=tuple(name for name in self.metrics if name not in metrics))
        # Without the constraint functions, only a point that the search proposed is known to meet them.
        unchecked = self.space.missing_functions and _is_measured(trial)
        feasible = not (unchecked or trial.is_cheap) and self.goals.can_judge(metrics) and self.admits(trial)
        if feasible and self.goals.constraints:
            feasible = bool((self.goals.violations(trial.point, trial.metrics) <= 0).all())
        value = trial.metrics.get(self.goals.names[0]) if len(self.goals.names) == 1 else None
        return replace(trial, feasible=feasible, value=value)


def _is_measured(trial: Trial) -> bool:
    """Whether its point was told, rather than proposed by the search."""
    return trial.asked_at is None or trial.asked is not None
