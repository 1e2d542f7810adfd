"""Put spamnb's header into a message. Only the standard library is used: this must always load."""

import re
from collections.abc import Iterator
from io import BufferedIOBase, BytesIO

PIECE_BYTES = 1 << 16
OWN_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?x-spamnb[ \t]*:", re.IGNORECASE)  # even after a BOM
ENVELOPE = re.compile(rb"From (?![ \t]*:).*\n")


def header_line(verdict: str, probability: float) -> bytes:
    return f"X-Spamnb: {verdict} probability={probability:.4f}".encode()


def spliced(header: bytes, head: bytes, rest: BufferedIOBase) -> Iterator[bytes]:
    """The message (`head`, then `rest`) with the header on top and its forged copies gone."""
    envelope = ENVELOPE.match(head)
    start = envelope.end() if envelope else 0
    first_end = head.find(b"\n", start)
    if first_end < 0:
        first_end = start - 1
    is_crlf = first_end > 0 and head[first_end - 1 : first_end] == b"\r"
    yield head[:start] + header + (b"\r\n" if is_crlf else b"\n")
    held = BytesIO(head)
    held.seek(start)
    yield from without_own_header(held, rest, is_crlf)
    for stream in (held, rest):
        while piece := stream.read(PIECE_BYTES):
            yield piece


def without_own_header(held: BytesIO, rest: BufferedIOBase, is_crlf: bool) -> Iterator[bytes]:
    """Up to the empty line. Lines come in pieces, so that one of any length fits in memory."""
    is_forged, opens_line, after_crlf = False, True, is_crlf
    while True:
        piece = held.readline(PIECE_BYTES)
        if len(piece) < PIECE_BYTES and not piece.endswith(b"\n"):
            piece += rest.readline(PIECE_BYTES)
        if opens_line and not piece.startswith((b" ", b"\t")):
            is_forged = bool(OWN_HEADER.match(piece))
        if not is_forged:
            yield piece
        # Among LF lines, procmail reads on past a lone CRLF, so a forgery could hide behind one.
        if not piece or (opens_line and (piece == b"\n" or (piece == b"\r\n" and after_crlf))):
            return
        opens_line, after_crlf = piece.endswith(b"\n"), piece.endswith(b"\r\n")
