"""Which lessons a model is fitted to.

Up to MOST_FITTED mails, all of them. Past that, time and memory would go on growing, so only so
many are. Corrections come first, then the user's own mail before the base's. The rest of the room
is filled from two queues at once. One has the latest mail, since that is most like what comes next.
In the other, senders take turns: each one's latest mail, then each one's second latest, and so on.
A busy list therefore never crowds out a rare correspondent.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.arrays import Floats, Indices, Mask, opens_run
from spamnb.bayes.settings import Settings
from spamnb.store.database import Store

MOST_FITTED = 20_000


class Examples(NamedTuple):
    """Lessons as arrays. They are in order of identity, so that sums of floats over them come
    out the same whatever the order of learning."""

    ids: Indices
    identities: NDArray[np.object_]
    labels: NDArray[np.object_]
    is_correction: Mask
    arrived: Floats  # NaN if unknown
    senders: Floats  # NaN until it has been read from a record of format 1
    is_mail: Mask  # and not text alone
    is_own: Mask  # and not the base's

    def only(self, wanted: Indices | Mask) -> "Examples":
        return Examples._make(column[wanted] for column in self)

    def numbered_labels(self) -> tuple[list[str], Indices]:
        """The labels in name order, and the number of each example's."""
        labels = self.labels.tolist()
        numbers = {name: number for number, name in enumerate(sorted(set(labels)))}
        return list(numbers), np.fromiter(map(numbers.__getitem__, labels), np.int32, len(labels))


def stored_examples(store: Store) -> Examples:
    query = "SELECT id, identity, label, is_correction, arrived, sender, rank >> 32 > 0, 1"
    # The top half of a rank is the size of the headers, which text alone does not have.
    types = (np.int64, object, object, bool, float, float, bool, bool)
    rows = store.execute(f"{query} FROM lessons ORDER BY identity")
    table = np.fromiter(rows, list(zip(Examples._fields, types, strict=True)))
    return Examples._make(table[name] for name in Examples._fields)


def with_base(own: Examples, base: Examples) -> Examples:
    """The user's label wins, and only the user's corrections are corrections."""
    known = set(own.identities.tolist())
    base = base.only(np.array([key not in known for key in base.identities.tolist()], bool))
    never = np.zeros(len(base.ids), bool)
    base = base._replace(is_correction=never, is_own=never)
    both = Examples._make(map(np.concatenate, zip(own, base, strict=True)))
    return both.only(np.argsort(both.identities, kind="stable"))


def are_too_many(examples: Examples, settings: Settings) -> bool:
    """Textbook models count everything, and short texts cost little, so only mail is limited."""
    return not settings.is_textbook and int(examples.is_mail.sum()) > MOST_FITTED


def chosen(examples: Examples, settings: Settings) -> Examples:
    return examples.only(is_chosen(examples, settings))


def is_chosen(examples: Examples, settings: Settings) -> Mask:
    if not are_too_many(examples, settings):
        return np.ones(len(examples.ids), bool)
    _, labels = examples.numbered_labels()
    age, senders = -np.nan_to_num(examples.arrived), np.nan_to_num(examples.senders)
    turns = places_within(senders.astype(np.int64) << 8 | labels << 1 | examples.is_own, [age])
    turns[senders == 0] = 0  # mails that name no sender are not all from one
    groups, first = (
        np.where(examples.is_mail, labels, -1),
        [~examples.is_own, ~examples.is_correction],
    )
    places = np.minimum(
        places_within(groups, [age, *first]), places_within(groups, [age, turns, *first])
    )
    # A label with four times the mail gets twice the room, so a rare one keeps most of its own.
    places = places / np.sqrt(np.bincount(labels))[labels]
    mail = np.flatnonzero(examples.is_mail)
    result: Mask = ~examples.is_mail | examples.is_correction
    result[mail[np.argsort(places[mail], kind="stable")[:MOST_FITTED]]] = True
    return result


def places_within(groups: Indices, keys: Sequence[Floats | Indices | Mask]) -> Indices:
    """Each item's place in its group, in the order of the keys. The last key counts most.

    For groups [7, 3, 7, 7] and one key [50, 10, 20, 90], the places are [1, 0, 0, 2].
    """
    order = np.lexsort([*keys, groups])
    positions = np.arange(len(order))
    group_starts = np.maximum.accumulate(np.where(opens_run(groups[order]), positions, 0))
    places = np.empty(len(order), np.intp)
    places[order] = positions - group_starts
    return places
