"""The paper's prompt: five parts, in the unit box, with no word of what is being optimised."""

from collections.abc import Iterable, Sequence

import numpy as np

from gasbfo.pheromone.digest import Digest, Post
from gasbfo.pheromone.emission import MAX_REGIONS

FEWEST_DIGITS, MOST_DIGITS = 4, 15  # enough for a thousandth of a range; all that a double holds

_ROLE = (
    "You are the analyst of a bacterial colony that searches for the minimum of an unknown function. "
    "You know nothing of the function's name or origin. Read the colony's observations, "
    "and say which regions of the space are most worth searching."
)


def anonymous_prompt(digest: Digest) -> str:
    """Role, task, memory, statistics and output contract. Earlier replies never enter it, so nothing can echo."""
    values = [post.value for post in (*digest.recent, *digest.salient, *digest.best)]
    digits = digits_for(min(values, default=0), max(values, default=0))
    return in_sections(
        Role=_ROLE,
        Task=(
            f"The function has {digest.dimension} coordinates, each from 0 to 1. Lower values are better. "
            f"Evaluations spent: {digest.spent}. Remaining: {digest.remaining}."
        ),
        Memory=(
            "Each line is: agent, position, value, trend, confidence. A value marked 'measured' is a true evaluation; "
            "one marked 'estimate' is a surrogate model's guess.\n"
            f"Most recent:\n{_posts(digest.recent, digits)}\nLargest changes:\n{_posts(digest.salient, digits)}"
        ),
        Statistics=_statistics(digest, digits),
        Output=_contract(digest.dimension),
    )


def in_sections(**parts: str) -> str:
    return "\n\n".join(f"# {title}\n{text}" for title, text in parts.items())


def retry_prompt(prompt: str, complaint: str) -> str:
    """The prompt again, with the validator's message."""
    return f"{prompt}\n\n# Correction\nYour last reply could not be used: {complaint}. Reply with valid JSON alone."


def digits_for(low: float, high: float) -> int:
    """Significant digits that tell apart numbers between `low` and `high`, however far these lie from zero."""
    size, width = max(abs(low), abs(high)), float(high) - float(low)
    shared = int(np.log10(max(size / width, 1))) if width > 0 else 0  # leading digits that all have in common
    return min(FEWEST_DIGITS + shared, MOST_DIGITS)


def _posts(posts: Sequence[Post], digits: int) -> str:
    lines = [
        f"{post.agent} {_vector(post.position)} {'measured' if post.evaluated else 'estimate'} "
        f"{post.value:.{digits}g} {post.trend} {post.confidence:.2f}"
        for post in posts
    ]
    return "\n".join(lines) or "none"


def _statistics(digest: Digest, digits: int) -> str:
    lines = []
    if digest.best:
        lines.append(f"Best value so far: {digest.best[0].value:.{digits}g}. The best true evaluations, best first:")
        lines += [f"{_vector(post.position)} {post.value:.{digits}g}" for post in digest.best]
    if digest.salient:
        positions = np.array([post.position for post in digest.salient])
        lines.append(f"The largest changes lie from {_vector(positions.min(0))} to {_vector(positions.max(0))}.")
    return "\n".join(lines) or "Nothing has been evaluated yet."


def _contract(dimension: int) -> str:
    return (
        "Reply with one JSON object and nothing else. Its keys are:\n"
        f'"regions": a list of at most {MAX_REGIONS} objects, each with "centre" ({dimension} numbers from 0 to 1), '
        '"lengthscale" (the radius, above 0), "weight" (its promise, from 0 to 1) and "rationale" (one sentence);\n'
        '"hypothesis": one sentence on the landscape as a whole;\n'
        f'"focus": an untested point worth evaluating now ({dimension} numbers), or [];\n'
        '"confident": true only if the evidence is strong. If it is weak, say false; do not guess.'
    )


def _vector(numbers: Iterable[float]) -> str:
    return "[" + ",".join(f"{number:.3f}" for number in numbers) + "]"
