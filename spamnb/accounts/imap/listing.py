"""A folder's UIDs and flags, kept up to date by asking only for what has changed."""

import re
import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import count, islice

from spamnb.accounts.account import Entry, keyword_among
from spamnb.accounts.imap.address import key_of
from spamnb.accounts.imap.connection import Reply

# Without CONDSTORE a server cannot say whose flags have changed. Those of the newest mails are
# asked for with each update, and the others now and then.
NEWEST = 200
ALL_FLAGS_SECONDS = 900
FLAGS = re.compile(rb"(?i)\bFLAGS \(([^)]*)\)")
UID = re.compile(rb"(?i)\bUID (\d+)")
VERSIONS = count()


class Listing:
    def __init__(self, address: str, validity: int = 0) -> None:
        self.address, self.validity = address, validity
        self.mails: dict[int, Entry | None] = {}  # by rising UID; None if deleted or a draft
        self.version = next(VERSIONS)  # it changes whenever the entries do
        self.modseq = 0  # CONDSTORE's count of changes, at the last update
        self.status = b""  # what STATUS said just before the last update
        self.all_flags_at = time.monotonic()
        self.received_since: dict[float, set[bytes]] = {}  # answers that hold for this version

    @property
    def are_flags_stale(self) -> bool:
        return not self.modseq and time.monotonic() - self.all_flags_at > ALL_FLAGS_SECONDS

    @property
    def first_of_newest(self) -> int:
        return min(islice(reversed(self.mails), NEWEST), default=1)

    def question(self) -> bytes:
        """The command that finds new mail and changed flags. It does not find what has gone."""
        if self.modseq:
            return b"UID FETCH 1:* (FLAGS) (CHANGEDSINCE %d)" % self.modseq
        if self.are_flags_stale:
            self.all_flags_at = time.monotonic()
            return b"UID FETCH 1:* (FLAGS)"
        return b"UID FETCH %d:* (FLAGS)" % self.first_of_newest

    def take(self, reply: Reply) -> None:
        news = {uid: own for uid, own in self.entries_in(reply) if self.mails.get(uid, 0) != own}
        if news:
            last = next(reversed(self.mails), 0)
            is_in_order = all(uid > last or uid in self.mails for uid in news)
            self.mails.update(sorted(news.items()))
            self.mails = self.mails if is_in_order else dict(sorted(self.mails.items()))
            self.version, self.received_since = next(VERSIONS), {}

    def keep_only(self, uids: set[int]) -> None:
        for uid in self.mails.keys() - uids:
            del self.mails[uid]
            self.version = next(VERSIONS)

    def entries_in(self, reply: Reply) -> Iterator[tuple[int, Entry | None]]:
        for text, _ in reply.lines[:-1]:
            if (flags := FLAGS.search(text)) and (uid := UID.search(text.replace(flags[0], b""))):
                key, meaning = key_of(self.validity, int(uid[1])), meaning_of(flags[1])
                yield (
                    int(uid[1]),
                    meaning and Entry(key, f"{self.address}:{key.decode()}", *meaning),
                )


@lru_cache(256)
def meaning_of(flags: bytes) -> tuple[bool, bool, str] | None:
    """Whether it is read, whether it is valued, and its keyword. None if it is not to be listed."""
    names = flags.decode("latin-1").lower().split()
    if "\\deleted" in names or "\\draft" in names:
        return None
    return "\\seen" in names, "\\flagged" in names or "\\answered" in names, keyword_among(names)


def uids_found(search: Reply) -> set[int]:
    return {int(uid) for line in search.find(rb"\* SEARCH([ \d]*)") for uid in line[1].split()}
