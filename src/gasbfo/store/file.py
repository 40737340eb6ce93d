"""The SQLite file: its tables, its transactions and its faults. It knows nothing of what they mean."""

import errno
import os
import sqlite3
import time
import weakref
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from urllib.parse import quote

lazy import psutil

from gasbfo.store import locks

FORMAT = 3
APPLICATION_ID = int.from_bytes(b"GBFO")
LOCK_PATIENCE = 600.0  # seconds

# Format 1. Every commit that changes trials has the next revision, so a reader fetches only what it has not seen.
SCHEMA = (
    "CREATE TABLE definition (id INTEGER PRIMARY KEY CHECK (id = 0), revision INTEGER NOT NULL, record TEXT NOT NULL)",
    "CREATE TABLE search (id INTEGER PRIMARY KEY CHECK (id = 0), revision INTEGER NOT NULL, state BLOB NOT NULL)",
    "CREATE TABLE trials (number INTEGER PRIMARY KEY, revision INTEGER NOT NULL, record TEXT NOT NULL)",
    "CREATE INDEX trials_by_revision ON trials (revision)",
    "CREATE TABLE events (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, record TEXT NOT NULL)",
    "CREATE INDEX events_by_kind ON events (kind)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    "PRAGMA user_version = 1",
)
# By the format that each leads from. A file is converted with the first change to it, so reading one leaves it alone.
MIGRATIONS = {
    1: ("CREATE TABLE attachments (digest TEXT PRIMARY KEY, content BLOB NOT NULL)",),
    2: (
        "CREATE TABLE curves (trial INTEGER NOT NULL, name TEXT NOT NULL, content BLOB NOT NULL, UNIQUE (trial, name))",
    ),
}

DAMAGED = "is damaged; restore it from a copy"
FOREIGN = "is not a gasbfo study"
DISK_FAULTS = {
    sqlite3.SQLITE_FULL: "cannot be written, because the disk is full",
    sqlite3.SQLITE_IOERR: "cannot be read or written; the disk may be full, over its quota or disconnected",
    sqlite3.SQLITE_READONLY: "cannot be written: it or its folder is read-only, or it was removed",
    sqlite3.SQLITE_CANTOPEN: "cannot be opened; check that it is a file, in a folder that you may write to",
    sqlite3.SQLITE_BUSY: "stays locked by another process",
    sqlite3.SQLITE_PROTOCOL: "lies on a disk without file locks; keep the study on a local disk, or turn locks on",
}
_LOCK_FAULTS: dict[int | None, int] = {errno.ENOSPC: sqlite3.SQLITE_FULL, errno.EDQUOT: sqlite3.SQLITE_FULL}
_LOCK_FAULTS |= dict.fromkeys(locks.UNSUPPORTED, sqlite3.SQLITE_PROTOCOL)
_FIRST_BYTE = b"S"  # On FAT under macOS, SQLite writes this to every new file as it opens it.


class StorageError(OSError):
    """A study's file cannot be used. The operation that raised this changed nothing."""


class NotAStudy(StorageError, ValueError):
    """The fault is in the file's content, so trying again will not help."""


def error_code(error: sqlite3.Error) -> int:
    """SQLite's primary result code, or 0 if the error is Python's own."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def address(path: str | os.PathLike[str]) -> str:
    """A path as SQLite's URI. Its slashes are escaped too, or that of a Windows share would name a host."""
    return "file:" + quote(os.fsencode(path), safe="")


def read_attachment(db: sqlite3.Connection, digest: str) -> bytes:
    """Empty if there is none. Attachments pass as blobs, since a statement would hold two more copies of each."""
    for (row,) in db.execute("SELECT rowid FROM attachments WHERE digest = ?", [digest]).fetchall():
        with db.blobopen("attachments", "content", row, readonly=True) as blob:
            return blob.read()
    return b""


def keep_attachments(db: sqlite3.Connection, digests: Collection[str], contents: Mapping[str, bytes]) -> None:
    """Leave only these in the file. `contents` has those that are new."""
    stored = {digest for (digest,) in db.execute("SELECT digest FROM attachments")}
    db.executemany("DELETE FROM attachments WHERE digest = ?", [[digest] for digest in stored.difference(digests)])
    for digest in set(digests) - stored:
        added = db.execute("INSERT INTO attachments VALUES (?, zeroblob(?))", [digest, len(contents[digest])])
        with db.blobopen("attachments", "content", added.lastrowid or 0) as blob:
            blob.write(contents[digest])


def read_curves(db: sqlite3.Connection, trial: int) -> dict[str, bytes]:
    """A file of an earlier format has none."""
    if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'curves'").fetchall():
        return {}
    return dict(db.execute("SELECT name, content FROM curves WHERE trial = ?", [trial]))


