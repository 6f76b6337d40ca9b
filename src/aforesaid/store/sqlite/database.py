"""Connections, locking, erasure and backups for a vault in one SQLite file."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import apsw

from aforesaid.home import staging
from aforesaid.store import migrate
from aforesaid.store.database import COMPANIONS, Database
from aforesaid.store.sqlite.finder import SqliteFinder
from aforesaid.store.sqlite.transaction import SqliteTransaction, our_errors
from aforesaid.values.errors import InvalidInputError, StorageError, UnavailableError

_MIGRATIONS = Path(__file__).with_name("migrations")
_APPLICATION_ID = int.from_bytes(b"Afsd")
_LOCK_WAIT_MS = 60_000  # A write had better wait out a long import or erasure than fail.
_CASUAL_LOCK_WAIT_MS = 20  # For writes that can be put off, and must not slow a recall.
_READER_WAIT_MS = 3_000  # Outlasts a recall. A longer read, such as a backup, is not waited for.
_IDLE_READERS = 4  # Each holds a cache of pages, and more are quick to open.
_LOG_LIMIT_BYTES = 8 << 20  # Twice the size at which SQLite checkpoints.


class SqliteDatabase:
    """A `Database` with one writing connection and a pool of reading ones."""

    def __init__(self, path: Path) -> None:
        self.path = path.expanduser().absolute()
        self._readers: list[apsw.Connection] = []
        self._writing = threading.Lock()
        self._closed = False
        self._finder = SqliteFinder()
        _create_private(self.path)
        with our_errors(self.path):
            if self.path.stat().st_size == 1:  # SQLite would take it for empty, and overwrite it.
                raise apsw.NotADBError
            _require_own_log(self.path.resolve())
            self._writer = self._connect()
            try:
                self._upgrade()
            except BaseException:
                self._writer.close()
                raise

    @property
    def location(self) -> str:
        return str(self.path)

    @contextmanager
    def read(self) -> Iterator[SqliteTransaction]:
        self._check_open()
        with our_errors(self.path):
            try:
                connection = self._readers.pop()
            except IndexError:
                connection = self._connect()
            try:
                with connection:
                    yield SqliteTransaction(connection, self.path, self._finder)
            finally:
                if self._closed or len(self._readers) >= _IDLE_READERS:
                    connection.close()
                else:
                    self._readers.append(connection)

    @contextmanager
    def write(self, *, casual: bool = False) -> Iterator[SqliteTransaction]:
        with self._own_writer(_CASUAL_LOCK_WAIT_MS if casual else _LOCK_WAIT_MS) as connection:
            connection.pragma("synchronous", "NORMAL" if casual else "FULL")
            connection.execute("BEGIN IMMEDIATE")
            try:
                yield SqliteTransaction(connection, self.path, self._finder)
                connection.execute("COMMIT")
            finally:
                if connection.in_transaction:
                    connection.execute("ROLLBACK")

    def purge(self) -> bool:
        staging.remove_abandoned(self.path.parent)
        try:
            with self._own_writer(_READER_WAIT_MS) as connection:
                connection.pragma("synchronous", "FULL")
                connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
        except UnavailableError:
            return False
        return True

    def size_bytes(self) -> int:
        return sum(file.stat().st_size for file in _files(self.path) if file.exists())

    def problems(self) -> list[str]:
        with self.read() as tx:
            return [line for (line,) in tx.rows("PRAGMA integrity_check") if line != "ok"]

    def backup(self, target: Path) -> None:
        with new_file(target) as staged, our_errors(target), closing(self._connect()) as connection:
            connection.execute("VACUUM INTO ?", (_name(staged),))

    def stand_alone(self) -> None:
        """Fold the write-ahead log into the file and stop using one, as befits a backup."""
        with self._own_writer(_LOCK_WAIT_MS) as connection:
            connection.pragma("journal_mode", "DELETE")

    def restore(self, source: Path, prepare: Callable[[Database], None]) -> None:
        with (
            _staged(self.path) as staged,
            closing(open_copy(source, staged)) as copy,
            self._own_writer(_LOCK_WAIT_MS) as live,
        ):
            live.pragma("synchronous", "FULL")
            with live.backup("main", copy._writer, "main") as pages:
                pages.step(0)  # This takes the write lock, so `prepare` misses no erasure.
                prepare(copy)
                with self.read() as tx:
                    _outrun(copy._writer, tx.connection)
                pages.step()
        self.purge()

    def close(self) -> None:
        with self._writing:
            self._closed = True
            while self._readers:
                self._readers.pop().close()
            self._writer.close()

    def _check_open(self) -> None:
        if self._closed:
            raise StorageError(f"The vault {self.path} is closed. Open it again.")

    def _connect(self) -> apsw.Connection:
        connection = apsw.Connection(_name(self.path), statementcachesize=256)
        connection.set_busy_timeout(_LOCK_WAIT_MS)
        connection.execute(
            "PRAGMA secure_delete = ON; PRAGMA temp_store = MEMORY; PRAGMA foreign_keys = ON;"
            "PRAGMA fullfsync = ON;"  # On macOS, a plain `fsync` stops at the drive's cache.
            f"PRAGMA journal_size_limit = {_LOG_LIMIT_BYTES}"
        ).fetchall()
        return connection

    @contextmanager
    def _own_writer(self, wait_ms: int) -> Iterator[apsw.Connection]:
        if not self._writing.acquire(timeout=wait_ms / 1000):
            raise UnavailableError(f"{self.path} is locked by another writer. Try again.")
        try:
            self._check_open()
            self._writer.set_busy_timeout(wait_ms)
            with our_errors(self.path):
                yield self._writer
        finally:
            self._writing.release()

    def _upgrade(self) -> None:
        applied = _applied(self._writer, self.path)
        names = migrate.outstanding(_MIGRATIONS, applied, self.location)
        if self._writer.readonly("main"):
            raise apsw.ReadOnlyError("the file is read-only")
        _use_write_ahead_log(self._writer)
        if not applied:
            self._writer.pragma("application_id", _APPLICATION_ID)
        migrate.apply(_MIGRATIONS, names, self.write)


@contextmanager
def new_file(target: Path) -> Iterator[Path]:
    """A private file to fill. It takes the target's name once it is whole and on disk."""
    if target.exists():
        raise InvalidInputError(f"{target} exists already. Give the backup a new name.")
    with staging.new_file(target) as staged:
        yield staged


