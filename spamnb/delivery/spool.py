"""Hold a mail while it arrives and waits its turn: a small one in memory, a large one on disk."""

import os
import threading
import time
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import ClassVar, Self

from spamnb.errors import TryAgainError
from spamnb.message import MAX_MESSAGE_BYTES

MEMORY_BYTES = 1 << 16  # for each mail
MAX_SPOOLED_BYTES = 6 << 30  # for all together; enough for a check on every connection
# /tmp is often kept in memory.
FOLDER = None if "TMPDIR" in os.environ or not os.access("/var/tmp", os.W_OK) else "/var/tmp"
TURN_BYTES = 1 << 19
TURNSTILE = threading.Lock()


def give_way() -> None:
    """Threads that take in large mail pass here one by one, again and again.

    However many there are, most are then asleep in this queue. Else hundreds would contend for
    Python's lock, and a small mail would wait for many seconds.
    """
    with TURNSTILE:
        time.sleep(0.0001)


class Spool:
    """The file has no name, so nobody else can open it and no crash leaves it behind."""

    total: ClassVar[int] = 0
    counting: ClassVar[threading.Lock] = threading.Lock()

    def __init__(self, keeps_all: bool = False) -> None:
        """What a verdict never depends on is dropped, unless the mail must be sent back."""
        self.file = SpooledTemporaryFile(MEMORY_BYTES, dir=FOLDER)  # noqa: SIM115
        self.keeps_all = keeps_all
        self.size = self.since_turn = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with Spool.counting:
            Spool.total -= self.size
        with suppress(OSError):  # closing writes, and the disk may be full
            self.file.close()

    def write(self, piece: bytes) -> None:
        self.since_turn += len(piece)
        if self.since_turn > TURN_BYTES:
            self.since_turn = 0
            give_way()
        if not self.keeps_all:
            piece = piece[: MAX_MESSAGE_BYTES - self.size]
        with Spool.counting:
            if Spool.total + len(piece) > MAX_SPOOLED_BYTES and self.size > MEMORY_BYTES:
                raise TryAgainError("too much large mail is waiting; try again later")
            Spool.total += len(piece)
        self.size += len(piece)
        self.file.write(piece)

    def start(self, size: int = MAX_MESSAGE_BYTES) -> bytes:
        """The mail's first bytes; unless told otherwise, all that the filter reads."""
        self.file.seek(0)
        return self.file.read(min(size, self.size))
