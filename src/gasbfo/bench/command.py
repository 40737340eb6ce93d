"""What the actions of `gasbfo bench` do."""

import json
import math
import os
import sys
from argparse import Namespace
from contextlib import nullcontext
from dataclasses import replace
from textwrap import fill

from tqdm import tqdm

from gasbfo.bench.analysis.report import Report
from gasbfo.bench.cell import Key, Results
from gasbfo.bench.experiments import EXPERIMENTS, GROUPS, Experiment
from gasbfo.bench.methods.catalogue import METHODS, get_method
from gasbfo.bench.names import find
from gasbfo.bench.problems.catalogue import COCO_SUITES, NAMED, get_problem
from gasbfo.bench.runner import estimate_tokens, execute, keys, plan
from gasbfo.counts import check_count
from gasbfo.evaluate.executor import dask_client
from gasbfo.evaluate.jobs import printable
from gasbfo.llm.model import LLM

MOST_SEEDS, MOST_EVALUATIONS = 1000, 100_000


def list_all(args: Namespace) -> int:
    print("Experiments")
    for name, e in EXPERIMENTS.items():
        print(f"  {name:20} {e.about} (budgets {', '.join(map(str, e.budgets))}; seeds: {e.seeds})")
    for name, members in GROUPS.items():
        print(f"  {name:20} {'every experiment' if len(members) == len(EXPERIMENTS) else ', '.join(members)}")
    print("\nMethods")
    for name, method in METHODS.items():
        print(f"  {name:20} {method.about}{' (needs --llm)' if method.needs_model else ''}")
    print("\nProblems")
    print(fill(", ".join(NAMED), 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False))
    for prefix, (_, functions, dimensions) in COCO_SUITES.items():
        print(f"  {prefix + '-fF-dD':20} COCO's function F from 1 to {functions}, in D = {dimensions} dimensions")
    return 0


def run(args: Namespace) -> int:
    """Exits with 1 if a cell crashed."""
    check_count("--workers", args.workers)
    llm, results, chosen = _model(args), Results(args.results), _choose(args)
    if args.methods:
        chosen = {name: replace(e, methods=args.methods) for name, e in chosen.items()}
    _check(list(chosen.values()), llm, args.methods or [])
    todo = plan([key for e in chosen.values() for key in keys(e, args.llm)], results, rerun=args.rerun)
    print(f"{len(todo)} cells to run.", file=sys.stderr)
    if llm:
        _quote(todo, llm, ask=not (args.yes or args.dry_run or llm.base_url))
    if args.dry_run:
        return 0
    crashes = 0
    with dask_client(args.dask) if args.dask else nullcontext() as client:
        cells = execute(todo, results, llm=llm, workers=args.workers, executor=client)
        for cell in tqdm(cells, total=len(todo), unit="cell", disable=None):
            if cell.error:
                crashes += 1
                tqdm.write(printable(f"{cell.method} on {cell.problem}, seed {cell.seed}: {cell.error}"), sys.stderr)
    report(args)
    return int(crashes > 0)


def report(args: Namespace) -> int:
    results = Results(args.results)
    for name, experiment in _choose(args).items():
        found = Report(experiment, results, args.llm)
        print(f"{name}: {found.text()}\n")
        if not args.tables_only:
            print(f"Wrote {found.write(results.folder / name.replace(':', '.'))}\n")
    return 0


def _choose(args: Namespace) -> dict[str, Experiment]:
    """The experiments, as the options change them. A lone method is still compared with the experiment's others."""
    if os.getcwd() not in sys.path:  # for the user's own modules, as under `python -m`
        sys.path.append(os.getcwd())
    check_count("--seeds", args.seeds, most=MOST_SEEDS)
    for budget in args.budgets or ():
        check_count("--budgets", budget, most=MOST_EVALUATIONS)
    chosen = {}
    for name in (name for given in args.experiments for name in GROUPS.get(given, [given])):
        experiment = find("experiment", name, EXPERIMENTS)
        if not isinstance(experiment, Experiment):
            raise TypeError(f"{name} must be an Experiment, not {type(experiment).__name__}.")
        experiment = experiment.small() if args.small else experiment
        methods = args.methods or experiment.methods
        if len(methods) == 1:
            methods = experiment.methods if methods[0] in experiment.methods else [*methods, *experiment.methods]
        changes = {name: value for name in ("problems", "budgets", "seeds") if (value := getattr(args, name))}
        if args.methods and args.budgets:
            changes["caps"] = {method: cap for method, cap in experiment.caps.items() if method not in args.methods}
        chosen[name] = replace(experiment, methods=methods, **changes)
    return chosen


def _model(args: Namespace) -> LLM | None:
    names = ("base_url", "max_cost", "max_tokens", "max_reply_tokens", "timeout", "effort", "settings")
    given = {name: value for name in names if (value := getattr(args, name)) is not None}
    if given and not args.llm:
        raise ValueError(f"--{next(iter(given)).replace('_', '-')} needs --llm.")
    if "settings" in given:
        try:
            given["settings"] = json.loads(given["settings"])
        except ValueError as error:
            raise ValueError(f"""--settings must be JSON, such as '{{"seed": 1}}': {error}""") from None
    return LLM(args.llm, **given) if args.llm else None


def _check(experiments: list[Experiment], llm: LLM | None, asked_for: list[str]) -> None:
    """Meet wrong names and missing libraries now, and not hours into the run."""
    for problem in {problem for e in experiments for problem in e.problems}:
        get_problem(problem)
    skipped = set()
    for name in {method for e in experiments for method in e.methods}:
        method = get_method(name)
        if llm or not method.needs_model:
            method.load()
        elif name in asked_for:
            raise ValueError(f"The method {name} needs a language model: name one with --llm.")
        else:
            skipped.add(name.partition("+")[0])
    if skipped:
        print(f"Without --llm, these methods are left out: {', '.join(sorted(skipped))}.", file=sys.stderr)


def _quote(todo: list[Key], llm: LLM, *, ask: bool) -> None:
    estimates = estimate_tokens(todo)
    if not estimates:
        return
    tokens, cells = sum(min(estimate, llm.max_tokens) for estimate in estimates.values()), len(estimates)
    caps = {f"{cells * llm.max_tokens:,.0f} tokens": llm.max_tokens, f"${cells * llm.max_cost:,.2f}": llm.max_cost}
    most = " and ".join(total for total, cap in caps.items() if math.isfinite(cap))
    limit = f"The caps allow at most {most} in all." if most else "No cap limits them."
    print(f"{cells} cells use {llm.name}: roughly {tokens:,.0f} tokens. {limit}", file=sys.stderr)
    if capped := sum(estimate > llm.max_tokens for estimate in estimates.values()):
        print(f"{capped} of them may reach --max-tokens, and go on without the model.", file=sys.stderr)
    if ask and not (sys.stdin.isatty() and input("Go on? [y/N] ").strip().lower() in ("y", "yes")):
        raise ValueError("Nothing was sent. Pass --yes to accept the cost.")
