"""gasbfo status: where a study stands. It can be asked at any time, also during a run."""

import argparse
from collections import Counter
from typing import Any
lazy from dataclasses import asdict

from gasbfo.cli import lab
from gasbfo.cli.advice.people import plain_account
lazy from gasbfo.result import aligned

SHOWN = 20  # pending trials


def add_parser(subparsers: Any) -> None:
    parser = lab.add_command(subparsers, "status", "show progress and the best result so far", status)
    parser.add_argument("--estimate", action="store_true", help="under noise, fit a model to find the best (slower)")


def status(args: argparse.Namespace) -> None:
    with lab.stored_study(args.study) as study:
        result, definition, orphans = study.result(estimate=args.estimate), study.definition, study.orphans()
    pending = [trial for trial in result.trials if trial.state == "pending"]
    if not args.json:
        lines = [("study", str(study.path)), *(line for line in result.summary() if line[0] != "success")]
        if pending:
            numbers = ", ".join(str(trial.number) for trial in pending[:SHOWN]) + ", ..." * (len(pending) > SHOWN)
            lines.append(("pending", numbers + f" ({len(orphans)} interrupted, to be issued again)" * bool(orphans)))
        lab.say(aligned(lines))
        return
    counts = Counter(trial.state for trial in result.trials)
    space, usage = definition.space, result.usage
    estimate = None
    if result.interval and result.recommended:
        estimate = {"trial": result.recommended.number, "value": result.fun, "interval": result.interval}
    lab.print_json(
        {
            "study": str(study.path),
            "message": result.message,
            "budget": definition.budget,
            "seed": definition.seed,
            "objectives": result.objectives,
            "counts": {state: counts[state] for state in ("complete", "pruned", "failed", "pending", "dropped")},
            "cheap": sum(trial.is_cheap for trial in result.trials),
            "cost": result.cost,
            "best": result.best and lab.plain_trial(space, result.best),
            "estimate": estimate,
            "pareto": [lab.plain_trial(space, trial) for trial in result.pareto],
            "pending": [lab.plain_trial(space, trial) for trial in pending],
            "partly_measured": [lab.plain_trial(space, trial) for trial in result.partly_measured],
            "interrupted": [trial.number for trial in orphans],
            "condenser": result.condenser,
            "spend": usage and {"requests": usage.requests, "tokens": usage.tokens, "cost": usage.cost},
            "advice": [plain_account(space, account) for account in result.advice],
            "related": [asdict(each) for each in result.related],
            "descriptors": {name: table.to_plain() for name, table in result.descriptors.items()},
            "guards": result.guards,
        }
    )
