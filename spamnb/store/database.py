"""Open the training store: its schema, its version and its locks."""

import fcntl
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from urllib.parse import quote

from spamnb.errors import (
    AccessError,
    DataError,
    InputOutputError,
    SpamnbError,
    TryAgainError,
    from_os_error,
)
from spamnb.store.paths import make_folder, open_private, store_path
from spamnb.zstd import ZstdError

APPLICATION_ID = int.from_bytes(b"spnb")
FORMAT_VERSION = 1
WAIT_SECONDS = 3600

SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value NOT NULL);
CREATE TABLE messages (
    id INTEGER PRIMARY KEY, identity BLOB NOT NULL UNIQUE, label TEXT NOT NULL,
    origin TEXT NOT NULL, source BLOB NOT NULL, arrived INTEGER, header_size INTEGER NOT NULL
);
CREATE TABLE contents (id INTEGER PRIMARY KEY, record BLOB NOT NULL);
CREATE TABLE tokens (id INTEGER PRIMARY KEY, hashes BLOB NOT NULL);
CREATE TABLE table_files (path BLOB PRIMARY KEY, digest BLOB NOT NULL);
CREATE TABLE feature_tables (digest BLOB PRIMARY KEY, labels TEXT NOT NULL, record BLOB NOT NULL);
CREATE TABLE forgotten (identity BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE taught_in (identity BLOB PRIMARY KEY, folder BLOB, moment REAL) WITHOUT ROWID;
CREATE TABLE sort_targets (folder BLOB PRIMARY KEY);
CREATE TABLE maildir_files (
    account BLOB, name BLOB, identity BLOB NOT NULL, marked INTEGER NOT NULL, arrived INTEGER,
    PRIMARY KEY (account, name)
) WITHOUT ROWID;
CREATE TABLE places (
    identity BLOB, folder BLOB, sorted_to BLOB NOT NULL, gone_since REAL,
    PRIMARY KEY (identity, folder)
) WITHOUT ROWID
"""


@contextmanager
def connect(model: str, writes: bool) -> Iterator[sqlite3.Connection]:
    """Without `writes` no file is made, and a store that does not exist is an empty one."""
    path = store_path(model)
    try:
        if writes and not os.path.exists(path):
            make_folder(os.path.dirname(path))
            os.close(open_private(path, model))
        address = f"file:{quote(os.fsencode(path))}?mode=rw" if os.path.exists(path) else ":memory:"
        connection = sqlite3.connect(address, WAIT_SECONDS, isolation_level=None, uri=True)
        with closing(connection):
            connection.execute("PRAGMA page_size = 16384")
            connection.execute("PRAGMA secure_delete = ON")  # a forgotten mail leaves no text
            connection.execute(f"PRAGMA cache_spill = {writes:d}")
            yield connection
    except (sqlite3.Error, ZstdError) as error:
        raise explained(error, path) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise from_os_error(error) from None


def check_format(connection: sqlite3.Connection, model: str) -> bool:
    """Whether the store is set up. One that is not ours to change is refused."""
    application, version, tables = connection.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    path = store_path(model)
    if tables and application != APPLICATION_ID:
        raise DataError(f"{path} is another program's database; choose another model with -m")
    if version > FORMAT_VERSION:
        raise DataError(f"{path} was written by a newer spamnb; upgrade spamnb to open it")
    return bool(tables)


def set_up(connection: sqlite3.Connection) -> None:
    for statement in SCHEMA.split(";"):
        connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def explained(error: Exception, path: str) -> SpamnbError:
    code = (getattr(error, "sqlite_errorcode", 0) or 0) & 0xFF
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return TryAgainError(f"{path} has been locked for an hour; end the other spamnb and retry")
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return AccessError(f"{path}: {error}; run as a user who may write to it and to its folder")
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return InputOutputError(f"{path}: {error}; free some space and run the command again")
    return DataError(f"{path} is damaged ({error}); restore it from a backup, or use another -m")


@contextmanager
def refit_lock(model: str) -> Iterator[None]:
    """One refit at a time. Apart from the store's own lock, so that learners need not wait."""
    with open(open_private(f"{model}.lock", model), "rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
