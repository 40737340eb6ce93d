"""study.toml: what it may hold, and the study that it describes."""

import dataclasses
import shlex
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import msgspec

from gasbfo.advice.suggestions import Guess
from gasbfo.advice.trends import Avoid, Trend
from gasbfo.cli.matches import MatchTable, match_table, read_match
from gasbfo.cli.opinions import avoid_table, trend_table
from gasbfo.cli.renamed import refuse_if_renamed
from gasbfo.cli.toml_tables import convert, load
from gasbfo.counts import check_count
from gasbfo.evaluate.external.command import CommandOptions
from gasbfo.evaluate.options import check_workers, suggest
from gasbfo.evaluate.stopping import Limits
from gasbfo.llm.model import LLM
from gasbfo.space.descriptors import FROM_MODEL
from gasbfo.space.fidelity import Fidelity, Levels
from gasbfo.space.matches import Match
from gasbfo.space.parameters import Choice, Float, Int
from gasbfo.study.identity import Identity
from gasbfo.study.study import Study


class TopTable(msgspec.Struct, frozen=True):
    parameters: dict[str, Any] = {}
    description: str | None = None
    budget: int | None = None
    seed: int | None = None
    storage: str | None = None
    strategy: str | dict[str, Any] = "default"
    objectives: dict[str, Any] | None = None
    constraints: str | list[str] = []
    formulas: dict[str, Any] = {}
    x0: dict[str, Any] | list[dict[str, Any]] | None = None
    guesses: dict[str, Any] | list[Any] = []
    trends: dict[str, Any] | list[Any] = []
    avoid: dict[str, Any] | list[Any] = []
    related: str | list[str] | dict[str, str] | None = None
    candidates: str | None = None
    steps: int | None = None
    max_time: float | None = None
    target: float | None = None
    patience: int | None = None
    run: dict[str, Any] = {}
    llm: str | dict[str, Any] | None = None


class RunTable(CommandOptions, frozen=True, kw_only=True):
    function: str | None = None
    workers: int | None = None
    scheduler: str | None = None
    timeout: float | None = None
    retries: int = 0
    directory: str | None = None


class ParameterTable(msgspec.Struct, frozen=True):
    type: str | None = None
    low: int | float | None = None
    high: int | float | None = None
    log: bool | None = None
    step: int | float | None = None
    choices: list[Any] | None = None
    descriptors: str | dict[str, Any] | None = None
    cheapest: int | float | None = None
    full: int | float | None = None
    levels: list[Any] | dict[str, Any] | None = None
    costs: list[Any] | None = None
    unit: str | None = None
    note: str | None = None
    when: dict[str, Any] | None = None


class GuessTable(msgspec.Struct, frozen=True):
    values: dict[str, Any]
    confidence: float = Guess.confidence
    by: str = ""
    note: str = ""


# LLM checks the values itself.
LLMTable: Any = msgspec.defstruct("LLMTable", [(field.name, Any, None) for field in dataclasses.fields(LLM)])

_KINDS: dict[str, Any] = {"float": Float, "int": Int, "choice": Choice, "fidelity": Fidelity}
_HOMES = dict.fromkeys(RunTable.__struct_fields__, "under [run]") | dict.fromkeys(
    TopTable.__struct_fields__, "at the top of the file, above the first [table]"
)


