"""Step one: read a run's messages into lessons, without touching the store.

Workers parse and tokenize. The text and the tokens then wait in a temporary file, so memory
holds only a few numbers for each message.
"""

import os
import re
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import NamedTuple, Self
from zlib import crc32

from spamnb.bayes.settings import NewSettings, Settings
from spamnb.charsets import encode
from spamnb.errors import UsageError
from spamnb.message import Message
from spamnb.parallel import batches, in_parallel
from spamnb.sources import maildir
from spamnb.store.database import Store, open_store
from spamnb.store.lessons import DIRECT
from spamnb.store.records import pack_mail
from spamnb.text.identity import arrival_of
from spamnb.text.mime import Mail
from spamnb.text.reading import Identified, all_identified
from spamnb.training.labels import Labels
from spamnb.training.settling import Kept, Lesson, Report, one_for_each
from spamnb.training.token_cache import packed_tokens

BYTES_IN_MEMORY = 4 << 20
IN_BRACKETS = re.compile(r"<([^<>]*)>")

# Something else that a run writes in its transaction, given the run's number and its report.
OtherWrite = Callable[[Store, int, Report], None]


class Prepared(NamedTuple):
    """What a worker makes of one message."""

    identity: bytes
    former: tuple[bytes, ...]  # the identities that it had in a store of format 1
    is_forwarding: bool
    text: Kept  # its place is within the batch


def ignore(_: object) -> None:
    pass


