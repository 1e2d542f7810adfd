"""Put spamnb's header into a message. Only the standard library is used: this must always load."""

import re
from collections.abc import Iterator
from io import BytesIO
from typing import IO

PIECE_BYTES = 1 << 16
HEADER_NAME = b"X-Spamnb"
# With the lines that continue it, and even after a byte order mark.
OWN_HEADER = re.compile(rb"(?im)^(?:\xef\xbb\xbf)?x-spamnb[ \t]*:.*(?:\n[ \t].*)*\n?")
ENVELOPE = re.compile(rb"From (?![ \t]*:).*\n")


def header_value(verdict: str, probability: float) -> bytes:
    return f"{verdict} probability={probability:.4f}".encode()


def header_line(verdict: str, probability: float) -> bytes:
    return HEADER_NAME + b": " + header_value(verdict, probability)


def spliced(header: bytes, head: bytes, rest: IO[bytes]) -> Iterator[bytes]:
    """The message (`head`, then `rest`) with the header on top and its forged copies gone."""
    envelope = ENVELOPE.match(head)
    start = envelope.end() if envelope else 0
    first_end = head.find(b"\n", start)
    if first_end < 0:
        first_end = start - 1
    line_end = b"\r\n" if first_end > 0 and head[first_end - 1 : first_end] == b"\r" else b"\n"
    yield head[:start] + header + line_end
    held = BytesIO(head)
    held.seek(start)
    yield from without_own_header(held, rest, line_end)
    for stream in (held, rest):
        while piece := stream.read(PIECE_BYTES):
            yield piece


def without_own_header(held: BytesIO, rest: IO[bytes], before: bytes) -> Iterator[bytes]:
    """Up to the piece that holds the empty line. `before` is what came last."""
    is_in_forgery = False
    while piece := next_lines(held, rest):
        end = header_end_in(piece, before)
        # A stand-in for the header that the last piece ended in, since this one may continue it.
        stand_in = (HEADER_NAME + b":" if is_in_forgery else b"-") + before[-1:]
        kept = OWN_HEADER.split(stand_in + piece[:end])
        kept[0] = kept[0][len(stand_in) :]
        yield b"".join(kept)
        if end is not None:
            yield piece[end:]
            return
        is_in_forgery, before = len(kept) > 1 and not kept[-1], (before + piece[-3:])[-3:]


def next_lines(held: BytesIO, rest: IO[bytes]) -> bytes:
    """Whole lines, except that a very long one comes in pieces so as to fit in memory."""
    piece = held.read(PIECE_BYTES) or rest.read(PIECE_BYTES)
    line = held.readline(PIECE_BYTES)
    if len(line) < PIECE_BYTES and not line.endswith(b"\n"):
        line += rest.readline(PIECE_BYTES)
    return piece + line


def header_end_in(piece: bytes, before: bytes) -> int | None:
    """The offset after the empty line.

    A lone CRLF among LF lines is none: procmail reads on past it, so a forgery could hide there.
    """
    text = before + piece
    ends = [at + len(mark) for mark in (b"\n\n", b"\r\n\r\n") if (at := text.find(mark)) >= 0]
    return min(ends) - len(before) if ends else None
