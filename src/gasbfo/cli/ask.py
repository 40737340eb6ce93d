"""gasbfo ask: the next points to evaluate."""

import argparse
from typing import Any

from gasbfo.cli import lab
lazy from gasbfo.cli.study_file import open_study
lazy from gasbfo.result import describe
lazy from gasbfo.store.table_out import check_target
lazy from gasbfo.store.trial import Trial
lazy from gasbfo.study.study import LARGEST_BATCH, Study


def add_parser(subparsers: Any) -> None:
    parser = lab.add_command(subparsers, "ask", "get the next points to evaluate, as a table to fill in", ask)
    parser.add_argument("-n", "--count", type=int, default=1, metavar="N", help="how many (default: 1)")
    parser.add_argument("--fixed", metavar="NAME=VALUE", help="hold parameters for this batch", **lab.MANY)
    parser.add_argument("--shared", metavar="NAME", help="give parameters one value, chosen for the batch", **lab.MANY)
    parser.add_argument("--full", action="store_true", help="at the full level, and never to be pruned")
    lab.add_table_options(parser)


def ask(args: argparse.Namespace) -> None:
    if not 1 <= args.count <= LARGEST_BATCH:
        raise ValueError(f"-n must be from 1 to {LARGEST_BATCH:,}, not {args.count}.")
    if args.out:
        check_target(args.out, args.decimal)
    with open_study(args.study, consult=True) as study:
        fixed, shared = lab.parameter_values(study.space, args.fixed), list(map(lab.typed, args.shared))
        trials = study.ask_batch(args.count, shared, fixed, full=args.full)
        if len(trials) < args.count:
            lab.say(f"Only {len(trials)} of {args.count}: {study.why_finished(bool(fixed or shared))}", aside=True)
        lab.output_trials(args, study, trials, unseen=lambda: _give_back(study, trials))
        if not args.json:
            _say_levels(study, trials)


def _say_levels(study: Study, trials: list[Trial]) -> None:
    if (levels := study.space.fidelity) is None:
        return
    for trial in trials:
        if lab.is_below_full(study.space, trial):
            level = describe({levels.name: trial.point[levels.name]})
            cost = f"{trial.cost:.3g} of a full evaluation"
            lab.say(f"Trial {trial.number} is at a cheaper level, {level}, which costs {cost}.", aside=True)


def _give_back(study: Study, trials: list[Trial]) -> None:
    numbers = ", ".join(str(trial.number) for trial in trials)
    remedy = "The next ask gives them again"
    try:
        for trial in trials:
            study.release(trial)
    except OSError:  # the study is on the same full disk
        remedy = "Get them with gasbfo export --pending"
    lab.say(f"These trials were not handed over: {numbers}. {remedy}.", aside=True)
