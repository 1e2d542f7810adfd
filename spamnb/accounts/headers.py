"""What the top of a mail's header says of its delivery. A sender cannot write there.

Each server puts its Received header on top, so all that the sender wrote lies below the Received
of the first server that is ours.
"""

import re
from zlib import crc32

from spamnb.accounts.rules import PASSED
from spamnb.message import EMPTY_LINE, SPAM

HEADER_BYTES = 1 << 15
RECEIVED_OR_OURS = re.compile(rb"(?im)^(received|x-spamnb)[ \t]*:(.*(?:\n[ \t].*)*)")
FROM_THE_SENDER = re.compile(rb'"[^"]*"|<[^<>]*>')  # addresses, which may hold any words
LOCAL_STEP = re.compile(rb"(?i)\swith\s+(?:utf8)?lmtp|\(postfix,\s+from\s+userid\s+\d")
SMTP_STEP = re.compile(rb"(?i)\swith\s+(?:utf8|e)?smtp")


def delivery_of(data: bytes | str) -> tuple[int, str]:
    """A checksum of the topmost Received, or 0; and SPAM or PASSED, if spamnb has marked the mail.

    A milter's header has the hand-over to Dovecot above it, and the server's own Received below.
    """
    header = b"" if isinstance(data, str) else EMPTY_LINE.split(data[:HEADER_BYTES], 1)[0]
    found = [(name.lower() == b"received", text) for name, text in RECEIVED_OR_OURS.findall(header)]
    received = [text for is_received, text in found if is_received]
    trace = crc32(b"".join(received[0].split())) + 1 if received else 0
    for steps_above, (is_received, text) in enumerate(found):
        if not is_received:
            is_ours = not steps_above or steps_above < len(received)
            return trace, (SPAM if text.split()[:1] == [b"spam"] else PASSED) if is_ours else ""
        step = FROM_THE_SENDER.sub(b"", text)
        if SMTP_STEP.search(step) or not LOCAL_STEP.search(step):
            break
    return trace, ""
