"""Cut a message where its headers end, whatever a mail store or an editor has done to it."""

import re
from typing import NamedTuple

from spamnb.charsets import CARRIAGE_RETURN, UTF16_MARKS, decode, encode
from spamnb.message import FIELD, HEADER, MAX_MESSAGE_BYTES
from spamnb.text.headers import MESSAGE_END

MAX_HEADER_BYTES = 1 << 20
ENVELOPE_LINES = re.compile(rb"(?:>?From (?![ \t]*:).*\n){1,3}")
# Our header, and what delivery put above it.
ADDED_ON_TOP = (
    rb"(?:From [^:].*\n)?"
    rb"((?:(?!(?i:from|to|date|subject|message-id|content-))[\t -~].*\n){0,99}?"
    rb"X-Spamnb: [ -~]*)\r?\n"
)


class Sections(NamedTuple):
    """A message with LF line ends, cut where its headers end."""

    header: bytes
    data: bytes
    body_start: int
    as_stored: bytes | None = None  # the message before it was mended, if it had to be

    @property
    def body(self) -> memoryview:
        return memoryview(self.data)[self.body_start :]


def sections_of(raw: bytes) -> Sections:
    """--passthrough puts its header before anything, even a byte order mark or bare text."""
    raw = raw[:MAX_MESSAGE_BYTES]
    own = raw.find(b"X-Spamnb: ", 0, 2048) >= 0 and re.match(ADDED_ON_TOP, raw)
    if not own or HEADER.match(raw, own.end()):
        return cut_in_sections(raw)
    header, data, body_start, _ = cut_in_sections(raw[own.end() :])
    return Sections(own[1].replace(b"\r", b"") + b"\n" + header, data, body_start, raw)


def cut_in_sections(raw: bytes) -> Sections:
    data = with_plain_line_ends(raw)
    start = envelope.end() if (envelope := ENVELOPE_LINES.match(data)) else 0
    if not HEADER.match(data, start):
        return Sections(b"", data, 0)
    header, body_start = header_at(data, start, len(data), MESSAGE_END)
    return Sections(header, data, body_start)


def header_at(data: bytes, start: int, end: int, ending: re.Pattern[bytes]) -> tuple[bytes, int]:
    """The headers at `start`, and where the body begins."""
    stop = start
    if FIELD.match(data, start, end):
        stop = found.end() if (found := ending.search(data, start, end)) else end
    header = data[start : min(stop, start + MAX_HEADER_BYTES)]
    return header, stop + data.startswith(b"\n", stop, end)


def with_plain_line_ends(data: bytes) -> bytes:
    if data.startswith(UTF16_MARKS):
        data = encode(decode(data))
    data = data.removeprefix(b"\xef\xbb\xbf")
    if CARRIAGE_RETURN in data:
        data = data.replace(b"\r\n" if b"\n" in data else b"\r", b"\n")
    return data.lstrip(b"\n")
