"""A digest of input files that takes a moment, however large they are."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path

_SAMPLE_BYTES = 2**18  # From each end of a file. Any script fits, and a mesh seldom changes in its middle alone.
_MOST_FILES = 1000  # Of each folder: a case's dictionaries, without every step of an earlier solution.


def digest(sources: Mapping[str, Path]) -> str:
    """It depends on the names given, and on the files' sizes and bytes: not on where they lie, or on their dates."""
    total = hashlib.sha256()
    for name, source in sorted(sources.items()):
        for path in islice(_files_in(source), _MOST_FILES):
            total.update(os.fsencode(name / path.relative_to(source)) + b"\0" + _sample(path))
    return total.hexdigest()


def _files_in(source: Path) -> Iterator[Path]:
    if source.is_file():
        yield source
    for folder, subfolders, names in source.walk(follow_symlinks=True):
        subfolders[:] = sorted(set(subfolders) - {"__pycache__"})
        yield from filter(Path.is_file, (folder / name for name in sorted(names)))


def _sample(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            head = file.read(_SAMPLE_BYTES)
            size = file.seek(0, os.SEEK_END)
            file.seek(max(len(head), size - _SAMPLE_BYTES))
            return b"%d\0" % size + head + file.read(_SAMPLE_BYTES)
    except OSError:  # Whatever needs the file will say so.
        return b"unreadable"
