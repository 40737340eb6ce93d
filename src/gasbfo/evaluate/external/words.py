"""A command line's words, and the programs and scripts among them."""

import re
import shlex
import shutil
from collections.abc import Callable
from pathlib import Path

from gasbfo.evaluate.external.templates import PLACEHOLDER

_QUOTED = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|\\.""")
_SCRIPTS = {".py", ".sh", ".bash", ".r", ".jl", ".m", ".pl", ".rb", ".js", ".jar", ".tcl", ".lua", ".sbatch", ".slurm"}


def split_command(command: str) -> list[str]:
    """Split a command line into arguments as a shell would, refusing what only a shell could carry out."""
    # Spaces inside placeholders do not part arguments.
    hidden = PLACEHOLDER.sub(lambda match: "{{" + match[1].replace(" ", "\0") + "}}", command).replace("\\\n", " ")
    try:
        words = shlex.split(hidden)
    except ValueError as error:
        raise ValueError(f"command cannot be split into arguments: {error}") from None
    unquoted = _QUOTED.sub("_", PLACEHOLDER.sub("-", hidden)).strip()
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
