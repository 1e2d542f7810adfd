"""What makes two copies the same mail, and when it arrived."""

import re
from hashlib import sha256

from spamnb.charsets import encode
from spamnb.text.headers import RECEIVED
from spamnb.text.mime import Mail

IDENTITY_BYTES = 16
# Less than is read, so that a CRLF copy, which is cut sooner, still has all of them.
BODY_BYTES = 8 << 20
SENDERS_HEADERS = ("from", "date", "subject", "message-id")
QUOTED_FROM = re.compile(rb"(?m)^>+(?=From )")


def identity_of(mail: Mail, body: bytes | memoryview) -> bytes:
    """The same in any mail store, and after other programs added their headers."""
    headers = "\n".join(["".join(mail.named.get(name, "").split()) for name in SENDERS_HEADERS])
    data = bytes(body[: BODY_BYTES + (1 << 20)])
    if b">From" in data:  # found several times sooner without the space
        data = QUOTED_FROM.sub(b"", data)
    digest = sha256(encode(headers) + b"\n")
    digest.update(data[:BODY_BYTES].rstrip())
    return digest.digest()[:IDENTITY_BYTES]


def arrival_of(mail: Mail) -> int | None:
    """Seconds since 1970 by the last relay's clock, or else by the sender's."""
    from email.utils import mktime_tz, parsedate_tz

    received = RECEIVED.search(mail.head)
    for stamp in (received[1].rpartition(";")[2].strip() if received else "", mail.header("date")):
        try:
            if stamp and (parts := parsedate_tz(stamp[:100])) and 1970 < parts[0] < 2200:
                return mktime_tz((*parts[:9], parts[9] or 0))
        except (ValueError, OverflowError, IndexError):
            continue
    return None
