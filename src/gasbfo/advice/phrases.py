"""Opinions and their verdicts in words, for the printed result, the command and the report."""

from collections import Counter
from collections.abc import Callable, Iterable

from gasbfo.advice.trends import Opinion, Verdict
from gasbfo.wording import count, one_line

MOST_LABELS = 6  # of one parameter in a region
LONGEST_LABEL = 60  # characters

type Spelling = Callable[[str, object], str]  # of a value, given its parameter's name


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


def comparison(opinion: Opinion, spell: Spelling, most: int) -> str:
    """Each score with what was observed, as in "40: -1 (-0.6), 90: 1 (no result)". A region is said to score -1."""
    heights = ["no result" if height is None else f"{height:g}" for height in opinion.observed]
    if opinion.region:
        return f"-1 ({heights[0]})"
    parts = []
    for place in telling(opinion, most):
        value, score = opinion.scores[place]
        parts.append(f"{spell(opinion.parameter, value)}: {round(score, 2):g} ({heights[place]})")
    return _listed(parts, len(opinion.scores), ", ")


def subject(opinion: Opinion, spell: Spelling) -> str:
    """A trend's parameter, or a region as in "solvent THF or DMF, temperature 100 to 150"."""
    parts = []
    for name, values in opinion.region.items():
        is_range = name in opinion.ranges
        texts = [spell(name, value) for value in values[:MOST_LABELS]]
        parts.append(
            f"{name} " + (" to ".join(dict.fromkeys(texts)) if is_range else _listed(texts, len(values), " or "))
        )
    return opinion.parameter or ", ".join(parts)


def brief(_name: str, value: object) -> str:
    """A `Spelling` for a terminal."""
    return f"{value:.6g}" if isinstance(value, float) else one_line(str(value), LONGEST_LABEL)


def _listed(parts: list[str], total: int, between: str) -> str:
    return between.join(parts + [f"{total - len(parts):,} more"] * (total > len(parts)))
