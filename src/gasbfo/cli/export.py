"""gasbfo export: the trials as a table."""

import argparse
from typing import Any

from gasbfo.cli import lab


def add_parser(subparsers: Any) -> None:
    parser = lab.add_command(subparsers, "export", "write the trials as a table", export)
    which = parser.add_mutually_exclusive_group()
    which.add_argument("--pending", action="store_true", help="only those that wait for a result, to fill in")
    which.add_argument("--pareto", action="store_true", help="only the best: the Pareto front")
    lab.add_table_options(parser)


def export(args: argparse.Namespace) -> None:
    with lab.stored_study(args.study) as study:
        lab.output_trials(args, study, study.pending if args.pending else study.pareto if args.pareto else study.trials)
