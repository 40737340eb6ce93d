"""Failures that a shell's exit code hides: in a stage of a pipe, or a crash after which the script went on.

The shell only takes notes, so that `if`, `&&` and `||` work as ever. With pipefail they would not: `solver | grep -q
converged` could then be false because it is true.
"""

import re
import signal
from pathlib import Path

from gasbfo.evaluate.external.reading import windows
from gasbfo.evaluate.external.supervisor import STDERR
from gasbfo.evaluate.processes import describe_exit

NOTES = ".gasbfo-stages"
_ANY = "-"
# Before each command, and at the end of each function and subshell, it notes "-" and the codes of the last pipe's
# stages, unless all are 0. For a failure that the script does not test, it notes the command's name and the codes.
# It is one line, so that the shell's messages count the user's lines. Passing $_ last keeps that as it was, and
# 2>/dev/null keeps all this out of the trace of `set -x`.
_WATCH = (
    f"exec 219>>{NOTES}; "
    '_gasbfo() { local IFS=" "; [[ "${*:2:$#-2}" != *[1-9]* ]] || printf "%s\\n" "${*:1:$#-1}" >&219; '
    '[[ ${_gasbfo_level-} == "$BASH_SUBSHELL" ]] || '
    '{ _gasbfo_level=$BASH_SUBSHELL; trap "{ :; } 2>/dev/null" EXIT; }; }; '
    """trap '{ _gasbfo "${BASH_COMMAND%%[[:space:]]*}" "${PIPESTATUS[@]}" "$_"; } 2>/dev/null' ERR; """
    f"""trap '{{ _gasbfo {_ANY} "${{PIPESTATUS[@]}}" "$_"; }} 2>/dev/null' DEBUG RETURN; set -ET; """
)

_SIGNALLED = 128  # A shell gives a death by signal n as 128 + n.
_PYTHON_COULD_NOT_FLUSH = 120
_READ_TO_THE_END = {"tee", "cat", "tail", "wc", "sort", "tr", "cut", "gzip"}
_BRANCHES = re.compile(r"\|\||\b(if|while|until)\s")


def watch(script: str) -> str:
    """What to put before a script. A lone command needs nothing, and then takes the shell's place as our child."""
    return _WATCH if re.search(r"[|;&(`\n]", script.strip()) else ""


def hidden_failure(directory: Path, script: str) -> str:
    """What went wrong in a script that exited with code 0, or ""."""
    if not (directory / NOTES).exists():
        return ""
    with (directory / NOTES).open(errors="replace") as file:
        notes = dict.fromkeys(file)
    for note in notes:
        name = note.partition(" ")[0]
        codes = [int(code) for code in re.findall(r"\d+", note.removeprefix(name))]
        for stage, code in enumerate(codes, 1):
            if stage < len(codes):
                counts = code != 0 and not _reader_had_enough(code, directory, script)
            else:
                counts = _last_stage_counts(code, name, script, is_pipe=len(codes) > 1)
            if counts:
                what = f"stage {stage} of a pipe" if len(codes) > 1 else "a step"
                return f"had {what} that {describe_exit(-_signal_of(code) or code)}"
    return ""


def _last_stage_counts(code: int, name: str, script: str, *, is_pipe: bool) -> bool:
    """The script sees this code itself. It counts if it is a crash or a pipe's, and the script did not deal with it."""
    number = _signal_of(code)
    is_ended_helper = number == signal.SIGTERM and re.search(r"\bwait\b", script)  # kill $!; wait $!
    if number == signal.SIGPIPE or is_ended_helper:
        return False
    if name == _ANY:
        return bool(number) and not _BRANCHES.search(script)
    found_nothing = code == 1 and name.endswith("grep")
    return bool(number) or (is_pipe and not found_nothing)


def _reader_had_enough(code: int, directory: Path, script: str) -> bool:
    readers = re.findall(r"(?<!\|)\|(?!\|)&?\s*(\S+)", script)
    if _READ_TO_THE_END.issuperset(readers):
        return False
    if code in (_SIGNALLED + signal.SIGPIPE, _PYTHON_COULD_NOT_FLUSH):
        return True
    # Python, Node and others ignore SIGPIPE, and exit with a message.
    return not _signal_of(code) and any(re.search("Broken pipe|EPIPE", line) for line, _ in windows(directory / STDERR))


def _signal_of(code: int) -> int:
    """0 for a code that tells of none."""
    return code - _SIGNALLED if _SIGNALLED < code <= _SIGNALLED + signal.SIGSYS else 0
