"""Apple Mail's files: a byte count, the message, then a property list."""

import re

from spamnb.message import HEADER

BYTE_COUNT = re.compile(rb"\d{1,12} *\r?\n")
PROPERTY_LIST = rb"<\?xml[^>]{0,99}>\s*(?:<!DOCTYPE plist[^>]{0,199}>\s*)?<plist"
DELETED = 1 << 1


def is_emlx(head: bytes) -> bool:
    count = BYTE_COUNT.match(head)
    return bool(count and HEADER.match(head, count.end()))


def unwrap(data: bytes) -> bytes | None:
    """The message, or None if it is deleted. The count can be wrong, so the list ends it."""
    start, end = data.index(b"\n") + 1, data.rfind(b"<?xml")
    if end < 0 or not re.match(PROPERTY_LIST, data[end:]):
        return data[start : start + int(data[:start])]
    flags = re.search(rb"<key>flags</key>\s*<integer>(\d{1,20})<", data[end:])
    return None if flags and int(flags[1]) & DELETED else data[start:end]
