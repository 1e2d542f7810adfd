"""Walk a message's parts, and find the text of each.

Spam is malformed on purpose, so nothing here raises: what cannot be read as declared is read
as text. The standard library decodes; only the search for part edges is ours, since that is
where the parsers on offer crash, hang or lose text (see docs/text.md).
"""

import re
from functools import lru_cache
from typing import NamedTuple

from spamnb.charsets import decode
from spamnb.text.headers import MAX_HEADER_CHARACTERS, PART_END, named_in, read_head
from spamnb.text.packing import Packing, packing_of, unpacked, without_binary
from spamnb.text.sections import ENVELOPE_LINES, Sections, header_at, with_plain_line_ends

MAX_DEPTH = 110  # mail servers stop at 100
MAX_PARTS = 5000  # that are not blank
MAX_NAMED_PARTS = 200  # whose names are decoded, which is slow
MAX_BOUNDARIES = 200_000  # lines that start like one
MAX_SEARCHED_BYTES = 100 << 20  # a byte is searched once for each part that it is within
MAX_PART_BYTES = 1 << 20
MAX_TEXT_BYTES = 2 << 20
LAST_BYTES = 1 << 16  # read as text when there are too many parts to reach them

AFTER_BOUNDARY = re.compile(rb"(--)?[ \t]{0,200}(?:\n|\Z)")
# The rest are compiled on first use.
UNDECLARED_BOUNDARY = rb"\n--([!-~][ -~]{0,200})\n(?i:content-)"
PADDING = rb"(?<!\s)\s{200,}|<!--[^<>]{2000,}-->"

PLAIN, HTML = "text/plain", "text/html"
ENCLOSED = ("message/rfc822", "message/global", "message/news")
TEXT_TYPES = ("text/", "message/")
HTML_TYPES = (HTML, "application/xhtml+xml", "image/svg+xml")
HTML_ENDINGS = (".html", ".htm", ".shtml", ".xhtml", ".svg")
CALENDAR_TYPES = ("text/calendar", "application/ics", "text/x-vcalendar")
CALENDAR_ENDINGS = (".ics", ".vcs")


class Part(NamedTuple):
    media_type: str
    file_name: str
    text: str
    is_shown: bool = True  # not if a later alternative takes its place


@lru_cache(256)
def opens_as_page(media_type: str, file_name: str) -> bool:
    """An attachment opens by its name, whatever its declared type."""
    return media_type in HTML_TYPES or file_name.lower().endswith(HTML_ENDINGS)


@lru_cache(256)
def opens_as_calendar(media_type: str, file_name: str) -> bool:
    return media_type in CALENDAR_TYPES or file_name.lower().endswith(CALENDAR_ENDINGS)


class Mail(NamedTuple):
    head: str  # all the headers, decoded, each after a line feed
    named: dict[str, str]  # the few headers that are looked up
    parts: list[Part]
    source: str = ""  # its name, should something go wrong in reading it

    @classmethod
    def of_text(cls, text: str, source: str = "") -> "Mail":
        return cls("", {}, [Part(PLAIN, "", text[:MAX_PART_BYTES])], source)

    def header(self, name: str) -> str:
        return self.named.get(name, "").strip()

    @property
    def is_forwarding(self) -> bool:
        """Whether other mails are attached to this one."""
        return any(part.media_type in ENCLOSED for part in self.parts)


class RawPart(NamedTuple):
    header: bytes
    content: bytes


def parse(sections: Sections, source: str = "") -> Mail:
    return parse_all([sections], [source])[0]


def parse_all(messages: list[Sections], sources: list[str]) -> list[Mail]:
    """Each step takes all the messages, which keeps its code in the processor's caches."""
    heads = [read_head(own.header) if own.header else "" for own in messages]
    named = list(map(named_in, heads))
    readers = list(map(PartReader, messages))
    parts = [reader.read_parts() for reader in readers]
    return list(map(Mail, heads, named, parts, sources))


def parse_crudely(raw: bytes, source: str) -> Mail:
    """For when `parse` fails: the headers and the body as UTF-8, with nothing decoded."""
    text = raw[:MAX_PART_BYTES].decode(errors="replace").replace("\r\n", "\n")
    header, _, body = text.partition("\n\n")
    head = "\n" + header[:MAX_HEADER_CHARACTERS]
    return Mail(head, named_in(head), [Part(PLAIN, "", body)], source)


