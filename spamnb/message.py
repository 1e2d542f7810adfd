"""A message and its labels, and what mail looks like from outside.

Sources and the parser must agree on the patterns. A delivery imports this before it holds the
mail, so only the standard library is used.
"""

import os
import re
from typing import NamedTuple

SPAM, HAM = "spam", "ham"
MAX_LABELS = 100
MAX_MESSAGE_BYTES = 10 << 20

FIELD_NAME = rb"[!-9;-~]{1,100}[ \t]{0,10}:(?!//)"
FIELD = re.compile(FIELD_NAME)
# The start of a header block, up to the first of mail's usual headers.
HEADER = re.compile(
    rb"(?=%b)(?:.*\n(?!\r?\n|From [^:])){0,10000}?(?i:from|to|cc|subject|date|received|return-path"
    rb"|delivered-to|message-id|reply-to|mime-version|content-type)[ \t]*:" % FIELD_NAME
)
EMPTY_LINE = re.compile(rb"\n\r?\n")


class Message(NamedTuple):
    source: str
    data: bytes | str  # a string is text alone, and is never searched for headers
    label: str | None = None


def is_imap(source: str) -> bool:
    """Whether it is the address of an account on a server, or of a part of one."""
    return source[:8].lower().startswith(("imap://", "imaps://"))


def is_id(source: str) -> bool:
    """Whether it names a learned message. A file that really has such a name comes first."""
    return source.startswith("id:") and not os.path.lexists(source)
