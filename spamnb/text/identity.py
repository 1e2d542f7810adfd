"""What makes two copies the same mail, and when it arrived.

A mail's identity is a hash of its body and of four headers that its sender wrote. It stays the
same in any mail store, after other programs have added their headers or tagged the subject, and
whichever character set is guessed for it.
"""

import io
import re

from spamnb.charsets import decode_unguessed, decode_words, encode
from spamnb.text.headers import RECEIVED, named_in, read_head, without_verdict
from spamnb.text.mime import Mail
from spamnb.text.sections import Sections, cut_in_sections

IDENTITY_BYTES = 16
# Less than is read, so that a CRLF copy, which is cut sooner, still has all of them.
BODY_BYTES = 8 << 20
SENDERS_HEADERS = ("from", "date", "subject", "message-id")
QUOTED_FROM = re.compile(rb"(?m)^>+(?=From )")
MAY_BE_QUOTED = re.compile(rb"From (?<=>From )")  # found sooner by its rare F than by its ">"
LAST_SECOND = 7_300_000_000  # in the year 2201


def identities_of(mail: Mail, sections: Sections) -> tuple[bytes, bytes]:
    """The identity; and that of format 1, which took the headers just as they were read."""
    as_read = {name: mail.named.get(name, "") for name in SENDERS_HEADERS}
    named = dict(as_read)
    if not (text := "".join(named.values())).isascii() or "\x1b" in text:
        named = unguessed(sections.header)
    named["subject"] = without_verdict(named["subject"])
    identity = digest(named, sections.body)
    if sections.as_stored is not None:
        stored = cut_in_sections(sections.as_stored)
        return identity, digest(named_in(read_head(stored.header)), stored.body)
    return identity, identity if named == as_read else digest(as_read, sections.body)


def unguessed(header: bytes) -> dict[str, str]:
    """The sender's headers, each decoded by itself, so that no other header bears on it."""
    raw = named_in("\n" + header.decode("latin-1"))
    values = {name: raw.get(name, "").encode("latin-1")[: 32 << 10] for name in SENDERS_HEADERS}
    return {
        name: decode_words(decode_unguessed(value), decode_unguessed)
        for name, value in values.items()
    }


def identity_of_text(text: str) -> bytes:
    return digest({}, encode(text))


def digest(named: dict[str, str], body: bytes | memoryview) -> bytes:
    import hashlib  # slow to import, and a delivery needs no identity

    headers = "\n".join(["".join(named.get(name, "").split()) for name in SENDERS_HEADERS])
    data = bytes(body[: BODY_BYTES + (1 << 20)])
    if MAY_BE_QUOTED.search(data):
        lines = io.BytesIO(data)  # in pieces, since each match takes a hundred bytes or two
        pieces = iter(lambda: lines.read(1 << 18) + lines.readline(), b"")
        data = b"".join([QUOTED_FROM.sub(b"", piece) for piece in pieces])
    hashed = hashlib.sha256(encode(headers) + b"\n")
    hashed.update(data[:BODY_BYTES].rstrip())
    return hashed.digest()[:IDENTITY_BYTES]


def arrival_of(mail: Mail) -> int | None:
    """Seconds since 1970 by the last relay's clock, or else by the sender's."""
    import email.utils

    received = RECEIVED.search(mail.head)
    for stamp in (received[1].rpartition(";")[2].strip() if received else "", mail.header("date")):
        try:
            parts = email.utils.parsedate_tz(stamp[:100])
            if parts and 1970 < parts[0] < 2200:
                seconds = email.utils.mktime_tz((*parts[:9], parts[9] or 0))
                if 0 < seconds < LAST_SECOND:  # the hour and the zone can be any number
                    return seconds
        except (ValueError, OverflowError, IndexError):
            continue
    return None