@dataclass(frozen=True)
class StudyFile:
    """A checked study file. Reading one creates nothing and runs nothing."""

    path: Path
    top: TopTable
    run: RunTable
    parameters: dict[str, Any]
    limits: Limits
    llm: LLM | None
    guesses: list[Guess | Trend | Avoid]
    aims: dict[str, str | MatchTable] | None  # the objectives, with no measured file read yet

    @classmethod
    def read(cls, path: str | Path) -> Self:
        try:
            return cls._read(Path(path).absolute())
        except (TypeError, ValueError) as error:
            raise ValueError(f"{path}: {error}") from error

    @classmethod
    def _read(cls, path: Path) -> Self:
        top = convert(load(path), TopTable, "", _HOMES)
        if not top.parameters:
            raise ValueError("there are no [parameters], such as x = { low = 0, high = 1 }")
        run = convert(top.run, RunTable, "run", _HOMES)
        check_workers(run.workers, run.timeout)
        check_count("retries", run.retries, least=0, most=100)
        parameters = {
            name: _parameter(name, _parameter_table(name, table), path.parent) for name, table in top.parameters.items()
        }
        aims = None if top.objectives is None else {name: _aim(name, aim) for name, aim in top.objectives.items()}
        for name, text in top.formulas.items():
            if name in _HOMES and not isinstance(text, str):
                raise ValueError(f"{name} is under [formulas], but it belongs {_HOMES[name]}")
        limits = Limits(top.max_time, top.target, top.patience)
        searched = {name: each for name, each in parameters.items() if not isinstance(each, Fidelity)}
        guesses: list[Guess | Trend | Avoid] = [
            *(_guess(table, parameters) for table in _tables(top.guesses)),
            *(trend_table(table, searched, _HOMES) for table in _tables(top.trends)),
            *(avoid_table(table, searched, _HOMES) for table in _tables(top.avoid)),
        ]
        return cls(path, top, run, parameters, limits, _llm(top.llm), guesses, aims)

    @cached_property
    def objectives(self) -> dict[str, str | Match] | None:
        locate = partial(_within, self.path.parent)
        if self.aims is None:
            return None
        return {name: aim if isinstance(aim, str) else read_match(name, aim, locate) for name, aim in self.aims.items()}

    @property
    def plain_parameters(self) -> dict[str, Any]:
        """With a fidelity as the number or the choice that it is to a command."""
        given = self.parameters.items()
        return {name: Levels(name, each).parameter if isinstance(each, Fidelity) else each for name, each in given}

    @property
    def storage(self) -> Path:
        return _within(self.path.parent, self.top.storage or self.path.with_suffix(".db"))

    @property
    def constraints(self) -> list[str]:
        return [self.top.constraints] if isinstance(self.top.constraints, str) else self.top.constraints

    @property
    def candidates(self) -> Path | None:
        return None if self.top.candidates is None else _within(self.path.parent, self.top.candidates)

    @property
    def related(self) -> list[Path] | dict[str, Path] | None:
        related = [self.top.related] if isinstance(self.top.related, str) else self.top.related
        if isinstance(related, dict):
            return {name: self._related_path(text) for name, text in related.items()}
        return None if related is None else list(map(self._related_path, related))

    def _related_path(self, text: str) -> Path:
        """Another study file stands for its stored study."""
        path = _within(self.path.parent, text)
        if path.suffix.lower() != ".toml":
            return path
        return StudyFile.read(path).storage if path.exists() else path.with_suffix(".db")

    def study(self, *, consult: bool = False, objective: Identity | None = None) -> Study:
        """Create or resume the study. Only with `consult` is its model used, and a key needed."""
        if self.top.storage is None and not self.storage.exists():
            refuse_if_renamed(self.path, self.parameters, lambda other: StudyFile.read(other).storage)
        step = f"gasbfo change {shlex.quote(str(self.path))}"
        create: Any = partial(Study.evaluating, objective, step) if objective else Study
        return create(
            self.parameters,
            budget=self.top.budget,
            seed=self.top.seed,
            storage=self.storage,
            strategy=self.top.strategy,
            objectives=self.objectives,
            constraints=self.constraints,
            formulas=self.top.formulas,
            x0=self.top.x0,
            guesses=self.guesses,
            related=self.related,
            candidates=self.candidates,
            steps=self.top.steps,
            description=self.top.description,
            llm=self.llm if consult else None,
        )


