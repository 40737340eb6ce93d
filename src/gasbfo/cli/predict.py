"""gasbfo predict: what the study expects at some settings."""

import argparse
from pathlib import Path
from typing import Any

from gasbfo.cli import lab
lazy from gasbfo.known.read_points import read_points
lazy from gasbfo.space.space import Space
lazy from gasbfo.store.sheets import csv_text, write_grid
lazy from gasbfo.store.table_out import check_target, forecast_grid
lazy from gasbfo.store.trial import Point
lazy from gasbfo.study.forecasts import rounded
lazy from gasbfo.study.study import Study
lazy from gasbfo.surrogate.forecast import Forecast
lazy from gasbfo.wording import count


def add_parser(subparsers: Any) -> None:
    parser = lab.add_command(subparsers, "predict", "say what is expected at some settings", predict, operands=True)
    parser.add_argument("settings", nargs="+", metavar="SETTING", help="NAME=VALUE for each parameter, or a table")
    parser.add_argument("--metric", type=lab.typed, help="default: every objective and limited metric", **lab.MANY)
    lab.add_table_options(parser)


def predict(args: argparse.Namespace) -> None:
    if args.out:
        check_target(args.out, args.decimal)
    with lab.stored_study(args.study) as study:
        definition, points = study.definition, _points(study.space, args.settings)
        named = {metric: study.predict(points, metric) for metric in args.metric}
        forecasts = named or _all_possible(study, points)
    if args.out or not args.json:
        grid = forecast_grid(definition, points, {metric: rounded(each) for metric, each in forecasts.items()})
        if args.out:
            write_grid(args.out, grid, args.decimal)
            lab.say(f"Wrote {count(len(points), 'prediction')} to {args.out}.", aside=True)
        else:
            print(csv_text(grid, args.decimal), end="")
    if args.json:
        lab.print_json([_plain(definition.space, point, row, forecasts) for row, point in enumerate(points)])


def _points(space: Space, operands: list[str]) -> list[Point]:
    first, *others = operands
    if not others and ("=" not in first or Path(first).is_file()):
        return read_points(first, space)
    return [space.check(lab.parameter_values(space, operands), outside=True)]


def _all_possible(study: Study, points: list[Point]) -> dict[str, Forecast]:
    """A metric that has too few results yet is only mentioned, unless all have."""
    forecasts, refusals = {}, []
    for metric in study.goals.predicted:
        try:
            forecasts[metric] = study.predict(points, metric)
        except ValueError as refusal:
            refusals.append(refusal)
    if not forecasts:
        raise refusals[0]
    for each in refusals:
        lab.say(str(each), aside=True)
    return forecasts


def _plain(space: Space, point: Point, row: int, forecasts: dict[str, Forecast]) -> dict[str, Any]:
    expected = {metric: lab.plain_forecast([float(part[row]) for part in each]) for metric, each in forecasts.items()}
    return {"params": space.params_to_plain(point), "expected": expected}
