"""A message's bytes, to its headers and the text of its parts.

Spam is malformed on purpose, so nothing here raises: what cannot be read as declared is read
as text. The standard library decodes; only the search for part edges is ours, since that is
where the parsers on offer crash, hang or lose text (see docs/code.md).
"""

import binascii
import re
from typing import NamedTuple

from spamnb.charsets import UTF16_MARKS, decode, encode
from spamnb.message import FIELD, HEADER, MAX_MESSAGE_BYTES
from spamnb.text.headers import (
    MESSAGE_END,
    PART_END,
    content_type,
    file_name,
    named_in,
    read_head,
)

MAX_DEPTH = 50
MAX_PARTS = 1000
MAX_HEADER_CHARACTERS = 256 << 10
MAX_PART_BYTES = 1 << 20
MAX_TEXT_BYTES = 2 << 20
MAX_NEAR_MISSES = 100_000  # lines that only start like a boundary
LAST_BYTES = 1 << 16  # read as text when there are too many parts to reach them

ENVELOPE_LINES = re.compile(rb"(?:>?From (?![ \t]*:).*\n){1,3}")
UNDECLARED_BOUNDARY = re.compile(rb"\n--([!-~][ -~]{0,200})\n(?i:content-)")
AFTER_BOUNDARY = re.compile(rb"(--)?[ \t]{0,200}(?:\n|\Z)")
NOT_BASE64 = re.sub(rb"[A-Za-z0-9+/=]", b"", bytes(range(256)))
PADDING = rb"(?<!\s)\s{200,}|<!--[^<>]{2000,}-->"
ENCLOSED = ("message/rfc822", "message/global", "message/news")


class Part(NamedTuple):
    media_type: str
    file_name: str
    text: str


class Mail(NamedTuple):
    head: str
    named: dict[str, str]  # the few headers that are looked up
    parts: list[Part]

    @classmethod
    def of_text(cls, text: str) -> "Mail":
        return cls("", {}, [Part("text/plain", "", text[:MAX_PART_BYTES])])

    def header(self, name: str) -> str:
        return self.named.get(name, "").strip()


def parse(raw: bytes) -> tuple[Mail, memoryview]:
    """The mail, and its undecoded body with LF line ends."""
    data = with_plain_line_ends(raw[:MAX_MESSAGE_BYTES])
    start = envelope.end() if (envelope := ENVELOPE_LINES.match(data)) else 0
    reader = PartReader()
    if HEADER.match(data, start):
        head, start = reader.head(data, start, len(data), MESSAGE_END)
    else:
        head, start = "", 0
    named = named_in(head)
    reader.body(named, data, start, len(data), 0)
    if min(reader.boundaries_left, reader.near_misses_left) <= 0:
        reader.parts.append(Part("text/plain", "", decode(data[-LAST_BYTES:])))
    return Mail(head, named, reader.parts), memoryview(data)[start:]


def with_plain_line_ends(data: bytes) -> bytes:
    if data.startswith(UTF16_MARKS):
        data = encode(decode(data))
    data = data.removeprefix(b"\xef\xbb\xbf")
    if b"\r" in data:
        data = data.replace(b"\r\n" if b"\n" in data else b"\r", b"\n")
    return data.lstrip(b"\n")


