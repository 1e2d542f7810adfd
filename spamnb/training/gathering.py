"""Step one: read a run's messages into lessons, without holding the store.

Workers parse and tokenize. The text and the tokens then wait in a temporary file, so memory
holds only a few numbers for each message.
"""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, partial
from itertools import accumulate, chain, islice
from operator import add
from typing import Self
from zlib import crc32

from spamnb.bayes.settings import NewSettings, Settings
from spamnb.errors import TryAgainError, UsageError
from spamnb.message import Message
from spamnb.parallel import batches, in_parallel
from spamnb.sources import maildir
from spamnb.store.database import BRIEF_SECONDS, Store, open_store
from spamnb.store.lessons import DIRECT, standings
from spamnb.training.labels import Labels
from spamnb.training.preparing import Prepared, identify, prepare_labelled
from spamnb.training.settling import Kept, Lesson, Report, one_for_each

BYTES_IN_MEMORY = 4 << 20

# Something else that a run writes in its transaction, given the run's number and its report.
OtherWrite = Callable[[Store, int, Report], None]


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
        self.saved, self.new = saved, new  # without saved settings, the store is not consulted
        self.settings, self.labels = new.applied_to(saved or Settings()), Labels(labels)
        self.lessons: list[Lesson] = []
        self.formers: dict[bytes, bytes] = {}  # from a mail's identity in format 1, to today's
        self.other_writes: list[OtherWrite] = []
        self.tally: Counter[str] = Counter()
        self.turn = 0
        self.since: float | None = None
        self.forwarding: Counter[str] = Counter()  # by label: the mails that forward another
        self.knows_accounts, self.doubted_before = False, 0
        self.command, self.is_routine, self.may_learn_nothing = "train", False, False
        self.is_deferred, self.has_changed = False, False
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
        jobs = batches(messages)
        first = list(islice(jobs, 2))
        known = self.known_identities() if self.saved and len(first) > 1 else ()
        work = partial(prepare_labelled, plain=self.settings.plain, known=known)
        for sources, labels, prepared in in_parallel(work, chain(first, jobs)):
            columns = sources, labels, prepared.identities, prepared.are_forwarding
            for text, source, given, identity, is_forwarding in zip(
                self.keep(prepared), *columns, strict=True
            ):
                if self.is_too_old(text.arrived):
                    self.tally["too old"] += 1
                    continue
                label = self.labels[given]
                lessons.append(self.lesson(identity, label, source, text, is_correction))
                if is_forwarding:
                    self.forwarding[label] += 1
        return lessons

    def known_identities(self) -> Collection[bytes]:
        """Those in the store. Knowing them only saves work, so it is not worth a wait."""
        with suppress(TryAgainError), open_store(self.model) as store, store.reading(BRIEF_SECONDS):
            return standings(store)
        return ()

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

    def keep(self, prepared: Prepared) -> list[Kept]:
        """Put a batch's texts aside, in the temporary file."""
        if self.settings.reads_features:
            raise UsageError(
                f"a {self.settings.kind} model learns from tables of features, not from mail;"
                " choose another model with -m"
            )
        start = self.texts.seek(0, os.SEEK_END)
        self.texts.write(prepared.data)
        self.progress(len(prepared.identities))
        self.formers |= prepared.formers
        sizes = prepared.record_sizes, prepared.tokens_sizes
        places = accumulate(map(add, *sizes), initial=start)
        return list(map(Kept, places, *sizes, prepared.ranks, prepared.arrivals, prepared.senders))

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
