"""gasbfo tell: record one result."""

import argparse
import math
import re
from typing import Any

from gasbfo.cli import lab
lazy from gasbfo.arrays import Floats
lazy from gasbfo.evaluate.external.curves import Curve
lazy from gasbfo.known.tables import existing_file
lazy from gasbfo.result import describe
lazy from gasbfo.space.messages import listed
lazy from gasbfo.store.cells import TYPED, read_metric
lazy from gasbfo.store.trial import Trial
lazy from gasbfo.study.study import Study


def add_parser(subparsers: Any) -> None:
    parser = lab.add_command(subparsers, "tell", "record one result", tell, operands=True)
    add_result_arguments(parser, "a trial's number; or 'new', with --params, for a point that was not asked")
    parser.add_argument("--message", type=lab.typed, default="", help="a remark to keep, or why it failed")
    parser.add_argument(
        "--step", type=int, metavar="K", help="the result is the objective so far; says whether to go on"
    )
    parser.add_argument("--note", metavar="NAME=TEXT", help="keep notes, such as a checkpoint's path", **lab.MANY)


def add_result_arguments(parser: argparse.ArgumentParser, trial_help: str) -> None:
    parser._negative_number_matcher = re.compile(r"-[\d.]|-inf$")  # or argparse takes -1e-3 for an option
    parser.add_argument("trial", help=trial_help)
    parser.add_argument(
        "result",
        nargs="*",
        metavar="RESULT",
        help="a number, 'failed', 'pruned', or METRIC=NUMBER for each; METRIC= if it is to come",
    )
    parser.add_argument("--params", metavar="NAME=VALUE", help="what was really evaluated", **lab.MANY)
    parser.add_argument("--error", metavar="SE", help="the standard error: a number, or METRIC=NUMBER", **lab.MANY)
    parser.add_argument("--curve", metavar="[NAME=]FILE", help="a simulated curve, in a table or JSON", **lab.MANY)
    parser.add_argument("--column", type=_column, help="its heading, or its number from 1 (default: the curve's name)")
    parser.add_argument("--at", type=_column, metavar="COLUMN", help="the file's own grid, to interpolate from")


def _column(text: str) -> str | int:
    return int(text) if text.isdecimal() else lab.typed(text)


def tell(args: argparse.Namespace) -> None:
    notes = lab.assignments(args.note)
    if not (args.result or args.curve or (notes and args.step is None)):
        raise ValueError("Give the result after the trial: a number, 'failed', or METRIC=NUMBER for each metric.")
    with lab.stored_study(args.study) as study:
        trial = _record(args, study) if args.result or args.curve else None
        if notes:
            trial = study.note(trial.number if trial else trial_number(args.trial), **notes)
        assert trial
        confirm(args, study, trial)


def _record(args: argparse.Namespace, study: Study) -> Trial:
    params = lab.parameter_values(study.space, args.params)
    target, params = (params, {}) if args.trial == "new" else (trial_number(args.trial), params)
    words = [text.casefold() for text in args.result]
    if words == ["failed"]:
        return study.fail(target, args.message or "failed", params=params or None)
    if words == ["pruned"]:
        if params or args.step is not None:
            raise ValueError("'pruned' takes no --step or --params. Tell the last step with its value first.")
        return study.prune(target, args.message)
    value, error = result_of(args, study), numbers(args.error, study)
    if args.step is None:
        return study.tell(target, value, error=error, params=params or None, message=args.message)
    if isinstance(value, dict) and list(value) == list(study.goals.names):
        (value,) = value.values()
    if params or args.error or args.message or not isinstance(value, float):
        raise ValueError("--step takes one number, the objective so far. Give all else with the final result.")
    return study.tell(target, value, step=args.step)


def result_of(args: argparse.Namespace, study: Study) -> Any:
    """The numbers that were typed, with the curves in the files that were named."""
    value, curves = numbers(args.result, study), _curves(args, study)
    if not (names := study.goals.matches.curves) or getattr(args, "step", None) is not None:
        return value
    if isinstance(value, float):
        if math.isfinite(value):
            raise ValueError(f"Give the curve {names[0]!r} with --curve FILE, and any number as METRIC=NUMBER.")
        return dict.fromkeys(study.goals.decisive, value)
    return (value or {}) | curves or None


def _curves(args: argparse.Namespace, study: Study) -> dict[str, Floats]:
    matches, found = study.goals.matches, {}
    if not args.curve and (args.column is not None or args.at is not None):
        raise ValueError("--column and --at are for a --curve.")
    for text in args.curve:
        name, _, file = text.partition("=")
        if (name := lab.typed(name)) not in matches.curves or not file:
            if len(matches.curves) != 1:
                raise ValueError(
                    f"--curve takes NAME=FILE; the study's curves are: {listed(matches.curves) or 'none'}."
                )
            name, file = matches.curves[0], text
        if name in found:
            raise ValueError(f"The curve {name!r} is given twice.")
        found[name] = Curve(name, matches[name], column=args.column, at=args.at).read(existing_file(file))
    return found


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
        lab.print_json(lab.plain_trial(study.space, trial) | {"go_on": trial.state == "pending"})
        return
    if trial.step is not None and trial.state in ("pending", "pruned"):
        advice = "go on" if trial.state == "pending" else "stop it"
        lab.say(f"Trial {trial.number} is {trial.state} at step {trial.step} of {study.definition.steps}: {advice}.")
        return
    detail = describe(trial.metrics) if trial.state == "complete" else trial.message
    remark = " (the best so far)" if study.best == trial else ""
    if trial.waits_for:
        remark += f" (it waits for {' and '.join(trial.waits_for)})"
    elif trial.is_cheap:
        remark = f" (at a cheaper level, which costs {trial.cost:.3g} and is never the best)"
    elif trial.state == "complete" and (undefined := study.goals.undefined(trial.metrics)):
        remark = f" (not feasible: the formula for {undefined[0]} is undefined here)"
    elif trial.state == "complete" and not trial.feasible:
        remark = " (not feasible: it is outside the bounds or breaks a constraint)"
    verdict = "failed" if trial.state == "failed" else "is partly measured" if trial.waits_for else f"is {trial.state}"
    lab.say(f"Trial {trial.number} {verdict}" + ("." if detail in ("", verdict) else f": {detail}{remark}"))
