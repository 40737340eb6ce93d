"""What was known beforehand, and how far the results bear the related studies out."""

from gasbfo import wording
from gasbfo.known.related import RelatedAccount
from gasbfo.report import words
from gasbfo.report.blocks import Block, Cell, Fold, Row, Section, Table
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
    if tables := facts.space.tables:
        if described := [name for name, table in tables.items() if table.names]:
            answers.append(f"Descriptors say which labels of {words.series(described)} are alike.")
        if modelled := [name for name, table in tables.items() if table.labelled_by]:
            answers.append(f"Those of {words.series(modelled)} are model-labelled: estimates, not measurements.")
        if wanted := facts.space.undescribed:
            answers.append(f"A model is yet to describe {words.series(wanted)}.")
        rows: list[Row] = [
            [name, words.cell(len(each.rows)), words.cell(len(each.names)), words.series(each.names), each.origin]
            for name, each in tables.items()
        ]
        blocks.append(Table(["Parameter", "Labels", "Descriptors", "Which", "From"], rows))
        blocks += [_model_labelled(facts, name) for name in modelled]
    if candidates := facts.definition.candidates:
        answers.append(f"Trials were chosen from {wording.count(candidates.rows, 'candidate')}.")
    return Section("known", "What was known beforehand?", " ".join(answers), blocks) if answers else None


def _model_labelled(facts: Facts, name: str) -> Fold:
    """The numbers themselves, since the user has never seen them."""
    parameter, table = facts.space.parameters[name], facts.space.tables[name]
    assert isinstance(parameter, Choice)
    rows: list[Row] = [
        [words.cell(label), *(Cell() if number is None else words.cell(number) for number in row)]
        for label, row in zip(parameter.choices, table.rows, strict=True)
    ]
    return Fold(f"The model-labelled descriptors of {name}", [Table(["Label", *table.names], rows)])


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
