"""Read and write the model file."""

import os
import stat
from contextlib import suppress
from typing import Any
from zlib import crc32

from spamnb.bayes.model import Model, TopToken
from spamnb.bayes.settings import Settings
from spamnb.bayes.token_model import TokenModel
from spamnb.errors import DataError, MissingError, from_os_error
from spamnb.store.paths import has_store, open_private
from spamnb.store.plain_data import NamesCodeError, load_plain
from spamnb.store.weights import pack_weights, unpack_weights
from spamnb.tables.packing import pack_features, unpack_features

FORMAT = "spamnb model"
FORMAT_VERSION = 1


def read_model(path: str) -> Model:
    try:
        with open(path, "rb") as file:
            data = load_plain(file)
        if data["format"] != FORMAT:
            raise ValueError("another program's file")
        if data["format_version"] <= FORMAT_VERSION:
            return unpack(data)
    except FileNotFoundError:
        fix = "make one with `spamnb train --spam JUNK --ham INBOX`, or name another with -m"
        fix = "run `spamnb train` to fit it from its store" if has_store(path) else fix
        raise MissingError(f"there is no model at {path}; {fix}") from None
    except OSError as error:
        raise from_os_error(error, path) from None
    except NamesCodeError as error:
        raise DataError(
            f"{path} names Python code ({error}), which no spamnb model does; use another file"
        ) from None
    except Exception:  # a damaged pickle can raise nearly anything
        fix = "move it away, and `spamnb train` will rebuild it from its store"
        fix = fix if has_store(path) else "check that -m names the model file"
        raise DataError(f"{path} is damaged or is no spamnb model; {fix}") from None
    raise DataError(f"{path} was written by a newer spamnb; upgrade spamnb to open it")


def write_model(path: str, model: Model) -> None:
    """Replace the file in one step. The caller holds the refit lock."""
    import joblib  # slow to import, and classifying never needs it

    draft = f"{path}.new"
    with suppress(FileNotFoundError):
        os.unlink(draft)  # left by a run that was killed
    try:
        with open(open_private(draft, path), "wb") as file:
            with suppress(FileNotFoundError, PermissionError):
                old = os.stat(path)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
                os.fchown(file.fileno(), -1, old.st_gid)
            joblib.dump(pack(model), file, protocol=4)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, path)
    except OSError as error:
        with suppress(OSError):
            os.unlink(draft)
        raise from_os_error(error, path) from None
    folder = os.open(os.path.dirname(path), os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def pack(model: Model) -> dict[str, Any]:
    data = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "tokenizer_version": model.tokenizer,
        "store": model.store,
        "revision": model.revision,
        "fitted": model.fitted,
        "settings": model.settings._asdict(),
        "labels": model.labels,
        "top_tokens": [token._asdict() for token in model.top_tokens],
        "scorer": pack_weights(model.scorer)
        if isinstance(model.scorer, TokenModel)
        else pack_features(model.scorer),
    }
    return data | {"check": check_of(data)}


def unpack(data: dict[str, Any]) -> Model:
    if data["check"] != check_of(data):
        raise ValueError("the settings are damaged")
    return Model(
        Settings(**data["settings"]),
        data["labels"],
        (unpack_weights if "hashes" in data["scorer"] else unpack_features)(data["scorer"]),
        data["tokenizer_version"],
        tuple(TopToken(**token) for token in data["top_tokens"]),
        data["store"],
        data["revision"],
        data["fitted"],
    )


def check_of(data: dict[str, Any]) -> int:
    """Covers the small values that verdicts rest on. Each array has a checksum of its own."""
    scorer = [data["scorer"].get(name) for name in ("slope", "is_damped", "counts_repeats")]
    return crc32(ascii([data["settings"], data["labels"], scorer]).encode())
