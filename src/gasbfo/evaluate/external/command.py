"""An external program's command, input files and way of reporting: all checked before anything runs."""

import re
import shlex
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from gasbfo.evaluate.external import metrics, shell
from gasbfo.evaluate.external.digest import digest
from gasbfo.evaluate.external.stages import hidden_failure
from gasbfo.evaluate.external.supervisor import STDERR, STDOUT, write_json
from gasbfo.evaluate.external.templates import PATHS, PLACEHOLDER, Placeholders
from gasbfo.evaluate.external.words import locate_programs, scripts_named, split_command
from gasbfo.space.parameters import Choice, Int, Parameter
lazy from gasbfo.evaluate.external.curves import Curve, read_curves
lazy from gasbfo.evaluate.external.following import UNBUFFERED, progress_pattern

PARAMS = "params.json"
_COUNT = Int(0, 10_000)  # Stands for a trial's number or a slot, when a format is checked.


class CommandOptions(Struct, frozen=True, kw_only=True):
    """The keys of a study file's [run] table that describe a command."""

    command: str | list[str] | None = None
    shell: bool = False
    templates: list[str] = []
    files: list[str] = []
    env: dict[str, str | int | float] = {}
    results: str | None = None
    patterns: dict[str, str] = {}
    progress: str | None = None
    progress_file: str | None = None
    curves: dict[str, Any] = {}


