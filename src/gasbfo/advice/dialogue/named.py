"""Values as a model reads and writes them: by parameter name, in natural units."""

import hashlib
import json
import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from itertools import count
from numbers import Real
from string import ascii_lowercase
from typing import Any

import numpy as np

from gasbfo.pheromone.prompt import digits_for
from gasbfo.space.axes import Categorical, Stepped, finite_number
from gasbfo.space.messages import listed, shown, suggestion
from gasbfo.space.parameters import Choice, Float, Int
from gasbfo.space.plain import from_plain
from gasbfo.space.space import Space
from gasbfo.store.trial import Point
from gasbfo.wording import one_line

GRID = 41  # values of a number in a pinned schema: steps of 2.5% of its range, near the narrowest radius
MOST_LISTED = 100  # choices of one parameter that a prompt lists: more would cost more than all the rest of it
LONGEST_VALUE = 60  # characters of a value that is no longer among the choices: enough to know it by
LONGEST_LABEL = 16  # characters: a word or two. A Choice with a longer label, such as a SMILES, goes by codes
CODE_LETTERS = 3  # about two tokens, and seldom the same for two of a few dozen labels
_WORD = re.compile(r"\w[\w.+-]*")  # a label that needs no quotes in a row


class Labels:
    """The text that each choice goes by, since a portable schema allows no mix of types.

    Long labels get codes. These come from the label, not from its place, so that a reply to a prompt from before
    the choices changed cannot mean another label.
    """

    def __init__(self, axis: Categorical) -> None:
        self._axis = axis
        values = [from_plain(plain) for plain in axis.plains]
        texts = [value if isinstance(value, str) else repr(value) for value in values]
        self._full = texts if len(set(texts)) == len(texts) else list(map(repr, values))  # such as 1 and "1"
        first = self._full[:MOST_LISTED]
        self.coded = not axis.ordered and max(map(len, first)) > LONGEST_LABEL
        self.listed = _codes(first, set(self._full)) if self.coded else first
        self._levels = {text: level for each in (self._full, self.listed) for level, text in enumerate(each)}

    def describe(self) -> str:
        quoted = map(_quoted, self._full[:MOST_LISTED])
        pairs = zip(self.listed, quoted, strict=True)
        return ", ".join(f"{code}={label}" if self.coded else label for code, label in pairs)

    def text(self, value: Any) -> str | None:
        if (level := self._axis.find(value)) is None:
            return None
        text = (self.listed if level < MOST_LISTED else self._full)[level]
        return text if _WORD.fullmatch(text) else _quoted(text)

    def level(self, given: Any) -> int | None:
        """Of a code, a label or the choice itself. Case and outer spaces may differ, if only one label fits."""
        if not isinstance(given, str):
            return self._axis.find(given)
        if given in self._levels:
            return self._levels[given]
        alike = self._loosely.get(_loose(given), [])
        return alike[0] if len(alike) == 1 else None

    @cached_property
    def _loosely(self) -> dict[str, list[int]]:
        """Codes are left out, as one may be another label in lower case."""
        levels: dict[str, list[int]] = {}
        for level, text in enumerate(self._full):
            levels.setdefault(_loose(text), []).append(level)
        return levels


