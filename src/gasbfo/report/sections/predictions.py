"""Whether the model can predict results that it has not seen."""

from functools import partial

from gasbfo.report import words
from gasbfo.report.blocks import Block, Chart, Section
from gasbfo.report.facts import Facts
from gasbfo.report.figures import model as figures
from gasbfo.report.model import FEWEST, Model
from gasbfo.space.matches import sum_of

QUESTION = "Can results be predicted?"
MOST_METRICS = 6  # the objectives come first; each takes up to a few seconds
NO_SKILL = 0.1  # a cross-validated R² that chance gives with few results


def section(facts: Facts) -> Section | None:
    matches = facts.goals.matches
    repeated = [sum_of(name) for name in matches.curves if len(matches) == 1]  # it is the objective itself
    names = [name for name in facts.goals.predicted if name not in repeated][:MOST_METRICS]
    if not any(facts.forecaster(name).settings for name in names):
        return None
    answers = [_answer(facts, name) for name in names]
    answer = " ".join(f"For {name}, {each}." for name, each in zip(names, answers, strict=True))
    if len(names) == 1:
        answer = f"{answers[0][0].upper()}{answers[0][1:]}."
    models = {name: model for name in names if (model := facts.model(name))}
    blocks: list[Block] = []
    if models:
        caption = (
            "Each result was predicted by a model that was fitted without it. Predictions that are right lie on the "
            "diagonal. A bar is a 95% interval for the measurement, noise included."
        )
        blocks = [
            Chart("predictions", caption, partial(figures.held_out, models)),
            "R² is 1 for perfect predictions, and 0 for always guessing the average. Far from the trials, expect "
            "larger errors than these. To ask about any setting, call study.predict or run gasbfo predict.",
        ]
    return Section("predictions", QUESTION, answer, blocks)


def _answer(facts: Facts, name: str) -> str:
    model = facts.model(name)
    if model:
        return f"{_verdict(model)} (R² = {model.r2:.2f}); {_coverage(model)}"
    if facts.forecaster(name).settings < FEWEST:
        return f"it is too early to say: a check needs {facts.full}results at {FEWEST} different settings"
    return "there is nothing to predict so far: all results are equal"


def _verdict(model: Model) -> str:
    if model.r2 < NO_SKILL:
        return "no: the model predicts nothing yet, as it does no better than the average"
    return f"yes, {model.quality}" if model.trusted else "hardly: the model does little better than the average"


def _coverage(model: Model) -> str:
    covered = model.covered
    return f"{covered.sum()} of {len(covered)} results ({words.percent(covered.mean())}) lie in their 95% intervals"
