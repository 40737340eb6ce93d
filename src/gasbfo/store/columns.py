"""What a table's headings mean, as people and other tools spell them."""

import difflib
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Self

from gasbfo.space.space import Space
from gasbfo.store.definition import Definition
from gasbfo.store.table_out import FORECAST, NOTE, Headings, headings
from gasbfo.store.units import same_unit

Role = tuple[str, str]  # ("parameter" | "metric" | "error" | "own", name)

# What Optuna, scikit-learn, MLflow, Ray Tune, W&B and TensorBoard put before a name.
_PREFIXES = {
    "parameter": re.compile(r"(?i)(?:h?params?|(?:hyper)?parameters?|config|hp)[_./: ]+(.+)"),
    "metric": re.compile(r"(?i)(?:values|metrics?|user_attrs|summary|last_result|mean_test)[_./: ]+(.+)"),
}
_NOTES = ("", "note", "notes", "comment", "comments")
_STATES = ("state", "status", "trialstate", "trialstatus", "runstate", "runstatus", "jobstate", "jobstatus")
_BOOKKEEPING = ("feasible", "source", "finished")  # ours only beside a trial's number
_YIELDED = re.compile(r"(?i)^(?:trial_)+")  # what a heading of ours begins with if a user's name took its place
_LONGEST = 300  # characters of a heading that is taken apart
_LAST_BRACKET = re.compile(r"(.+?)\s*(?:\[([^\[\]]*)\]|\(((?:[^()]|\([^()]*\))*)\))", re.DOTALL)
_BEFORE_UNIT = re.compile(r"\s+in\s+|\s*[/,_]\s*|\s+|(?=%)")


class Column(NamedTuple):
    role: Role
    units: tuple[str, ...] = ()  # the brackets after its name, of which one should be its unit
    prefixed: bool = False  # named by another tool


def fold(text: str) -> str:
    """A name without letter case and separators."""
    return re.sub(r"[\s_.\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", text)).casefold()


def is_note(heading: str) -> bool:
    return fold(heading) in _NOTES


def note_name(heading: str) -> str | None:
    """The name of the trial's note that a column holds, if it holds one."""
    own = _YIELDED.sub("", heading)
    name = own[len(NOTE) :].strip()
    return name if name and own.casefold().startswith(NOTE) else None


def cost_column(header: Sequence[str]) -> int | None:
    """Where an export of ours has the cost in full evaluations. Anywhere else, a cost is the user's own."""
    own = [_YIELDED.sub("", heading.casefold()) for heading in header]
    return next((i for i in range(2, len(own)) if own[i - 2 : i + 1] == ["feasible", "source", "cost"]), None)


def is_state(heading: str) -> bool:
    return fold(heading) in _STATES


def prefixed_as(heading: str) -> str | None:
    """What another tool's prefix makes of a column: a "parameter" or a "metric"."""
    return next((kind for kind, prefix in _PREFIXES.items() if prefix.fullmatch(heading)), None)


def stacked(above: str, below: str) -> str:
    """The heading that a column has when the header takes two rows."""
    joined = f"{above}_{below}"
    return joined if below and prefixed_as(joined) else below or above


def peeled(heading: str) -> Iterator[tuple[str, tuple[str, ...]]]:
    """The heading with ever fewer brackets at its end, and what those held. Square ones outrank round ones."""
    square: list[str] = []
    round_: list[str] = []
    yield heading, ()
    while len(heading) <= _LONGEST and (match := _LAST_BRACKET.fullmatch(heading)):
        heading = match[1]
        (round_ if match[2] is None else square).append((match[2] or match[3] or "").strip())
        yield heading, tuple(filter(None, square or round_))