class Learner:
    """Gathers the lessons of one run. Of two calls that name one message, the later holds."""

    def __init__(
        self,
        model: str,
        saved: Settings | None,
        new: NewSettings,
        labels: Iterable[str],
        note: Callable[[str], None] = ignore,
        progress: Callable[[int], None] = ignore,
    ) -> None:
        """The saved settings and labels serve to refuse a slip early. The write checks again."""
        self.model, self.note, self.progress = model, note, progress
        self.saved, self.new = saved or Settings(), new
        self.settings, self.labels = new.applied_to(self.saved), Labels(labels)
        self.lessons: list[Lesson] = []
        self.formers: dict[bytes, bytes] = {}  # from a mail's identity in format 1, to today's
        self.other_writes: list[OtherWrite] = []
        self.tally: Counter[str] = Counter()
        self.turn = 0
        self.since: float | None = None
        self.forwarding: Counter[str] = Counter()  # by label: the mails that forward another
        self.knows_accounts, self.doubted_before = False, 0
        self.command, self.is_routine, self.may_learn_nothing = "train", False, False
        self.has_tokens, self.is_deferred = True, False
        self.has_changed = False
        self.place_at = cache(place_at)
        # Beside the store if possible, since /tmp may be small, or be memory.
        folder = os.path.dirname(model)
        self.texts = tempfile.SpooledTemporaryFile(  # noqa: SIM115 (closed on exit)
            BYTES_IN_MEMORY, dir=folder if os.access(folder, os.W_OK) else None
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.texts.close()
        self.lessons, self.other_writes = [], []  # the refit needs the memory

    def learn(self, message: bytes | str, label: str) -> None:
        """A correction. Bytes are a mail as it is stored; a string is text alone."""
        self.turn += 1
        self.lessons += self.read([Message("", message, label)], is_correction=True)

    def learn_all(self, messages: Iterable[Message]) -> None:
        """Labels that may be doubted. A mail that comes under two of them is left as it was."""
        self.turn += 1
        self.lessons += self.read(messages)

    def forget(self, message: bytes | str) -> None:
        self.turn += 1
        self.lessons += self.read_to_forget([Message("", message)])

    def read(self, messages: Iterable[Message], is_correction: bool = False) -> list[Lesson]:
        lessons = []
        work = partial(prepare_labelled, plain=self.settings.plain)
        for sources, labels, prepared, data in in_parallel(work, batches(messages)):
            for source, given, own in zip(sources, labels, self.keep(prepared, data), strict=True):
                if self.is_too_old(own.text.arrived):
                    self.tally["too old"] += 1
                    continue
                label = self.labels[given]
                lessons.append(self.lesson(own.identity, label, source, own.text, is_correction))
                self.forwarding[label] += own.is_forwarding
        return lessons

    def read_to_forget(self, messages: Iterable[Message]) -> list[Lesson]:
        lessons = []
        for batch in in_parallel(identify, batches(messages)):
            self.progress(len(batch))
            for source, identity, former in batch:
                self.formers |= dict.fromkeys(former, identity)
                lessons.append(self.lesson(identity, None, source))
        return lessons

    def lesson(
        self,
        identity: bytes,
        label: str | None,
        source: str,
        text: Kept | None = None,
        is_correction: bool = False,
    ) -> Lesson:
        """One that the user gives directly, in this turn."""
        name, colon, number = source.rpartition(":")
        is_within_a_file = colon and number.isdigit() and not source.startswith("id:")
        is_file = source not in ("", "-") and not source.startswith(("id:", "/dev/"))
        place = name if is_within_a_file else source.rpartition("/")[0]
        folder, lay_in = self.place_at(place) if is_file else ("", None)
        return Lesson(
            identity, label, source, text, DIRECT, is_correction, folder, self.turn, lay_in
        )

    def keep(self, prepared: Sequence[Prepared], data: bytes) -> list[Prepared]:
        """Put a batch's texts aside. The result has their places in the temporary file."""
        if self.settings.reads_features:
            raise UsageError(
                f"a {self.settings.kind} model learns from tables of features, not from mail;"
                " choose another model with -m"
            )
        start = self.texts.seek(0, os.SEEK_END)
        self.texts.write(data)
        self.progress(len(prepared))
        for own in prepared:
            if own.former:
                self.formers |= dict.fromkeys(own.former, own.identity)
        return [own._replace(text=own.text._replace(at=start + own.text.at)) for own in prepared]

    def record_of(self, text: Kept) -> bytes:
        self.texts.seek(text.at)
        return self.texts.read(text.record_size)

    def tokens_of(self, text: Kept) -> bytes:
        self.texts.seek(text.at + text.record_size)
        return self.texts.read(text.tokens_size)

    @contextmanager
    def reading_store(self) -> Iterator[Store]:
        with open_store(self.model) as store, store.reading():
            yield store

    def is_too_old(self, arrived: int | None) -> bool:
        return bool(self.since and arrived and arrived < self.since)

    def mark_named(self, sources: Collection[str], corrections: Collection[str]) -> None:
        """Note which messages were named one by one, and which of those are corrections."""
        self.lessons = [
            lesson._replace(is_named=True, is_correction=lesson.source in corrections)
            if lesson.source in sources
            else lesson
            for lesson in self.lessons
        ]

    @property
    def has_lessons_to_add(self) -> bool:
        return any(lesson.text for lesson in one_for_each(self.lessons, ignore).values())


def place_at(path: str) -> tuple[str, int]:
    """The Maildir that a folder of files belongs to, if any; and a checksum for `lay_in`."""
    folder = maildir.owning(path) or ""
    return folder, crc32(os.fsencode(folder or os.path.realpath(path))) + 1


def prepare_labelled(
    batch: Sequence[Message], plain: bool
) -> tuple[list[str], list[str], list[Prepared], bytes]:
    """The sources and the labels, and then what `prepare` gives."""
    prepared, data = prepare(all_identified(batch, unwrap=True), plain)
    return [own.source for own in batch], [own.label or "" for own in batch], prepared, data


def prepare(mails: Sequence[Identified], plain: bool) -> tuple[list[Prepared], bytes]:
    """Each mail's numbers; and all of their records and tokens, one after the other."""
    pieces: list[bytes] = []
    prepared, at = [], 0
    for own, tokens in zip(mails, packed_tokens([own.mail for own in mails], plain), strict=True):
        record, header_size = pack_mail(own.mail)
        # The copy with the fewest added headers ranks first. The checksum only breaks a tie.
        rank = header_size << 32 | crc32(record)
        text = Kept(at, len(record), len(tokens), rank, arrival_of(own.mail), sender_of(own.mail))
        prepared.append(Prepared(own.identity, own.former, own.mail.is_forwarding, text))
        pieces += record, tokens
        at += len(record) + len(tokens)
    return prepared, b"".join(pieces)


def identify(batch: Sequence[Message]) -> list[tuple[str, bytes, tuple[bytes, ...]]]:
    """Each message's source, identity and former identities."""
    found = all_identified(batch, unwrap=True)
    return [(m.source, own.identity, own.former) for m, own in zip(batch, found, strict=True)]


def sender_of(mail: Mail) -> int:
    """A number for the mailing list that the mail came through, or else for its From address."""
    named = (mail.header("list-id") or mail.header("from"))[-300:].lower()
    return crc32(encode([named, *IN_BRACKETS.findall(named)][-1]))
