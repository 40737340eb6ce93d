"""gasbfo guess: give advice of your own."""

import argparse
from typing import Any

from gasbfo.cli import lab
lazy from gasbfo.advice.accounts import Account
lazy from gasbfo.advice.suggestions import Suggestion
lazy from gasbfo.result import describe
lazy from gasbfo.space.space import Space


def add_parser(subparsers: Any) -> None:
    parser = lab.add_command(
        subparsers, "guess", "say where you expect good results, also during a run", guess, operands=True
    )
    parser.add_argument("values", nargs="+", metavar="NAME=VALUE", help="for one, some or all of the parameters")
    parser.add_argument("--confidence", type=float, default=0.5, metavar="C", help="from 0 to 1 (default: 0.5)")
    parser.add_argument("--by", default="", metavar="NAME", help="whose guess it is; each name earns its own trust")
    parser.add_argument("--note", default="", metavar="TEXT", help="the reason, for the record")


def guess(args: argparse.Namespace) -> None:
    with lab.stored_study(args.study) as study:
        values = lab.parameter_values(study.space, args.values)
        noted = study.guess(values, args.confidence, by=args.by, note=args.note)
        if args.json:
            lab.print_json(_plain_suggestion(study.space, noted))
        else:
            lab.say(f"Noted as {noted.source}: {describe(noted.values)}. {study.progress}")


def plain_account(space: Space, account: Account) -> dict[str, Any]:
    return _fields(account) | {"suggestions": [_plain_suggestion(space, each) for each in account.suggestions]}


def _plain_suggestion(space: Space, suggestion: Suggestion) -> dict[str, Any]:
    return _fields(suggestion) | {"values": space.params_to_plain(suggestion.values)}


def _fields(struct: Account | Suggestion) -> dict[str, Any]:
    return {name: getattr(struct, name) for name in struct.__struct_fields__}
