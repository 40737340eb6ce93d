"""The commands that give a study advice."""

from typing import Any

from gasbfo.cli.advice import chat, people


def add_parser(subparsers: Any) -> None:
    people.add_parser(subparsers)
    chat.add_parser(subparsers)
