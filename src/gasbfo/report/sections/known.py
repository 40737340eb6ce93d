"""What was known beforehand, and how far the results bear the related studies out."""

from gasbfo import wording
from gasbfo.known.related import RelatedAccount
from gasbfo.report import words
from gasbfo.report.blocks import Block, Cell, Row, Section, Table
from gasbfo.report.facts import Facts
from gasbfo.space.parameters import Choice

TRUST = (
    "Trust follows how well a study ranks this one's results, and the search leans on it by that much, from 50% up. "
    "Their results are never charged, and never the best."
)


def section(facts: Facts) -> Section | None:
    answers: list[str] = []
    blocks: list[Block] = []
    if related := facts.result.related:
        answers.append(_verdicts(related))
        blocks += [TRUST, Table(["Related study", "Results", "Trust", "Verdict"], list(map(_row, related)))]
    choices = {name: each for name, each in facts.space.parameters.items() if isinstance(each, Choice)}
    if described := {name: each.descriptors for name, each in choices.items() if each.descriptors}:
        answers.append(f"Descriptors say which labels of {words.series(described)} are alike.")
        rows: list[Row] = [
            [name, words.cell(len(table.rows)), words.cell(len(table.names)), words.series(table.names)]
            for name, table in described.items()
        ]
        blocks.append(Table(["Parameter", "Labels", "Descriptors", "Which"], rows))
    if candidates := facts.definition.candidates:
        answers.append(f"Trials were chosen from {wording.count(candidates.rows, 'candidate')}.")
    return Section("known", "What was known beforehand?", " ".join(answers), blocks) if answers else None


def _row(account: RelatedAccount) -> Row:
    trust = Cell() if account.trust is None else words.cell(account.trust, words.percent(account.trust))
    return [Cell(account.name, note=" ".join(account.notes)), words.cell(account.results), trust, account.verdict]


def _verdicts(related: list[RelatedAccount]) -> str:
    names: dict[str, list[str]] = {}
    for account in related:
        names.setdefault(account.verdict, []).append(account.name)
    return " ".join(
        f"{words.series(each)} {wording.plural(len(each), 'is', 'are')} {verdict}." for verdict, each in names.items()
    )