class PartReader:
    """Walks one message by offsets, so that attachments are never copied, within its limits."""

    is_in_attached = False
    parts_left = MAX_PARTS
    boundaries_left = MAX_BOUNDARIES
    search_left = MAX_SEARCHED_BYTES
    headers_left = MAX_HEADER_CHARACTERS  # for those of attached mails
    names_left = MAX_NAMED_PARTS
    text_left = MAX_TEXT_BYTES

    def __init__(self, sections: Sections) -> None:
        self.data, self.start = sections.data, sections.body_start
        self.packing = packing_of(sections.header)
        self.parts: list[Part] = []
        self.attached: list[memoryview] = []  # the mails in this one, but not those in them

    def read_parts(self) -> list[Part]:
        self.read(self.packing, self.data, self.start, len(self.data), 0)
        if self.parts_left <= 0 or self.boundaries_left <= 0:
            self.parts.append(Part(PLAIN, "", decode(self.data[-LAST_BYTES:])))
        return self.parts

    def attached_mails(self) -> list[bytes]:
        self.read_parts()
        return [bytes(mail) for mail in self.attached if mail]

    def outermost_parts(self) -> list[RawPart]:
        parts = []
        for start, end in self.split(self.data, self.start, len(self.data), self.packing.boundary):
            header, start = header_at(self.data, start, end, PART_END)
            parts.append(RawPart(header, self.data[start:end]))
        return parts

    def read(
        self, packing: Packing, data: bytes, start: int, end: int, depth: int, usual: str = PLAIN
    ) -> None:
        """Read the body of a message or a part. If it declares no type, it has the `usual` one."""
        media_type, name = packing.media_type or usual, packing.file_name
        may_descend = depth < MAX_DEPTH and self.parts_left > 0 and self.search_left > 0
        if media_type.startswith("multipart/"):
            if may_descend and (spans := self.split(data, start, end, packing.boundary)):
                self.read_multipart(media_type, data, spans, depth + 1)
                return
            media_type = PLAIN
        if may_descend and (media_type in ENCLOSED or name.lower().endswith(".eml")):
            self.read_enclosed(packing, data, start, end, depth + 1)
            return
        is_page = opens_as_page(media_type, name)
        if is_page or media_type.startswith(TEXT_TYPES) or opens_as_calendar(media_type, name):
            content = self.content(data, start, end, packing.encoding)
            if not is_page:
                content = without_binary(content, is_attached=bool(name))
            text = decode(content, packing.charset)
            if packing.splits_words:
                text = re.sub(r" \r?\n>* ?", "", text)
            self.parts.append(Part(media_type, name, text))
        else:
            self.parts.append(Part(media_type, name, ""))

    def read_multipart(
        self, media_type: str, data: bytes, spans: list[tuple[int, int]], depth: int
    ) -> None:
        usual = ENCLOSED[0] if media_type == "multipart/digest" else PLAIN
        first = replaced = len(self.parts)
        for start, end in spans:
            header, start = header_at(data, start, end, PART_END)
            before = len(self.parts)
            self.read(self.packing_of(header), data, start, end, depth, usual)
            if media_type == "multipart/alternative" and any(
                map(is_html_body, self.parts[before:])
            ):
                replaced = before
        # Of alternatives a client shows the last that it can, and nearly all can show HTML.
        for at in range(first, replaced):
            if self.parts[at].media_type in (PLAIN, HTML) and self.parts[at].is_shown:
                self.parts[at] = self.parts[at]._replace(is_shown=False)

    def read_enclosed(
        self, packing: Packing, data: bytes, start: int, end: int, depth: int
    ) -> None:
        self.parts_left -= 1
        if packing.encoding:
            self.search_left -= 5 * (end - start)  # a copy costs more than a search
            data = with_plain_line_ends(unpacked(data[start:end], packing.encoding))
            start, end = 0, len(data)
        was_in_attached, self.is_in_attached = self.is_in_attached, True
        if not was_in_attached:
            self.attached.append(memoryview(data)[start:end])
        if envelope := ENVELOPE_LINES.match(data, start, end):
            start = envelope.end()
        header, start = header_at(data, start, end, PART_END)
        header_read = header[: self.headers_left]
        self.headers_left -= len(header_read)
        media_type = packing.media_type if packing.media_type in ENCLOSED else ENCLOSED[0]
        self.parts.append(Part(media_type, "", named_in(read_head(header_read)).get("subject", "")))
        self.read(self.packing_of(header), data, start, end, depth)
        self.is_in_attached = was_in_attached

    def packing_of(self, header: bytes) -> Packing:
        self.names_left -= b"name" in header.lower()
        return packing_of(header, decodes_name=self.names_left >= 0)

    def split(self, data: bytes, start: int, end: int, boundary: bytes) -> list[tuple[int, int]]:
        """Where each part lies. If the declared boundary never comes, the one in use serves."""
        self.search_left -= end - start
        before = max(start - 1, 0)
        spans = self.between(data, before, end, boundary) if boundary else []
        if not spans:
            self.search_left -= 3 * (end - start)
            if found := re.compile(UNDECLARED_BOUNDARY).search(data, before, end):
                return self.between(data, before, end, found[1].rstrip())
        return spans

    def between(self, data: bytes, at: int, end: int, boundary: bytes) -> list[tuple[int, int]]:
        marker = b"\n--" + boundary
        spans: list[tuple[int, int]] = []
        opened = None
        while self.parts_left > 0 and self.boundaries_left > 0:
            if (found := data.find(marker, at, end)) < 0:
                break
            self.boundaries_left -= 1
            at = found + len(marker)
            if line_end := AFTER_BOUNDARY.match(data, at, end):
                if opened is not None and (found > opened + 20 or data[opened:found].strip()):
                    self.parts_left -= 1
                    spans.append((opened, found))
                if line_end[1]:
                    return spans
                opened = line_end.end()
        return spans if opened is None else [*spans, (opened, end)]

    def content(self, data: bytes, start: int, end: int, encoding: str) -> bytes:
        """A part's bytes. One too long loses its middle, so padding cannot hide either end."""
        half = min(self.text_left, MAX_PART_BYTES) // 8 * 4
        if half <= 0:
            return b""
        if end - start > 2 * MAX_TEXT_BYTES:  # cut before decoding too, between lines if possible
            resume = data.find(b"\n", end - MAX_TEXT_BYTES, end - MAX_PART_BYTES)
            first = data[start : start + MAX_TEXT_BYTES]  # "=" ends a run of base64
            content = first + b"\n=\n" + data[max(resume, end - MAX_TEXT_BYTES) : end]
        else:
            content = data[start:end]
        content = unpacked(content, encoding)
        if len(content) > self.text_left // 2:
            content = re.sub(PADDING, b" ", content)
        if len(content) > 2 * half:
            content = content[:half] + content[-half:]
        self.text_left -= len(content)
        return content


def is_html_body(part: Part) -> bool:
    return (
        part.media_type == HTML
        and not part.file_name
        and bool(part.text)
        and not part.text.isspace()
    )
