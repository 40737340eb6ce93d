"""gasbfo prompt and reply: advice from a model in a chat window."""

import argparse
import sys
from pathlib import Path
from typing import Any

from gasbfo.cli import lab
lazy from gasbfo.advice.dialogue.reply_text import LONGEST_TEXT
lazy from gasbfo.cli.study_file import open_study


def add_parser(subparsers: Any) -> None:
    summary = "print what a language model would be sent now, and send nothing"
    parser = lab.add_command(subparsers, "prompt", summary, prompt)
    parser.add_argument("--by", metavar="NAME", help="the model to remind of its advice (default: the last to reply)")
    parser = lab.add_command(subparsers, "reply", "take a model's reply to that prompt", reply, operands=True)
    parser.add_argument("file", nargs="?", default="-", metavar="FILE", help="the reply (default: standard input)")
    parser.add_argument("--by", default="chat", metavar="NAME", help="the model's name; each earns its own trust")


def prompt(args: argparse.Namespace) -> None:
    with open_study(args.study) as study:
        text = study.prompt(by=args.by and lab.typed(args.by))
    if args.json:
        lab.print_json({"prompt": text})
    else:
        lab.say(text)


def reply(args: argparse.Namespace) -> None:
    with lab.stored_study(args.study) as study:
        heard = study.reply(_read(args.file), by=lab.typed(args.by))
    if args.json:
        counts = {"suggestions": len(heard.suggestions), "trends": len(heard.trends), "repeated": heard.repeated}
        lab.print_json(
            {"source": heard.source, **counts, "descriptors": [*heard.descriptors], "left_out": heard.left_out}
        )
    else:
        lab.say(str(heard))


def _read(file: str) -> str:
    if file == "-" and sys.stdin.isatty():
        lab.say("Paste the reply, then press Ctrl-D on a new line (on Windows, Ctrl-Z and Enter).", aside=True)
    source: Any = sys.stdin.fileno() if file == "-" else Path(file).expanduser()
    try:
        with open(source, encoding="utf-8-sig", closefd=file != "-") as text:
            return text.read(LONGEST_TEXT + 1)  # enough to refuse a longer one
    except UnicodeDecodeError:
        raise ValueError(f"{'The input' if file == '-' else file} is not UTF-8 text. Save it as UTF-8.") from None
