"""Labelled examples that can be fitted to and scored in any subsets, tokenized once."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from typing import NamedTuple

import numpy as np

from spamnb.arrays import Floats, Indices, Mask, Tokens, body_checksum, counted
from spamnb.bayes.index import Index
from spamnb.bayes.settings import Settings
from spamnb.bayes.token_fit import Fit
from spamnb.bayes.verdicts import Judge
from spamnb.classifying.classifier import Classifier
from spamnb.errors import DataError
from spamnb.jobs.names import name_of
from spamnb.jobs.reviewing import first_words
from spamnb.store import lessons
from spamnb.store.database import Store
from spamnb.store.model_file import Model
from spamnb.store.records import unpack_mail
from spamnb.tables.feature_model import FeatureModel, fit_features
from spamnb.tables.header import key_of
from spamnb.tables.packing import unpack_features
from spamnb.tables.stored import all_features
from spamnb.training.base import open_base
from spamnb.training.choosing import is_chosen, stored_examples, with_base
from spamnb.training.refit import fit_examples, numbered_tokens

MESSAGES_AT_ONCE = 1024
DATES_ENOUGH = 10


class Scorer(NamedTuple):
    judge: Judge
    log_odds: Callable[[Indices], Floats]  # of some of the dataset's cases


class Texts:
    """Its *cases* are the store's own lessons. Those of a base are always learned, never tested."""

    def __init__(self, store: Store, settings: Settings, held: ExitStack) -> None:
        """`held` must last as long as this is used."""
        self.store, self.settings = store, settings
        base = held.enter_context(open_base(settings, store.model))
        with store.reading():
            self.examples = stored_examples(store)
        if base:
            with base.reading():
                self.examples = with_base(self.examples, stored_examples(base))
        self.places = np.flatnonzero(self.examples.is_own)  # of each case, among the examples
        self.cases = self.examples.only(self.places)
        self.names, self.labels = self.cases.numbered_labels()
        # The tokens wait in a file, since those of a lifetime's mail would fill the memory.
        self.file = held.enter_context(tempfile.TemporaryFile())  # noqa: SIM115 (`held` closes it)
        self.spans = [(0, 0)] * len(self.examples.ids)
        self.checksums = np.zeros(len(self.spans), np.int64)
        for place, tokens in numbered_tokens(self.examples, store, base, settings, may_write=False):
            self.spans[place] = self.file.tell(), self.file.write(tokens)
            self.checksums[place] = body_checksum(tokens)

    def tokens_at(self, places: Indices) -> Iterator[bytes]:
        for start, size in map(self.spans.__getitem__, places.tolist()):
            self.file.seek(start)
            yield self.file.read(size)

    def fit(self, cases: Indices) -> tuple[Fit, Indices, dict[str, int]]:
        """Also the places of the examples that it was fitted to, and the counts of the labels."""
        places = np.union1d(self.places[cases], np.flatnonzero(~self.examples.is_own))
        names, labels = self.examples.only(places).numbered_labels()
        used = is_chosen(self.examples.only(places), self.settings)
        index = Index(enumerate(self.tokens_at(places[used])), labels[used], len(names))
        fit = fit_examples(index, self.examples.only(places[used]), names, self.settings)
        return fit, places[used], counted(labels, names)

    def fitted_to(self, cases: Indices) -> Scorer:
        fit, _, counts = self.fit(cases)
        return self.scorer(Classifier(Model(self.settings, counts, fit.scorer)))

    def scorer(self, classifier: Classifier) -> Scorer:
        def log_odds(cases: Indices) -> Floats:
            groups = np.array_split(self.places[cases], len(cases) // MESSAGES_AT_ONCE + 1)
            batches = (Tokens.unpacked(list(self.tokens_at(own))) for own in groups)
            return np.concatenate(list(map(classifier.log_odds, batches)))

        return Scorer(classifier.judge, log_odds)

    def doubted(self) -> Mask:
        """By case: whether a model of all the cases doubts its label."""
        is_doubted = np.zeros(len(self.spans), bool)
        if not self.settings.is_textbook:
            fit, places, _ = self.fit(np.arange(len(self.places)))
            is_doubted[places] = fit.is_doubted
        return is_doubted[self.places]

    def families(self) -> Indices:
        """Messages with the same subject and body have the same number, whoever they went to."""
        return self.checksums[self.places]

    @property
    def is_dated(self) -> bool:
        dates = self.cases.arrived[~np.isnan(self.cases.arrived)]
        return 2 * len(dates) >= len(self.places) and len(np.unique(dates)) >= DATES_ENOUGH

    def in_order_of_arrival(self) -> Indices:
        """By date; without dates, in the order given."""
        given = np.argsort(self.cases.ids)
        dates = np.nan_to_num(self.cases.arrived)[given]
        if np.count_nonzero(dates) < len(dates) / 2:
            return spread_out(given, self.labels)
        # Undated mail takes the date of the last one that was given before it.
        last_dated = np.maximum.accumulate(np.where(dates > 0, np.arange(len(dates)), 0))
        order: Indices = given[np.argsort(dates[last_dated], kind="stable")]
        return order

    def describe(self, case: int) -> tuple[str, str]:
        """Its name as a source, and its subject or first words.

        A message of the model's own store goes by its id, since its file may have moved or gone.
        """
        identity, id_ = self.cases.identities[case], int(self.cases.ids[case])
        with self.store.reading():
            lesson = lessons.stored(self.store, [identity]).get(identity)
            record = lessons.records(self.store, [id_]).get(id_)
        mail = unpack_mail(record) if record else None
        subject = mail and (" ".join(mail.header("subject")[:100].split()) or first_words(mail))
        return name_of(identity) if self.store.model or not lesson else lesson.source, subject or ""


class Features:
    """Its cases are the rows of the stored tables."""

    is_dated = False

    def __init__(self, store: Store, settings: Settings) -> None:
        self.settings = settings
        with store.reading():
            self.columns, self.names, self.labels = all_features(store)

    def fitted_to(self, cases: Indices) -> Scorer:
        present, labels = np.unique(self.labels[cases], return_inverse=True)
        counts = counted(labels, [self.names[label] for label in present])
        columns = {name: column.only(cases) for name, column in self.columns.items()}
        model = fit_features(columns, labels.astype(np.int32), len(present), self.settings)
        return Scorer(Judge(counts, self.settings), partial(self.log_odds, model))

    def scorer(self, classifier: Classifier) -> Scorer:
        model = unpack_features(classifier.model.features or {})
        by_key = {key_of(name): column for name, column in self.columns.items()}
        if missing := [name for name in model.features if key_of(name) not in by_key]:
            raise DataError(f"the table lacks the model's columns {', '.join(missing)}; add them")
        self.columns = {name: by_key[key_of(name)] for name in model.features}
        return Scorer(classifier.judge, partial(self.log_odds, model))

    def log_odds(self, model: FeatureModel, cases: Indices) -> Floats:
        return model.log_odds({name: column.only(cases) for name, column in self.columns.items()})

    def doubted(self) -> Mask:
        return np.zeros(len(self.labels), bool)

    def families(self) -> Indices:
        """Equal rows of features are separate cases, not copies."""
        return np.random.default_rng(0).permutation(len(self.labels))

    def in_order_of_arrival(self) -> Indices:
        return spread_out(np.arange(len(self.labels)), self.labels)

    def describe(self, case: int) -> tuple[str, str]:
        cells = (f"{name}={column.cell(case)}" for name, column in self.columns.items())
        return f"case {case + 1}", ", ".join(cells)[:100]


Dataset = Texts | Features


def dataset_of(store: Store, settings: Settings, held: ExitStack) -> Dataset:
    return Features(store, settings) if settings.reads_features else Texts(store, settings, held)


def spread_out(order: Indices, labels: Indices) -> Indices:
    """All the spam and then all the ham is no order of arrival, so such labels are interleaved."""
    labels = labels[order]
    if np.count_nonzero(np.diff(labels)) >= len(np.unique(labels)):
        return order
    progress = np.empty(len(order))
    for label in np.unique(labels):
        progress[labels == label] = np.linspace(0, 1, np.count_nonzero(labels == label))
    return order[np.argsort(progress, kind="stable")]
