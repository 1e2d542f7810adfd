"""A base: another model whose lessons a user's model is fitted to as well. It is only read."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from spamnb.bayes.settings import Settings
from spamnb.errors import AccessError, MissingError, TryAgainError, UsageError
from spamnb.store import lessons
from spamnb.store.database import BRIEF_SECONDS, PATIENCE_SECONDS, Store, open_store
from spamnb.store.model_file import model_header
from spamnb.store.paths import has_store, store_path


@contextmanager
def open_base(
    settings: Settings, model: str, patience: float = PATIENCE_SECONDS
) -> Iterator[Store | None]:
    """The store of the base that these settings name, if they name one."""
    if not (path := settings.base):
        yield None
        return
    if path == model:
        raise UsageError(f"{path} cannot be its own base; give -m another path")
    if settings.reads_features:
        raise UsageError("only a model of text can have a base; leave --base out")
    if not has_store(path):
        raise MissingError(
            f"the base's store {store_path(path)} is missing or out of reach, so the model"
            " stays as it is; put it back, or end the base with `spamnb train --base ''`"
        )
    try:
        with open_store(path) as store:
            with store.reading(patience):
                if store.settings.reads_features:
                    raise UsageError(f"{path} is a model of features; choose another base")
            yield store
    except AccessError as error:
        if path not in str(error):
            raise
        raise AccessError(
            f"training over a base needs the right to read {store_path(path)}; run as its owner"
        ) from None


def base_labels(settings: Settings, model: str) -> Counter[str]:
    """The caller holds the user's store, so a base that is busy is not waited for."""
    try:
        with open_base(settings, model, BRIEF_SECONDS) as base:
            if not base:
                return Counter()
            with base.reading(BRIEF_SECONDS):
                return Counter(lessons.label_counts(base))
    except TryAgainError:
        header = model_header(settings.base or "")
        return Counter(header.labels if header else {})