def open_copy(source: Path, staged: Path) -> SqliteDatabase:
    """Copy a backup to `staged`, check it, and open it at the current schema."""
    if not source.is_file():
        raise InvalidInputError(f"There is no backup at {source}.")
    try:
        with (
            our_errors(source),
            closing(apsw.Connection(_name(source), flags=apsw.SQLITE_OPEN_READONLY)) as backup,
            closing(apsw.Connection(_name(staged))) as copy,
        ):
            applied = _applied(backup, source)
            if not applied:
                raise apsw.NotADBError
            migrate.outstanding(_MIGRATIONS, applied, str(source))
            with copy.backup("main", backup, "main") as pages:
                pages.step()
            if (finding := copy.pragma("integrity_check", 1)) != "ok":
                raise apsw.CorruptError(finding)
    except StorageError as error:
        if isinstance(error.__cause__, apsw.CorruptError):
            raise StorageError(
                f"The backup {source} is damaged or cut short; nothing was changed."
            ) from error
        raise
    return SqliteDatabase(staged)


def salt_of(backup: Path) -> str | None:
    """The salt of the vault that a backup was made from, or None if it cannot be read."""
    flags, sql = apsw.SQLITE_OPEN_READONLY, "SELECT value FROM properties WHERE name = 'salt'"
    with suppress(apsw.Error), closing(apsw.Connection(_name(backup), flags=flags)) as connection:
        return str(connection.execute(sql).get)
    return None


