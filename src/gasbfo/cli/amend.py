"""gasbfo correct, drop and change: mend a study and keep its history."""

import argparse
from typing import Any

from gasbfo.cli import lab, tell
lazy from gasbfo.cli.objective import identity
lazy from gasbfo.cli.study_file import StudyFile
lazy from gasbfo.space.space import Space


def add_parser(subparsers: Any) -> None:
    parser = lab.add_command(
        subparsers, "correct", "mend a result that was told wrongly, or undo a drop", correct, operands=True
    )
    tell.add_result_arguments(parser, "a trial's number")
    parser = lab.add_command(subparsers, "drop", "take trials out of the search and the budget", drop, operands=True)
    parser.add_argument("trials", nargs="+", metavar="TRIAL", help="their numbers, or 'failed' for all that failed")
    summary = "make the stored study follow its edited study.toml, or set its budget"
    parser = lab.add_command(subparsers, "change", summary, change)
    parser.add_argument("--past", metavar="NAME=VALUE", help="a new parameter's value in the trials so far", **lab.MANY)
    parser.add_argument("--budget", type=int, metavar="N", help="the new total, for a study.db")


def correct(args: argparse.Namespace) -> None:
    number = tell.trial_number(args.trial)
    with lab.stored_study(args.study) as study:
        dropped = any(trial.number == number and trial.state == "dropped" for trial in study.trials)
        if not (args.result or args.curve or args.params or args.error or dropped):
            raise ValueError("Say what to correct: a result, --curve, --params or --error.")
        params = lab.parameter_values(study.space, args.params) or None
        value, error = tell.result_of(args, study), tell.numbers(args.error, study)
        tell.confirm(args, study, study.correct(number, value, error=error, params=params))


def drop(args: argparse.Namespace) -> None:
    with lab.stored_study(args.study) as study:
        trials, numbers = study.trials, []
        for text in args.trials:
            if text.casefold() == "failed":
                numbers += [trial.number for trial in trials if trial.state == "failed"]
            else:
                numbers.append(tell.trial_number(text))
        for number in set(numbers).difference(trial.number for trial in trials):
            raise ValueError(f"This study has no trial {number}. Nothing was dropped.")
        dropped = [study.drop(number) for number in dict.fromkeys(numbers)]
        if args.json:
            lab.print_json([lab.plain_trial(study.space, trial) for trial in dropped])
        else:
            lab.say(f"Dropped: {', '.join(str(trial.number) for trial in dropped) or 'none'}.")


def change(args: argparse.Namespace) -> None:
    described = args.study.suffix.lower() == ".toml"
    if described == (args.budget is not None):
        raise ValueError("Give an edited study.toml, which holds its own budget; or a study.db and --budget.")
    replaced = False
    with lab.stored_study(args.study) as study:
        if described:
            file = StudyFile.read(args.study)
            past = lab.parameter_values(Space(file.parameters), args.past)
            study.change_space(
                file.parameters,
                constraints=file.constraints,
                objectives=file.objectives or {"value": "min"},
                formulas=file.top.formulas,
                related=file.related or False,
                candidates=file.candidates or False,
                steps=False if file.top.steps is None else file.top.steps,
                past=past,
            )
            file.study().close()  # takes on the budget and whatever else may change freely
            if (file.run.command or file.run.function) and study.events("objective"):
                replaced = study.runs.accept(identity(file))
        else:
            study.budget = args.budget
        trials, definition = study.trials, study.definition
        outside = [t.number for t in trials if t.state != "dropped" and not definition.admits(t)]
        if args.json:
            lab.print_json({"budget": definition.budget, "trials": len(trials), "outside": outside})
        else:
            remark = f"; {len(outside)} lie outside the new space, and will not be recommended" * bool(outside)
            lab.say(f"The study is up to date. Its {len(trials)} trials are kept{remark}.")
            if replaced:
                lab.say("From now on, the results of its new [run] table count beside theirs.")
