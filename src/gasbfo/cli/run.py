"""`gasbfo run`: optimise the program or function that a study file names."""

import argparse
from pathlib import Path
from typing import Any
lazy import signal

lazy from gasbfo.cli.objective import open_run
lazy from gasbfo.cli.study_file import StudyFile
lazy from gasbfo.evaluate.jobs import printable
lazy from gasbfo.evaluate.signals import end_by


def add_parser(subparsers: Any) -> None:
    parser = subparsers.add_parser(
        "run",
        help="optimise the program or function that a study file names",
        description="Run a study to its end. The same command again resumes it.",
    )
    parser.add_argument("file", nargs="?", default="study.toml", help="the study file (default: study.toml)")
    parser.add_argument("--workers", type=int, metavar="N", help="evaluations at once, instead of the file's number")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler, instead of the file's")
    parser.set_defaults(handler=run)


def run(args: argparse.Namespace) -> int:
    if args.file.lower().endswith(".db"):
        raise ValueError(f"{args.file} holds only the results. Give the .toml file, which says what to run.")
    if not Path(args.file).exists():
        raise ValueError(f"{args.file}: No such file. gasbfo init writes a study file to start from.")
    with open_run(StudyFile.read(args.file), args.workers, args.scheduler) as sitting:
        result = sitting.finish()
        if sitting.signals.fatal and sitting.signals.fatal != signal.SIGTERM:
            end_by(sitting.signals.fatal)  # Nobody asked to stop the programs, so they go on for the next run.
        print(printable(str(result)))
    if sitting.signals.received:
        return 128 + sitting.signals.received
    return 0 if result.success else 1