class Command:
    """Prepares an evaluation's directory, and reads its metrics afterwards. Paths are relative to `home`."""

    def __init__(
        self,
        options: CommandOptions,
        home: Path,
        names: Mapping[str, Parameter],
        conditional: Collection[str],
        curves: Sequence[Curve] = (),
    ) -> None:
        self._options, self.home, self._curves = options, home, curves
        self.results = _inside(options.results or STDOUT, "results")
        self.progress = None if options.progress is None else progress_pattern(options.progress)
        if options.progress_file and not self.progress:
            raise ValueError("progress_file needs progress, the pattern of its lines")
        self.logs = [_inside(options.progress_file, "progress_file")] if options.progress_file else [STDOUT, STDERR]
        curve_files = (_inside(curve.file, f"curves.{curve.name}.file") for curve in curves if curve.file)
        self._outputs = [self.results, *self.logs, *curve_files]
        built_in: dict[str, Parameter] = {"trial": _COUNT, "slot": _COUNT}
        built_in |= dict.fromkeys(PATHS, Choice([str(home)]))
        self._placeholders = Placeholders(built_in | dict(names))
        self._files = {self._local_name(path, "files"): home / path for path in options.files}
        self._templates = {
            self._local_name(path, "templates"): (home / path).read_bytes().decode("utf-8", "surrogateescape")
            for path in options.templates
        }
        self._patterns = {name: _compile(name, pattern) for name, pattern in options.patterns.items()}
        self._words = self._split(conditional)
        texts = {"command": " ".join(self._words), **self._templates}
        texts |= {f"env.{name}": str(value) for name, value in options.env.items()}
        for where, text in texts.items():
            self._placeholders.check(text, where)
        self._script = None
        if shell.is_shell_command(self._words):
            self._script = shell.Script(self._words[0], self._words[2], self._placeholders)
        self._check_other_shells()

    @property
    def recipe(self) -> Any:
        """Plain data that differs if the same point would be run in another way."""
        return [self._options.command, self._options.env, self._templates]

    @property
    def parts(self) -> dict[str, str]:
        """What the study file says the problem is, each piece under a name fit for a message."""
        options = self._options
        command = options.command or ""
        parts = {
            "command": command.strip() if isinstance(command, str) else shlex.join(command),
            "shell": "true" if options.shell else "",
            "files": ", ".join(sorted(self._files)),
            "results": options.results or "",
            "progress": options.progress or "",
            "progress_file": options.progress_file or "",
        }
        parts = {name: text for name, text in parts.items() if text}
        parts |= {f"env.{name}": str(value) for name, value in options.env.items()}
        parts |= {f"pattern {name}": pattern for name, pattern in options.patterns.items()}
        for curve in self._curves:
            parts |= curve.parts
        for name, text in self._templates.items():
            parts[f"template {name}"] = text.encode(errors="backslashreplace").decode()
        return parts

    @property
    def contents(self) -> str:
        """A digest of `files`, and of the scripts beside the study file that the command names."""
        command = self._options.command or ""
        scripts = scripts_named([command] if isinstance(command, str) else command, self.home)
        return digest({name: path for name, path in scripts.items() if name not in self._templates} | self._files)

    def check_installed(self) -> None:
        program = self._words[0]
        if not ("{{" in program or "PATH" in self._options.env or self._is_local(program) or shutil.which(program)):
            fault = "is not executable" if Path(program).is_file() else f"is neither on the PATH nor in {self.home}"
            raise ValueError(f"the command's program, {program}, {fault}")

    def prepare(
        self, directory: Path, params: Mapping[str, Any], trial: int, slot: int
    ) -> tuple[list[str], dict[str, str]]:
        """Write the input files, and return the arguments and the extra environment."""
        values = {"trial": trial, "slot": slot, "here": str(self.home), "directory": str(directory), **params}
        for name, source in self._files.items():
            (shutil.copytree if source.is_dir() else shutil.copy)(source, _made_room(directory, name))
        for name, text in self._templates.items():
            filled = "".join(self._placeholders.fill_parts(re.split(r"(?<=\n)", text), values))
            _made_room(directory, name).write_bytes(filled.encode("utf-8", "surrogateescape"))
            if (self.home / name).is_file():
                (directory / name).chmod((self.home / name).stat().st_mode | 0o200)
        for name in self._outputs:  # A copied case may hold the results of an earlier run.
            (directory / name).unlink(missing_ok=True)
        write_json(directory / PARAMS, dict(params))
        environment = {name: self._placeholders.fill(str(value), values) for name, value in self._options.env.items()}
        environment |= {"GASBFO_TRIAL": str(trial), "GASBFO_SLOT": str(slot)}
        if self.progress:
            environment = UNBUFFERED | environment
        if self._script is None:
            return self._placeholders.fill_parts(self._words, values), environment
        arguments, variables = self._script.prepare(values)
        script_arguments = self._placeholders.fill_parts(self._words[3:], values) or self._words[:1]
        return arguments + script_arguments, environment | variables

    def hidden_failure(self, directory: Path) -> str:
        """What went wrong although the command exited with code 0, or ""."""
        return hidden_failure(directory, self._script.text) if self._script else ""

    def read(self, directory: Path, last_step: float | None = None) -> float | dict[str, Any]:
        """Unless the study file says where metrics are, curves or the value at the `last_step` may be all there is."""
        curves = read_curves(self._curves, directory, self.results)
        try:
            found = self._read_metrics(directory / self.results)
        except ValueError:
            holds_a_curve = any(curve.file in (None, self.results) for curve in self._curves)
            is_named = self._patterns or (self._options.results and not holds_a_curve)
            if is_named or (last_step is None and not curves):
                raise
            return curves if curves or last_step is None else last_step
        if not curves:
            return found
        taken = {key for curve in self._curves if curve.file in (None, self.results) for key in curve.keys}
        others = found.items() if isinstance(found, dict) else ()
        return {name: entry for name, entry in others if name not in taken} | curves

    def _read_metrics(self, path: Path) -> float | dict[str, Any]:
        if not path.is_file():
            raise ValueError(f"the command wrote no {self.results}")
        if self._patterns:
            return metrics.read_patterns(path, self._patterns)
        return metrics.read_json(path) if path.suffix.lower() == ".json" else metrics.read_last_line(path)

    def _check_other_shells(self) -> None:
        scripts = {name: text for name, text in self._templates.items() if shell.is_shell_file(name, text)}
        if self._script is None:
            scripts["command"] = " ".join(shell.scripts_among(self._words))
        for where, text in scripts.items():
            for placeholder in PLACEHOLDER.finditer(text):
                shell.check_inert(placeholder, self._placeholders, where)

    def _local_name(self, path: str, key: str) -> str:
        """Where a copy goes: at the same relative path, or by its bare name if it comes from outside `home`."""
        if not (self.home / path).exists():
            raise ValueError(f"{key} names {path}, which is not in {self.home}")
        name = Path(path).name if Path(path).is_absolute() or ".." in Path(path).parts else str(Path(path))
        if name in ("", ".", "..", PARAMS, STDOUT, STDERR):
            raise ValueError(f"{key} cannot hold {path!r}: name files or folders other than {PARAMS} and the logs")
        return name

    def _is_local(self, word: str) -> bool:
        """Whether the evaluation's directory has this path of its own."""
        own = [PARAMS, *self._outputs, *self._files, *self._templates]
        return any(Path(word).is_relative_to(name) for name in own)

    def _split(self, conditional: Collection[str]) -> list[str]:
        command = self._options.command or ""
        if self._options.shell:
            if not isinstance(command, str):
                raise ValueError("with shell = true, command must be one string, not a list")
            return ["/bin/sh", "-c", command]
        words = split_command(command) if isinstance(command, str) else command
        if not words:
            raise ValueError("command is empty")
        for name in conditional:
            if any(not PLACEHOLDER.sub("", word) and name in self._placeholders.names_in(word) for word in words):
                raise ValueError(
                    f"command has {{{{{name}}}}} as an argument of its own, but {name} is not always active: "
                    f"write --{name}={{{{{name}}}}}, which is then left out, or read {PARAMS}"
                )
        return locate_programs(words, self.home, self._is_local)


def _inside(name: str, key: str) -> str:
    if Path(name).is_absolute() or ".." in Path(name).parts or "{{" in name:
        raise ValueError(f"{key} must name a file inside the evaluation's own directory, not {name!r}")
    return name


def _made_room(directory: Path, name: str) -> Path:
    """The path of a copy, with its folders made, but never those above `directory`: they may have been moved."""
    for folder in reversed(Path(name).parents[:-1]):
        (directory / folder).mkdir(exist_ok=True)
    return directory / name


def _compile(name: str, text: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(text)
    except re.error as error:
        raise ValueError(f"the pattern for {name} is not a regular expression: {error}") from None
    if pattern.groups != 1:
        raise ValueError(f"the pattern for {name} needs one group around the number, as in '{name} = (\\S+)'")
    return pattern
