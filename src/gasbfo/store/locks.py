"""Locks on empty files beside a study. The operating system lets go of one when its process ends, however it ends.

They belong to the open file. SQLite's own belong to the process, which loses them whenever it closes that file
anywhere, as a copy of the folder does.
"""

import errno
import os
import struct
import sys
from contextlib import suppress
from pathlib import Path
lazy import tempfile

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl

_TAKEN = (errno.EAGAIN, errno.EACCES)
UNSUPPORTED = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP)

_held: set[Lock] = set()


class Lock:
    def __init__(self, path: Path) -> None:
        self.path = path

    def acquire(self) -> bool:
        """Take the lock if it is free."""
        while True:
            self._descriptor = os.open(self.path, os.O_RDWR | os.O_CREAT, 0o666)
            _held.add(self)
            try:
                with suppress(OSError):
                    os.fchmod(self._descriptor, 0o666)  # Whoever may write the study must be able to follow us.
                if not _try_lock(self._descriptor, shared=False):
                    self._close()
                    return False
                if self._is_in_place():
                    return True
            except BaseException:
                self._close()
                raise
            self._close()  # Its last holder removed this file as we opened it.

    def release(self) -> None:
        if self in _held:
            with suppress(OSError):  # Windows removes no open file. One that is left over is taken up again.
                if self._is_in_place():
                    self.path.unlink()
            self._close()

    def is_taken(self) -> bool:
        try:
            with self.path.open("rb") as file:
                return not _try_lock(file.fileno(), shared=True)
        except FileNotFoundError:
            return False

    def _is_in_place(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self._descriptor), self.path.stat())
        except FileNotFoundError:
            return False

    def _close(self) -> None:
        _held.discard(self)
        os.close(self._descriptor)


def can_lock(folder: Path) -> bool:
    """Whether a disk has locks at all. SQLite reports one without them as busy."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            _try_lock(file.fileno(), shared=False)
    except OSError as error:
        return error.errno not in UNSUPPORTED
    return True


def _try_lock(descriptor: int, *, shared: bool) -> bool:
    try:
        if sys.platform == "win32":
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        elif sys.platform == "linux":  # Some cluster disks keep `flock` to one host, but never these.
            whole_file = struct.pack("h30x", fcntl.F_RDLCK if shared else fcntl.F_WRLCK)
            fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, whole_file)
        else:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except OSError as error:
        if error.errno not in _TAKEN:
            raise
        return False
    return True


def _leave_to_parent() -> None:
    """A forked child would otherwise keep the locks of a parent that has died."""
    for lock in list(_held):
        lock._close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_leave_to_parent)