def open_study(path: str | Path, *, consult: bool = False) -> Study:
    """The study that a .toml file describes, or that any other file stores."""
    if Path(path).suffix.lower() == ".toml":
        return StudyFile.read(path).study(consult=consult)
    return Study.open(path)


def _within(home: Path, written: str | Path) -> Path:
    """A path in a study file, which is relative to that file's folder."""
    return home / Path(written).expanduser()


def _aim(name: str, aim: Any) -> str | MatchTable:
    if isinstance(aim, dict) and (name not in _HOMES or "match" in aim):
        return match_table(name, aim)
    if name in _HOMES and not str(aim).lower().startswith(("min", "max")):
        raise ValueError(f"{name} is under [objectives], but it belongs {_HOMES[name]}")
    if not isinstance(aim, str):
        raise ValueError(f'objectives.{name} must be "min", "max", or what was measured, as in {{ match = 7.0 }}')
    return aim


def _parameter_table(name: str, table: Any) -> ParameterTable:
    if not isinstance(table, dict):
        if name.lower() in _HOMES:
            raise ValueError(f"{name} is under [parameters], but it belongs {_HOMES[name.lower()]}")
        raise ValueError(f"parameter {name} must be a table: {{ low = 0, high = 1 }} or {{ choices = [...] }}")
    return convert(table, ParameterTable, f"parameters.{name}", _HOMES)


def _parameter(name: str, table: ParameterTable, home: Path) -> Any:
    given = {key: value for key, value in _given(table).items() if key != "type"}
    is_fidelity = not given.keys().isdisjoint(["cheapest", "full", "levels"])
    kind = (table.type or ("fidelity" if is_fidelity else "choice" if "choices" in given else "float")).lower()
    if isinstance(table.descriptors, str) and table.descriptors != FROM_MODEL:
        given["descriptors"] = _within(home, table.descriptors)
    try:
        if kind not in _KINDS:
            raise ValueError(f"there is no type {kind!r}: {suggest(kind, _KINDS)}")
        needed, optional = ["low", "high"], ["log", "step", "when"]
        if kind == "choice":
            needed, optional = ["choices"], ["descriptors", "when"]
        elif kind == "fidelity":
            needed, optional = ["levels"] if "levels" in given else ["cheapest", "full"], ["costs"]
        for key in (key for key in needed if key not in given):
            hint = ": a fidelity has cheapest and full, or else levels" * (kind == "fidelity")
            raise ValueError(f"{key} is missing{hint}")
        for key in (key for key in given if key not in [*needed, *optional, "unit", "note"]):
            raise ValueError(f"type {kind} takes no {key}" + " beside levels" * ("levels" in needed))
        if "levels" in given:
            given["cheapest"] = given.pop("levels")
        parameter = _KINDS[kind](**given)
        if kind == "fidelity":
            Levels(name, parameter)  # checks it
        return parameter
    except (TypeError, ValueError) as error:
        raise ValueError(f"parameter {name}: {error}") from error


def _tables(given: dict[str, Any] | list[Any]) -> list[Any]:
    """Those of `[[name]]`, or the one of `[name]`."""
    return given if isinstance(given, list) else [given]


def _guess(table: Any, parameters: dict[str, Any]) -> Guess:
    homes = _HOMES | {name.lower(): f"inside values = {{ {name} = ... }}" for name in parameters}
    return Guess(**msgspec.structs.asdict(convert(table, GuessTable, "guesses", homes)))


def _llm(setting: str | dict[str, Any] | None) -> LLM | None:
    if setting is None:
        return None
    given = _given(convert({"model": setting} if isinstance(setting, str) else setting, LLMTable, "llm", _HOMES))
    if "model" not in given:
        raise ValueError('[llm] needs a model, such as model = "anthropic:MODEL"')
    return LLM(**given)


def _given(table: msgspec.Struct) -> dict[str, Any]:
    return {key: value for key, value in msgspec.structs.asdict(table).items() if value is not None}
