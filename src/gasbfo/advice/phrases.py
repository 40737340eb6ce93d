"""Opinions and their verdicts in words, for the printed result, the command and the report."""

from collections import Counter
from collections.abc import Callable, Iterable

from gasbfo.advice.trends import Opinion, Verdict
from gasbfo.wording import count, one_line

MOST_LABELS = 6  # of one parameter, on a line
LONGEST_LABEL = 60  # characters

type Spelling = Callable[[str, object], str]  # of a value, given its parameter's name


def _brief(_name: str, value: object) -> str:
    return f"{value:.6g}" if isinstance(value, float) else one_line(str(value), LONGEST_LABEL)


def tally(opinions: Iterable[Opinion]) -> str:
    """As in "3 trends and 1 region to avoid (2 borne out, 2 untested)"."""
    kinds = Counter[bool]()
    verdicts: dict[Verdict, int] = {"borne out": 0, "refuted": 0, "untested": 0}
    for opinion in opinions:
        kinds[bool(opinion.parameter)] += 1
        verdicts[opinion.verdict] += 1
    trends, regions = count(kinds[True], "trend"), count(kinds[False], "region to avoid", "regions to avoid")
    said = " and ".join([trends] * bool(kinds[True]) + [regions] * bool(kinds[False]))
    found = [f"{number:,} " * (kinds.total() > 1) + verdict for verdict, number in verdicts.items() if number]
    return f"{said} ({', '.join(found)})"


def most_important(opinions: Iterable[Opinion], most: int) -> list[Opinion]:
    return sorted(opinions, key=lambda opinion: -opinion.importance)[:most]


def telling(trend: Opinion, most: int) -> list[int]:
    """The places of the scores to show, in their order. Of too many, those said to be best and worst."""
    by_score = sorted(range(len(trend.scores)), key=lambda place: trend.scores[place][1])
    return sorted({*by_score[: most // 2], *by_score[most // 2 - most :]})


def subject(opinion: Opinion, spell: Spelling = _brief) -> str:
    """A trend's parameter, or a region as in "solvent = THF or DMF, temperature = 100 to 150"."""
    parts = []
    for name, values in opinion.region.items():
        texts = [spell(name, value) for value in values[:MOST_LABELS]]
        part = " to ".join(dict.fromkeys(texts)) if name in opinion.ranges else _listed(texts, len(values), " or ")
        parts.append(f"{name} = {part}")
    return opinion.parameter or ", ".join(parts)


def observation(height: float | None) -> str:
    return "no result" if height is None else f"{height:g}"


def line(opinion: Opinion) -> str:
    """As in "temperature: borne out. Said (observed) 40: -1 (-0.6), 90: 1 (0.7), 140: 0 (no result)"."""
    start = f"{subject(opinion)}: {opinion.verdict}."
    if opinion.region:
        return f"{start} Observed: {observation(opinion.observed[0])}"
    parts = []
    for place in telling(opinion, MOST_LABELS):
        value, score = opinion.scores[place]
        parts.append(
            f"{_brief(opinion.parameter, value)}: {round(score, 2):g} ({observation(opinion.observed[place])})"
        )
    return f"{start} Said (observed) {_listed(parts, len(opinion.scores), ', ')}"


def _listed(parts: list[str], total: int, between: str) -> str:
    return between.join(parts + [f"{total - len(parts):,} more"] * (total > len(parts)))
