"""Where a model's files are, and whose they are."""

import os

from spamnb.errors import UsageError

FILE_MODE = 0o600


def model_path(given: str | os.PathLike[str] | None = None) -> str:
    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    chosen = given or os.environ.get("SPAMNB_MODEL") or os.path.join(data, "spamnb", "model.joblib")
    path = os.path.realpath(os.path.expanduser(chosen))
    if os.fspath(chosen).endswith("/") or os.path.isdir(path):
        raise UsageError(f"{path} is a folder; name the model's file, such as {path}/model.joblib")
    return path


def store_path(model: str) -> str:
    return f"{model}.sqlite"


def has_store(model: str) -> bool:
    """A first run that stored nothing leaves an empty file."""
    return os.path.exists(store_path(model)) and os.path.getsize(store_path(model)) > 0


def make_folder(path: str) -> None:
    if not os.path.isdir(path):
        parent = os.path.dirname(path)
        make_folder(parent)
        try:
            os.mkdir(path, 0o700)
        except FileExistsError:  # another learner was first
            return
        give_to_owner(path, os.stat(parent))


def open_private(path: str, model: str, flags: int = 0) -> int:
    """Open one of a model's files. A new one is for the model's owner alone."""
    flags |= os.O_RDWR | os.O_NOFOLLOW
    try:
        descriptor = os.open(path, flags | os.O_CREAT | os.O_EXCL, FILE_MODE)
    except FileExistsError:
        return os.open(path, flags)
    owned = next(filter(os.path.exists, (model, store_path(model))), path)
    give_to_owner(descriptor, os.stat(os.path.dirname(model) if owned == path else owned))
    return descriptor


def give_to_owner(file: str | int, like: os.stat_result) -> None:
    """Root's cron must not leave a user with files that they cannot write."""
    if os.geteuid() == 0:
        os.chown(file, like.st_uid, like.st_gid, follow_symlinks=isinstance(file, int))
