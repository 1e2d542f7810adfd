"""Labelled examples that can be fitted to and scored in any subsets, tokenized once."""

import os
from collections.abc import Iterator

import numpy as np

from spamnb.arrays import Indices, Tokens, body_checksum
from spamnb.bayes.index import Index
from spamnb.bayes.settings import Settings
from spamnb.bayes.token_fit import fit_tokens
from spamnb.bayes.token_model import TokenModel
from spamnb.message import HAM, SPAM
from spamnb.store.records import unpack_mail
from spamnb.store.training import TrainingStore
from spamnb.tables.columns import Columns
from spamnb.tables.feature_model import FeatureModel, fit_features
from spamnb.text.fields import visible_text
from spamnb.training.examples import all_features, numbered_labels, retokenized
from spamnb.training.records import tokenizer_of

MESSAGES_AT_ONCE = 1024


class Texts:
    def __init__(self, store: TrainingStore, settings: Settings) -> None:
        self.store, self.settings = store, settings
        rows = store.in_fitting_order("id, label, identity, source, arrived").fetchall()
        self.ids, labels, self.identities, self.sources, self.arrivals = (
            [row[column] for row in rows] for column in range(5)
        )
        self.names = sorted(set(labels))
        self.labels = numbered_labels(labels, self.names)
        if store.get("tokenizer") == tokenizer_of(settings) and not store.without_tokens():
            by_id = dict(store.all_tokens())
        else:
            by_id = dict(retokenized(store, self.ids, settings.plain))
        self.tokens = [by_id[row] for row in self.ids]

    def fit(self, rows: Indices, labels: Indices, count: int) -> TokenModel:
        packed = enumerate(map(self.tokens.__getitem__, rows.tolist()))
        return fit_tokens(
            Index(packed, labels, count),
            self.settings,
            np.zeros(len(rows), bool),
            np.full(len(rows), np.nan),
            is_spam_filter=self.names == [HAM, SPAM],
        ).scorer

    def evidence(self, rows: Indices) -> Iterator[Tokens]:
        for at in range(0, len(rows), MESSAGES_AT_ONCE):
            yield Tokens.unpacked([self.tokens[row] for row in rows[at : at + MESSAGES_AT_ONCE]])

    def families(self) -> Indices:
        """Messages with the same subject and body have the same number, whoever they went to."""
        return np.array(list(map(body_checksum, self.tokens)), np.int64)

    def in_order_of_arrival(self) -> Indices:
        """By date; without dates, in the order given."""
        given = np.argsort(self.ids)
        dates = np.array([arrived or 0 for arrived in self.arrivals])[given]
        if np.count_nonzero(dates) < len(dates) / 2:
            return spread_out(given, self.labels)
        last_dated = np.maximum.accumulate(np.where(dates > 0, np.arange(len(dates)), 0))
        order: Indices = given[np.argsort(dates[last_dated], kind="stable")]
        return order

    def describe(self, row: int) -> tuple[str, str]:
        """Its source, and its subject or first words."""
        record = self.store.content_of(self.ids[row])
        mail = unpack_mail(record) if record else None
        text = (mail.header("subject") or visible_text(mail)) if mail else ""
        return os.fsdecode(self.sources[row]), " ".join(text[:1000].split())[:100]


class Features:
    def __init__(self, store: TrainingStore, settings: Settings) -> None:
        self.settings = settings
        self.columns, self.names, self.labels = all_features(store)

    def fit(self, rows: Indices, labels: Indices, count: int) -> FeatureModel:
        return fit_features(next(self.evidence(rows)), labels, count, self.settings)

    def evidence(self, rows: Indices) -> Iterator[Columns]:
        yield {name: column.rows(rows) for name, column in self.columns.items()}

    def families(self) -> Indices:
        """Equal rows of features are separate cases, not copies."""
        return np.random.default_rng(0).permutation(len(self.labels))

    def in_order_of_arrival(self) -> Indices:
        return spread_out(np.arange(len(self.labels)), self.labels)

    def describe(self, row: int) -> tuple[str, str]:
        cells = (f"{name}={column.cell(row)}" for name, column in self.columns.items())
        return f"case {row + 1}", ", ".join(cells)[:100]


Dataset = Texts | Features


def dataset_of(store: TrainingStore, settings: Settings) -> Dataset:
    return (Features if settings.reads_features else Texts)(store, settings)


def spread_out(order: Indices, labels: Indices) -> Indices:
    """All the spam and then all the ham is no order of arrival, so such labels are interleaved."""
    labels = labels[order]
    if np.count_nonzero(np.diff(labels)) >= len(np.unique(labels)):
        return order
    progress = np.empty(len(order))
    for label in np.unique(labels):
        progress[labels == label] = np.linspace(0, 1, np.count_nonzero(labels == label))
    return order[np.argsort(progress, kind="stable")]
