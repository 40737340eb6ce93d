"""Evidence that a program's output was cut short, though the program exited with code 0."""

import os
import resource
from contextlib import suppress
from pathlib import Path

_BLOCK = 512  # A full disk, a quota and `ulimit -f` all end a file at a multiple of this.


def size_limit(pid: int) -> int:
    """The limit on file size of a child that has not been reaped. Linux tells also one that the child set itself."""
    with suppress(AttributeError, OSError):
        return resource.prlimit(pid, resource.RLIMIT_FSIZE)[0]
    return resource.getrlimit(resource.RLIMIT_FSIZE)[0]


def reached_limit(limit: int, but: set[Path]) -> str:
    """Any file of the current directory counts, as the result may have been computed from it."""
    if limit != resource.RLIM_INFINITY:
        for path in Path().rglob("[!.]*"):
            if path not in but and path.is_file() and path.stat().st_size == limit:
                return f"had {path} cut at the limit on file size, {limit} bytes"
    return ""


def ends_abruptly(results: Path, *, is_disk_full: bool) -> str:
    try:
        with results.open("rb") as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(max(0, size - _BLOCK))
            end = file.read()
    except OSError:
        size, end = 0, b""
    if results.suffix.lower() == ".json" and end.rstrip().endswith(b"}"):  # It parses only if it is whole.
        return ""
    if is_disk_full:
        return f"ended on a full disk, which may have cut {results}"
    if size and size % _BLOCK == 0 and not end.endswith((b"\n", b"}")):
        return f"left {results} ending within a line at {size} bytes, as a full disk or a limit on file size cuts it"
    return ""
