"""Prepare HTML for lexbor: mark the edges of blocks, and bound what it would be quadratic in."""

import re

import numpy as np

from spamnb.arrays import Hashes, Indices

MAX_TAGS = 15_000
MAX_ATTRIBUTES = 25_000  # in one tag, they take 0.7 s
BLOCK_EDGE = "\f"  # white space that pages hardly use

BLOCKS = (
    "address article aside blockquote br button caption center dd div dl dt figure footer form h1"
    " h2 h3 h4 h5 h6 header hr img li main nav ol option p pre section table td th tr ul"
).split()
# The parser copies unclosed formatting tags into every later block (655 MB from 16 KB).
# It also gathers the attributes of every <html> and <body> on one element. Under unknown names
# they all still wrap their text, and neither happens.
RENAMED = {"a": "c", "b": "d", "i": "e", "s": "f", "u": "g"} | {
    name: f"x{name[1:]}"
    for name in "big body code em font html nobr small strike strong tt".split()
}
SPACE = b" \t\n\r\f"
# What ends a tag's name becomes 0, or 1 for "/", so the eight bytes after a "<" sort by the name.
SORTING = bytes.maketrans(SPACE + b">/\0\1", bytes(len(SPACE) + 1) + b"\1\2\2").lower()
IS_IN_NAME = bytes(byte not in SPACE + b"/" for byte in range(256))
OPENS_BLOCK = b"\xff"  # no UTF-8 text has it

# Compiled on first use, which most deliveries never reach.
ATTRIBUTE = rb"""(?>[\s/]*[^\s/>][^\s/>=]*(?:\s*=\s*(?:"[^"]*"|'[^']*'|[^\s>]*))?)"""
MARKUP = (
    rb"(?s)<(?:!--(?:-?>|.*?(?:--!?>|\Z))|(?i:script)\b.*?(?:</(?i:script)>|\Z)"
    rb"|((?i:style)\b[^<>]{0,200}>.*?)(?=</(?i:style)|\Z)|([a-zA-Z][^\s/>]*%b{0,100})%b*)"
) % (ATTRIBUTE, ATTRIBUTE)


def tag_edits() -> tuple[Hashes, Indices, Indices]:
    """The ends of the names' ranges; and for each range, which byte of a tag becomes what."""
    edits = {slash + name: (0, OPENS_BLOCK[0]) for name in BLOCKS for slash in ("", "\1")}
    edits |= {name: (1, ord(new[0])) for name, new in RENAMED.items()}
    edits |= {f"\1{name}": (2, ord(new[0])) for name, new in RENAMED.items()}
    bounds, rows = [], [(0, ord("<"))]
    for name, edit in sorted(edits.items()):
        first, last = name.ljust(8, "\0"), f"{name}\1".ljust(8, "\xff")
        bounds += [int.from_bytes(end[:8].encode("latin-1")) for end in (first, last)]
        bounds[-1] += 1
        rows += [edit, rows[0]]
    offsets, new_bytes = np.array(rows).T
    return np.array(bounds, np.uint64), offsets, new_bytes


BOUNDS, OFFSETS, NEW_BYTES = tag_edits()


def made_safe(html: bytes, share: float) -> bytes:
    """`share` is how much of a message's limits this page may use."""
    if may_be_slow(html, max_tags := int(MAX_TAGS * share), MAX_ATTRIBUTES * share):
        html = simplified(html, max_tags)
    page = bytearray(html + b" " * 8)
    data = np.frombuffer(page, np.uint8)
    tags = (data == ord("<")).nonzero()[0]
    after = np.ndarray(len(html), np.uint64, page, 1, (1,))[tags].tobytes()
    kinds = BOUNDS.searchsorted(np.frombuffer(after.translate(SORTING), ">u8"), "right")
    data[tags + OFFSETS.take(kinds)] = NEW_BYTES.take(kinds)
    return bytes(memoryview(page)[:-8]).replace(OPENS_BLOCK, f"{BLOCK_EDGE}<".encode())


def may_be_slow(html: bytes, max_tags: int, max_attributes: float) -> bool:
    """A tag takes three bytes, and one of very many attributes four. Most pages are too short."""
    if len(html) > 3 * max_tags and html.count(b"<") > max_tags:
        return True
    if len(html) <= 4 * max_attributes:
        return False
    is_in_name = np.frombuffer(html.translate(IS_IN_NAME), bool)
    # An attribute follows white space, a slash, or the quoted value after an "=".
    return (
        int(np.count_nonzero(is_in_name[1:] > is_in_name[:-1])) + html.count(b"=") > max_attributes
    )


def simplified(html: bytes, max_tags: int) -> bytes:
    """Parsing is quadratic in nested tags and in one tag's attributes. Bound both."""
    *parsed, rest = re.sub(MARKUP, vetted, html).split(b"<", max_tags)
    if len(parsed) < max_tags:
        return b"<".join([*parsed, rest])
    as_text = re.sub(rb"(?is)<style\b.*?(?:</style>|\Z)|<[^<>]*>?", b" ", b"<" + rest)
    return b"<".join(parsed) + as_text


def vetted(markup: re.Match[bytes]) -> bytes:
    """Comments and scripts go. No "<" stays inside the rest, where it could open an unseen tag."""
    kept = markup[1] or markup[2]
    return b"<" + kept.replace(b"<!--", b"").replace(b"<", b" ") if kept else b""
