"""Gmail Takeout: one mbox, in which each message lists its labels."""

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from spamnb.charsets import decode, decode_words
from spamnb.errors import UsageError
from spamnb.message import HAM, SPAM, Message
from spamnb.sources import roles
from spamnb.sources.store_headers import gmail_labels


def labels_of(data: bytes | str) -> list[str] | None:
    header = None if isinstance(data, str) else gmail_labels(data)
    if header is None:
        return None
    value = " ".join(decode_words(decode(header)).split())
    return [label.strip() for label in next(csv.reader([value]), [])]


def role_of(labels: list[str], junk: Sequence[str], excluded: Sequence[str]) -> str:
    """`spam`, `ham`, or the reason for leaving the message out."""
    found = {roles.role_of(label, junk, excluded) for label in labels}
    order = (roles.EXCLUDED, roles.JUNK, roles.TRASH, roles.DRAFTS, roles.SENT, roles.INSIDE_JUNK)
    role = next((role for role in order if role in found), HAM)
    return SPAM if role == roles.JUNK else role


def labelled(
    path: str,
    messages: Iterable[Message],
    junk: Sequence[str],
    excluded: Sequence[str],
    note: Callable[[str], None],
) -> Iterator[Message]:
    """The spam and the ham, by their Gmail labels. All else is left out and counted."""
    counts: Counter[str] = Counter()
    seen: Counter[str] = Counter()
    for message in messages:
        labels = labels_of(message.data)
        seen.update(labels or [])
        role = "without labels" if labels is None else role_of(labels, junk, excluded)
        counts[role] += 1
        if role in (SPAM, HAM):
            yield message._replace(label=role)
    if not counts[SPAM]:
        names = ", ".join(name for name, _ in seen.most_common(15))
        raise UsageError(f"{path} has no junk label among: {names}; name it with --junk NAME")
    taken = f"took {counts.pop(SPAM):,} spam and {counts.pop(HAM, 0):,} ham by their Gmail labels"
    left = ", ".join(f"{count:,} {role}" for role, count in sorted(counts.items()))
    note(f"{path}: {taken}" + (f"; left out {left}" if left else ""))


def without_junk(
    path: str, messages: Iterable[Message], note: Callable[[str], None]
) -> Iterator[Message]:
    """For an export that was given as ham, though it holds the Spam and Trash labels too."""
    left_out = 0
    for message in messages:
        labels = labels_of(message.data)
        if labels and role_of(labels, (), ()) in (SPAM, roles.TRASH):
            left_out += 1
        else:
            yield message
    if left_out:
        note(f"{path}: left out {left_out:,} with Gmail's junk or trash label, which are not ham")