class NamedPoints:
    """The parameters of a space, but for its fidelity. What it reads raises ValueError or TypeError, with the cause."""

    def __init__(self, space: Space) -> None:
        self.space = space
        axes = space.without_fidelity(space.axes)
        self.names = list(axes)
        self.labels = {name: Labels(axis) for name, axis in axes.items() if isinstance(axis, Categorical)}
        self.unordered = [name for name, axis in axes.items() if isinstance(axis, Categorical) and not axis.ordered]

    def describe(self) -> str:
        """One line for each parameter."""
        lines = []
        for name in self.names:
            parameter = self.space.parameters[name]
            facts = [self._choice_list(name, parameter)] if isinstance(parameter, Choice) else _range(parameter)
            for parent, values in (parameter.when or {}).items():
                facts.append(f"only if {parent} is {' or '.join(self.text(parent, v) for v in values)}")
            note = f". {' '.join(parameter.note.split())}" if parameter.note else ""
            lines.append(f"{name}: {', '.join(facts)}{note}")
        if any(each.coded for each in self.labels.values()):
            lines.append('Where a label is listed as code="label", write its code.')
        return "\n".join(lines)

    def show(self, point: Mapping[str, Any]) -> str:
        """The values in the parameters' order, with a dash for one that is inactive or left open."""
        return ",".join(self.text(name, point[name]) if name in point else "-" for name in self.names)

    def text(self, name: str, value: Any) -> str:
        parameter = self.space.parameters[name]
        if name in self.labels and (label := self.labels[name].text(value)):
            return label
        if isinstance(parameter, Float) and isinstance(value, Real):
            digits = digits_for(parameter.low, parameter.high) - (not parameter.step)  # 1% of a range is advice enough
            return repr(float(f"{value:.{digits}g}")).removesuffix(".0")
        return one_line(str(value), LONGEST_VALUE)

    def schema(self, name: str, *, pinned: bool) -> dict[str, Any]:
        """Of one value in a point."""
        parameter = self.space.parameters[name]
        if isinstance(parameter, Choice):
            all_listed = len(parameter.choices) <= MOST_LISTED
            return {"type": "string"} | ({"enum": self.labels[name].listed} if all_listed else {})
        schema = {"type": "integer" if isinstance(parameter, Int) else "number"}
        if not pinned:
            return schema
        values = self.space.axes[name].values(np.linspace(0, 1, GRID)).tolist()
        if isinstance(parameter, Float):
            values = [min(max(float(self.text(name, value)), parameter.low), parameter.high) for value in values]
        return schema | {"enum": sorted(set(values))}

    def name(self, given: Any) -> str:
        if given not in self.names:
            known = f"{listed(self.names)}.{suggestion(given, self.names)}"
            raise ValueError(f"{shown(given)} is not among the parameters, {known}")
        return str(given)

    def choice(self, name: str, given: Any) -> Any:
        parameter = self.space.parameters[name]
        if not isinstance(parameter, Choice):
            raise ValueError(f"{name} is a number, and has no labels")
        if (level := self.labels[name].level(given)) is None:
            raise ValueError(f"{name} must be one of {listed(self.labels[name].listed)}, not {shown(given)}")
        return parameter.choices[level]

    def point(self, given: Any) -> Point:
        """The values as they were said, but on their steps, and without those that are inactive or null."""
        if not isinstance(given, dict):
            raise ValueError(f"the centre must be an object with the keys {listed(self.names)}")
        said = {self.name(name): value for name, value in self.space.without_fidelity(given).items()}
        said = {name: value for name, value in said.items() if value is not None or self._is_a_choice(name, None)}
        return {name: self._value(name, value) for name, value in said.items() if self._exists(name, said)}

    def _is_a_choice(self, name: str, given: Any) -> bool:
        return name in self.labels and self.labels[name].level(given) is not None

    def _exists(self, name: str, said: dict[str, Any]) -> bool:
        """A schema requires a value for every parameter, also for those that the others rule out."""
        return all(
            self._exists(parent, said) and (parent not in said or self._value(parent, said[parent]) in allowed)
            for parent, allowed in (self.space.parameters[name].when or {}).items()
        )

    def _value(self, name: str, given: Any) -> Any:
        parameter = self.space.parameters[name]
        if isinstance(parameter, Choice):
            return self.choice(name, given)
        with suppress(ValueError, TypeError):
            if parameter.low <= (value := number(given)) <= parameter.high:
                if not parameter.step:
                    return value
                steps = Stepped(parameter)
                level = min(round((value - parameter.low) / parameter.step), steps.levels - 1)
                return steps.at(np.array([level])).item(0)
        raise ValueError(f"{name} must be a number from {parameter.low} to {parameter.high}, not {shown(given)}")

    def _choice_list(self, name: str, parameter: Choice) -> str:
        unlisted = len(parameter.choices) - MOST_LISTED
        more = f" ({unlisted} more are not shown)" if unlisted > 0 else ""
        return f"one of {self.labels[name].describe()} {parameter.unit}".rstrip() + more


def number(given: Any) -> float:
    """A finite number, which may come in quotes, as the keys of a JSON object must."""
    if isinstance(given, str):
        with suppress(ValueError):
            given = float(given)
    return finite_number(given)


def _codes(labels: list[str], taken: set[str]) -> list[str]:
    """A code for each label, as short as lets all differ from each other and from the texts that are `taken`."""
    hashes = [hashlib.shake_128(label.encode(errors="backslashreplace")) for label in labels]

    def spelt(letters: int) -> list[str]:
        return ["".join(ascii_lowercase[byte % 26] for byte in each.digest(letters)) for each in hashes]

    return next(codes for codes in map(spelt, count(CODE_LETTERS)) if len(set(codes) - taken) == len(labels))


def _loose(label: str) -> str:
    return unicodedata.normalize("NFKC", label).strip().casefold()


def _quoted(label: str) -> str:
    return json.dumps(label, ensure_ascii=False)


def _range(parameter: Float | Int) -> list[str]:
    whole = isinstance(parameter, Int)
    low, high = (str(bound).removesuffix(".0") for bound in (parameter.low, parameter.high))
    facts = [f"{'integer ' * whole}{low} to {high} {parameter.unit}".rstrip()]
    if parameter.step and not (whole and parameter.step == 1):
        facts.append(f"in steps of {parameter.step}")
    return facts + ["log scale"] * parameter.log
