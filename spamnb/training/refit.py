"""Derive the model file from the training store."""

import time

import numpy as np

from spamnb.arrays import counted
from spamnb.bayes.index import Index
from spamnb.bayes.model import Model, TopToken
from spamnb.bayes.token_fit import evidence_of, fit_tokens
from spamnb.bayes.token_model import TokenModel, with_first_label
from spamnb.errors import MissingError
from spamnb.message import HAM, SPAM
from spamnb.store.database import refit_lock
from spamnb.store.model_file import read_model, write_model
from spamnb.store.records import unpack_mail
from spamnb.store.training import TrainingStore
from spamnb.tables.feature_model import fit_features
from spamnb.text.spelling import spellings_of
from spamnb.text.tokens import TOKENIZER_VERSION, Words
from spamnb.training.examples import all_features, numbered_labels, retokenized
from spamnb.training.records import tokenizer_of

TOP_TOKENS = 50  # for each label
TOP_CANDIDATES = 5000


def model_header(path: str) -> Model | None:
    """The model without its weights, or None if there is none yet."""
    try:
        return read_model(path)._replace(scorer=TokenModel.empty())
    except MissingError:
        return None


def refit(store: TrainingStore) -> None:
    """Of learners that wait here, the first does it for all."""
    with refit_lock(store.model):
        old = model_header(store.model)
        if not old or (old.revision, old.tokenizer) != (store.revision, TOKENIZER_VERSION):
            write_model(store.model, fit(store))


def fit(store: TrainingStore) -> Model:
    with store.transaction():
        settings = store.settings
        store.keep_tokens_of(tokenizer_of(settings))
        stamp = Model(settings, {}, TokenModel.empty(), TOKENIZER_VERSION)._replace(
            store=store.get("id"), revision=store.revision, fitted=time.time()
        )
        if settings.reads_features:
            columns, names, labels = all_features(store)
            features = fit_features(columns, labels, len(names), settings)
            return stamp._replace(labels=counted(labels, names), scorer=features)
        store.cache_tokens(retokenized(store, store.without_tokens(), settings.plain))
        rows = store.in_fitting_order("id, label").fetchall()
        names = sorted({label for _, label in rows})
        labels = numbered_labels((label for _, label in rows), names)
        numbers = {row: number for number, (row, _) in enumerate(rows)}
        packed = ((numbers[row], tokens) for row, tokens in store.all_tokens())
        index = Index(packed, labels, len(names))
    scorer = fit_tokens(
        index,
        settings,
        np.zeros(len(rows), bool),
        np.full(len(rows), np.nan),
        is_spam_filter=names == [HAM, SPAM],
    ).scorer
    chosen = most_telling(scorer)
    # Hashes cannot be read back, so each is spelled from a message that holds it.
    ids = {rows[index.first_holder(int(scorer.hashes[row]))][0] for row, _, _ in chosen}
    records = filter(None, map(store.content_of, sorted(ids)))
    wanted = scorer.hashes[[row for row, _, _ in chosen]]
    spellings = spellings_of(Words(map(unpack_mail, records), settings.plain), wanted)
    top = tuple(
        TopToken(names[label], spellings[token][0], weight, counted_holders(scorer, row, names))
        for (row, label, weight), token in zip(chosen, wanted.tolist(), strict=True)
        if token in spellings
    )
    return stamp._replace(labels=counted(labels, names), scorer=scorer, top_tokens=top)


def counted_holders(scorer: TokenModel, row: int, names: list[str]) -> dict[str, int]:
    return dict(zip(names, scorer.holders[row].tolist(), strict=True))


def most_telling(scorer: TokenModel) -> list[tuple[int, int, float]]:
    """Rows of the model, each with the label that it favours and its lead over the next."""
    evidence = evidence_of(scorer.weights, scorer.holders)
    rows = np.arange(len(evidence))
    if len(rows) > TOP_CANDIDATES:
        rows = np.flatnonzero(evidence >= np.partition(evidence, -TOP_CANDIDATES)[-TOP_CANDIDATES])
    rows = rows[np.argsort(-evidence[rows], kind="stable")]
    rows = rows[scorer.holders[rows].sum(axis=1) > 1]  # one message's words stay private
    weights = with_first_label(scorer.weights[rows])
    favoured, leads = weights.argmax(axis=1), np.diff(np.sort(weights)[:, -2:])[:, 0]
    return [
        (int(rows[at]), label, float(leads[at]))
        for label in range(weights.shape[1])
        for at in np.flatnonzero(favoured == label)[:TOP_TOKENS]
    ]
