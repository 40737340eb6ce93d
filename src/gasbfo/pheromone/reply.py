"""The form of a condenser's reply, and the validator that turns one into an `Emission`."""

from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta, Struct

from gasbfo.pheromone.emission import MAX_REGIONS, Emission, Region
from gasbfo.wording import one_line

NUMBER = {"type": "number"}
# A pinned schema lists its numbers, and each costs tokens, so the steps are as coarse as their uses allow.
_COORDINATE = NUMBER | {"enum": [i / 50 for i in range(51)]}
_LENGTHSCALE = NUMBER | {"enum": [i / 20 for i in range(1, 21)]}
_WEIGHT = NUMBER | {"enum": [i / 10 for i in range(1, 11)]}
_SENTENCE = {"type": "string", "maxLength": 200}  # or a small model may ramble until its reply is cut off


class InvalidReply(ValueError):
    """Its message is the validator's complaint, worded for the model."""


type Draw = Emission | str  # a described reply is kept as its text


class Reading(NamedTuple):
    """A reply that can be used, whole or in part."""

    draw: Draw
    left_out: int = 0  # entries that cannot
    complaint: str = ""  # if so much is left out that it is worth the retry


class Form(NamedTuple):
    """What a reply must be like."""

    schema: dict[str, Any]
    pinned: dict[str, Any]  # for a model that ignores ranges: local servers enforce a list of numbers, but no bounds
    read: Callable[[str], Reading]  # raises InvalidReply
    anonymous: bool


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
    """The paper's, with positions as lists of numbers in the unit box."""
    free, pinned = _schema(dimension, NUMBER, NUMBER, NUMBER), _schema(dimension, _COORDINATE, _LENGTHSCALE, _WEIGHT)
    return Form(free, pinned, lambda text: Reading(read_reply(text, dimension)), anonymous=True)


def object_schema(properties: dict[str, Any]) -> dict[str, Any]:
    """Every field required and no others, as providers' strict modes demand."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _schema(dimension: int, coordinate: Any, radius: Any, weight: Any) -> dict[str, Any]:
    position = {"type": "array", "minItems": dimension, "maxItems": dimension, "items": coordinate}
    region = object_schema({"centre": position, "lengthscale": radius, "weight": weight, "rationale": _SENTENCE})
    regions = {"type": "array", "items": region, "minItems": 1, "maxItems": MAX_REGIONS}
    focus, confident = position | {"minItems": 0}, {"type": "boolean"}
    return object_schema({"regions": regions, "hypothesis": _SENTENCE, "focus": focus, "confident": confident})


def without_reasoning(text: str) -> str:
    """What follows a model's reasoning. Its opening tag may be missing, as some chat templates supply that."""
    return text.rpartition("</think>")[2]


def read_reply(text: str, dimension: int) -> Emission:
    """The emission in a model's reply, which may wrap its JSON in prose or a code fence."""
    text = without_reasoning(text)
    start, end = text.find("{"), text.rfind("}")
    if not 0 <= start < end:
        raise InvalidReply("it holds no JSON object")
    try:
        return validate(msgspec.json.decode(text[start : end + 1]), dimension)
    except msgspec.DecodeError as error:
        raise InvalidReply(one_line(str(error))) from None
    except RecursionError:  # Its own words are about the interpreter's stack, which tells a model nothing.
        raise InvalidReply("it is nested too deeply") from None


def validate(plain: Any, dimension: int) -> Emission:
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
            regions.append(Region(_position(region.centre, dimension), region.lengthscale, region.weight, rationale))
        place = "the focus"
        focus = _position(reply.focus, dimension) if reply.focus else None
    except (ValueError, TypeError, OverflowError) as error:
        raise InvalidReply(one_line(f"in {place}, {error}").rstrip(".")) from None
    return Emission(tuple(regions), one_line(reply.hypothesis), reply.confident, focus)


def _position(given: Any, dimension: int) -> tuple[float, ...]:
    position = msgspec.convert(given, tuple[float, ...])
    if len(position) != dimension:
        raise ValueError(f"a position needs {dimension} numbers, not {len(position)}")
    if not all(0 <= u <= 1 for u in position):
        raise ValueError("every coordinate must lie from 0 to 1")
    return position
