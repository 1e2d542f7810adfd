"""One sitting of training: open the store, change it all at once, and refit."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from spamnb.bayes.settings import FEATURE_KINDS, TEXT_KINDS, Settings
from spamnb.bayes.verdicts import with_thresholds
from spamnb.errors import NoMessagesError, UsageError
from spamnb.store.database import connect
from spamnb.store.paths import has_store, model_path
from spamnb.store.training import TrainingStore, not_its_store
from spamnb.tables.feature_model import numeric_columns
from spamnb.tables.stored import Tables
from spamnb.training.examples import all_features, check_size
from spamnb.training.learner import Learner
from spamnb.training.records import tokenizer_of
from spamnb.training.refit import model_header, refit


def ignore(_: object) -> None:
    pass


@contextmanager
def learning(
    model: str | os.PathLike[str] | None = None,
    *,
    defer: bool = False,
    dry_run: bool = False,
    note: Callable[[str], None] = ignore,
    progress: Callable[[int], None] = ignore,
    **settings: Any,
) -> Iterator[Learner]:
    """Lessons are stored when the block ends, all or none; then the model is refitted."""
    with open_store(model_path(model), writes=not dry_run) as store:
        with store.transaction(commits=not dry_run):
            revision = store.revision
            configure(store, changed(store.settings, **settings))
            learner = Learner(store, stored_labels(store), note, progress)
            yield learner
            learner.finish()
            if store.revision != revision:
                check(store)
            if not os.path.exists(store.model) and not stored_labels(store):
                fix = "give some mail, as in `spamnb train --spam JUNK --ham INBOX`"
                fix = "give an earlier --since" if learner.tally["too old"] else fix
                raise NoMessagesError(f"nothing has been learned for {store.model}; {fix}")
        if not (defer or dry_run):
            refit(store)


@contextmanager
def open_store(path: str, writes: bool) -> Iterator[TrainingStore]:
    model = model_header(path)
    if model and not has_store(path):
        raise not_its_store(path)
    with connect(path, writes) as connection:
        yield TrainingStore(connection, path, model.store if model else None)


@contextmanager
def scratch_store() -> Iterator[TrainingStore]:
    """One that SQLite deletes by itself."""
    with closing(sqlite3.connect("", isolation_level=None)) as connection:
        store = TrainingStore(connection, "", None)
        with store.transaction(commits=False):
            yield store


def configure(store: TrainingStore, settings: Settings) -> None:
    refuse_other_family(store, settings)
    store.save_settings(settings)
    store.keep_tokens_of(tokenizer_of(settings))


def refuse_other_family(store: TrainingStore, settings: Settings) -> None:
    if settings.reads_features != store.settings.reads_features and stored_labels(store):
        holds = "tables of features" if store.settings.reads_features else "mail or text"
        raise UsageError(
            f"this model was trained on {holds}, so it cannot become {settings.kind};"
            " train a separate model with another -m"
        )


def stored_labels(store: TrainingStore) -> dict[str, int]:
    return Tables(store).label_counts() if store.settings.reads_features else store.label_counts()


def check(store: TrainingStore) -> None:
    """Refuse now what could not be fitted later."""
    if store.settings.reads_features:
        numeric_columns(all_features(store).columns, store.settings)
    else:
        check_size(store)


def changed(
    settings: Settings,
    kind: str | None = None,
    plain: bool | None = None,
    alpha: float | None = None,
    m_estimate: float | None = None,
    spam_threshold: float | None = None,
    ham_threshold: float | None = None,
) -> Settings:
    """The settings with those that are given put in."""
    if kind not in (None, *TEXT_KINDS, *FEATURE_KINDS):
        raise UsageError(f"the kinds are {', '.join(TEXT_KINDS + FEATURE_KINDS)}; choose one")
    if alpha is not None and m_estimate is not None:
        raise UsageError("--alpha and --m-estimate both set the smoothing; give one of them")
    if not 0 <= (alpha or m_estimate or 0) <= 1e12:
        raise UsageError("the smoothing must be a number from 0 up, such as 1")
    if alpha is not None or m_estimate is not None:
        settings = settings._replace(alpha=alpha, m_estimate=m_estimate)
    settings = settings._replace(
        kind=kind or settings.kind, plain=settings.plain if plain is None else plain
    )
    return with_thresholds(settings, spam_threshold, ham_threshold)
