"""What a described prompt asks for: once in words, which suffice for a chat window, and once as a JSON Schema."""

from typing import Any

from gasbfo.advice.dialogue.named import NamedPoints
from gasbfo.pheromone.emission import MAX_REGIONS
from gasbfo.pheromone.reply import NUMBER, object_schema

# Local servers enforce these lengths, which keeps a small model from rambling until its reply is cut off.
MOST_AVOIDED = 3  # regions: a trend says the same of one parameter, so these are for combinations
MOST_CONDITIONS = 3  # of such a region
MOST_KNOTS = 6  # scored values of a number: enough for a rise, a peak and a fall
MOST_PROPERTIES = 5  # of a label: a few that matter predict better than many
LONGEST_RATIONALE = 60  # characters

LATER_POINTS = 3  # that a follow-up asks for: later advice seldom buys more trials
LAST_LINE = "Give only what you have grounds for: any list may be empty."

type Schema = dict[str, Any]

_TEXT = {"type": "string"}
_IMPORTANCE = NUMBER | {"enum": [i / 10 for i in range(1, 11)]}
_SCORE = NUMBER | {"enum": [i / 4 for i in range(-4, 5)]}


def contract(points: NamedPoints, *, follow_up: bool) -> str:
    """The prompt's last section. Its patterns are not valid JSON, so an echo of them is never taken for advice."""
    has_numbers, has_labels = len(points.unordered) < len(points.names), bool(points.unordered)
    condition = ",".join(
        ['"parameter":NAME', *['"range":[LOW,HIGH]'] * has_numbers, *['"labels":[LABEL]'] * has_labels]
    )
    most_points = LATER_POINTS if follow_up else MAX_REGIONS
    lines = [
        "Reply with one JSON object, without spaces or line breaks. It has these lists:",
        f'"regions": up to {most_points} different untried settings, most promising first, each '
        '{"centre":{NAME:VALUE for every parameter},"rationale":a few words}',
    ]
    if has_numbers:
        lines.append(
            '"trends": how the values of a number compare, each {"parameter":NAME,"importance":0 to 1,'
            f'"scores":[[VALUE,SCORE] for 2 to {MOST_KNOTS} values across its range]}}'
        )
    if has_labels:
        lines.append(
            '"label_trends": how labels compare, each {"parameter":NAME,"importance":0 to 1,'
            '"scores":[{"label":LABEL,"score":SCORE}]}'
        )
    lines.append(f'"avoid": up to {MOST_AVOIDED} bad regions, each a list of conditions that all hold, {{{condition}}}')
    if wanted := points.space.undescribed:
        lines.append(
            f'"descriptors": for {" and ".join(wanted)}, your estimates of up to {MOST_PROPERTIES} numeric properties '
            'of every label that matter here, each {"parameter":NAME,"properties":[PROPERTY],'
            '"rows":[{"label":LABEL,"values":[a number for each property]}]}'
        )
    lines.append("A SCORE runs from -1 (bad for the goal) to 1 (good).")
    if follow_up:
        lines.append("Your trends stand, so give only those that change. Importance 0 withdraws one.")
    return "\n".join([*lines, LAST_LINE])


def schema(points: NamedPoints, *, pinned: bool = False) -> Schema:
    """`pinned` is for a model that ignores ranges: local servers enforce a list of values, but no bounds."""

    def one_of(names: list[str]) -> Schema:
        return _TEXT | {"enum": names} if pinned else _TEXT

    def trends(names: list[str], scores: Schema) -> Schema:
        trend = {"parameter": one_of(names), "importance": _IMPORTANCE if pinned else NUMBER, "scores": scores}
        return _list(object_schema(trend), len(names))

    def labels_of(names: list[str]) -> tuple[Schema, int]:
        """Any of their labels, and the most that one of them has."""
        lists = [points.labels[name].listed for name in names]
        return one_of(list(dict.fromkeys(label for each in lists for label in each))), max(map(len, lists))

    centre = object_schema({name: points.schema(name, pinned=pinned) for name in points.names})
    region = object_schema({"centre": centre, "rationale": _TEXT | {"maxLength": LONGEST_RATIONALE}})
    lists = {"regions": _list(region, MAX_REGIONS)}
    condition = {"parameter": one_of(points.names)}
    if numbers := [name for name in points.names if name not in points.unordered]:
        lists["trends"] = trends(numbers, _list(_list(NUMBER, 2), MOST_KNOTS))
        condition["range"] = _list(NUMBER, 2)
    if points.unordered:
        label, most = labels_of(points.unordered)
        scored = object_schema({"label": label, "score": _SCORE if pinned else NUMBER})
        lists["label_trends"] = trends(points.unordered, _list(scored, most))
        condition["labels"] = _list(label, most)
    lists["avoid"] = _list(_list(object_schema(condition), MOST_CONDITIONS), MOST_AVOIDED)
    if wanted := points.space.undescribed:
        label, most = labels_of(wanted)
        rows = _list(object_schema({"label": label, "values": _list(NUMBER, MOST_PROPERTIES)}), most)
        table = {"parameter": one_of(wanted), "properties": _list(_TEXT, MOST_PROPERTIES), "rows": rows}
        lists["descriptors"] = _list(object_schema(table), len(wanted))
    return object_schema(lists)


def _list(items: Schema, most: int) -> Schema:
    return {"type": "array", "items": items, "maxItems": most}
