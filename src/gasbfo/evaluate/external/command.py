"""An external program's command, input files and way of reporting: all checked before anything runs."""

import re
import shlex
import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct

from gasbfo.evaluate.external import metrics
from gasbfo.evaluate.external.digest import digest
from gasbfo.evaluate.external.supervisor import STDERR, STDOUT, write_whole
from gasbfo.evaluate.external.templates import (
    check_names,
    fill,
    fill_parts,
    fill_shell,
    locate_programs,
    names_in,
    scripts_named,
    split_command,
)

PARAMS = "params.json"
_BUILT_IN = ("trial", "slot", "here", "directory")


class CommandOptions(Struct, frozen=True, kw_only=True):
    """The keys of a study file's [run] table that describe a command."""

    command: str | list[str] | None = None
    shell: bool = False
    templates: list[str] = []
    files: list[str] = []
    env: dict[str, str | int | float] = {}
    results: str | None = None
    patterns: dict[str, str] = {}


class Command:
    """Prepares an evaluation's directory, and reads its metrics afterwards. Paths are relative to `home`."""

    def __init__(
        self, options: CommandOptions, home: Path, names: Collection[str], conditional: Collection[str]
    ) -> None:
        self._options, self._home = options, home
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
            check_names(text, [*names, *_BUILT_IN], where)
        results = Path(options.results or STDOUT)
        if results.is_absolute() or ".." in results.parts or "{{" in str(results):
            raise ValueError(f"results must name a file inside the evaluation's own directory, not {options.results!r}")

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
        }
        parts = {name: text for name, text in parts.items() if text}
        parts |= {f"env.{name}": str(value) for name, value in options.env.items()}
        parts |= {f"pattern {name}": pattern for name, pattern in options.patterns.items()}
        for name, text in self._templates.items():
            parts[f"template {name}"] = text.encode(errors="backslashreplace").decode()
        return parts

    @property
    def contents(self) -> str:
        """A digest of `files`, and of the scripts beside the study file that the command names."""
        command = self._options.command or ""
        scripts = scripts_named([command] if isinstance(command, str) else command, self._home)
        return digest({name: path for name, path in scripts.items() if name not in self._templates} | self._files)

    def check_installed(self) -> None:
        program = self._words[0]
        if not ("{{" in program or "PATH" in self._options.env or self._is_local(program) or shutil.which(program)):
            fault = "is not executable" if Path(program).is_file() else f"is neither on the PATH nor in {self._home}"
            raise ValueError(f"the command's program, {program}, {fault}")

    def prepare(
        self, directory: Path, params: Mapping[str, Any], trial: int, slot: int
    ) -> tuple[list[str], dict[str, str]]:
        """Write the input files, and return the arguments and the extra environment."""
        values = dict(zip(_BUILT_IN, (trial, slot, self._home, directory), strict=True)) | dict(params)
        for name, source in self._files.items():
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if source.is_dir() else shutil.copy)(source, directory / name)
        for name, text in self._templates.items():
            filled = "".join(fill_parts(re.split(r"(?<=\n)", text), values))
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(filled.encode("utf-8", "surrogateescape"))
            if (self._home / name).is_file():
                (directory / name).chmod((self._home / name).stat().st_mode | 0o200)
        if self._options.results:  # A copied case may hold the results of an earlier run.
            (directory / self._options.results).unlink(missing_ok=True)
        write_whole(directory / PARAMS, dict(params))
        environment = {name: fill(str(value), values) for name, value in self._options.env.items()}
        environment |= {"GASBFO_TRIAL": str(trial), "GASBFO_SLOT": str(slot)}
        if not self._options.shell:
            return fill_parts(self._words, values), environment
        return [*self._words[:-1], fill_shell(self._words[-1], values)], environment

    def read(self, directory: Path) -> float | dict[str, float]:
        path = directory / (self._options.results or STDOUT)
        if not path.is_file():
            raise ValueError(f"the command wrote no {self._options.results}")
        if self._patterns:
            return metrics.read_patterns(path, self._patterns)
        return metrics.read_json(path) if path.suffix.lower() == ".json" else metrics.read_last_line(path)

    def _local_name(self, path: str, key: str) -> str:
        """Where a copy goes: at the same relative path, or by its bare name if it comes from outside `home`."""
        if not (self._home / path).exists():
            raise ValueError(f"{key} names {path}, which is not in {self._home}")
        name = Path(path).name if Path(path).is_absolute() or ".." in Path(path).parts else str(Path(path))
        if name in ("", ".", "..", PARAMS, STDOUT, STDERR):
            raise ValueError(f"{key} cannot hold {path!r}: name files or folders other than {PARAMS} and the logs")
        return name

    def _is_local(self, word: str) -> bool:
        """Whether the evaluation's directory has this path of its own."""
        own = [PARAMS, self._options.results or STDOUT, *self._files, *self._templates]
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
            if any(fill(word, {}) == "" and name in names_in(word) for word in words):
                raise ValueError(
                    f"command has {{{{{name}}}}} as an argument of its own, but {name} is not always active: "
                    f"write --{name}={{{{{name}}}}}, which is then left out, or read {PARAMS}"
                )
        return locate_programs(words, self._home, self._is_local)


def _compile(name: str, text: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(text)
    except re.error as error:
        raise ValueError(f"the pattern for {name} is not a regular expression: {error}") from None
    if pattern.groups != 1:
        raise ValueError(f"the pattern for {name} needs one group around the number, as in '{name} = (\\S+)'")
    return pattern