class Columns:
    """Finds a study's columns among headings."""

    def __init__(self, space: Space, names: Headings, objectives: Mapping[str, str]) -> None:
        self._exact: dict[str, Role] = {name: ("parameter", name) for name in space.names}
        for kind, named in (("metric", names.metrics), ("error", names.errors), ("own", names.own)):
            found_otherwise = ("state", "cost") if kind == "own" else ()
            self._exact |= {heading: (kind, name) for name, heading in named.items() if name not in found_otherwise}
        self._folded: dict[str, Role | None] = {}
        for heading, role in self._exact.items():  # a spelling that fits two names means neither
            self._folded[fold(heading)] = None if fold(heading) in self._folded else role
        if "trial" in names.own:
            self._folded.setdefault(fold(f"{names.own['trial']} number"), ("own", "trial"))
        self.space, self._objectives, self._metrics = space, objectives, names.metrics
        self._parameters = [name for name, parameter in space.parameters.items() if not parameter.when]
        self._optional = [space.fidelity.name] if space.fidelity else []  # without it, rows are at the full level
        self.required = [*(name for name in self._parameters if name not in self._optional), *names.metrics.values()]

    @classmethod
    def of_trials(cls, definition: Definition) -> Self:
        return cls(definition.space, headings(definition, ()), definition.goals.objectives)

    @classmethod
    def of_points(cls, space: Space) -> Self:
        return cls(space, Headings({}, {}, {}), {})

    def find(self, header: Sequence[str]) -> dict[int, Column]:
        """The study's columns, by position. Two may have one role."""
        found = {index: column for index, heading in enumerate(header) if (column := self._column(heading))}
        if (cost := cost_column(header)) is not None:
            found[cost] = Column(("own", "cost"))
        prefixed = {column.role for column in found.values() if column.prefixed}
        plain = {column.role for column in found.values() if not column.prefixed}
        # The plain name wins, except that beside params_duration, Optuna's own duration is something else.
        wins = {role: _is_tools_own(role) for role in prefixed & plain}
        found = {i: column for i, column in found.items() if wins.get(column.role, column.prefixed) == column.prefixed}
        roles = {column.role for column in found.values()}
        stand_ins = self._stand_ins(exported=any(column.prefixed for column in found.values())) if roles else {}
        for index, heading in enumerate(header):
            column = None if index in found else stand_ins.get(heading) or self._with_bare_unit(heading, roles)
            if column and column.role not in roles:
                found[index] = column
        foreign = set() if ("own", "trial") in roles else {("own", name) for name in _BOOKKEEPING}
        for kind, name in roles:  # without a prediction beside it, yield_low is the user's own
            metric, _, part = name.rpartition("_")
            if kind == "own" and part in FORECAST and ("own", f"{metric}_{FORECAST[0]}") not in roles:
                foreign.add((kind, name))
        return {index: column for index, column in sorted(found.items()) if column.role not in foreign}

    def missing(self, found: dict[int, Column], header: Sequence[str]) -> str | None:
        """A column that this row lacks. One that may be left out, as beside trial numbers, may not be misspelled."""
        roles = {column.role for column in found.values()}
        further = (heading for i, heading in enumerate(header) if i not in found and not note_name(heading))
        strangers = [fold(name) for heading in further for name in _stems(heading)]
        for name in self._parameters:
            is_needed = ("own", "trial") not in roles and name not in self._optional
            if ("parameter", name) not in roles and (is_needed or difflib.get_close_matches(fold(name), strangers, 1)):
                return name
        return next((heading for name, heading in self._metrics.items() if ("metric", name) not in roles), None)

    def unit(self, role: Role) -> str:
        """The unit that the study gives a column, if any."""
        kind, name = role
        return self.space.parameters[name].unit if kind == "parameter" else ""

    def _role(self, name: str) -> Role | None:
        return self._exact.get(name) or self._folded.get(fold(name))

    def _column(self, heading: str) -> Column | None:
        for name, units in peeled(heading):
            if role := self._role(name) or self._role(name.lstrip("#% ")):  # a header is often written as a comment
                return Column(role, units)
            for kind, prefix in _PREFIXES.items():
                if (match := prefix.fullmatch(name)) and (role := self._role(match[1])) and role[0] == kind:
                    return Column(role, units, prefixed=True)
        return None

    def _stand_ins(self, *, exported: bool) -> dict[str, Column]:
        """What Dakota, Optuna and scikit-learn call objectives that were given no name."""
        found: dict[str, Column] = {}
        for place, (name, direction) in enumerate(self._objectives.items()):
            spellings = [f"obj_fn_{place + 1}", f"response_fn_{place + 1}", *[f"values_{place}"] * exported]
            if len(self._objectives) == 1:
                spellings = ["obj_fn", "response_fn_1", *["value"] * exported]
                spellings += ["mean_test_score"] * (direction == "max")  # a score is never to be minimised
            found |= dict.fromkeys(spellings, Column(("metric", name), prefixed=exported))
        return found

    def _with_bare_unit(self, heading: str, taken: set[Role]) -> Column | None:
        """T / °C, or yield %. Without brackets only the expected unit counts, since yield / cost is no yield."""
        for gap in _BEFORE_UNIT.finditer(heading[:_LONGEST]):
            role, unit = self._role(heading[: gap.start()]), heading[gap.end() :]
            if role is None or role in taken:
                continue
            if unit == "%" or (self.unit(role) and same_unit(unit, self.unit(role))):
                return Column(role, (unit,))
        return None


def _is_tools_own(role: Role) -> bool:
    """Whether tools have a column of this name for their own records."""
    return role == ("parameter", "value") or fold(role[1]) in ("number", "duration", "name", "runtime", *_STATES)


def _stems(heading: str) -> list[str]:
    """What may be the name in a heading, without whatever unit follows."""
    return [heading, *(heading[: gap.start()] for gap in re.finditer(r"\s*[/,(\[]", heading[:_LONGEST]))]
