"""What the commands for work by hand share."""

import argparse
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any
lazy import json

lazy from gasbfo.cli.study_file import StudyFile
lazy from gasbfo.space.messages import naming
lazy from gasbfo.space.space import Space
lazy from gasbfo.store.cells import TYPED, read_parameter
lazy from gasbfo.store.sheets import csv_text, plain_text
lazy from gasbfo.store.table_out import Expected, grid_of
lazy from gasbfo.store.trial import Trial
lazy from gasbfo.study.study import Study
lazy from gasbfo.wording import count

MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "default": []}  # an option that takes several values


def add_command(
    subparsers: Any, name: str, summary: str, handler: Any, *, operands: bool = False
) -> argparse.ArgumentParser:
    """A command that takes a study, which may be left out unless further `operands` follow it."""
    sentence = f"{summary[0].upper()}{summary[1:]}."
    parser: argparse.ArgumentParser = subparsers.add_parser(name, help=summary, description=sentence)
    kinds = "a study's .toml or .db file"
    if operands:
        parser.add_argument("study", type=Path, help=kinds)
    else:
        parser.add_argument("study", type=Path, nargs="?", default="study.toml", help=f"{kinds} (default: study.toml)")
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.set_defaults(handler=handler)
    return parser


def add_table_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--out", type=Path, metavar="FILE", help="a new .csv or .xlsx file (default: print CSV)")
    parser.add_argument(
        "--decimal", choices=".,", default=".", metavar="MARK", help="',' writes decimal commas and semicolons"
    )


def stored_study(path: Path) -> Study:
    """The study as it is stored, so that a result is never refused because its TOML file was edited meanwhile."""
    if path.suffix.lower() != ".toml":
        return Study.open(path)
    file = StudyFile.read(path)
    return Study.open(file.storage) if file.storage.exists() and file.storage.stat().st_size else file.study()


def typed(argument: str) -> str:
    """An argument that is text, not a path. In an ASCII locale, Python leaves its other bytes undecoded."""
    return argument.encode(errors="surrogateescape").decode(errors="replace")


def assignments(texts: Iterable[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, sign, value = typed(text).partition("=")
        if not sign or name.strip() in pairs:
            raise ValueError(f"Expected NAME=VALUE, with each name once, but got {text!r}.")
        pairs[name.strip()] = value.strip()
    return pairs


def parameter_values(space: Space, texts: Iterable[str]) -> dict[str, Any]:
    """NAME=VALUE arguments as values. A name that is no parameter is left for the space to refuse."""
    values: dict[str, Any] = assignments(texts)
    for name in values.keys() & space.parameters.keys():
        with naming(name):
            values[name] = read_parameter(values[name], space.parameters[name], TYPED)
    return values


def plain_trial(space: Space, trial: Trial) -> dict[str, Any]:
    fields: tuple[str, ...] = ("state", "value", "metrics", "errors", "waits_for", "feasible", "source", "message")
    fields += ("cost", "step", "notes")
    head = {"trial": trial.number, "params": space.params_to_plain(trial.point)}
    return head | {name: getattr(trial, name) for name in fields} | {"cheap": is_below_full(space, trial)}


def is_below_full(space: Space, trial: Trial) -> bool:
    """Whether a trial, in any state, is at a cheaper level of the study's fidelity."""
    levels = space.fidelity
    return levels is not None and levels.cost(trial.point.get(levels.name, levels.full)) < 1


def plain_forecast(figures: Sequence[float]) -> dict[str, float]:
    return dict(zip(("mean", "low", "high"), figures, strict=True))


def _plain_expected(expected: Expected, trial: Trial) -> dict[str, Any]:
    found = {metric: plain_forecast(each[trial.number]) for metric, each in expected.items() if trial.number in each}
    return {"expected": found} if found else {}


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=2))


def say(text: str, *, aside: bool = False) -> None:
    print(plain_text(text), file=sys.stderr if aside else sys.stdout)


def output_trials(
    args: argparse.Namespace, study: Study, trials: Sequence[Trial], unseen: Callable[[], None] = lambda: None
) -> None:
    """Write or print the trials. `unseen` is called before an error passes that left the user without them."""
    try:
        if args.out:
            study.export_table(args.out, list(trials), decimal=args.decimal)
        else:
            _print_trials(args, study, trials)
    except BaseException:
        unseen()
        raise
    if args.out:
        say(f"Wrote {count(len(trials), 'trial')} to {args.out}.", aside=True)
        _print_trials(args, study, trials)


def _print_trials(args: argparse.Namespace, study: Study, trials: Sequence[Trial]) -> None:
    definition = study.definition
    if args.json:
        expected = study.expected(trials)
        print_json([plain_trial(definition.space, trial) | _plain_expected(expected, trial) for trial in trials])
    elif not args.out:
        print(csv_text(grid_of(definition, trials, study.expected(trials)), args.decimal), end="")
    sys.stdout.flush()