class Database:
    """One connection to a study's file. The caller keeps threads apart."""

    def __init__(self, path: str | os.PathLike[str], *, create: bool) -> None:
        if "://" in os.fspath(path) or os.fspath(path) in ("", ":memory:"):
            raise ValueError(f"storage must be a file's path, such as 'study.db', or None for memory, not {path!r}.")
        self.path = Path(path).expanduser().resolve()
        if self.path.suffix.lower() in (".csv", ".xlsx"):
            raise ValueError(f"{path} names a table. A study is kept in a file of its own, such as 'study.db'.")
        if not create and not self.path.exists():
            raise FileNotFoundError(f"There is no study at {self.path}.")
        if create:
            self.path.parent.mkdir(parents=True, exist_ok=True)
        self._create = create
        self._pid: int | None = None
        self._checked = False

    def fault(self, what: str, detail: object) -> StorageError:
        kind = StorageError if what in DISK_FAULTS.values() else NotAStudy
        return kind(f"{self.path} {what} ({detail}). Nothing was changed.")

    def lock(self, name: str) -> locks.Lock:
        return locks.Lock(self.path.with_name(f".{self.path.name}-{name}"))

    @contextmanager
    def transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        """A consistent view, and for a writer the sole right to change it. It commits if the block ends normally."""
        try:
            self._follow_move()
            self._connect()
            # A first look at an empty file queues behind whoever is creating the study.
            exclusive = write or (not self._checked and self.path.stat().st_size <= len(_FIRST_BYTE))
            with self._writers_turn() if exclusive else nullcontext():
                try:
                    self._patiently("BEGIN IMMEDIATE" if exclusive else "BEGIN")
                    self._patiently("PRAGMA schema_version")  # takes the shared lock
                    if not self._checked:
                        self._checked = self._check()
                    yield self._db
                    self._patiently("COMMIT")
                finally:
                    if self._pid == os.getpid():
                        self._db.rollback()
        except sqlite3.Error as error:
            code = error_code(error)
            what = DISK_FAULTS.get(code, FOREIGN if code == sqlite3.SQLITE_NOTADB else DAMAGED)
            raise self.fault(what, error) from error

    def migrate(self) -> None:
        """Inside a write: bring the file to today's format."""
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        for step in range(version, FORMAT):
            for statement in (*MIGRATIONS[step], f"PRAGMA user_version = {step + 1}"):
                self._db.execute(statement)

    def close(self) -> None:
        """Let go of the file. The next transaction opens it again."""
        if self._pid == os.getpid():
            self._close()
        self._pid = None

    @contextmanager
    def _writers_turn(self) -> Iterator[None]:
        """Keep other writers out, even if a thread that copies the file makes this process lose SQLite's lock."""
        lock, start = self.lock("writing"), time.monotonic()
        try:
            while not lock.acquire():
                waited = time.monotonic() - start
                if waited > LOCK_PATIENCE:
                    raise self.fault(DISK_FAULTS[sqlite3.SQLITE_BUSY], f"for {waited:.0f} s")
                time.sleep(min(0.001 + waited / 10, 0.05))  # quick after a tell, and gentle behind a long ask
        except StorageError:
            raise
        except OSError as error:
            raise self.fault(
                DISK_FAULTS[_LOCK_FAULTS.get(error.errno, sqlite3.SQLITE_READONLY)], error.strerror
            ) from error
        try:
            yield
        finally:
            lock.release()

    def _follow_move(self) -> None:
        """If the file or its folder was moved while it was open, go on where it is now."""
        if self._pid != os.getpid() or self._is_at(self.path):
            return
        for opened in psutil.Process().open_files():
            if self._is_at(Path(opened.path)):
                self.close()
                self.path = Path(opened.path)
                return

    def _is_at(self, path: Path) -> bool:
        with suppress(OSError):
            return os.path.samestat(self._opened, path.stat())
        return False

    def is_empty(self) -> bool:
        size = self.path.stat().st_size
        return size == 0 or (size == len(_FIRST_BYTE) and self.path.read_bytes() == _FIRST_BYTE)

    def _connect(self) -> None:
        if self._pid == os.getpid():  # a connection must not be used across a fork
            return
        mode = "rwc" if self._create and not self._checked else "rw"
        self._db = sqlite3.connect(
            f"{address(self.path)}?mode={mode}", uri=True, timeout=0.2, isolation_level=None, check_same_thread=False
        )
        self._close = weakref.finalize(self, self._db.close)
        self._opened = self.path.stat()
        # The default rollback journal works on network disks. EXTRA also syncs its removal, which is the commit.
        self._patiently("PRAGMA synchronous = EXTRA")
        self._patiently("PRAGMA fullfsync = ON")
        self._patiently("PRAGMA cache_spill = OFF")  # so that only BEGIN and COMMIT ever wait for a lock
        self._pid = os.getpid()

    def _patiently(self, statement: str) -> None:
        """Wait for a lock in short turns, between which Ctrl-C is heard."""
        deadline = time.monotonic() + LOCK_PATIENCE
        while True:
            try:
                self._db.execute(statement).fetchall()
                return
            except sqlite3.OperationalError as error:
                if error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                if not locks.can_lock(self.path.parent):
                    raise self.fault(DISK_FAULTS[sqlite3.SQLITE_PROTOCOL], error) from error

    def _check(self) -> bool:
        """Refuse anything but a sound study of our format. An empty file gets the tables, and False."""
        application, version, tables = (
            self._db.execute(query).fetchone()[0]
            for query in ("PRAGMA application_id", "PRAGMA user_version", "SELECT count(*) FROM sqlite_master")
        )
        if (application, version, tables) == (0, 0, 0) and self.is_empty():
            if not self._create:
                raise self.fault("holds no study", "it is empty")
            for statement in SCHEMA:
                self._db.execute(statement)
            return False
        if application != APPLICATION_ID:
            raise self.fault(FOREIGN, "another program wrote it")
        if version > FORMAT:
            raise self.fault("needs a newer gasbfo", f"its format is {version}, and this version reads {FORMAT}")
        verdict = self._db.execute("PRAGMA quick_check(1)").fetchone()[0]
        if verdict != "ok":
            raise self.fault(DAMAGED, " ".join(verdict.split()))
        return True
