"""gasbfo import: results from a spreadsheet."""

import argparse
from pathlib import Path
from typing import Any
lazy from dataclasses import asdict

from gasbfo.cli import lab


def add_parser(subparsers: Any) -> None:
    parser = lab.add_command(
        subparsers, "import", "record the results in a table: all rows, or none", import_table, operands=True
    )
    parser.add_argument("table", type=Path, help="an .xlsx workbook, or a text file such as CSV")
    parser.add_argument("--sheet", type=lab.typed, help="the worksheet, if several have the study's columns")
    parser.add_argument("--decimal", choices=".,", metavar="MARK", help="'.' or ',', if a number like 1,234 is unclear")
    parser.add_argument("--correct", action="store_true", help="let rows replace what was recorded for them")
    parser.add_argument("--new", action="store_true", help="ignore the trial numbers: they are another study's")


def import_table(args: argparse.Namespace) -> None:
    with lab.stored_study(args.study) as study:
        report = study.import_table(
            args.table, sheet=args.sheet, decimal=args.decimal, correct=args.correct, new=args.new
        )
        if args.json:
            lab.print_json(asdict(report))
        else:
            lab.say(f"{report} {study.progress}")