class PartReader:
    """Walks one message by offsets, so that attachments are never copied, within its limits."""

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self.boundaries_left = MAX_PARTS
        self.near_misses_left = MAX_NEAR_MISSES
        self.header_left = MAX_HEADER_CHARACTERS
        self.text_left = MAX_TEXT_BYTES

    def head(
        self, data: bytes, start: int, end: int, header_end: re.Pattern[bytes]
    ) -> tuple[str, int]:
        """The headers at `start`, and where the body begins."""
        head = ""
        if FIELD.match(data, start, end):
            found = header_end.search(data, start, end)
            stop = found.end() if found else end
            block = data[start : min(stop, start + MAX_PART_BYTES)]
            # Parts keep a little room of their own, so padding cannot hide their encoding.
            head = read_head(block, max(self.header_left, 200))
            self.header_left -= len(block)
            start = stop
        return head, start + data.startswith(b"\n", start, end)

    def entity(self, data: bytes, start: int, end: int, depth: int) -> None:
        head, start = self.head(data, start, end, PART_END)
        self.body(named_in(head), data, start, end, depth + 1)

    def body(self, named: dict[str, str], data: bytes, start: int, end: int, depth: int) -> None:
        media_type, charset, boundary = content_type(named.get("content-type", ""))
        encoding = named.get("content-transfer-encoding", "").lower()
        may_descend = depth < MAX_DEPTH and self.boundaries_left > 0
        if media_type.startswith("multipart/"):
            if may_descend and (spans := self.split(data, start, end, encode(boundary))):
                for span in spans:
                    self.entity(data, *span, depth)
                return
            media_type = "text/plain"
        if media_type in ENCLOSED and may_descend:
            self.boundaries_left -= 1
            if "base64" in encoding or "quoted" in encoding:
                data = with_plain_line_ends(self.content(data, start, end, encoding))
                start, end = 0, len(data)
            head, start = self.head(data, start, end, PART_END)
            enclosed = named_in(head)
            self.parts.append(Part(media_type, "", enclosed.get("subject", "")))
            self.body(enclosed, data, start, end, depth + 1)
            return
        text = ""
        if media_type.startswith(("text/", "message/")):
            text = decode(self.content(data, start, end, encoding), charset)
        self.parts.append(Part(media_type, file_name(named) if self.header_left > 0 else "", text))

    def split(self, data: bytes, start: int, end: int, boundary: bytes) -> list[tuple[int, int]]:
        """Where each part lies. If the declared boundary never comes, the one in use serves."""
        before = max(start - 1, 0)
        spans = self.between(data, before, end, boundary) if boundary else []
        if not spans and (found := UNDECLARED_BOUNDARY.search(data, before, end)):
            return self.between(data, before, end, found[1].rstrip())
        return spans

    def between(self, data: bytes, at: int, end: int, boundary: bytes) -> list[tuple[int, int]]:
        marker = b"\n--" + boundary
        spans: list[tuple[int, int]] = []
        opened = None
        while min(self.boundaries_left, self.near_misses_left) > 0:
            if (found := data.find(marker, at, end)) < 0:
                break
            self.near_misses_left -= 1
            at = found + len(marker)
            if line_end := AFTER_BOUNDARY.match(data, at, end):
                self.boundaries_left -= 1
                if opened is not None:
                    spans.append((opened, max(opened, found)))
                if line_end[1]:
                    return spans
                opened = line_end.end()
        return spans if opened is None else [*spans, (opened, end)]

    def content(self, data: bytes, start: int, end: int, encoding: str) -> bytes:
        """A part's bytes. One too long loses its middle, so padding cannot hide either end."""
        half = min(self.text_left, MAX_PART_BYTES) // 8 * 4
        if not half:
            return b""
        if end - start > 2 * MAX_TEXT_BYTES:  # cut before decoding too, between lines if possible
            resume = data.find(b"\n", end - MAX_TEXT_BYTES, end - MAX_PART_BYTES)
            first = data[start : start + MAX_TEXT_BYTES]  # "=" ends a run of base64
            content = first + b"\n=\n" + data[max(resume, end - MAX_TEXT_BYTES) : end]
        else:
            content = data[start:end]
        if "base64" in encoding:
            content = from_base64(content)
        elif "quoted" in encoding:
            content = binascii.a2b_qp(content)
        if len(content) > self.text_left // 2:
            content = re.sub(PADDING, b" ", content)
        if len(content) > 2 * half:
            content = content[:half] + content[-half:]
        self.text_left -= len(content)
        return content


def from_base64(encoded: bytes) -> bytes:
    """Decode past stray characters, missing padding and padding in the middle."""
    runs = encoded.translate(None, NOT_BASE64).split(b"=", MAX_PARTS)[:MAX_PARTS]
    whole = (run[:-1] if len(run) % 4 == 1 else run for run in runs)
    return b"".join(binascii.a2b_base64(run + b"==") for run in whole)
