"""Where a model's files are, who may use them, and the locks beside them."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from typing import BinaryIO

from spamnb.errors import UsageError, from_os_error
from spamnb.rights import rights_for_model

FILE_MODE = 0o600


def model_path(given: str | os.PathLike[str] | None = None, to_write: bool = False) -> str:
    """The real path of the model that the user means."""
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    chosen = given or os.environ.get("SPAMNB_MODEL") or os.path.join(data, "spamnb", "model.joblib")
    typed = os.path.join(os.getcwd(), own) if (own := os.path.expanduser(chosen))[0] != "/" else own
    path = os.path.realpath(typed)
    if typed.endswith("/") or os.path.isdir(path):
        raise UsageError(f"{path} is a folder; name the model's file, such as {path}/model.joblib")
    if to_write:
        with rights_for_model(typed):  # refuses a user's link to someone else's model
            return os.path.realpath(typed)
    return path


def store_path(model: str) -> str:
    return f"{model}.sqlite"


def has_store(model: str) -> bool:
    """A first run that was killed may leave an empty file."""
    return os.path.exists(store_path(model)) and os.path.getsize(store_path(model)) > 0


def create_store_file(model: str) -> None:
    """If it is not there. SQLite would make it readable by all."""
    if not os.path.lexists(store_path(model)):
        make_folder(os.path.dirname(model))
        with suppress(FileExistsError):  # another learner was first
            os.close(os.open(store_path(model), os.O_CREAT | os.O_EXCL, FILE_MODE))


def make_folder(path: str) -> None:
    if not os.path.isdir(path):
        make_folder(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)


def share_like(descriptor: int, other: str) -> None:
    """Give a file the mode and the group of another, so that a group's model stays the group's."""
    with suppress(FileNotFoundError, PermissionError):
        like = os.stat(other)
        os.fchmod(descriptor, stat.S_IMODE(like.st_mode) & 0o666)
        os.fchown(descriptor, -1, like.st_gid)


@contextmanager
def replacing(path: str, model: str, like: str) -> Iterator[BinaryIO]:
    """Write one of the model's files, so that it appears whole or not at all."""
    draft = f"{path}.new"
    with rights_for_model(model):
        try:
            with suppress(FileNotFoundError):
                os.unlink(draft)  # left by a run that was killed
            with open(
                os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, FILE_MODE), "wb"
            ) as file:
                share_like(file.fileno(), like)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, path)
            folder = os.open(os.path.dirname(path), os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)
        except OSError as error:
            with suppress(OSError):
                os.unlink(draft)
            raise from_os_error(error, path) from None


@contextmanager
def locked(model: str, suffix: str) -> Iterator[None]:
    """Take turns at long work. These locks are apart from the store's, which is held briefly."""
    path, flags = f"{model}.{suffix}", os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
    with rights_for_model(model):
        try:
            descriptor = os.open(path, flags, FILE_MODE)
        except PermissionError:  # it was made before the store was shared with a group
            if not os.path.lexists(path):
                raise
            os.unlink(path)
            descriptor = os.open(path, flags, FILE_MODE)
        share_like(descriptor, store_path(model))
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def accounts_lock(model: str, dry_run: bool = False) -> AbstractContextManager[None]:
    """One look at an account at a time. With no store there is nothing yet to protect."""
    return locked(model, "accounts.lock") if has_store(model) and not dry_run else nullcontext()
