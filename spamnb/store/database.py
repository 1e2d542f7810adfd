"""Open the training store, and take turns at it.

The store is held only inside `reading` and `writing`. Nothing inside them waits for input or
fits a model, so no learner holds up another for longer than its own write takes.
"""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from typing import Any
from urllib.parse import quote

from spamnb.bayes.settings import Settings
from spamnb.errors import (
    AccessError,
    DataError,
    InputOutputError,
    SpamnbError,
    TryAgainError,
    from_os_error,
)
from spamnb.rights import rights_for_model
from spamnb.store import schema
from spamnb.store.model_file import Model, model_header, pack_settings, unpack_settings
from spamnb.store.paths import create_store_file, has_store, store_path
from spamnb.zstd import ZstdError

CACHE_KIBIBYTES = 8192  # holds the index of a lifetime's identities
PATIENCE_SECONDS = 3600.0
BRIEF_SECONDS = 0.3  # for a deferred lesson, whose learner Sieve kills after ten seconds
# SQLite cannot be interrupted while it waits, so it waits only this long at a time.
ONE_WAIT_SECONDS = 0.1


class Store:
    def __init__(self, connection: sqlite3.Connection, model: str, header: Model | None) -> None:
        """`header` is the model file without its weights, if there is one."""
        self.connection, self.model, self.header = connection, model, header
        self.execute, self.execute_many = connection.execute, connection.executemany
        self.has_tables_in_memory = False
        connection.execute("PRAGMA page_size = 65536")  # smaller ones leave more room unused
        connection.execute("PRAGMA secure_delete = ON")  # a forgotten mail leaves no text

    def reading(self, patience: float = PATIENCE_SECONDS) -> AbstractContextManager[None]:
        return self.transaction(writes=False, commits=True, patience=patience)

    def writing(
        self, dry_run: bool = False, patience: float = PATIENCE_SECONDS
    ) -> AbstractContextManager[None]:
        """All or nothing. A store of an older format is upgraded in the same step."""
        return self.transaction(writes=True, commits=not dry_run, patience=patience)

    @contextmanager
    def transaction(self, writes: bool, commits: bool, patience: float) -> Iterator[None]:
        try:
            with rights_for_model(self.model) if self.model else nullcontext():
                try:
                    if writes and self.has_tables_in_memory:
                        self.wait_for_turn(False, patience)
                        schema.drop_tables_in_memory(self.connection)
                        self.execute("COMMIT")
                        self.has_tables_in_memory = False
                    self.wait_for_turn(writes, patience)
                    self.execute(f"PRAGMA cache_size = -{CACHE_KIBIBYTES}")  # it needs the lock
                    is_upgraded = self.upgrade(in_memory=not writes)
                    yield
                    if commits:
                        self.execute("COMMIT")
                        self.has_tables_in_memory |= is_upgraded and not writes
                finally:
                    self.connection.rollback()
        except sqlite3.Error as error:
            raise explained(error, store_path(self.model)) from None

    def wait_for_turn(self, writes: bool, patience: float) -> None:
        """Take the whole lock now, so that no later statement has to wait."""
        deadline = time.monotonic() + patience
        while True:
            try:
                self.execute("BEGIN EXCLUSIVE" if writes else "BEGIN")
                self.execute("SELECT count(*) FROM sqlite_master").fetchall()
                return
            except sqlite3.OperationalError as error:
                self.connection.rollback()
                if code_of(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise

    def upgrade(self, in_memory: bool) -> bool:
        """Whether there was anything to do. A store that is not ours to change is refused."""
        path, version = store_path(self.model), self.format_version
        (tables,) = self.execute("SELECT count(*) FROM sqlite_master").fetchone()
        if tables and self.execute("PRAGMA application_id").fetchone()[0] != schema.APPLICATION_ID:
            raise DataError(f"{path} is another program's database; choose another model with -m")
        if version > schema.FORMAT_VERSION:
            raise DataError(f"{path} was written by a newer spamnb; upgrade spamnb to open it")
        is_due = version < schema.FORMAT_VERSION and not self.has_tables_in_memory
        if is_due:
            last_write = os.path.getmtime(path) if version else 0
            schema.bring_up_to_date(self.connection, version, last_write, in_memory)
            if not version:
                self.set("id", os.urandom(8).hex())
        if self.header and self.header.store != self.get("id"):
            raise not_its_store(self.model)
        return is_due

    @property
    def format_version(self) -> int:
        return int(self.execute("PRAGMA user_version").fetchone()[0])

    def get(self, key: str, default: Any = None) -> Any:
        row = self.execute("SELECT value FROM meta WHERE key = ?", [key]).fetchone()
        return row[0] if row else default

    def set(self, key: str, value: str | int) -> None:
        self.execute("REPLACE INTO meta VALUES (?, ?)", [key, value])

    @property
    def revision(self) -> int:
        """It changes with anything that the model depends on."""
        return int(self.get("revision", 0))

    def mark_changed(self) -> None:
        """Random, not counted, so that a store from a backup cannot pass for today's."""
        self.set("revision", int.from_bytes(os.urandom(7)))

    @property
    def settings(self) -> Settings:
        saved = self.get("settings")
        return unpack_settings(json.loads(saved)) if saved else Settings()

    def save_settings(self, settings: Settings) -> None:
        if settings != self.settings:
            self.set("settings", json.dumps(pack_settings(settings)))
            self.mark_changed()


@contextmanager
def open_store(model: str, creates: bool = False) -> Iterator[Store]:
    """Without `creates` no file is made, and a store that does not exist is an empty one."""
    path, header = store_path(model), model_header(model)
    try:
        with rights_for_model(model):
            if header and not has_store(model):
                raise not_its_store(model)
            if creates:
                create_store_file(model)
            address = f"file:{quote(os.fsencode(path))}?mode=rw" if os.path.exists(path) else ""
            connection = connect(address)
        with closing(connection):
            yield Store(connection, model, header)
    except (sqlite3.Error, ZstdError) as error:
        raise explained(error, path) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise from_os_error(error) from None


@contextmanager
def scratch_store() -> Iterator[Store]:
    """One that SQLite deletes by itself."""
    with closing(connect("")) as connection:
        yield Store(connection, "", None)


def connect(address: str) -> sqlite3.Connection:
    return sqlite3.connect(address, timeout=ONE_WAIT_SECONDS, isolation_level=None, uri=True)


def code_of(error: Exception) -> int:
    return (getattr(error, "sqlite_errorcode", 0) or 0) & 0xFF


def explained(error: Exception, path: str) -> SpamnbError:
    code = code_of(error)
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return TryAgainError(f"{path} has been locked for an hour; end the other spamnb and retry")
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return AccessError(f"{path}: {error}; run as a user who may write to it and to its folder")
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        return InputOutputError(f"{path}: {error}; free some space and run the command again")
    return DataError(f"{path} is damaged ({error}); restore it from a backup, or use another -m")


def not_its_store(model: str) -> DataError:
    return DataError(
        f"the training store of {model} is missing, and a refit would wipe the model;"
        f" put its own {store_path(model)} back, or start a new model with -m"
    )
