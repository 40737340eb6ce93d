"""{{name}} placeholders, in commands, environment variables and input files."""

import re
import shlex
import shutil
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

from gasbfo.evaluate.options import suggest

# No braces inside, so that JSON's own, as in {"a":{{a}}}, are left alone.
_PLACEHOLDER = re.compile(r"\{\{[ \t]*([^{}\n]+?)[ \t]*\}\}")
_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
_SCRIPTS = {".py", ".sh", ".bash", ".r", ".jl", ".m", ".pl", ".rb", ".js", ".jar", ".tcl", ".lua", ".sbatch", ".slurm"}


def names_in(text: str) -> set[str]:
    return set(_PLACEHOLDER.findall(text))


def check_names(text: str, known: Collection[str], where: str) -> None:
    for name in sorted(names_in(text) - set(known)):
        raise ValueError(f"{where} has {{{{{name}}}}}, which is not a parameter: {suggest(name, known)}")


def fill(text: str, values: Mapping[str, Any]) -> str:
    """Put values in, floats at full precision. A value is never read as a placeholder; an inactive one is empty."""
    return _PLACEHOLDER.sub(lambda match: _as_text(values.get(match[1], "")), text)


def fill_shell(command: str, values: Mapping[str, Any]) -> str:
    """Fill a shell's command line. Each value stays text, whichever quotes surround its placeholder."""

    def quoted(match: re.Match[str]) -> str:
        around = (span[0][0] for span in _QUOTED.finditer(command) if span.start() < match.start() < span.end())
        mark = next(around, "")
        return mark + shlex.quote(fill(match[0], values)) + mark

    return _PLACEHOLDER.sub(quoted, command)


def fill_parts(parts: list[str], values: Mapping[str, Any]) -> list[str]:
    """Fill a command's arguments or a file's lines, leaving out those that name an inactive parameter."""
    return [fill(part, values) for part in parts if names_in(part) <= values.keys()]


def split_command(command: str) -> list[str]:
    """Split a command line into arguments as a shell would, refusing what only a shell could carry out."""
    # Spaces inside placeholders do not part arguments.
    hidden = _PLACEHOLDER.sub(lambda match: "{{" + match[1].replace(" ", "\0") + "}}", command).replace("\\\n", " ")
    try:
        words = shlex.split(hidden)
    except ValueError as error:
        raise ValueError(f"command cannot be split into arguments: {error}") from None
    unquoted = _QUOTED.sub("_", hidden).strip()
    if operator := re.search(r"[|&;<>`\n]|\$[({\w]", unquoted):
        raise ValueError(f"command has {operator[0]!r}, which needs a shell: set shell = true, or quote it")
    return [word.replace("\0", " ") for word in words]


def locate_programs(words: list[str], home: Path, is_local: Callable[[str], bool]) -> list[str]:
    """Make programs and scripts that lie in `home` absolute, since a command runs in its evaluation's directory.

    Other files are left alone: one may be an output, which evaluations must not share. So are those that the
    evaluation's directory has of its own, which `is_local` tells.
    """

    def is_ours(word: str) -> bool:
        return "{{" in word or is_local(word)

    def located(word: str) -> str:
        path = home / word
        return str(path) if not is_ours(word) and _is_script(path) else word

    program = words[0]
    if not is_ours(program) and ("/" in program or not shutil.which(program)) and (home / program).is_file():
        program = str(home / program)
    return [program, *map(located, words[1:])]


def scripts_named(texts: list[str], home: Path) -> dict[str, Path]:
    """The scripts and programs in `home` that a command's texts name, with or without {{here}}."""
    names = set()
    for text in texts:
        bare = re.sub(r"""\{\{\s*here\s*\}\}["']?/""", "", text)
        for word in (r"(?s).+", r"'([^']+)'", r'"([^"]+)"', r"""[^\s'"`;|&<>()=]+"""):
            names.update(re.findall(word, bare))
    return {str(Path(name)): home / name for name in names if not Path(name).is_absolute() and _is_script(home / name)}


def _is_script(path: Path) -> bool:
    # Some file systems mark every file executable, so that mark counts only on a file without a suffix.
    return path.is_file() and (path.suffix.lower() in _SCRIPTS or (not path.suffix and bool(shutil.which(path))))


def _as_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
