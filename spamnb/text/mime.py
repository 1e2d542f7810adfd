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
    MAX_HEADER_CHARACTERS,
    MESSAGE_END,
    PART_END,
    content_type,
    file_name,
    named_in,
    read_head,
)

MAX_DEPTH = 50
MAX_PARTS = 1000
MAX_PART_BYTES = 1 << 20
MAX_TEXT_BYTES = 2 << 20
MAX_NEAR_MISSES = 100_000  # lines that only start like a boundary
LAST_BYTES = 1 << 16  # read as text when there are too many parts to reach them

ENVELOPE_LINES = re.compile(rb"(?:>?From (?![ \t]*:).*\n){1,3}")
# Our header, and what delivery put above it. Compiled on first use.
ADDED_ON_TOP = (
    rb"(?:From [^:].*\n)?"
    rb"((?:(?!(?i:from|to|date|subject|message-id|content-))[\t -~].*\n){0,99}?"
    rb"X-Spamnb: [ -~]*)\r?\n"
)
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
    head: str  # all the headers, decoded, each after a line feed
    named: dict[str, str]  # the few headers that are looked up
    parts: list[Part]
    source: str = ""  # its name, should something go wrong in reading it

    @classmethod
    def of_text(cls, text: str, source: str = "") -> "Mail":
        return cls("", {}, [Part("text/plain", "", text[:MAX_PART_BYTES])], source)

    def header(self, name: str) -> str:
        return self.named.get(name, "").strip()

    @property
    def is_forwarding(self) -> bool:
        """Whether other mails are attached to this one."""
        return any(part.media_type in ENCLOSED for part in self.parts)


class Sections(NamedTuple):
    """A message with LF line ends, cut where its headers end."""

    header: bytes
    data: bytes
    body_start: int
    as_stored: bytes | None = None  # the message before it was mended, if it had to be

    @property
    def body(self) -> memoryview:
        return memoryview(self.data)[self.body_start :]


class RawPart(NamedTuple):
    content_type: str
    content: bytes


def sections_of(raw: bytes) -> Sections:
    """--passthrough puts its header before anything, even a byte order mark or bare text."""
    raw = raw[:MAX_MESSAGE_BYTES]
    own = raw.find(b"X-Spamnb: ", 0, 8192) >= 0 and re.match(ADDED_ON_TOP, raw)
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
    header = data[start : min(stop, start + MAX_PART_BYTES)]
    return header, stop + data.startswith(b"\n", stop, end)


def parse(sections: Sections, source: str = "") -> Mail:
    reader = PartReader(sections)
    return Mail(reader.own_head, reader.named, reader.read_parts(), source)


def parse_crudely(raw: bytes, source: str) -> Mail:
    """For when `parse` fails: the headers and the body as UTF-8, with nothing decoded."""
    text = raw[:MAX_PART_BYTES].decode(errors="replace").replace("\r\n", "\n")
    header, _, body = text.partition("\n\n")
    head = "\n" + header[:MAX_HEADER_CHARACTERS]
    return Mail(head, named_in(head), [Part("text/plain", "", body)], source)


def with_plain_line_ends(data: bytes) -> bytes:
    if data.startswith(UTF16_MARKS):
        data = encode(decode(data))
    data = data.removeprefix(b"\xef\xbb\xbf")
    if b"\r" in data:
        data = data.replace(b"\r\n" if b"\n" in data else b"\r", b"\n")
    return data.lstrip(b"\n")


class PartReader:
    """Walks one message by offsets, so that attachments are never copied, within its limits."""

    def __init__(self, sections: Sections) -> None:
        self.data, self.start = sections.data, sections.body_start
        self.parts: list[Part] = []
        self.attached: list[memoryview] = []  # the mails in this one, but not those in them
        self.is_in_attached = False
        self.boundaries_left = MAX_PARTS
        self.near_misses_left = MAX_NEAR_MISSES
        self.header_left = MAX_HEADER_CHARACTERS
        self.text_left = MAX_TEXT_BYTES
        self.own_head = self.head(sections.header)
        self.named = named_in(self.own_head)

    def read_parts(self) -> list[Part]:
        self.body(self.named, self.data, self.start, len(self.data), 0)
        if min(self.boundaries_left, self.near_misses_left) <= 0:
            self.parts.append(Part("text/plain", "", decode(self.data[-LAST_BYTES:])))
        return self.parts

    def attached_mails(self) -> list[bytes]:
        self.read_parts()
        return [bytes(mail) for mail in self.attached if mail]

    def outermost_parts(self) -> list[RawPart]:
        boundary = encode(content_type(self.named.get("content-type", ""))[2])
        parts = []
        for start, end in self.split(self.data, self.start, len(self.data), boundary):
            header, start = header_at(self.data, start, end, PART_END)
            kind = named_in(self.head(header)).get("content-type", "")
            parts.append(RawPart(kind, self.data[start:end]))
        return parts

    def head(self, header: bytes) -> str:
        # Parts keep a little room of their own, so padding cannot hide their encoding.
        head = read_head(header, max(self.header_left, 200)) if header else ""
        self.header_left -= len(header)
        return head

    def entity(self, data: bytes, start: int, end: int, depth: int) -> None:
        header, start = header_at(data, start, end, PART_END)
        self.body(named_in(self.head(header)), data, start, end, depth + 1)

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
        name = file_name(named) if self.header_left > 0 else ""
        if name.lower().endswith(".eml") and media_type not in ENCLOSED:
            media_type = ENCLOSED[0]
        if media_type in ENCLOSED and may_descend:
            self.boundaries_left -= 1
            if "base64" in encoding or "quoted" in encoding:
                packed = data[start:end]
                data = from_base64(packed) if "base64" in encoding else binascii.a2b_qp(packed)
                data = with_plain_line_ends(data)
                start, end = 0, len(data)
                depth += MAX_DEPTH // 5  # each is a copy
            was_in_attached, self.is_in_attached = self.is_in_attached, True
            if not was_in_attached:
                self.attached.append(memoryview(data)[start:end])
            header, start = header_at(data, start, end, PART_END)
            enclosed = named_in(self.head(header))
            self.parts.append(Part(media_type, "", enclosed.get("subject", "")))
            self.body(enclosed, data, start, end, depth + 1)
            self.is_in_attached = was_in_attached
            return
        text = ""
        if media_type.startswith(("text/", "message/")):
            text = decode(self.content(data, start, end, encoding), charset)
        self.parts.append(Part(media_type, name, text))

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
