"""Advice, between the estimator's names and values and those that are searched."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any

from msgspec import structs

from gasbfo.advice.suggestions import Guess, Suggestion
from gasbfo.advice.trends import Avoid, Opinion, Trend, between
from gasbfo.integrations.sklearn_space import BRANCH, Candidates
from gasbfo.space.axes import Categorical, make_axis
from gasbfo.space.messages import listed, shown, suggestion
lazy from gasbfo.advice.accounts import Account


def in_our_terms(candidates: Candidates, given: Any) -> list[Any] | None:
    """What is said of a parameter applies in every dict of a list that has it. The study checks the rest."""
    if given is None:
        return None
    several = isinstance(given, Iterable) and not isinstance(given, Mapping | str)
    return [ours for said in (given if several else [given]) for ours in _translated(candidates, said)]


def _translated(candidates: Candidates, said: Any) -> list[Any]:
    if isinstance(said, Trend) and isinstance(said.parameter, str):
        _check_names(candidates, [said.parameter])
        if not isinstance(said.scores, Mapping):
            raise TypeError(f"A trend's scores must be a dict, not {shown(said.scores)}")
        return _trends(candidates, said, said.scores)
    if isinstance(said, Avoid) and isinstance(said.region, Mapping) and said.region:
        _check_names(candidates, said.region)
        return _regions(candidates, said)
    guess = said if isinstance(said, Guess | Trend | Avoid) else Guess(said)
    if isinstance(guess, Guess) and isinstance(guess.values, Mapping) and guess.values:
        _check_names(candidates, guess.values)
        return [replace(guess, values=candidates.point(guess.values))]
    return [said]


def _check_names(candidates: Candidates, names: Iterable[str]) -> None:
    known = list(dict.fromkeys(name for branch in candidates.branches for name in branch))
    for name in (name for name in names if name not in known):
        raise ValueError(
            f"A guess names {shown(name)}, but param_distributions has {listed(known)}.{suggestion(name, known)}"
        )
    if not any(branch.keys() >= set(names) for branch in candidates.branches):
        raise ValueError(f"A guess names {listed(list(names))}, which no one dict of param_distributions has.")


def _trends(candidates: Candidates, trend: Trend, given: Mapping[Any, float]) -> list[Trend]:
    """One in each dict where the parameter varies. Labels that are spread over the dicts also compare those."""
    ours, by_branch, placed = [], {}, set()
    for index, branch in enumerate(candidates.branches):
        if trend.parameter not in branch:
            continue
        key, distribution = branch[trend.parameter]
        axis = make_axis(candidates.spec[key])
        if not isinstance(axis, Categorical) or axis.ordered or not candidates.branching:
            ours.append(replace(trend, parameter=key, scores=_on_quantiles(given, distribution)))
            placed |= set(given)
        elif scores := {label: score for label, score in given.items() if axis.find(label) is not None}:
            total = sum(between(f"the score of {shown(label)}", score, -1, 1) for label, score in scores.items())
            by_branch[str(index)] = total / axis.levels
            ours += [replace(trend, parameter=key, scores=scores)] * (axis.levels > 1)
            placed |= set(scores)
    for label in (label for label in given if label not in placed):
        raise ValueError(f"No dict of param_distributions has {shown(label)} for {trend.parameter!r}.")
    compares_branches = len({by_branch.get(str(index), 0.0) for index in range(len(candidates.branches))}) > 1
    return ours + [replace(trend, parameter=BRANCH, scores=by_branch)] * compares_branches


def _on_quantiles(scores: Mapping[Any, float], distribution: Any) -> Mapping[Any, float]:
    return (
        scores if distribution is None else {_quantile(value, distribution): score for value, score in scores.items()}
    )


def _quantile(value: Any, distribution: Any) -> Any:
    return float(distribution.cdf(value)) if isinstance(value, Real) else value


def _regions(candidates: Candidates, avoid: Avoid) -> list[Avoid]:
    """One in each dict that reaches into it. If none does, the first, so that the study says why."""
    having = [branch for branch in candidates.branches if branch.keys() >= avoid.region.keys()]
    regions = [
        {branch[name][0]: _part(branch[name][1], part) for name, part in avoid.region.items()} for branch in having
    ]
    reached = [{key: _within(candidates.spec[key], part) for key, part in region.items()} for region in regions]
    reached = [region for region in reached if all(part is not None for part in region.values())]
    if not (candidates.branching and reached):
        reached = regions[:1]
    else:  # where a dict has only labels to avoid, it is the dict that is to be avoided
        reached = [region | {BRANCH: next(iter(region)).partition(".")[0]} for region in reached]
    return [replace(avoid, region=region) for region in reached]


def _part(distribution: Any, part: Any) -> Any:
    is_coded = distribution is not None and isinstance(part, list | tuple)
    return [_quantile(end, distribution) for end in part] if is_coded else part


def _within(parameter: Any, part: Any) -> Any:
    """The part of a region that a parameter reaches, or None. What is malformed is left for the study to refuse."""
    axis = make_axis(parameter)
    several = isinstance(part, list | tuple | set | frozenset)
    if isinstance(axis, Categorical):
        labels = part if several and axis.find(part) is None else [part]
        return [label for label in labels if axis.find(label) is not None] or None
    ends = list(part) if several else [part]
    if ends and all(isinstance(end, Real) for end in ends):
        return None if max(ends) < parameter.low or min(ends) > parameter.high else part
    return part


def in_estimators_terms(candidates: Candidates, accounts: list[Account], rows: Mapping[int, int]) -> list[Account]:
    """`rows` gives each trial's place in `cv_results_`."""
    theirs = {key: (name, coded) for branch in candidates.branches for name, (key, coded) in branch.items()}

    def name_of(key: str) -> str:
        return theirs.get(key, (key, None))[0]

    def value_of(key: str, value: Any) -> Any:
        distribution = theirs.get(key, (key, None))[1]
        return value if distribution is None else float(distribution.ppf(value))

    def point(each: Suggestion) -> Suggestion:
        values = {name_of(key): value_of(key, value) for key, value in each.values.items() if key in theirs}
        return structs.replace(each, values=values, trial=None if each.trial is None else rows.get(each.trial))

    def opinion(each: Opinion) -> Opinion:
        scores = [(value_of(each.parameter, value), score) for value, score in each.scores]
        region = {name_of(key): [value_of(key, value) for value in part] for key, part in each.region.items()}
        return structs.replace(each, parameter=name_of(each.parameter), scores=scores, region=region)

    return [
        structs.replace(each, suggestions=list(map(point, each.suggestions)), trends=list(map(opinion, each.trends)))
        for each in accounts
    ]
