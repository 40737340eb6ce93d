"""Writing a file so that it is whole or absent, whatever stops the writer."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def whole_file(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """A draft to write, which takes the name `path` once the block has ended and the disk holds all of it.

    Set `replace` only for a file that is known to be ours. Any other file at `path` is kept, and refused.
    """
    draft = path.with_name(f".gasbfo-draft-{os.urandom(8).hex()}")
    try:
        yield draft
        with draft.open("r+b") as file:  # A network disk may tell only now that it is full.
            os.fsync(file.fileno())
        if not replace and os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST))
        draft.replace(path)
    except OSError as error:
        if error.errno is None or error.filename not in (None, draft, str(draft)):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from error  # The draft's name means nothing to a user.
    finally:
        draft.unlink(missing_ok=True)
