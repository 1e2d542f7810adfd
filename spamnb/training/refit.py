"""Step four: derive the model file from the training store."""

import time
from collections.abc import Callable, Iterator

import numpy as np

from spamnb.arrays import counted
from spamnb.bayes.index import Index
from spamnb.bayes.settings import Settings
from spamnb.bayes.token_fit import Fit, fit_tokens
from spamnb.bayes.token_model import TokenModel
from spamnb.message import HAM, SPAM
from spamnb.store.database import Store, open_store
from spamnb.store.model_file import FORMAT_VERSION, Model, write_model
from spamnb.store.paths import locked
from spamnb.store.records import unpack_mail
from spamnb.text.tokens import TOKENIZER_VERSION
from spamnb.training import token_cache
from spamnb.training.base import open_base
from spamnb.training.choosing import Examples, are_too_many, chosen, stored_examples, with_base
from spamnb.training.preparing import sender_of
from spamnb.training.top_tokens import top_tokens

# Completes a model that so far has only its settings, from the store and the base's store.
Fitter = Callable[[Model, Store, Store | None], Model]


def fit_text(stamp: Model, store: Store, base: Store | None) -> Model:
    settings = stamp.settings
    everything = examples_in(store, base, settings)
    examples = chosen(everything, settings)
    names, labels = examples.numbered_labels()
    index = Index(numbered_tokens(examples, store, base, settings, True), labels, len(names))
    fit = fit_examples(index, examples, names, settings)
    token_cache.keep_only(store, examples.ids[examples.is_own].tolist())
    all_names, all_labels = everything.numbered_labels()
    return stamp._replace(
        labels=counted(all_labels, all_names),
        scorer=fit.scorer,
        doubted=tuple(examples.identities[fit.is_doubted & examples.is_own].tolist()),
        top_tokens=top_tokens(fit.scorer, index, examples, names, store, settings),
    )


def refit(model: str, fit: Fitter = fit_text) -> Model | None:
    """The new model, or None if the one there is current.

    Of learners that wait here, the first does it for all. Lessons that are stored during a fit
    change the store's revision, so the next refit takes them in.
    """
    with locked(model, "lock"), open_store(model) as store:
        with store.reading():
            stamp = Model(store.settings, {}, TokenModel.empty(), fitted=time.time())
            stamp = stamp._replace(store=store.get("id"), revision=store.revision)
        with open_base(stamp.settings, model) as base:
            if base:
                with base.reading():
                    stamp = stamp._replace(base_revision=base.revision)
            if store.header and is_current(store.header, stamp):
                return None
            fitted = fit(stamp, store, base)
        write_model(model, fitted)
        return fitted


def is_current(old: Model, stamp: Model) -> bool:
    has_same_lessons = (old.revision, old.base_revision) == (stamp.revision, stamp.base_revision)
    is_of_this_release = (old.tokenizer, old.format_version) == (TOKENIZER_VERSION, FORMAT_VERSION)
    return has_same_lessons and is_of_this_release


def examples_in(store: Store, base: Store | None, settings: Settings) -> Examples:
    with store.reading():
        examples = stored_examples(store)
    if are_too_many(examples, settings) and np.isnan(examples.senders).any():
        note_senders(store, examples.ids[np.isnan(examples.senders)].tolist())
        with store.reading():
            examples = stored_examples(store)
    if base:
        with base.reading():
            examples = with_base(examples, stored_examples(base))
    return examples


def note_senders(store: Store, ids: list[int]) -> None:
    """Format 1 did not keep them, and only a store with too many lessons needs them."""
    rows = [
        (sender_of(unpack_mail(record)), id_)
        for records in token_cache.record_batches(store, sorted(ids))
        for id_, record in records.items()
    ]
    with store.writing():
        store.execute_many("UPDATE lessons SET sender = ? WHERE id = ?", rows)


def numbered_tokens(
    examples: Examples, store: Store, base: Store | None, settings: Settings, may_write: bool
) -> Iterator[tuple[int, bytes]]:
    """Each example's place among the examples, and its tokens."""
    for source, is_in_it in ((store, examples.is_own), (base, ~examples.is_own)):
        places = np.flatnonzero(is_in_it)
        by_id = dict(zip(examples.ids[places].tolist(), places.tolist(), strict=True))
        if source:
            found = token_cache.tokens_of(
                source, list(by_id), settings, may_write and source is store
            )
            yield from ((by_id[id_], tokens) for id_, tokens in found)


def fit_examples(index: Index, examples: Examples, names: list[str], settings: Settings) -> Fit:
    return fit_tokens(index, settings, examples.is_correction, is_spam_filter=names == [HAM, SPAM])
