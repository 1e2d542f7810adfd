"""Split an mbox of any dialect, in constant memory.

Quoted ">From " lines stay as they are: neither tokens nor identity see the ">".
"""

import re
from collections.abc import Iterator

from spamnb.message import FIELD_NAME, HEADER, MAX_MESSAGE_BYTES
from spamnb.sources.compressed import Readable

CHUNK_BYTES = 1 << 20
LOOK_AHEAD = 1 << 16

# A lone word or nothing, or else something with a time of day. "From Russia with love" is neither.
SEPARATOR = re.compile(
    rb"From (?:\S{0,300}[ \t]{0,9}|.{0,300}?\d:\d\d.{0,60})\r?\n(?:>From .{0,400}\n)?"
)
HEADER_END = re.compile(rb"\n(?:\r?\n|(?=From [^:]))")
FIRST_SEPARATOR = re.compile(rb"\s{0,99}From (?!\s*:).*\n(?:>From .*\n)?(?=%b|\r?\n)" % FIELD_NAME)
STORE_HEADER = re.compile(rb"\n(Content-[Ll]ength|X-Mozilla-Status2?|X-IMAP):[ \t]*(\w{1,20})")
AFTER_BODY = re.compile(rb"(?:\r?\n){0,2}")
DELETED_BITS = {b"x-mozilla-status": 0x0008, b"x-mozilla-status2": 0x00200000}


def is_mbox(head: bytes) -> bool:
    first = FIRST_SEPARATOR.match(head)
    if not first:
        return False
    return bool(HEADER.match(head, first.end()) or re.search(rb"\d:\d\d:\d\d", first[0]))


class Mbox:
    def __init__(self, head: bytes, rest: Readable | None) -> None:
        self.buffer, self.rest = bytearray(head.lstrip()), rest  # None once all is read

    def __iter__(self) -> Iterator[bytes | None]:
        """Each message, or None for one that is deleted or is the store's own."""
        while self.fill(LOOK_AHEAD):
            del self.buffer[: self.buffer.find(b"\n") + 1 or len(self.buffer)]
            header_end = HEADER_END.search(self.buffer, 0, LOOK_AHEAD)
            body = header_end.end() if header_end else 0
            found = STORE_HEADER.findall(b"\n" + self.buffer[:body])
            noted = {bytes(name.lower()): bytes(value) for name, value in reversed(found)}
            end = self.declared_end(body, noted.get(b"content-length", b""))
            data = self.take(end) if end else self.take_to_separator()
            yield None if is_dead(noted, data) else data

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
        return bool(separator and HEADER.match(self.buffer, separator.end(), at + LOOK_AHEAD))

    def declared_end(self, body: int, length: bytes) -> int:
        """Where Content-Length says that the message ends, if the next one does start there."""
        if not length.isdigit() or int(length) > MAX_MESSAGE_BYTES:
            return 0
        end = body + int(length)
        self.fill(end + LOOK_AHEAD)
        gap = AFTER_BODY.match(self.buffer, end)
        if end > len(self.buffer) or not gap:
            return 0
        return gap.end() if gap.end() == len(self.buffer) or self.opens_message(gap.end()) else 0

    def take_to_separator(self) -> bytes:
        kept, at = b"", 0
        while True:
            found = self.buffer.find(b"\nFrom", at)  # found several times sooner without the space
            if found >= 0 and self.opens_message(found + 1):
                end = found + 1
                break
            if found < 0 and not self.rest:
                end = len(self.buffer)
                break
            at = found + 1 if found >= 0 else max(len(self.buffer) - 5, at)
            if at > MAX_MESSAGE_BYTES:  # the rest is never read, so it need not be held
                passed = self.take(at)
                kept, at = kept or passed, 0
            self.fill(at + LOOK_AHEAD)
        last = self.take(end)
        return kept or last


def is_dead(noted: dict[bytes, bytes], data: bytes) -> bool:
    if not noted:
        return False
    if b"x-imap" in noted and b"FOLDER INTERNAL DATA" in data:
        return True
    return any(
        re.fullmatch(rb"[0-9a-fA-F]+", noted[name]) and int(noted[name], 16) & bit
        for name, bit in DELETED_BITS.items()
        if name in noted
    )
