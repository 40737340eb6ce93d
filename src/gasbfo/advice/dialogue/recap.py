"""The prompt's account of what a model said before, and of what came of it."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Any

from gasbfo.advice.accounts import Account
from gasbfo.advice.dialogue.named import NamedPoints
from gasbfo.advice.suggestions import Suggestion
from gasbfo.advice.trends import Opinion
from gasbfo.pheromone.emission import MAX_REGIONS
from gasbfo.space.parameters import Float
from gasbfo.space.plain import to_plain
from gasbfo.space.space import Space
from gasbfo.store.trial import Trial
from gasbfo.wording import plural

REMEMBERED = 2 * MAX_REGIONS  # suggestions: those of its last two replies
SAME = 1e-11  # the share of its scale by which a number may differ after its way through the unit box

_FATES = {"pending": "still running", "failed": "failed", "pruned": "stopped early", "complete": "run cheaply"}


class Recap:
    """`account` is that of the model which is asked, if it has spoken."""

    def __init__(self, points: NamedPoints, account: Account | None, trials: Sequence[Trial]) -> None:
        self._points = points
        said = account.suggestions if account else []
        kept = [trial for trial in trials if trial.state != "dropped"]
        self._tries = [(each, _first_try(points.space, each, kept)) for each in said[-REMEMBERED:]]
        self._opinions = [each for each in (account.trends if account else []) if {*each.names} <= {*points.names}]
        # The trials that the evidence must show; and those that it marks, as they were run on the model's word.
        self.results = [trial for _, trial in self._tries if trial and _has_result(trial)]
        by_number = {trial.number: trial for trial in kept}
        bought = [(each, by_number[each.trial]) for each in said if each.trial in by_number]
        self.advised = {trial.number for each, trial in bought if _agree(points.space, each, trial)}

    def text(self) -> str:
        """Empty if the model has said nothing."""
        lines = []
        if self.results:
            numbers = ", ".join(str(trial.number) for trial in self.results)
            lines.append(f"Your settings ran as {plural(len(self.results), 'trial')} {numbers}.")
        if others := [(each, trial) for each, trial in self._tries if not (trial and _has_result(trial))]:
            columns = "" if self.results else f" ({','.join(self._points.names)})"  # else the evidence has named them
            lines.append(f"These have no result{columns}:")
        for each, trial in others:
            fate = f"{_FATES[trial.state]} (trial {trial.number})" if trial else "not tried"
            lines.append(f"{self._points.show(each.values)} -> {fate}")
        for verdict in ("refuted", "borne out", "untested"):
            if opinions := [self._opinion(each) for each in self._opinions if each.verdict == verdict]:
                lines.append(f"Your trends that are {verdict}: {'; '.join(opinions)}.")
        return "\n".join(lines)

    def _opinion(self, opinion: Opinion) -> str:
        """A trend by its two ends, which remind a model of it at a third of the tokens."""
        if not (name := opinion.parameter):
            return f"avoid {' and '.join(self._condition(*each) for each in opinion.region.items())}"
        (worst, lowest), *_ = ranked = sorted(opinion.scores, key=itemgetter(1))
        best, highest = ranked[-1]
        ends = [f"good at {self._points.text(name, best)}"] * (highest > 0)
        ends += [f"bad at {self._points.text(name, worst)}"] * (lowest < 0)
        seen = [(value, score) for (value, _), score in zip(opinion.scores, opinion.observed, strict=False)]
        if opinion.verdict == "refuted" and (seen := [pair for pair in seen if pair[1] is not None]):
            ends.append(f"but results favour {self._points.text(name, max(seen, key=itemgetter(1))[0])}")
        return f"{name} {', '.join(ends) or 'flat'}"

    def _condition(self, name: str, values: list[Any]) -> str:
        joint = " or " if name in self._points.labels else " to "
        return f"{name} {joint.join(self._points.text(name, value) for value in values)}"


def _has_result(trial: Trial) -> bool:
    return trial.state == "complete" and not trial.is_cheap


def _first_try(space: Space, suggestion: Suggestion, trials: list[Trial]) -> Trial | None:
    """The trial that it bought, unless that went elsewhere, as to a candidate's row; or else one at the very point."""
    alike = [trial for trial in trials if _agree(space, suggestion, trial)]
    bought = [trial for trial in alike if trial.number == suggestion.trial]
    the_same = [trial for trial in alike if len(space.without_fidelity(trial.point)) == len(suggestion.values)]
    return next(iter(bought + the_same), None)


def _agree(space: Space, suggestion: Suggestion, trial: Trial) -> bool:
    def same(name: str, said: Any, tried: Any) -> bool:
        parameter = space.parameters.get(name)
        if isinstance(parameter, Float) and type(said) is type(tried) is float:
            scale = said if parameter.log else max(-parameter.low, parameter.high)
            return abs(said - tried) <= SAME * scale
        return repr(to_plain(said)) == repr(to_plain(tried))

    values = suggestion.values.items()
    return all(name in trial.point and same(name, value, trial.point[name]) for name, value in values)
