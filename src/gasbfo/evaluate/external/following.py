"""Following a program's log as it grows, and reporting the steps that it prints."""

import math
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from gasbfo.evaluate.context import Pruned, RunningTrial
from gasbfo.evaluate.external.handle import Handle
from gasbfo.evaluate.external.numerals import NO_NUMBER, parse_number, whole_number
from gasbfo.store.steps import is_kept
from gasbfo.wording import without_terminal_codes

# Output to a file is otherwise held back until some thousand bytes have gathered.
UNBUFFERED = {"PYTHONUNBUFFERED": "1", "GFORTRAN_UNBUFFERED_PRECONNECTED": "y"}

_BLOCK = 2**20  # bytes that are read at once
_LONGEST_LINE = 2**12  # Bytes of a line that are searched, as a pattern such as .*loss takes the square of that time.
_EXAMPLE = r"'epoch (\d+) loss (\S+)'"


class Progress(NamedTuple):
    """What one line says."""

    step: int
    value: float | str  # as written, if it is no number


def progress_pattern(text: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(text)
    except re.error as error:
        raise ValueError(f"progress is not a regular expression: {error}") from None
    if not (pattern.groupindex.keys() >= {"step", "value"} or (pattern.groups == 2 and not pattern.groupindex)):
        raise ValueError(
            f"progress needs a group around the step and then one around the value, as in {_EXAMPLE}; "
            "or groups named (?P<step>...) and (?P<value>...), in any order"
        )
    return pattern


class Log:
    """The progress lines of a file that grows.

    A line that ends in a carriage return will be drawn over, as a progress bar is. It counts only once a new line or
    another step shows that it was the last word on its step.
    """

    def __init__(self, pattern: re.Pattern[str]) -> None:
        self._pattern = pattern
        self._groups = ("step", "value") if pattern.groupindex else (1, 2)
        self._offset = 0
        self._partial = b""  # a line that has not ended yet
        self._drawn: Progress | None = None

    def read(self, path: Path, *, is_whole: bool) -> Iterator[Progress]:
        """Those that are new. Only in a file that `is_whole` does the last line count without its end."""
        for block in self._blocks(path):
            yield from self._lines(block)
        if is_whole:
            yield from self._lines(b"\n")
        elif self._drawn and (begun := self._parse(self._partial)) and begun.step != self._drawn.step:
            yield self._drawn
            self._drawn = None

    def _blocks(self, path: Path) -> Iterator[bytes]:
        with suppress(OSError), path.open("rb") as file:  # It may not be there yet.
            size = os.fstat(file.fileno()).st_size  # A program may write faster than we read.
            file.seek(self._offset)
            while self._offset < size and (block := file.read(_BLOCK)):
                self._offset += len(block)
                yield block

    def _lines(self, block: bytes) -> Iterator[Progress]:
        lines = (self._partial + block).splitlines(keepends=True)
        self._partial = b"" if lines[-1].endswith((b"\n", b"\r")) else lines.pop()[: _LONGEST_LINE + 1]
        for line in lines:
            if found := self._parse(line):
                if self._drawn and self._drawn.step != found.step:
                    yield self._drawn
                self._drawn = found
            if self._drawn and line.endswith(b"\n"):
                yield self._drawn
                self._drawn = None

    def _parse(self, line: bytes) -> Progress | None:
        line = line.rstrip(b"\r\n")
        text = line[:_LONGEST_LINE].decode(errors="replace")
        if len(line) > _LONGEST_LINE:
            text = text.rpartition(" ")[0]  # without a number that is cut in two
        match = self._pattern.search(without_terminal_codes(text) if "\x1b" in text else text)
        if not (match and all(match.group(*self._groups))):
            return None
        step = parse_number(match[self._groups[0]])
        if step is None or not step.is_integer():  # a heading, or a part of an epoch
            return None
        start, end = match.span(self._groups[1])
        written = whole_number(match.string[start:], 0, end - start)
        value = math.nan if re.fullmatch(NO_NUMBER, written) else parse_number(written)
        return Progress(int(step), written if value is None else value)


class Follower:
    """Reports one attempt's steps to its trial. Of several logs, it keeps to the first that has a progress line."""

    def __init__(self, pattern: re.Pattern[str], directory: Handle, names: Sequence[str], trial: RunningTrial) -> None:
        self.trial, self._directory = trial, directory
        self._logs = {name: Log(pattern) for name in names}
        self._latest: Progress | None = None
        self._reported: int | None = None
        self._fallen_to: int | None = None
        self._last_step = trial.steps
        self.was_cut = False
        trial.start_over()

    @property
    def last_value(self) -> float | None:
        """The value at the last step, once that is reached."""
        if self._latest and self._latest.step == self._last_step and not self._fault:
            return float(self._latest.value)
        return None

    @property
    def should_end(self) -> bool:
        return self.trial.cut_short is not None and self.last_value is None

    @property
    def doubt(self) -> str:
        """What the user should know of the log of an attempt that has finished, or ""."""
        return self._fault if self._reported is not None else f"no line of {' or '.join(self._logs)} matches progress"

    @property
    def _fault(self) -> str:
        return self.trial.cut_short.fault if self.trial.cut_short else ""

    def read(self, *, is_whole: bool = False) -> None:
        """Report all that is new, also past a cut: those steps were paid for."""
        for name, log in self._logs.items():
            for progress in log.read(self._directory.path / name, is_whole=is_whole):
                self._logs = {name: log}
                self._see(progress)
                if self._fault:
                    return
            if self._latest:
                return self._report(self._latest)

    def _see(self, progress: Progress) -> None:
        step, value = progress
        previous = self._latest.step if self._latest else None
        if previous is not None and step <= previous:
            # One earlier step may be a summary, as in "best: epoch 7". Steps that rise from there are another fold.
            if self._fallen_to is not None and self._fallen_to < step and self._latest:
                self._report(self._latest)
                self._report(progress._replace(step=self._fallen_to))
            self._fallen_to = step if step < previous else None
            return
        self._latest, self._fallen_to, steps = progress, None, self.trial.steps or 1
        if step == 0:
            self._last_step = steps - 1
        elif step == steps:
            self._last_step = steps
        is_sound = isinstance(value, float) and math.isfinite(value) and step < steps
        is_judged = any((previous or 0) < at <= step for at in self.trial.cutoffs)
        if is_judged or not is_sound or is_kept(previous, step, steps):  # Of a million steps, few need a report.
            self._report(progress)

    def _report(self, progress: Progress) -> None:
        if progress.step == self._reported or self._fault:
            return
        self._reported = progress.step
        try:
            self.trial.report(progress.value, progress.step)  # type: ignore[arg-type]  # it refuses a text
        except Pruned:
            self.was_cut = True
