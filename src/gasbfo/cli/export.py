"""gasbfo export: the trials as a table."""

import argparse
from typing import Any

from gasbfo.cli import lab
lazy from gasbfo.store.trial import describe_waiting, partly_measured


def add_parser(subparsers: Any) -> None:
    parser = lab.add_command(subparsers, "export", "write the trials as a table", export)
    which = parser.add_mutually_exclusive_group()
    which.add_argument(
        "--pending", action="store_true", help="only those that wait for a result or a part of one, to fill in"
    )
    which.add_argument("--pareto", action="store_true", help="only the best: the Pareto front")
    lab.add_table_options(parser)


def export(args: argparse.Namespace) -> None:
    with lab.stored_study(args.study) as study:
        trials = study.pareto if args.pareto else study.trials
        if args.pending:
            trials = [trial for trial in trials if trial.state == "pending" or partly_measured([trial])]
        lab.output_trials(args, study, trials)
        if waiting := describe_waiting(trials):
            lab.say(f"Partly measured: {waiting}.", aside=True)
