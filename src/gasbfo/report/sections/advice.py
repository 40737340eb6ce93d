"""Whether the advice of models and people paid, what it cost, and which guards acted."""

from collections import Counter

from gasbfo import wording
from gasbfo.advice.accounts import Account
from gasbfo.advice.phrases import tally
from gasbfo.advice.usage import Usage
from gasbfo.report import words
from gasbfo.report.blocks import Block, Cell, Fold, Heading, Row, Section, Table, Tone
from gasbfo.report.facts import Facts
from gasbfo.report.renewals import renewals
from gasbfo.report.sections import field, trends
from gasbfo.report.text import cut, prose

MOST_LISTED = 200
MOST_ANSWERED = 4  # sources that the short answer names
GUARDS = {
    "hallucination": "The model's field pulled an agent against the surrogate's slope, so the agent tumbled instead.",
    "pull overruled": "The field pulled an agent against the surrogate's slope, so the agent tumbled instead.",
    "stall": "No candidate looked promising for several rounds, so the best untried one was evaluated.",
    "winsorise": "An extreme value was clipped before the condenser saw it.",
    "weight clip": "One region dominated the field, and its weight was cut.",
    "no majority": "The condenser's draws agreed on no region, so the previous field stayed.",
    "stale reply": "Advice came after newer advice, and was ignored.",
    "numerical fault": "A surrogate could not be fitted, so a well-spread point was evaluated.",
    "invalid": "A reply was malformed or out of bounds.",
    "left_out": "A point, trend, region or table in a reply could not be used. The rest was kept.",
    "truncated": "A reply was cut off.",
    "busy": "The provider had a rate limit or a server error.",
    "rejected": "The server refused the request.",
    "refused": "The model declined to answer.",
    "unreachable": "The connection was lost.",
    "error": "A request failed.",
    "timeout": "No reply came in time.",
    "event_cap": "A draw was not sent, as it could have passed the consultation's cap.",
    "study_cap": "The study's cap on cost or tokens was reached.",
    "quota": "The account had no credit.",
    "denied": "The key was refused.",
    "given_up": "A consultation was skipped, as the model had been given up.",
    "still_answering": "A consultation was skipped, as the one before was still under way.",
}


def section(facts: Facts) -> Section | None:
    accounts, usage = facts.result.advice, facts.result.usage
    if not (accounts or usage):
        return None
    with_points = [account for account in accounts if account.named_points]
    answers = [_payoff(facts, account) for account in with_points[:MOST_ANSWERED]] + _verdicts(accounts)
    blocks: list[Block] = []
    if with_points:
        head = ["Source", "Suggestions", "Trials bought", "New bests", "Gain", "Trials it may still buy"]
        rows: list[Row] = [
            [
                a.source,
                *map(
                    words.cell,
                    (len(a.suggestions), a.evaluations, a.wins, "" if a.gain is None else a.gain, a.allowance),
                ),
            ]
            for a in with_points
        ]
        blocks = ["Advice buys a few trials, and earns more only by beating all earlier ones.", Table(head, rows)]
        blocks += [
            Fold(f"What “{a.source}” suggested, and why", [_suggestions(facts, a)], len(accounts) < 3)
            for a in with_points
        ]
    blocks += trends.blocks(facts.space, accounts)
    if usage:
        if not accounts and usage.answered:
            answers.append(f"{usage.model} wrote the pheromone field. {field.payoff(facts, renewals(facts))}")
        answers += [usage.trouble, f"The model used {usage.spend}." * bool(usage.spend)]
        blocks += [Heading("Spend"), *_spend(usage)]
    answer = " ".join(filter(None, answers)) or "The model has given no advice yet."
    verdicts = Counter(opinion.verdict for account in accounts for opinion in account.trends)
    paid = any(account.wins for account in accounts) or verdicts["borne out"] > verdicts["refuted"]
    tone: Tone = "heed" if usage and usage.trouble else "good" if paid else "plain"
    return Section("advice", "Did the advice pay?", answer, blocks, tone)


def guards(facts: Facts) -> Section | None:
    acted = Counter(facts.result.guards)
    if not (facts.result.usage and facts.result.usage.answered):  # only a language model can hallucinate
        acted["pull overruled"] = acted.pop("hallucination", 0)
    if not (counts := (+acted).most_common()):
        return None
    rows: list[Row] = [[name, words.cell(count), GUARDS.get(name, "")] for name, count in counts]
    answer = f"Yes: {words.series(f'{name} ({count:,})' for name, count in counts)}."
    text = "Guards keep poor advice and faults from costing evaluations. It is normal for them to act."
    return Section("guards", "Did any guard act?", answer, [text, Table(["Guard", "Times", "What happened"], rows)])


def _verdicts(accounts: list[Account]) -> list[str]:
    speakers = [account for account in accounts if account.trends]
    if len(speakers) > MOST_ANSWERED:
        return [f"{len(speakers):,} sources gave {tally(each for account in speakers for each in account.trends)}."]
    return [f"“{account.source}” gave {tally(account.trends)}." for account in speakers]


def _payoff(facts: Facts, account: Account) -> str:
    if not any(trial.source == account.source for trial in facts.tried):
        return f"“{account.source}” has no finished trial yet."
    found = wording.count(account.wins, "new best") if account.wins else "no new best"
    gained = f", gaining {account.gain:.4g}" if account.gain else ""
    return f"“{account.source}” bought {wording.count(account.evaluations, 'trial')} and found {found}{gained}."


def _suggestions(facts: Facts, account: Account) -> Table:
    rows: list[Row] = []
    for each in account.suggestions[-MOST_LISTED:]:
        outcome = Cell("not tried")
        if each.trial is not None and each.trial < len(facts.trials):
            trial = facts.rounding.trial(facts.trials[each.trial], words.FEW_DIGITS)
            reached = {name: trial.metrics[name] for name in facts.goals.names if name in trial.metrics}
            verdict = ", partly measured" if trial.waits_for else ", infeasible" * (not trial.feasible)
            verdict = ", at a cheaper level" if trial.is_cheap else verdict
            note = f"trial {trial.number}" + verdict * (trial.state == "complete")
            outcome = Cell(words.setting(facts.space, reached) or trial.state, note=note)
        setting = words.setting(facts.space, facts.rounding.values(each.values), 20)
        said = Cell(prose(cut(each.note, 1_000)) or "No reason was given.", note=setting)
        rows.append([words.cell(each.since), said, words.cell(round(each.confidence, 2)), outcome])
    return Table(["From trial", "Reason and setting", "Confidence", "Result"], rows)


def _spend(usage: Usage) -> list[Block]:
    cost = "unknown" if usage.cost is None else f"${usage.cost:.4f}"
    head = ["Model", "Consultations answered", "Requests", "Tokens in", "Tokens out", "Cost"]
    numbers = [
        f"{usage.answered} of {usage.consultations}",
        usage.requests,
        usage.prompt_tokens,
        usage.completion_tokens,
        cost,
    ]
    row = [Cell(usage.model, note=", ".join(usage.versions)), *(Cell(str(each), numeric=True) for each in numbers)]
    unmetered = f"{wording.count(usage.unmetered, 'request')} may have cost tokens that are not counted here."
    return [Table(head, [row]), *[unmetered] * bool(usage.unmetered)]
