"""gasbfo prompt: read what a model would be told."""

import argparse
from typing import Any

from gasbfo.cli import lab
lazy from gasbfo.cli.study_file import open_study


def add_parser(subparsers: Any) -> None:
    lab.add_command(subparsers, "prompt", "print what a language model would be sent now, and send nothing", prompt)


def prompt(args: argparse.Namespace) -> None:
    with open_study(args.study) as study:
        text = study.prompt()
    if args.json:
        lab.print_json({"prompt": text})
    else:
        lab.say(text)
