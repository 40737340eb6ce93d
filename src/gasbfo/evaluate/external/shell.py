"""A command for the shell. Its values travel in the environment, and the script only refers to them."""

import re
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gasbfo.evaluate.external.stages import watch
from gasbfo.evaluate.external.templates import PATHS, PLACEHOLDER, Placeholders

_SHELL = r"(?<![\w.-])(?:ba|da|k|z)?sh"
# Where /bin/sh is dash, its echo reads escapes such as \n, and commands have come to rely on that.
_LIKE_SH = r"""[ "$(/bin/sh -c 'echo "\0101"')" != A ] || echo() { builtin echo -e "$@"; }; """

# How a variable is named, as one word: where the shell expands (bare, in double quotes, in a here-document), and in
# single quotes.
_EXPANDED, _SINGLE_QUOTED = '${NAME+"$NAME"}', "'\"$NAME\"'"
# The shell itself tells where a placeholder stands. The first is a syntax error only in single quotes; the second, in
# all places that it parses before it runs them.
_BREAKS_SINGLE_QUOTES, _BREAKS_CODE = "\"' ;;; '\"", ' ;;; " ;;; " '

_PLAIN = re.compile(r"[\w.,:/@%+-]*")  # Means the same anywhere in a script.
_ACTIVE = re.compile(r"""[$`\\'";|&<>\n]""")  # Can start a command, or end the quotes around it.
_RUNS_IN_ARITHMETIC = re.compile(r"\[.*[$`]", re.DOTALL)  # Bash expands the subscript in a[$(command)].
_ARITHMETIC = re.compile(r"\(\(|\[\[|\$\[|\$\{\w+(\[|:[^-=+?])|\w\[\S*\]=|\b(let|declare|typeset|local)\s|\[ -v ")
# How the text before a placeholder ends, if a second shell will read it. This only ever refuses a label.
_FOR_ANOTHER_SHELL = re.compile(
    rf"""(?: {_SHELL} \s+ (?:-\S+\s+)* -\w*c \s+ (?: '[^']* | "(?:\\.|[^"\\])* )?  # sh -c '...
           | (?: (?:^|[;&|(\n]) \s* eval | \bssh ) \s [^\n]*                       # eval ..., ssh host ...
           | (?: {_SHELL} (?:\s+-\w+)* | \b(?:ssh|sbatch|qsub) \b [^\n]* ) \s* << .*  # a script in a here-document
         )\Z""",
    re.VERBOSE | re.DOTALL,
)
_BY_VARIABLE = 'set env = {{ LABEL = "{0}" }}, and have the script read "$LABEL"'


