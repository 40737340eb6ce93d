"""gasbfo guess, trend and avoid: give advice of your own."""

import argparse
from typing import Any

from gasbfo.cli import lab
lazy from gasbfo.advice import phrases
lazy from gasbfo.advice.accounts import Account
lazy from gasbfo.advice.suggestions import Suggestion, from_guesses
lazy from gasbfo.advice.trends import Avoid, Opinion, Trend
lazy from gasbfo.cli.opinions import TO, read_part, read_scores
lazy from gasbfo.cli.study_file import open_study
lazy from gasbfo.result import describe
lazy from gasbfo.space.axes import Axis, Categorical
lazy from gasbfo.space.messages import naming
lazy from gasbfo.space.space import Space
lazy from gasbfo.store.cells import TYPED, read_number
lazy from gasbfo.study.study import Study
lazy from gasbfo.wording import count


def add_parser(subparsers: Any) -> None:
    parser = lab.add_command(
        subparsers, "guess", "say where you expect good results, also during a run", guess, operands=True
    )
    parser.add_argument("values", nargs="+", metavar="NAME=VALUE", help="for one, some or all of the parameters")
    parser.add_argument("--confidence", type=float, default=0.5, metavar="C", help="from 0 to 1 (default: 0.5)")
    _add_credit(parser)

    parser = lab.add_command(subparsers, "trend", "say how one parameter's values compare", trend, operands=True)
    parser.add_argument("parameter", type=lab.typed, metavar="NAME", help="the parameter")
    parser.add_argument("scores", nargs="*", type=lab.typed, metavar="VALUE=SCORE", help="from -1 (bad) to 1 (good)")
    _add_importance(parser, "how much the parameter matters", 0.5)
    _add_credit(parser)

    parser = lab.add_command(subparsers, "avoid", "say where you expect bad results", avoid, operands=True)
    parts = "a label, or a range LOW..HIGH; all hold at once, but a name that is repeated takes any of its labels"
    parser.add_argument("region", nargs="+", type=lab.typed, metavar="NAME=VALUE", help=parts)
    _add_importance(parser, "how bad it is there", 1.0)
    _add_credit(parser)


def _add_importance(parser: argparse.ArgumentParser, meaning: str, default: float) -> None:
    text = f"{meaning}, from 0 to 1 (default: {default:g}); 0 takes it back"
    parser.add_argument("--importance", type=float, default=default, metavar="I", help=text)


def _add_credit(parser: argparse.ArgumentParser) -> None:
    whose = "whose advice it is; each name earns its own trust"
    parser.add_argument("--by", type=lab.typed, default="", metavar="NAME", help=whose)
    parser.add_argument("--note", type=lab.typed, default="", metavar="TEXT", help="the reason, for the record")


def guess(args: argparse.Namespace) -> None:
    with lab.stored_study(args.study) as study:
        values = lab.parameter_values(study.space, args.values)
        noted = study.guess(values, args.confidence, by=args.by, note=args.note)
        assert isinstance(noted, Suggestion)
        if args.json:
            lab.print_json(_plain_suggestion(study.space, noted))
        else:
            lab.say(f"Noted as {noted.source}: {describe(noted.values)}. {study.progress}")


def trend(args: argparse.Namespace) -> None:
    # The file is taken in first, or an edit from before this command would later undo it.
    with open_study(args.study) as study:
        (name,) = study.space.check_names([args.parameter])
        with naming(name):
            scores = read_scores(study.space.parameters[name], map(_scored, args.scores))
        _give(args, study, Trend(name, scores, args.importance, by=args.by, note=args.note))


def _scored(text: str) -> tuple[str, float]:
    value, sign, score = text.rpartition("=")  # a label may hold one too
    if not sign:
        raise ValueError(f"expected VALUE=SCORE, such as 90=1, but got {text!r}")
    return value.strip(), read_number(score.strip(), TYPED)


def avoid(args: argparse.Namespace) -> None:
    texts: dict[str, list[str]] = {}
    for argument in args.region:
        ((name, text),) = lab.assignments([argument]).items()
        texts.setdefault(name, []).append(text)
    with open_study(args.study) as study:
        region = {}
        for name in study.space.check_names(texts):
            with naming(name):
                region[name] = _part(study.space.axes[name], texts[name])
        _give(args, study, Avoid(region, args.importance, by=args.by, note=args.note))


def _part(axis: Axis, texts: list[str]) -> Any:
    """One parameter's part of a region. Commas separate nothing, as labels and numbers may hold them."""
    first, *others = texts
    if others and not isinstance(axis, Categorical):
        raise ValueError("a region has one range of it. For another, give the command again")
    if not axis.levels and TO not in first:
        raise ValueError(f"write a range as LOW..HIGH, not {first!r}")
    part = read_part(axis.parameter, texts if others else first)
    if isinstance(axis, Categorical) and isinstance(part, str) and "," in part and axis.find(part) is None:
        raise ValueError(f"{part!r} is not among its choices. For several, repeat the name: solvent=A solvent=B")
    return part


def _give(args: argparse.Namespace, study: Study, said: Trend | Avoid) -> None:
    (wanted,) = from_guesses(study.space, said)
    assert isinstance(wanted, Opinion)
    about = phrases.subject(wanted)
    what = f"trend in {about}" if wanted.parameter else f"region to avoid, {about}"
    if not wanted.importance:
        standing = [each.key for account in study.result(estimate=False).advice for each in account.trends]
        if wanted.key not in standing:
            raise ValueError(f"Nothing to take back: {wanted.source} has no {what}. gasbfo status lists what stands.")
    noted = study.guess(said)
    assert isinstance(noted, Opinion)
    if args.json:
        lab.print_json(_plain_opinion(study.space, noted))
    else:
        scored = f", with {count(len(noted.scores), 'score')}" * bool(noted.scores)
        lab.say(
            f"{'Noted as' if noted.importance else 'Taken back by'} {noted.source}: a {what}{scored}. {study.progress}"
        )


def plain_account(space: Space, account: Account) -> dict[str, Any]:
    suggestions = [_plain_suggestion(space, each) for each in account.suggestions]
    trends = [_plain_opinion(space, each) for each in account.trends]
    return _fields(account) | {"suggestions": suggestions, "trends": trends, "model_labelled": account.is_model}


def _plain_opinion(space: Space, opinion: Opinion) -> dict[str, Any]:
    return _fields(opinion.to_plain(space))


def _plain_suggestion(space: Space, suggestion: Suggestion) -> dict[str, Any]:
    return _fields(suggestion) | {"values": space.params_to_plain(suggestion.values)}


def _fields(struct: Account | Suggestion | Opinion) -> dict[str, Any]:
    return {name: getattr(struct, name) for name in struct.__struct_fields__}
