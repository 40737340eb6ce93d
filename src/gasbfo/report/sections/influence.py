"""Which parameters matter."""

from functools import partial

import numpy as np

from gasbfo import wording
from gasbfo.report import words
from gasbfo.report.blocks import Block, Chart, Heading, Section
from gasbfo.report.facts import Facts
from gasbfo.report.figures import model as figures
from gasbfo.report.model import FEWEST, IDLE, Model

QUESTION = "Which parameters matter?"
MOST_SLICES = 8
SLIGHT = 0.02


def section(facts: Facts) -> Section | None:
    if not facts.complete.any():
        return None
    answers: list[str] = []
    blocks: list[Block] = []
    for k, (name, model) in enumerate(zip(facts.goals.names, facts.models, strict=True)):
        if model is None:
            few = facts.forecaster(name).settings < FEWEST
            answer = (
                f"it is too early to say: a model needs {facts.full}results at {FEWEST} different settings"
                if few
                else "none so far: all results are equal"
            )
        else:
            ranked = [int(j) for j in np.argsort(-model.importance, kind="stable") if facts.box.free[j]]
            answer = _answer(facts, model, ranked)
            blocks += [Heading(name)] * facts.several + _evidence(facts, k, model, ranked)
        answers.append(f"For {name}, {answer}." if facts.several else f"{answer[0].upper()}{answer[1:]}.")
    return Section("influence", QUESTION, " ".join(answers), blocks)


def _answer(facts: Facts, model: Model, ranked: list[int]) -> str:
    if not model.trusted:
        return f"it is not clear yet: a model of the trials predicts them poorly (R² = {model.r2:.2f})"
    shares, names = model.importance[ranked], [facts.space.names[j] for j in ranked]
    if len(ranked) == 1:
        return f"only {names[0]} is varied"
    named = [f"{name} ({share:.0%})" for name, share in zip(names, shares, strict=True)]
    leading = max(int((shares >= max(shares[0] / 4, SLIGHT)).sum()), 1)
    if leading > 5:
        answer = f"many do, led by {words.series(named[:3])}"
    else:
        opening = "mostly" if leading < len(ranked) else "both" if leading == 2 else "all do:"
        answer = f"{opening} {words.series(named[:leading])}"
    slight = [name for name, share in zip(names, shares, strict=True) if share < min(SLIGHT, 0.2 / len(ranked))]
    if slight and not facts.several:
        answer += f"; {words.series(slight, 3)} hardly {wording.plural(len(slight), 'matters', 'matter')}"
    return answer


def _evidence(facts: Facts, k: int, model: Model, ranked: list[int]) -> list[Block]:
    suffix, total = f" {facts.goals.names[k]}" * facts.several, int(facts.complete.sum())
    quality, modelled = model.quality, len(model.observed)
    trust = {
        "well": "",
        "roughly": ", so trust only the large differences",
        "poorly": ", so read what follows as a guess",
    }
    used = f"the {modelled:,} results" if modelled >= total else f"{modelled} well-spread results of {total:,}"
    text = f"The model of {used} predicts held-out ones {quality}{trust[quality]}."
    text += " The values span a wide range, so it is judged by their logarithm." * model.logarithmic
    active = facts.box.active(facts.x[facts.leader(k)])
    shown = [j for j in ranked if active[j]][: 4 if facts.several else MOST_SLICES]
    if len(ranked) > MOST_SLICES:
        shown = [j for j in shown if model.importance[j] >= IDLE]
    centre = facts.done[facts.leader(k)]
    held = "the best trial" if centre.feasible else f"trial {centre.number}, which is not feasible"
    blocks: list[Block] = [
        text,
        Chart(
            f"importance{suffix}",
            "Influence is how far the model moves, on average over the whole space, when one parameter changes.",
            partial(figures.importance, facts, model, ranked),
        ),
    ]
    if shown:
        caption = f"Slices: what the model expects if one parameter moves and the others stay at {held}."
        caption += " Only those that matter most are shown." * (len(shown) < int(active[ranked].sum()))
        blocks.append(Chart(f"slices{suffix}", caption, partial(figures.slices, facts, k, model, shown)))
    if not facts.several and len(facts.plane) == 2 and model.trusted and active[facts.plane].all():
        caption = "The model over two parameters; the stronger the blue, the better."
        caption += f" Every trial is drawn, but the model's other parameters stay at {held}." * (len(ranked) > 2)
        blocks.append(Chart("landscape", caption, partial(figures.landscape, facts, model)))
    return blocks
