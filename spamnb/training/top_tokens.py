"""The most telling tokens of a model, as text for `info --top`."""

import numpy as np

from spamnb.bayes.index import Index
from spamnb.bayes.settings import Settings
from spamnb.bayes.token_fit import evidence_of
from spamnb.bayes.token_model import TokenModel, with_first_label
from spamnb.store import lessons
from spamnb.store.database import Store
from spamnb.store.model_file import TopToken
from spamnb.store.records import unpack_mail
from spamnb.text.reading import words_of
from spamnb.text.spelling import spellings_of
from spamnb.training.choosing import Examples

KEPT_OF_EACH_LABEL = 50
CANDIDATES = 5000


def top_tokens(
    scorer: TokenModel,
    index: Index,
    examples: Examples,
    names: list[str],
    store: Store,
    settings: Settings,
) -> tuple[TopToken, ...]:
    """A hash cannot be read back, so each is spelled from a message that holds it.

    Only the user's own messages are read for that: their model must show no text of the base's.
    """
    telling = most_telling(scorer)
    hashes = scorer.hashes[[row for row, _, _ in telling]]
    holders = examples.only(np.array([index.first_holder(own) for own in hashes.tolist()], int))
    ids = set(holders.ids[holders.is_own].tolist())
    if not examples.is_own.all():  # the first holder is then seldom the user's
        ids |= set(examples.ids[examples.is_own][: 2 * KEPT_OF_EACH_LABEL].tolist())
    with store.reading():
        records = lessons.records(store, ids)
    mails = list(map(unpack_mail, records.values()))
    spellings = spellings_of(words_of(mails, settings.plain), hashes)
    return tuple(
        TopToken(
            label=names[label],
            token=spellings[token][0],
            weight=lead,
            held_by=dict(zip(names, scorer.holders[row].tolist(), strict=True)),
        )
        for (row, label, lead), token in zip(telling, hashes.tolist(), strict=True)
        if token in spellings
    )


def most_telling(scorer: TokenModel) -> list[tuple[int, int, float]]:
    """Rows of the model, each with the label that it favours and its lead over the next."""
    evidence = evidence_of(scorer.weights, scorer.holders)
    rows = np.arange(len(evidence))
    if len(rows) > CANDIDATES:
        rows = np.flatnonzero(evidence >= np.partition(evidence, -CANDIDATES)[-CANDIDATES])
    rows = rows[np.argsort(-evidence[rows], kind="stable")]
    rows = rows[scorer.holders[rows].sum(axis=1) > 1]  # one message's words stay private
    weights = with_first_label(scorer.weights[rows])
    favoured, leads = weights.argmax(axis=1), np.diff(np.sort(weights)[:, -2:])[:, 0]
    return [
        (int(rows[at]), label, float(leads[at]))
        for label in range(weights.shape[1])
        for at in np.flatnonzero(favoured == label)[:KEPT_OF_EACH_LABEL]
    ]
