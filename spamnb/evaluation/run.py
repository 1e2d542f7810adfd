"""One evaluation, from its sources to its figures."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from spamnb.classifying.classifier import Classifier
from spamnb.errors import DataError, NoMessagesError, UsageError
from spamnb.evaluation import metrics, protocols, thresholds
from spamnb.evaluation.datasets import Dataset, Features, dataset_of
from spamnb.evaluation.metrics import Figures
from spamnb.evaluation.protocols import Outcome
from spamnb.store.accounts import AccountMemory
from spamnb.store.paths import has_store
from spamnb.store.training import TrainingStore
from spamnb.tables.stored import Tables
from spamnb.tables.table import key_of
from spamnb.text.identity import IDENTITY_BYTES
from spamnb.training.session import open_store

DEFAULT_FOLDS = 5


class Evaluation(NamedTuple):
    data: Dataset
    outcome: Outcome
    protocol: str
    left_out: int = 0

    def figures(self, max_ham_lost: float | None = None) -> Figures:
        figures = metrics.figures_of(self.outcome)
        figures |= {"protocol": self.protocol, "left_out": self.left_out}
        if self.outcome.is_about_spam:
            settings = self.data.settings
            current = 0.5 if settings.is_textbook else settings.spam_threshold
            figures["spam_threshold"] = current
            figures["thresholds"] = thresholds.alternatives(self.outcome, current)
            figures["histogram"] = thresholds.histogram(self.outcome)
            if max_ham_lost is not None:
                figures["max_ham_lost"] = thresholds.threshold_for(self.outcome, max_ham_lost)
        elif max_ham_lost is not None:
            raise UsageError("--max-ham-lost needs the labels spam and ham; leave it out")
        return figures | {"mistakes": metrics.worst_mistakes(self.outcome, self.data)}


def with_fresh_models(data: Dataset, folds: int | None, replay: bool) -> Evaluation:
    if not len(data.labels):
        raise NoMessagesError(
            "there are no messages to test on; give some, as in `--spam JUNK --ham INBOX`"
        )
    if replay:
        return Evaluation(data, protocols.replayed(data), "replay in order of arrival")
    folds = folds or DEFAULT_FOLDS
    return Evaluation(
        data, protocols.cross_validated(data, folds), f"{folds}-fold cross-validation"
    )


def with_saved_model(
    classifier: Classifier, path: str, scratch: TrainingStore, note: Callable[[str], None]
) -> Evaluation:
    """On what `scratch` holds, but for what the model at `path` has learned."""
    settings = classifier.judge.settings
    learned, dropped = set(), 0
    if has_store(path):
        with open_store(path, writes=False) as store, store.transaction(writes=False):
            learned = {identity[:IDENTITY_BYTES] for identity in store.identities()}
            digests = Tables(store).digests() if settings.reads_features else []
        dropped = sum(map(Tables(scratch).drop, digests))
    else:
        note("the model's store is missing, so messages that it has learned cannot be left out")
    data = dataset_of(scratch, settings)
    rows = np.arange(len(data.labels))
    if isinstance(data, Features):
        match_columns(data, list(getattr(classifier.model.scorer, "features", ())))
    else:
        rows = np.flatnonzero([own[:IDENTITY_BYTES] not in learned for own in data.identities])
    left_out = dropped + len(data.labels) - len(rows)
    if not len(rows) and not left_out:
        raise NoMessagesError("there are no messages to test on; check the sources")
    if not len(rows):
        raise DataError(
            f"the model has learned all {left_out:,} of these; give other messages,"
            " or cross-validate with --folds 5"
        )
    return Evaluation(data, protocols.held_out(data, classifier, rows), "held out", left_out)


def recall_moves(path: str, scratch: TrainingStore, accounts: Iterable[str]) -> None:
    """What `sort` moved to junk is the filter's own word, so it must not count as a label."""
    with open_store(path, writes=False) as store, store.transaction(writes=False):
        for account in accounts:
            AccountMemory(scratch, account).update_places(AccountMemory(store, account).places())


def match_columns(data: Features, wanted: list[str]) -> None:
    by_key = {key_of(name): column for name, column in data.columns.items()}
    missing = [name for name in wanted if key_of(name) not in by_key]
    if by_key and missing:
        raise DataError(f"the table lacks the model's columns {', '.join(missing)}; add them")
    data.columns = {name: by_key[key_of(name)] for name in wanted if by_key}