def _require_own_log(path: Path) -> None:
    """Refuse a file that was copied over one whose write-ahead log is still there.

    SQLite would take that log for the new file's, and fold it in.
    """
    try:
        file, log = path.stat(), Path(f"{path}-wal").stat()
    except FileNotFoundError:
        return
    # Otherwise only a checkpoint changes the file after the log.
    if log.st_size and file.st_size and max(file.st_mtime, file.st_ctime) > log.st_mtime:
        with suppress(apsw.BusyError), closing(apsw.Connection(_name(path))) as connection:
            connection.config(apsw.SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1)
            if not _fits_log(path, connection):
                raise StorageError(
                    f"{path} does not match the log beside it; both were left as they are. If you "
                    f"copied a backup there, stop what uses it and delete {path.name}-wal and -shm."
                    " If not, it is damaged: run `aforesaid restore --replace BACKUP`."
                )


def _fits_log(path: Path, connection: apsw.Connection) -> bool:
    # Read through SQLite, since closing a handle of our own would drop this process's locks.
    file = apsw.VFSFile("", _name(path), [apsw.SQLITE_OPEN_MAIN_DB | apsw.SQLITE_OPEN_READONLY, 0])
    is_backup = file.xRead(1, 18) == b"\1"  # Its header says that it has no log.
    file.xClose()
    try:
        connection.pragma("locking_mode", "EXCLUSIVE")  # Busy, if the vault is in use.
        return not is_backup and connection.pragma("integrity_check", 1) == "ok"
    except apsw.CorruptError:
        return False


def _outrun(copy: apsw.Connection, live: apsw.Connection) -> None:
    """Put a copy's counters past the live ones, so that no process trusts what it has cached."""
    for name, last in live.execute("SELECT name, seq FROM sqlite_sequence").fetchall():
        copy.execute("UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", (last, name))
        if not copy.changes():
            copy.execute("INSERT INTO sqlite_sequence VALUES (?, ?)", (name, last))
    for table, counter in (("partitions", "changes"), ("passage_totals", "removed")):
        highest = live.execute(f"SELECT max({counter}) FROM {table}").get or 0
        copy.execute(f"UPDATE {table} SET {counter} = {counter} + ?", (highest + 1,))


def _applied(connection: apsw.Connection, path: Path) -> set[str]:
    tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_schema")}
    if tables and connection.pragma("application_id") != _APPLICATION_ID:
        raise StorageError(f"{path} is another program's database; it was left as it is.")
    if "migrations" not in tables:
        return set()
    return {name for (name,) in connection.execute("SELECT name FROM migrations")}


def _use_write_ahead_log(connection: apsw.Connection) -> None:
    # SQLite skips its busy handler when two connections make this switch at once.
    for _ in range(_LOCK_WAIT_MS // 10):
        with suppress(apsw.BusyError):
            connection.pragma("journal_mode", "WAL")
            return
        apsw.sleep(10)
    raise apsw.BusyError


def _create_private(path: Path) -> None:
    # Closing any handle on an open database drops this process's locks, so only open a new file.
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with suppress(FileExistsError):
            path.touch(mode=0o600, exist_ok=False)
    except OSError as error:
        raise StorageError(
            f"Cannot create {path}: {error.strerror}. Choose a folder that is not read-only."
        ) from error


def _name(path: Path) -> str:
    """A path as SQLite takes it: in UTF-8, whatever the locale."""
    try:
        return os.fsencode(path).decode()
    except UnicodeError as error:
        raise InvalidInputError(f"The vault's path must be UTF-8, and {path!a} is not.") from error


def _files(path: Path) -> list[Path]:
    return [path.with_name(path.name + suffix) for suffix in ("", *COMPANIONS)]


@contextmanager
def _staged(beside: Path) -> Iterator[Path]:
    with staging.folder_in(beside.absolute().parent) as folder:
        _create_private(staged := folder / "staged.db")
        yield staged
