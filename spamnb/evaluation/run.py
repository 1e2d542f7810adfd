"""One evaluation, from its sources to its figures. The model and its store are only read."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from spamnb.arrays import Indices
from spamnb.bayes.settings import NewSettings, Settings
from spamnb.classifying.classifier import Classifier
from spamnb.errors import DataError, MissingError, NoMessagesError, UsageError
from spamnb.evaluation import metrics, protocols, thresholds
from spamnb.evaluation.datasets import Dataset, Texts, dataset_of
from spamnb.evaluation.metrics import Figures
from spamnb.evaluation.protocols import HELD_OUT, REPLAY, Outcome
from spamnb.jobs.scanning import gather_accounts
from spamnb.jobs.teaching import Given, gather_messages
from spamnb.sources.reader import Reader
from spamnb.store import lessons
from spamnb.store.database import Store, open_store, scratch_store
from spamnb.store.model_file import model_header
from spamnb.store.paths import has_store
from spamnb.tables import stored
from spamnb.text.identity import IDENTITY_BYTES
from spamnb.training.gathering import Learner
from spamnb.training.writing import write_run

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
            figures["ham_threshold"] = min(settings.ham_threshold, current)
            figures["thresholds"] = thresholds.alternatives(self.outcome, current)
            figures["histogram"] = thresholds.histogram(self.outcome)
            if max_ham_lost is not None:
                figures["max_ham_lost"] = thresholds.threshold_for(self.outcome, max_ham_lost)
        elif max_ham_lost is not None:
            raise UsageError("--max-ham-lost needs the labels spam and ham; leave it out")
        were_learned = self.protocol != HELD_OUT
        return figures | {"mistakes": metrics.mistakes(self.outcome, self.data, were_learned)}


def evaluate(
    path: str,
    given: Given,
    new: NewSettings,
    folds: int | None,
    replay: bool,
    reader: Reader,
    progress: Callable[[int], None],
    held: ExitStack,
) -> Evaluation:
    """`held` must last as long as the evaluation is used."""
    if not (given.names_messages or given.accounts):
        return with_fresh_models(learned_data(path, new, held), folds, replay)
    saved = model_header(path)
    settings = new.applied_to(saved.settings if saved else Settings())
    wants_fresh = bool(folds or replay or (given.accounts and not saved))
    classifier = None if wants_fresh else saved_classifier(path, new, reader.note)
    scratch = held.enter_context(scratch_store())
    labels = classifier.model.labels if classifier else {}
    as_new = NewSettings(*settings)
    with Learner(path, None, as_new, labels, reader.note, progress) as learner:
        gather_messages(learner, given, (), reader)
        if given.accounts:
            gather_accounts(learner, given.accounts, given.scan(), reader, held, True, afresh=True)
        with scratch.writing():
            write_run(scratch, learner)
    if not classifier:
        return with_fresh_models(dataset_of(scratch, settings, held), folds, replay)
    return with_saved_model(classifier, path, scratch, bool(given.accounts), reader.note, held)


def learned_data(path: str, new: NewSettings, held: ExitStack) -> Dataset:
    if not os.path.exists(path) and not has_store(path):
        raise MissingError(
            f"there is no model at {path}; check -m, or give labelled mail with --folds 5"
        )
    store = held.enter_context(open_store(path))
    with store.reading():
        old = store.settings
    settings = new.applied_to(old)
    if settings.reads_features != old.reads_features:
        raise UsageError(
            f"what this model learned cannot be read as {settings.kind};"
            " give the sources themselves, with --folds 5"
        )
    return dataset_of(store, settings, held)


def saved_classifier(path: str, new: NewSettings, note: Callable[[str], None]) -> Classifier:
    try:
        classifier = Classifier.open(path, new.spam_threshold, new.ham_threshold)
    except MissingError:
        raise MissingError(f"there is no model at {path}; train one, or add --folds 5") from None
    if new.applied_to(classifier.model.settings) != classifier.judge.settings:
        raise UsageError("other settings need fresh models; add --folds 5 or --replay")
    if caveat := classifier.caveat():
        note(caveat)
    return classifier


def with_fresh_models(data: Dataset, folds: int | None, replay: bool) -> Evaluation:
    """Dated mail is replayed unless folds are asked for, since folds let a model see the future."""
    if not len(data.labels):
        raise NoMessagesError(
            "there are no messages to test on; give some, as in `--spam JUNK --ham INBOX`"
        )
    if replay or (data.is_dated and not folds):
        return Evaluation(data, protocols.replayed(data), REPLAY)
    folds = folds or DEFAULT_FOLDS
    outcome = protocols.cross_validated(data, folds)
    return Evaluation(data, outcome, f"{folds}-fold cross-validation")


def with_saved_model(
    classifier: Classifier,
    path: str,
    scratch: Store,
    is_account: bool,
    note: Callable[[str], None],
    held: ExitStack,
) -> Evaluation:
    """On what `scratch` holds, but for what the model at `path` has learned."""
    learned, dropped = set(), 0
    if has_store(path):
        with open_store(path) as store, store.reading():
            learned = {identity[:IDENTITY_BYTES] for identity in lessons.standings(store)}
            digests = stored.feature_digests(store)
        with scratch.writing():
            dropped = sum(stored.drop(scratch, digest) for digest in digests)
    else:
        note("the model's store is missing, so messages that it has learned cannot be left out")
    data = dataset_of(scratch, classifier.judge.settings, held)
    cases: Indices = np.arange(len(data.labels))
    if isinstance(data, Texts):
        cases = cases[[own[:IDENTITY_BYTES] not in learned for own in data.cases.identities]]
    left_out = dropped + len(data.labels) - len(cases)
    if is_account and left_out > len(cases):  # as just after training, too little is left to test
        return with_fresh_models(data, None, False)
    if not len(cases) and not left_out:
        raise NoMessagesError("there are no messages to test on; check the sources")
    if not len(cases):
        raise DataError(
            f"the model has learned all {left_out:,} of these; give other messages,"
            " or cross-validate with --folds 5"
        )
    outcome = protocols.held_out(data, data.scorer(classifier), cases)
    return Evaluation(data, outcome, HELD_OUT, left_out)
