"""Read and write the model file. Its keys are spelled out, since users' files hold them."""

from typing import Any, NamedTuple
from zlib import crc32

from spamnb.bayes.settings import Settings
from spamnb.bayes.token_model import TokenModel
from spamnb.errors import DataError, MissingError, from_os_error
from spamnb.rights import open_as_owner
from spamnb.store.paths import has_store, replacing
from spamnb.store.plain_data import NamesCodeError, load_plain
from spamnb.store.weights import pack_weights, unpack_weights
from spamnb.text.tokens import TOKENIZER_VERSION

FORMAT = "spamnb model"
FORMAT_VERSION = 2


class TopToken(NamedTuple):
    label: str
    token: str
    weight: float
    held_by: dict[str, int]


class Model(NamedTuple):
    """Everything that classifying needs, and what it was fitted from."""

    settings: Settings
    labels: dict[str, int]  # in name order, with the number of messages under each
    scorer: TokenModel
    features: dict[str, Any] | None = None  # in place of the scorer; tables/ reads it
    top_tokens: tuple[TopToken, ...] = ()
    doubted: tuple[bytes, ...] = ()  # the identities of the messages that the fit left out
    store: str = ""  # its id
    revision: int = 0  # the store's, when this was fitted
    base_revision: int = 0
    fitted: float = 0.0
    tokenizer: int = TOKENIZER_VERSION
    format_version: int = FORMAT_VERSION


def read_model(path: str) -> Model:
    try:
        with open(path, "rb", opener=open_as_owner) as file:
            data = load_plain(file)
        if data["format"] != FORMAT:
            raise ValueError("another program's file")
        # Tokens keep their hashes, so a model of an older tokenizer goes on filtering.
        if data["format_version"] <= FORMAT_VERSION:
            model = unpack(data)
            if model.tokenizer <= TOKENIZER_VERSION:
                return model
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


def model_header(path: str) -> Model | None:
    """The model without its weights, or None if there is none yet."""
    try:
        return read_model(path)._replace(scorer=TokenModel.empty())
    except MissingError:
        return None


def write_model(path: str, model: Model) -> None:
    """The caller holds the refit lock."""
    import joblib  # slow to import, and classifying never needs it

    with replacing(path, model=path, like=path) as file:
        joblib.dump(pack(model), file, protocol=4)


def pack(model: Model) -> dict[str, Any]:
    data = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "tokenizer_version": model.tokenizer,
        "store": model.store,
        "revision": model.revision,
        "base_revision": model.base_revision,
        "fitted": model.fitted,
        "settings": pack_settings(model.settings),
        "labels": model.labels,
        "doubted": list(model.doubted),
        "top_tokens": list(map(pack_top_token, model.top_tokens)),
        "scorer": model.features or pack_weights(model.scorer),
    }
    return data | {"check": check_of(data)}


def unpack(data: dict[str, Any]) -> Model:
    if data["check"] != check_of(data):
        raise ValueError("the settings are damaged")
    has_weights = "hashes" in data["scorer"]
    return Model(
        settings=unpack_settings(data["settings"]),
        labels=data["labels"],
        scorer=unpack_weights(data["scorer"]) if has_weights else TokenModel.empty(),
        features=None if has_weights else data["scorer"],
        top_tokens=tuple(
            TopToken(own["label"], own["token"], own["weight"], own["held_by"])
            for own in data["top_tokens"]
        ),
        doubted=tuple(data.get("doubted", ())),
        store=data["store"],
        revision=data["revision"],
        base_revision=data.get("base_revision", 0),
        fitted=data["fitted"],
        tokenizer=data["tokenizer_version"],
        format_version=data["format_version"],
    )


def pack_top_token(top: TopToken) -> dict[str, Any]:
    return {"label": top.label, "token": top.token, "weight": top.weight, "held_by": top.held_by}


def pack_settings(settings: Settings) -> dict[str, Any]:
    return {
        "kind": settings.kind,
        "plain": settings.plain,
        "alpha": settings.alpha,
        "m_estimate": settings.m_estimate,
        "spam_threshold": settings.spam_threshold,
        "ham_threshold": settings.ham_threshold,
        "base": settings.base,
    }


def unpack_settings(data: dict[str, Any]) -> Settings:
    return Settings(
        kind=data["kind"],
        plain=data["plain"],
        alpha=data["alpha"],
        m_estimate=data["m_estimate"],
        spam_threshold=data["spam_threshold"],
        ham_threshold=data["ham_threshold"],
        base=data.get("base"),
    )


def check_of(data: dict[str, Any]) -> int:
    """Covers the small values that verdicts rest on. Each array has a checksum of its own."""
    scorer = [data["scorer"].get(name) for name in ("slope", "is_damped", "counts_repeats")]
    return crc32(ascii([data["settings"], data["labels"], scorer]).encode())
