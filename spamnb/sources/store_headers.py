"""Headers in which a mail store keeps its own notes, such as "deleted" or Gmail's labels.

A sender can write the same headers. But each server that passes a mail on puts its `Received`
above all that the sender wrote, and stores put their notes above that. So only the lines above
the first sign of delivery are believed.
"""

import re

DELIVERY_OR_BODY = re.compile(rb"\n(?:(?i:received|return-path|delivered-to):|\r?\n)")
MOZILLA_STATUS = re.compile(rb"(?m)^X-Mozilla-Status(2?):[ \t]*([0-9a-fA-F]{1,8})\b")
MOZILLA_DELETED = 0x0008 | 0x00200000  # here, or on the IMAP server
MOZILLA_FLAGS = {"F": 0x0004, "R": 0x0002, "S": 0x0001, "T": MOZILLA_DELETED}
FIRST_LINES_BYTES = 1 << 10  # a note that starts further down is not the store's
HEADER_BYTES = 1 << 14


def stores_lines(data: bytes) -> bytes:
    """The header lines that no sender can have written."""
    head = b"\n" + data[:HEADER_BYTES]
    end = DELIVERY_OR_BODY.search(head)
    return head[: end.start()] if end else head


def mozilla_status(data: bytes) -> int | None:
    """Thunderbird's bits. It keeps the low half in one header and the high half in another."""
    halves = dict(reversed(MOZILLA_STATUS.findall(stores_lines(data))))
    return int(halves.get(b"", b"0"), 16) | int(halves.get(b"2", b"0"), 16) if halves else None


def is_deleted(data: bytes) -> bool:
    """Thunderbird leaves deleted mail in the mbox until it is compacted."""
    has_status = data.find(b"X-Mozilla-Status", 0, FIRST_LINES_BYTES) >= 0
    return has_status and bool((mozilla_status(data) or 0) & MOZILLA_DELETED)


def is_stores_dummy(data: bytes) -> bool:
    """Dovecot and Pine keep their notes on an mbox in a first message that is not mail."""
    has_subject = data.find(b"FOLDER INTERNAL DATA", 0, FIRST_LINES_BYTES) >= 0
    return has_subject and b"\nX-IMAP:" in stores_lines(data)


def gmail_labels(data: bytes) -> bytes | None:
    if data.find(b"X-Gmail-Labels:", 0, FIRST_LINES_BYTES) < 0:
        return None
    found = re.search(rb"\nX-Gmail-Labels:(.*(?:\n[ \t].*)*)", stores_lines(data))
    return found[1] if found else None
