"""`gasbfo bench`: list, run and report benchmark experiments."""

import argparse
from typing import Any

lazy from gasbfo.bench import command


def add_parser(subparsers: Any) -> None:
    bench = subparsers.add_parser("bench", help="compare optimizers, or rerun the paper's experiments")
    actions = bench.add_subparsers(title="actions", metavar="ACTION", dest="action", required=True)
    actions.add_parser("list", help="show the experiments, problems and methods")
    run = actions.add_parser("run", help="run the cells that are missing, then report")
    report = actions.add_parser("report", help="report on the stored cells")
    for parser in (run, report):
        add = parser.add_argument
        add("experiments", nargs="+", metavar="EXPERIMENT", help='names from `list`, or "paper" or "all"')
        add("--results", default="bench-results", metavar="FOLDER", help="default: %(default)s")
        add("--methods", nargs="+", metavar="NAME", help="only these; the first is compared with the others")
        add("--problems", nargs="+", metavar="NAME", help="these in place of the experiment's")
        add("--budgets", nargs="+", type=int, metavar="N", help="these in place of the experiment's")
        add("--seeds", type=int, metavar="N", help="seeds 0 to N - 1")
        add("--small", action="store_true", help="one problem and tiny budgets, to see that it all runs")
        add("--tables-only", action="store_true", help="print the tables, and write no report")
        add("--llm", metavar="MODEL", help="as provider:name, or the name that --base-url knows")
    add = run.add_argument
    add("--rerun", action="store_true", help="run the chosen cells even if they are stored")
    add("--workers", type=int, metavar="N", help="cells at a time, each in its own process")
    add("--dask", metavar="ADDRESS", help="run on the workers of this Dask scheduler")
    add("--dry-run", action="store_true", help="count the cells and estimate their tokens, and run nothing")
    add("--base-url", metavar="URL", help="an OpenAI-compatible server")
    add("--max-cost", type=float, metavar="DOLLARS", help="for each cell")
    add("--max-tokens", type=float, metavar="N", help="for each cell")
    add("--max-reply-tokens", type=int, metavar="N", help="for each reply")
    add("--timeout", type=float, metavar="SECONDS", help="for each reply (default: 600)")
    add("--effort", metavar="LEVEL", help="how much the model reasons, from none to max")
    add("--settings", metavar="JSON", help="further settings of the model, as in gasbfo.LLM")
    add("--yes", action="store_true", help="spend tokens on a hosted model without asking")
    bench.set_defaults(handler=_handle)


def _handle(args: argparse.Namespace) -> int:
    return {"list": command.list_all, "run": command.run, "report": command.report}[args.action](args)
