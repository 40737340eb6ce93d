"""How the cost was shared among pruned trials, cheaper levels and full evaluations, and how far the levels agree."""

from collections import defaultdict
from functools import partial

from gasbfo import wording
from gasbfo.report import words
from gasbfo.report.agreement import FEWEST, Agreement, agreements
from gasbfo.report.blocks import Block, Cell, Chart, Heading, Row, Section, Table
from gasbfo.report.facts import Facts
from gasbfo.report.figures import cheaper as figures
from gasbfo.store.trial import Trial

QUESTION = "How was the cost spent?"
MOST_RUNGS = 12  # rows of a table; a user's own rule may prune at every step
MOST_PANELS = 6
WELL, ROUGHLY = 0.8, 0.6  # shares of pairs in the same order, where chance gives a half


def section(facts: Facts) -> Section | None:
    if not (facts.definition.has_cheap_trials and facts.tried):
        return None
    answers, blocks = [_answer(facts)], _rungs(facts)
    if curves := _curves(facts):
        caption = "What each trial reported on its way. Values far behind the rest are out of view."
        blocks.append(Chart("learning curves", caption, partial(figures.learning_curves, facts, curves)))
    if compared := agreements(facts):
        answers += [_verdict(facts, each) for each in compared if each.settings >= FEWEST][: len(facts.goals.names)]
        blocks += [Heading("How far the cheaper levels agree with the full one"), *_agreement(facts, compared)]
    return Section("cheaper", QUESTION, " ".join(answers), blocks)


def _answer(facts: Facts) -> str:
    states = [("cheap" if trial.is_cheap else trial.state) for trial in facts.tried]
    kinds = [
        f"{states.count('complete'):,} ran in full" if "complete" in states else "none has run in full",
        f"{states.count('cheap'):,} ran at a cheaper level" * ("cheap" in states),
        wording.count(states.count("pruned"), "was pruned", "were pruned") * ("pruned" in states),
        f"{states.count('failed'):,} failed" * ("failed" in states),
    ]
    cost = words.cost(facts.cost)
    return f"{wording.count(len(states), 'trial')} cost {cost}: {words.series(filter(None, kinds))}."


def _rungs(facts: Facts) -> list[Block]:
    by_rung = defaultdict(list)
    for trial in sorted(facts.tried, key=lambda trial: (trial.state == "failed", trial.cost)):
        by_rung[_rung(facts, trial)].append(trial)
    costliest = sorted(by_rung, key=lambda rung: -sum(trial.cost for trial in by_rung[rung]))
    if len(costliest) > MOST_RUNGS:
        by_rung["other steps and levels"] = [t for rung in costliest[MOST_RUNGS - 1 :] for t in by_rung.pop(rung)]
    rows: list[Row] = []
    for rung, trials in by_rung.items():
        cost = sum(trial.cost for trial in trials)
        share = cost / facts.cost
        amounts = words.cell(cost, f"{cost:,.2f}"), words.cell(share, words.percent(share))
        rows.append([rung, words.cell(len(trials)), *amounts])
    return [Table(["Where they ended", "Trials", "Cost in full evaluations", "Share"], rows)]


def _rung(facts: Facts, trial: Trial) -> str:
    """Where a trial ended."""
    if trial.state == "failed":
        return "failed"
    step = "" if trial.step is None else f" at step {trial.step:,}"
    parts = [_level(facts, trial), f"pruned{step}" * (trial.state == "pruned")]
    return ", ".join(filter(None, parts)) or "in full"


def _level(facts: Facts, trial: Trial) -> str:
    """Empty for the full one."""
    levels = facts.space.fidelity
    is_cheaper = levels and facts.definition.level_cost(trial.point) < 1
    return words.setting(facts.space, {levels.name: trial.point[levels.name]}) if levels and is_cheaper else ""


def _curves(facts: Facts) -> dict[str, list[Trial]]:
    """The trials that reported steps, by level, the dearest first."""
    by_level = defaultdict(list)
    for trial in sorted(facts.tried, key=lambda trial: -facts.definition.level_cost(trial.point)):
        if trial.reports and facts.definition.steps:
            by_level[_level(facts, trial)].append(trial)
    return dict(list(by_level.items())[:MOST_PANELS])


def _verdict(facts: Facts, each: Agreement) -> str:
    how = "well" if each.concordance >= WELL else "roughly" if each.concordance >= ROUGHLY else "poorly"
    subject, agrees = each.objective if facts.several else "the result", "seems to agree" if each.modelled else "agrees"
    return f"At {each.level}, {subject} {agrees} {how} with the full level."


def _agreement(facts: Facts, compared: list[Agreement]) -> list[Block]:
    rows: list[Row] = []
    for each in compared[:MOST_RUNGS]:
        order = Cell("too few to say")
        if each.settings >= FEWEST:
            order = words.cell(each.concordance, words.percent(each.concordance))
        offset = words.cell(each.offset, f"{each.offset:+.3g}") if each.settings else Cell()
        level = Cell(each.level, note="by a model of its results, as few settings ran at both levels" * each.modelled)
        rows.append([level, each.objective, words.cell(each.settings), order, offset])
    blocks: list[Block] = [
        Table(["Level", "Objective", "Settings compared", "Pairs in the same order", "Usual offset"], rows),
        "Chance puts half of the pairs in the same order. Mostly good settings are run in full, and those are the "
        "hardest to tell apart. The offset is the median of the cheap result less the full one.",
    ]
    if drawn := [each for each in compared if each.settings > 1][:MOST_PANELS]:
        caption = "Each dot is a setting that was run in full. Equal results lie on the line."
        blocks.append(Chart("levels", caption, partial(figures.levels, drawn)))
    return blocks
