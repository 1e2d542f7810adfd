"""Split an mbox of any dialect, in constant memory.

A line that begins "From " may start a message or be part of a body, since not every writer quotes
it. It starts one if it looks like a separator and headers follow. Writers that quote nothing
give each message a Content-Length instead. A sender can write that header too, to swallow the next
mail, so it counts only in a file whose messages all have a right one.

Quoted ">From " lines stay as they are: neither tokens nor identity see the ">".
"""

import re
from collections.abc import Iterator

from spamnb.message import FIELD_NAME, HEADER, MAX_MESSAGE_BYTES
from spamnb.sources.compressed import Readable
from spamnb.sources.store_headers import is_deleted, is_stores_dummy

CHUNK_BYTES = 1 << 20
LOOK_AHEAD = 1 << 16
MAY_LACK_LENGTH = 1024  # Dovecot adds no Content-Length to a short mail that another wrote

# A lone word or nothing, or else something with a time of day. "From Russia with love" is neither.
SEPARATOR = re.compile(
    rb"From (?:\S{0,4000}[ \t]{0,9}|.{0,4000}?\d:\d\d.{0,60})\r?\n(?:>From .{0,4000}\n)?"
)
# After an empty line, a sender and a whole date are enough, whichever header follows.
SURE_SEPARATOR = (
    rb"(?:(?<=\n\n)|(?<=\n\r\n))From \S+ +\w{3} \w{3} [ \d]\d \d\d:\d\d:\d\d [+\w ]{4,12}\r?\n%b"
    % FIELD_NAME
)
HEADER_END = re.compile(rb"\n(?:\r?\n|(?=From [^:]))")
FIRST_SEPARATOR = re.compile(rb"\s{0,99}From (?!\s*:).*\n(?:>From .*\n)?(?=%b|\r?\n)" % FIELD_NAME)
# The look behind, for the start of a line, comes second so that the search can skip ahead.
CONTENT_LENGTH = re.compile(rb"Content-[Ll]ength:(?<![^\n].{15})[ \t]*(\d{1,12})\s")
AFTER_BODY = re.compile(rb"(?:\r?\n){0,2}")


def is_mbox(head: bytes) -> bool:
    first = FIRST_SEPARATOR.match(head)
    if not first:
        return False
    return bool(HEADER.match(head, first.end()) or re.search(rb"\d:\d\d:\d\d", first[0]))


class Mbox:
    def __init__(self, head: bytes, rest: Readable | None) -> None:
        self.buffer, self.rest = bytearray(head.lstrip()), rest  # None once all is read
        self.has_lengths = True  # until a message shows otherwise

    def __iter__(self) -> Iterator[bytes | None]:
        """Each message, or None for one that is deleted or is the store's own."""
        is_first = True
        while self.fill(LOOK_AHEAD):
            data = self.take_message()
            yield None if is_deleted(data) or (is_first and is_stores_dummy(data)) else data
            is_first = False

    def take_message(self) -> bytes:
        del self.buffer[: self.buffer.find(b"\n") + 1 or len(self.buffer)]
        if not self.rest and b"\nFrom" not in self.buffer:
            return self.take(len(self.buffer))
        if not self.has_lengths:
            return self.take_to_separator()
        end = self.declared_end(0)
        if end is not None and (end == len(self.buffer) or self.declared_end(end) is not None):
            return self.take(end)
        data = self.take_to_separator()
        self.has_lengths = end is not None or not has_long_body(data)
        return data

    def fill(self, size: int) -> bool:
        while self.rest and len(self.buffer) < size:
            chunk = self.rest.read(CHUNK_BYTES)
            self.rest = self.rest if chunk else None
            self.buffer += chunk
        return bool(self.buffer)

    def take(self, size: int) -> bytes:
        data = bytes(memoryview(self.buffer)[: min(size, MAX_MESSAGE_BYTES)])
        del self.buffer[:size]
        return data

    def opens_message(self, at: int) -> bool:
        self.fill(at + LOOK_AHEAD)
        separator = SEPARATOR.match(self.buffer, at)
        if not separator:
            return False
        has_headers = HEADER.match(self.buffer, separator.end(), at + LOOK_AHEAD)
        return bool(has_headers or re.compile(SURE_SEPARATOR).match(self.buffer, at))

    def declared_end(self, start: int) -> int | None:
        """Where Content-Length ends the message at `start`, if the next one does start there."""
        header_end = HEADER_END.search(self.buffer, start, start + LOOK_AHEAD)
        if not header_end:
            return None
        lengths = CONTENT_LENGTH.findall(self.buffer, start, header_end.end())
        if not lengths or int(lengths[-1]) > MAX_MESSAGE_BYTES:
            return None
        end = header_end.end() + int(lengths[-1])
        self.fill(end + LOOK_AHEAD)
        gap = AFTER_BODY.match(self.buffer, end)
        if end > len(self.buffer) or not gap:
            return None
        return gap.end() if gap.end() == len(self.buffer) or self.opens_message(gap.end()) else None

    def take_to_separator(self) -> bytes:
        kept, at = b"", 0
        wanted = b"\nFrom"  # found several times sooner without the space
        while True:
            found = self.buffer.find(wanted, at)
            if found >= 0 and self.opens_message(found + 1):
                end = found + 1
                break
            if found < 0 and not self.rest:
                end = len(self.buffer)
                break
            if found >= LOOK_AHEAD:  # a body may be made of such lines
                wanted = b"\nFrom "
            at = found + 1 if found >= 0 else max(len(self.buffer) - len(wanted), at)
            if at > MAX_MESSAGE_BYTES + LOOK_AHEAD:  # the rest is never read, so need not be held
                passed = self.take(at - 2)
                kept, at = kept or passed, 2
            self.fill(at + LOOK_AHEAD)
        last = self.take(end)
        return kept or last


def has_long_body(data: bytes) -> bool:
    """One that is too long to be held cannot be checked, and is taken on trust."""
    header_end = HEADER_END.search(data)
    body = len(data) - header_end.end() if header_end else 0
    return body > MAY_LACK_LENGTH and len(data) < MAX_MESSAGE_BYTES
