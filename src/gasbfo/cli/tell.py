"""gasbfo tell: record one result."""

import argparse
import re
from typing import Any

from gasbfo.cli import lab
lazy from gasbfo.result import describe
lazy from gasbfo.store.cells import TYPED, read_metric
lazy from gasbfo.store.trial import Trial
lazy from gasbfo.study.study import Study


def add_parser(subparsers: Any) -> None:
    parser = lab.add_command(subparsers, "tell", "record one result", tell, operands=True)
    add_result_arguments(parser, "a trial's number; or 'new', with --params, for a point that was not asked")
    parser.add_argument("--message", type=lab.typed, default="", help="a note to keep, or why it failed")


def add_result_arguments(parser: argparse.ArgumentParser, trial_help: str) -> None:
    parser._negative_number_matcher = re.compile(r"-[\d.]|-inf$")  # or argparse takes -1e-3 for an option
    parser.add_argument("trial", help=trial_help)
    parser.add_argument(
        "result",
        nargs="*",
        metavar="RESULT",
        help="a number, 'failed', or METRIC=NUMBER for each; METRIC= if it is to come",
    )
    parser.add_argument("--params", metavar="NAME=VALUE", help="what was really evaluated", **lab.MANY)
    parser.add_argument("--error", metavar="SE", help="the standard error: a number, or METRIC=NUMBER", **lab.MANY)


def tell(args: argparse.Namespace) -> None:
    if not args.result:
        raise ValueError("Give the result after the trial: a number, 'failed', or METRIC=NUMBER for each metric.")
    with lab.stored_study(args.study) as study:
        params = lab.parameter_values(study.space, args.params)
        target, params = (params, {}) if args.trial == "new" else (trial_number(args.trial), params)
        if [text.casefold() for text in args.result] == ["failed"]:
            trial = study.fail(target, args.message or "failed", params=params or None)
        else:
            value, error = numbers(args.result, study), numbers(args.error, study)
            trial = study.tell(target, value, error=error, params=params or None, message=args.message)
        confirm(args, study, trial)


def trial_number(text: str) -> int:
    if not text.isdecimal():
        raise ValueError(f"{text!r} is not a trial's number.")
    return int(text)


def numbers(texts: list[str], study: Study) -> float | dict[str, float | None] | None:
    """One number, or METRIC=NUMBER pairs. A needed metric's name may be typed in any letter case, as in a sheet."""
    if len(texts) == 1 and "=" not in texts[0]:
        return read_metric(texts[0], TYPED)
    given = {name: read_metric(text, TYPED) if text else None for name, text in lab.assignments(texts).items()}
    meant = {name.casefold(): name for name in study.definition.metrics if name not in given}
    return {meant.pop(name.casefold(), name): number for name, number in given.items()} or None


def confirm(args: argparse.Namespace, study: Study, trial: Trial) -> None:
    if args.json:
        lab.print_json(lab.plain_trial(study.space, trial))
        return
    detail = describe(trial.metrics) if trial.state == "complete" else trial.message
    remark = " (the best so far)" if study.best == trial else ""
    if trial.waits_for:
        remark += f" (it waits for {' and '.join(trial.waits_for)})"
    elif trial.state == "complete" and (undefined := study.goals.undefined(trial.metrics)):
        remark = f" (not feasible: the formula for {undefined[0]} is undefined here)"
    elif trial.state == "complete" and not trial.feasible:
        remark = " (not feasible: it is outside the bounds or breaks a constraint)"
    verdict = "failed" if trial.state == "failed" else "is partly measured" if trial.waits_for else f"is {trial.state}"
    lab.say(f"Trial {trial.number} {verdict}" + ("." if detail in ("", verdict) else f": {detail}{remark}"))
