"""Change what the training store holds. The result depends on the set of lessons alone."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from unicodedata import normalize

from spamnb.bayes.verdicts import UNSURE, is_spam_filter
from spamnb.errors import UsageError
from spamnb.message import HAM, MAX_LABELS, SPAM, Message
from spamnb.parallel import batches, in_parallel
from spamnb.sources import maildir
from spamnb.store.accounts import note_folder
from spamnb.store.training import DIRECT, Known, Record, TrainingStore
from spamnb.text.reading import identified
from spamnb.training.records import records_of

CONFLICT = "\0"


class Learner:
    def __init__(
        self,
        store: TrainingStore,
        labels: Iterable[str],
        note: Callable[[str], None],
        progress: Callable[[int], None],
    ) -> None:
        """`labels` are those that the store already has."""
        self.store, self.note, self.progress = store, note, progress
        self.settings = store.settings
        self.labels = {label.casefold(): label for label in labels}
        self.is_spam_filter = bool(self.labels) and is_spam_filter(dict.fromkeys(self.labels, 0))
        self.maildir_of = cache(maildir.owning)
        self.since: float | None = None
        self.learned: Counter[str] = Counter()
        self.tally: Counter[str] = Counter()
        # What this run said of each mail, and what the store held before.
        self.given: dict[bytes, tuple[str | None, Known | None]] = {}

    def learn(self, message: bytes | str, label: str) -> None:
        """Bytes are a mail as it is stored; a string is text alone."""
        self.finish()
        self.learn_all([Message("", message, label)])

    def forget(self, message: bytes | str) -> None:
        self.finish()
        self.forget_all([Message("", message)])

    def learn_all(self, messages: Iterable[Message], origin: str = DIRECT) -> None:
        """A mail that comes under two labels is left as it was, and named."""
        for records in self.records(messages):
            self.take(records, origin)

    def forget_all(self, messages: Iterable[Message]) -> None:
        for batch in in_parallel(identities_of, batches(messages)):
            known = self.store.known([identity for identity, _ in batch])
            for identity, source in batch:
                if self.is_first_word(identity, None, source, known.get(identity)):
                    self.taught_directly(identity, source)
                    self.tally["forgotten" if identity in known else "never learned"] += 1
            self.progress(len(batch))

    def finish(self) -> None:
        """Forgetting comes last, when no conflict can take it back."""
        forgotten = [(identity, old) for identity, (label, old) in self.given.items() if not label]
        self.store.forget([identity for identity, _ in forgotten])
        self.store.remove([old.id for _, old in forgotten if old])
        self.given.clear()

    def records(self, messages: Iterable[Message]) -> Iterator[list[Record]]:
        prepare = partial(records_of, plain=self.settings.plain)
        for records in in_parallel(prepare, batches(messages)):
            if self.settings.reads_features:
                raise UsageError(
                    f"a {self.settings.kind} model learns from tables of features, not from mail;"
                    " choose another model with -m"
                )
            self.progress(len(records))
            yield records

    def take(self, records: Sequence[Record], origin: str) -> None:
        known = self.store.known([record.identity for record in records])
        new: list[Record] = []
        for record in records:
            if self.since and record.arrived and record.arrived < self.since:
                self.tally["too old"] += 1
                continue
            if (label := self.label_for(record.label)) != record.label:
                record = record._replace(label=label)
            if record.identity in self.given:  # a second copy, so the store must have the first
                self.store.add(new, origin)
                known.pop(record.identity, None)
                known, new = known | self.store.known([record.identity]), []
            old = known.get(record.identity)
            if not self.is_first_word(record.identity, label, record.source, old):
                if old and self.given[record.identity][0] == label:
                    self.store.keep_barer_copy(old, record)
                    self.tally["already known"] += 1
                continue
            if origin == DIRECT:
                self.taught_directly(record.identity, record.source)
            if old:
                self.store.keep_barer_copy(old, record)
                self.relabel(old, label, origin)
            else:
                new.append(record)
                self.learned[label] += 1
        self.store.add(new, origin)

    def relabel(self, old: Known, label: str, origin: str) -> None:
        self.store.relabel(old, label, origin)
        self.tally[outcome(old.label, label)] += 1

    def is_first_word(
        self, identity: bytes, label: str | None, source: str, old: Known | None
    ) -> bool:
        """Whether this run has said nothing of the mail yet. If it said otherwise, undo that."""
        if identity not in self.given:
            self.given[identity] = label, old
            return True
        earlier, before = self.given[identity]
        if earlier not in (label, CONFLICT):
            self.given[identity] = CONFLICT, before
            both = " and ".join(word or "--forget" for word in (earlier, label))
            self.note(f"left out {source}: the same mail was given as {both}")
            if earlier and (now := self.store.known([identity]).get(identity)):
                self.undo(now, before)
        return False

    def undo(self, now: Known, before: Known | None) -> None:
        if before:
            self.store.relabel(now, before.label, before.origin)
            self.tally[outcome(before.label, now.label)] -= 1
        else:
            self.store.remove([now.id])
            self.learned[now.label] -= 1

    def taught_directly(self, identity: bytes, source: str) -> None:
        """The lesson holds until the mail leaves the folder that it is in now."""
        if (folder := self.maildir_of(source.rpartition("/")[0])) or source in ("", "-"):
            note_folder(self.store, identity, folder or "")

    def label_for(self, given: str) -> str:
        """The label in the spelling that the store has."""
        given = normalize("NFC", given.strip())
        key = given.casefold()
        if key in self.labels:
            return self.labels[key]
        if not key or key == UNSURE or len(key) > 100 or not key.isprintable():
            raise UsageError(f"{given[:40]!r} cannot be a label; choose a short name")
        if self.is_spam_filter and key not in (SPAM, HAM):
            raise UsageError(
                f"this model is a spam filter, and a label {given!r} would change how mail is"
                " delivered; train a separate model with another -m"
            )
        if len(self.labels) == MAX_LABELS:
            raise UsageError(f"a model takes at most {MAX_LABELS} labels; merge some")
        self.labels[key] = key if key in (SPAM, HAM) else given
        return self.labels[key]


def outcome(old_label: str, label: str) -> str:
    return "already known" if old_label == label else f"moved to {label}"


def identities_of(batch: Sequence[Message]) -> list[tuple[bytes, str]]:
    return [(identified(message)[1], message.source) for message in batch]
