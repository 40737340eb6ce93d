"""Values to and from data that JSON holds without loss."""

import math
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

LONGEST_LABEL = 300


@dataclass(frozen=True, repr=False)
class Opaque:
    """Stands for a choice that is not data, such as an estimator, in a study opened without its space."""

    label: str

    def __repr__(self) -> str:
        return self.label


def to_plain(value: Any) -> Any:
    """Numbers, text, booleans, None, and tuples, lists and dicts of them survive. Other objects leave a label."""
    if isinstance(value, np.number | np.bool_ | np.str_):
        value = value.item()
    kind = type(value)
    if kind is float and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return [to_plain(item) for item in value]
    if kind is tuple:
        return {"tuple": [to_plain(item) for item in value]}
    if kind is dict:
        return {"dict": [[to_plain(key), to_plain(item)] for key, item in value.items()]}
    return {"object": value.label if isinstance(value, Opaque) else description(value)[:LONGEST_LABEL]}


def from_plain(plain: Any) -> Any:
    match plain:
        case list():
            return [from_plain(item) for item in plain]
        case {"tuple": items}:
            return tuple(from_plain(item) for item in items)
        case {"dict": pairs}:
            return {from_plain(key): from_plain(item) for key, item in pairs}
        case {"float": text}:
            return float(text)
        case {"object": label}:
            return Opaque(label)
    return plain


def is_data(plain: Any) -> bool:
    """Whether a plain form holds the whole value, rather than a label for it or for a part of it."""
    if isinstance(plain, dict):
        return "object" not in plain and is_data(list(plain.values()))
    return all(map(is_data, plain)) if isinstance(plain, list) else True


def description(value: Any) -> str:
    """A name or repr that is the same in every process: no memory addresses, no hash order."""
    if isinstance(value, set | frozenset):
        text = "{" + ", ".join(sorted(map(repr, value))) + "}"
    else:
        text = getattr(value, "__qualname__", None) or repr(value)
    return " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text).split())
