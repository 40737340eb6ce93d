"""From a study file's [run] table to a run that is ready to start."""

import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from gasbfo.cli.matches import simulated_curves
from gasbfo.cli.study_file import RunTable, StudyFile
from gasbfo.evaluate.backends import open_backend
from gasbfo.evaluate.context import Evaluation
from gasbfo.evaluate.executor import dask_client
from gasbfo.evaluate.external.command import Command, CommandOptions
from gasbfo.evaluate.jobs import describe
from gasbfo.evaluate.loop import Run
from gasbfo.evaluate.options import check_workers
from gasbfo.redaction import keep_secrets_of
from gasbfo.study.identity import Identity
lazy from gasbfo.evaluate.external.program import Program


@contextmanager
def open_run(file: StudyFile, workers: int | None, scheduler: str | None) -> Iterator[Run]:
    """Check the objective, then open the cluster and the study. Programs that still run at the end are stopped."""
    check_workers(workers, None)
    table = file.run
    workers, scheduler = workers or table.workers, scheduler or table.scheduler
    if (table.command is None) == (table.function is None):
        raise ValueError(
            f"{file.path.name}: [run] needs either a command or a function. "
            f"To evaluate by hand, use gasbfo ask and gasbfo tell"
        )
    objective = _objective(file, is_local=not scheduler)
    with ExitStack() as stack:
        executor = stack.enter_context(dask_client(scheduler)) if scheduler else None
        study = stack.enter_context(file.study(consult=True, objective=_identity(objective)))
        timeout, slot_of = table.timeout, None
        if isinstance(objective, Command):
            runs = file.path.parent / (table.directory or f"{file.path.stem}-runs")
            runs.mkdir(parents=True, exist_ok=True)
            objective = program = Program(objective, runs, study.id, timeout, table.retries)
            timeout = None  # The program's supervisor keeps it.
            executor = executor or stack.enter_context(ThreadPoolExecutor(workers or 1))
            stack.callback(program.stop)
            slot_of = program.slot_of
        backend = open_backend(Evaluation(objective), workers=workers, executor=executor, timeout=timeout)
        yield Run(study, stack.enter_context(backend), file.limits, slot_of=slot_of)


def identity(file: StudyFile) -> Identity:
    """What the file's [run] table evaluates."""
    return _identity(_objective(file, is_local=False))


def _identity(objective: Command | Callable[[Any], Any]) -> Identity:
    if isinstance(objective, Command):
        return Identity.of_command(objective.parts, objective.contents)
    return Identity.of_function(objective.load() if isinstance(objective, NamedFunction) else objective)


def _objective(file: StudyFile, *, is_local: bool) -> Command | Callable[[Any], Any]:
    return _function(file, is_local=is_local) if file.run.command is None else _command(file, is_local=is_local)


def _command(file: StudyFile, *, is_local: bool) -> Command:
    if os.name != "posix":
        raise ValueError("a command needs Linux or macOS; on Windows, use WSL or give a function")
    keep_secrets_of(file.run.env)
    if file.top.steps is not None and file.run.progress is None:
        raise ValueError(r"with steps, [run] needs the lines that tell them, as in progress = 'epoch (\d+) loss (\S+)'")
    if file.top.steps is None and file.run.progress is not None:
        raise ValueError("run.progress needs steps at the top of the file: how many a full evaluation has")
    parameters, curves = file.plain_parameters, simulated_curves(file.run.curves, file.objectives or {})
    conditional = [name for name, parameter in parameters.items() if parameter.when]
    command = Command(file.run, file.path.parent, parameters, conditional, curves)
    if is_local:
        command.check_installed()
    return command


def _function(file: StudyFile, *, is_local: bool) -> Callable[[Any], Any]:
    defaults = RunTable()
    for key in (*CommandOptions.__struct_fields__, "retries", "directory"):
        if getattr(file.run, key) != getattr(defaults, key):
            raise ValueError(f"{file.path.name}: run.{key} applies to a command, not to a function")
    named = NamedFunction(file.run.function or "", file.path.parent)
    function = named.load()
    return function if is_local else named


@dataclass(frozen=True)
class NamedFunction:
    """A function named as module:function, imported wherever it runs, with the study file's folder searched first."""

    name: str
    home: Path

    def __call__(self, params: Any) -> Any:
        return self.load()(params)

    def load(self) -> Callable[[Any], Any]:
        module, _, attribute = self.name.partition(":")
        if not (module and attribute):
            raise ValueError(f'function must be written "module:function", not {self.name!r}')
        if str(self.home) not in sys.path:
            sys.path.insert(0, str(self.home))
        try:
            function = resolve_name(f"{module.removesuffix('.py')}:{attribute}")
        except Exception as error:
            raise ValueError(f"function {self.name} cannot be loaded ({describe(error)})") from error
        if not callable(function):
            raise ValueError(f"{self.name} is not a function")
        return function