class Script:
    """The text of `shell = true` or of `sh -c`. Bash runs it, since other shells hide how a pipe's stages ended."""

    def __init__(self, shell: str, text: str, placeholders: Placeholders) -> None:
        self.text, self._placeholders = text, placeholders
        self._is_posix = Path(shell).name != "bash"
        self._bash = "bash" if self._is_posix else shell
        if fault := self._syntax_error(_neutral(text)):
            raise ValueError(f"command is no valid shell script: {fault}")
        self._references = {match.start(): self._reference(match) for match in PLACEHOLDER.finditer(text)}
        for placeholder in PLACEHOLDER.finditer(text):
            self._check(placeholder)

    def prepare(self, values: Mapping[str, Any]) -> tuple[list[str], dict[str, str]]:
        """The arguments that run it, and the variables that hold its values."""
        variables: dict[str, str] = {}

        def refer(placeholder: re.Match[str]) -> str:
            value = self._placeholders.value_of(placeholder, values)
            reference = self._references[placeholder.start()]
            if reference is None:  # Only numbers and plain words have passed `_check`.
                return value
            name = f"GASBFO_VALUE_{len(variables)}"
            variables[name] = value
            return reference.replace("NAME", name)

        script = (_LIKE_SH if self._is_posix else "") + watch(self.text) + PLACEHOLDER.sub(refer, self.text)
        return [*self._program(), "-c", script], variables

    def _reference(self, placeholder: re.Match[str]) -> str | None:
        """How to name a variable in that place, or None unless it is certain that the shell will expand it."""
        before, after = _neutral(self.text[: placeholder.start()]), _neutral(self.text[placeholder.end() :])
        is_glued = re.search(r"(\\|\$|\{\w*\.\.)\Z", before) or (before.endswith("{") and after.startswith(".."))
        if is_glued:
            return None
        if self._syntax_error(before + _BREAKS_SINGLE_QUOTES + after):
            return None if re.search(r"(?<![^\s=])\$'", before) else _SINGLE_QUOTED
        if self._syntax_error(before + _BREAKS_CODE + after):
            return _EXPANDED
        # A here-document or a substitution that is parsed only when it runs.
        may_be_quoted = re.search(r"""<<-?\s*\w*['"\\]|(\$\(|`).*'""", before, re.DOTALL)
        return None if may_be_quoted else _EXPANDED

    def _check(self, placeholder: re.Match[str]) -> None:
        by_variable = _BY_VARIABLE.format(placeholder[0])
        for text in self._placeholders.texts_of(placeholder):
            if self._references[placeholder.start()] is None and not _PLAIN.fullmatch(text):
                raise ValueError(
                    f"command has {placeholder[0]} where the shell may expand nothing, as in a quoted here-document, "
                    f"so {text!r} cannot be handed over: take it out of the quotes, or {by_variable}"
                )
            if _RUNS_IN_ARITHMETIC.search(text) and _ARITHMETIC.search(self.text):
                raise ValueError(
                    f"command has {placeholder[0]} and arithmetic, in which the shell would run part of {text!r}: "
                    f"rename that label, or move the arithmetic to a program"
                )
        if _FOR_ANOTHER_SHELL.search(self.text, endpos=placeholder.start()):
            check_inert(placeholder, self._placeholders, "command")

    def _program(self) -> list[str]:
        return [shutil.which(self._bash) or "/bin/bash", *(["--posix"] if self._is_posix else [])]

    def _syntax_error(self, text: str) -> str:
        try:
            parsed = subprocess.run([*self._program(), "-O", "extglob", "-nc", text], capture_output=True)
        except FileNotFoundError:
            raise ValueError("a command for the shell needs bash, which is not on the PATH") from None
        return parsed.stderr.decode(errors="replace").partition("\n")[0] if parsed.returncode else ""


def is_shell_command(words: list[str]) -> bool:
    return len(words) > 2 and Path(words[0]).name in ("sh", "dash", "bash") and words[1] == "-c"


def scripts_among(words: list[str]) -> list[str]:
    """The arguments that a shell further down will read, as in `srun bash -lc '...'` or `ssh host ...`."""
    return [word for index, word in enumerate(words) if _FOR_ANOTHER_SHELL.search(" ".join(_flat(words[:index])) + " ")]


def is_shell_file(name: str, text: str) -> bool:
    if text.startswith("#!"):
        return bool(re.match(rf".*{_SHELL}\b", text))
    return Path(name).suffix.lower() in (".sh", ".bash", ".sbatch", ".slurm", ".pbs")


def check_inert(placeholder: re.Match[str], placeholders: Placeholders, where: str) -> None:
    """Refuse labels that could run, in text for a shell that we do not start, and which our variables may not reach."""
    if placeholders.name_of(placeholder) in PATHS:  # Quoted by the user, for the folder that they chose.
        return
    for label in filter(_ACTIVE.search, placeholders.texts_of(placeholder)):
        raise ValueError(
            f"{where} has {placeholder[0]} in text that a shell will run, and {label!r} would not stay a label: "
            + _BY_VARIABLE.format(placeholder[0])
        )


def _flat(words: list[str]) -> list[str]:
    """Each as one plain word, so that a script among them is not taken for part of the command line."""
    return [re.sub(r"\s", "_", word) for word in words]


def _neutral(text: str) -> str:
    return PLACEHOLDER.sub("x", text)
