"""The server's log on standard error. A log that nobody reads must not hold up the mail."""

import json
import re
import select
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from spamnb.message import EMPTY_LINE

MAX_VALUE_CHARACTERS = 150  # escaped, a line then still fits in one write to a pipe
MESSAGE_ID = re.compile(rb"(?im)^message-id[ \t]*:[ \t]*(?:\r?\n[ \t]+)?([^\r\n]*)")


class Log:
    def __init__(self, write: Callable[[str], None], is_quiet: bool) -> None:
        self.write, self.is_quiet = write, is_quiet
        self.writing = threading.Lock()
        self.dropped = 0

    def note(self, text: str) -> None:
        """Something that is wrong, which even a quiet server says."""
        with self.writing, suppress(OSError):
            if not select.select([], [2], [], 0)[1]:
                self.dropped += 1
                return
            gap = f" ({self.dropped} lines before this one found the log full)"
            self.write(text + gap if self.dropped else text)
            self.dropped = 0

    def request(self, user: str, mail: bytes, outcome: str, started: float) -> None:
        if not self.is_quiet:
            found = MESSAGE_ID.search(EMPTY_LINE.split(mail, 1)[0])
            message_id = found[1].strip().decode(errors="replace") if found else ""
            milliseconds = 1000 * (time.monotonic() - started)
            self.note(
                f"user={quoted(user)} message-id={quoted(message_id)} {outcome}"
                f" time={milliseconds:.1f}ms"
            )


def quoted(text: str) -> str:
    """As a JSON string in ASCII, so that a sender's text cannot pass for a field or a line."""
    return json.dumps(text[:MAX_VALUE_CHARACTERS])
