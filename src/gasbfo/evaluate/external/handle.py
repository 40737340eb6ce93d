"""A directory that can be found again after it, or a folder above it, has been moved."""

import fcntl
import os
import sys
import weakref
from pathlib import Path

_LONGEST_PATH = 1024  # On macOS.


class Handle:
    """It closes when nothing refers to it any more, so that no thread can use a descriptor that another has closed."""

    def __init__(self, directory: Path) -> None:
        self.descriptor = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
        weakref.finalize(self, os.close, self.descriptor)

    @property
    def path(self) -> Path:
        """A path that leads to it now."""
        if sys.platform == "darwin":
            return Path(os.fsdecode(fcntl.fcntl(self.descriptor, fcntl.F_GETPATH, bytes(_LONGEST_PATH)).rstrip(b"\0")))
        return Path(f"/proc/self/fd/{self.descriptor}")
