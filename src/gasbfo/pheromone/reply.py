"""The form of a condenser's reply, and the validator that turns one into an `Emission`."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from gasbfo.pheromone.emission import MAX_REGIONS, Emission, Region
from gasbfo.wording import one_line

_NUMBER = {"type": "number"}
# A pinned schema lists its numbers, and each costs tokens, so the steps are as coarse as their uses allow.
_COORDINATE = _NUMBER | {"enum": [i / 50 for i in range(51)]}
_LENGTHSCALE = _NUMBER | {"enum": [i / 20 for i in range(1, 21)]}
_WEIGHT = _NUMBER | {"enum": [i / 10 for i in range(1, 11)]}
_SENTENCE = {"type": "string", "maxLength": 200}  # or a small model may ramble until its reply is cut off


class InvalidReply(ValueError):
    """Its message is the validator's complaint, worded for the model."""


class Form(NamedTuple):
    """How a reply gives a position."""

    schema: dict[str, Any]
    pinned: dict[str, Any]  # the schema with each number held to a list of valid values
    locate: Callable[[Any], tuple[float, ...]]  # to the unit box; raises ValueError
    focus: bool  # whether the reply has a focus point


class _Region(Struct):
    centre: Any
    lengthscale: Annotated[float, Meta(gt=0, le=1e300)]
    weight: Annotated[float, Meta(ge=0, le=1)]
    rationale: str = ""


class _Reply(Struct):
    regions: list[Any]
    hypothesis: str = ""
    confident: bool = False
    focus: Any = None


def unit_form(dimension: int) -> Form:
    """Positions as lists of numbers in the unit box."""

    def locate(given: Any) -> tuple[float, ...]:
        position = msgspec.convert(given, tuple[float, ...])
        if len(position) != dimension:
            raise ValueError(f"a position needs {dimension} numbers, not {len(position)}")
        if not all(0 <= u <= 1 for u in position):
            raise ValueError("every coordinate must lie from 0 to 1")
        return position

    array = {"type": "array", "minItems": dimension, "maxItems": dimension}
    return Form(array | {"items": _NUMBER}, array | {"items": _COORDINATE}, locate, focus=True)


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    """Every field required and no others, as providers' strict modes demand."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def reply_schema(form: Form, *, pinned: bool = False) -> dict[str, Any]:
    """`pinned` is for a model that ignores ranges: local servers enforce a list of numbers, but no bounds."""
    position, radius, weight = (form.pinned, _LENGTHSCALE, _WEIGHT) if pinned else (form.schema, _NUMBER, _NUMBER)
    region = object_schema({"centre": position, "lengthscale": radius, "weight": weight, "rationale": _SENTENCE})
    regions = {"type": "array", "items": region, "minItems": 1, "maxItems": MAX_REGIONS}
    focus = {"focus": position | {"minItems": 0}} if form.focus else {}
    return object_schema({"regions": regions, "hypothesis": _SENTENCE, **focus, "confident": {"type": "boolean"}})


def read_reply(text: str, form: Form) -> Emission:
    """The emission in a model's reply, which may wrap its JSON in prose or a code fence."""
    start, end = text.find("{"), text.rfind("}")
    if not 0 <= start < end:
        raise InvalidReply("it holds no JSON object")
    try:
        return validate(msgspec.json.decode(text[start : end + 1]), form)
    except msgspec.DecodeError as error:
        raise InvalidReply(one_line(str(error))) from None
    except RecursionError:  # Its own words are about the interpreter's stack, which tells a model nothing.
        raise InvalidReply("it is nested too deeply") from None


def validate(plain: Any, form: Form) -> Emission:
    """The emission in plain data. Only its geometry and its sentences are read: advice can change nothing else."""
    place = "the reply"
    try:
        reply = msgspec.convert(plain, _Reply)
        if len(reply.regions) > MAX_REGIONS:
            raise ValueError(f"at most {MAX_REGIONS} regions are allowed, not {len(reply.regions)}")
        regions = []
        for number, given in enumerate(reply.regions, 1):
            place = f"region {number}"
            region = msgspec.convert(given, _Region)
            rationale = one_line(region.rationale)
            regions.append(Region(form.locate(region.centre), region.lengthscale, region.weight, rationale))
        place = "the focus"
        focus = form.locate(reply.focus) if form.focus and reply.focus else None
    except (ValueError, TypeError, OverflowError) as error:
        raise InvalidReply(one_line(f"in {place}, {error}").rstrip(".")) from None
    return Emission(tuple(regions), one_line(reply.hypothesis), reply.confident, focus)
