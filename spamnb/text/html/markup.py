"""Prepare HTML for lexbor: mark the edges of blocks, and keep from it what it cannot bear."""

import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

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
NEVER_SHOWN = ("noembed", "noframes", "iframe", "datalist", "rp", "desc", "metadata")
RARE = ("style", "script", "title", "form", "meta", "bdo", *NEVER_SHOWN)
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


class SafePage(NamedTuple):
    html: bytes
    tags: int
    share: float  # how much of its message's limits it may use
    rare_tags: set[str]  # those of RARE that it may have, so that nobody need search for the rest


class TagTable(NamedTuple):
    """Sorted by the eight bytes after a tag's "<". Row `n` is for those before `bounds[n]`."""

    bounds: Hashes
    offsets: Indices  # which byte of the tag is changed
    new_bytes: NDArray[np.uint8]
    rare_bits: Indices  # the bit for its place in RARE


def tag_table() -> TagTable:
    unchanged = (0, ord("<"), 0)
    edits = {slash + name: (0, OPENS_BLOCK[0], 0) for name in BLOCKS for slash in ("", "\1")}
    edits |= {name: (1, ord(new[0]), 0) for name, new in RENAMED.items()}
    edits |= {f"\1{name}": (2, ord(new[0]), 0) for name, new in RENAMED.items()}
    edits |= {name: (*edits.get(name, unchanged)[:2], 1 << at) for at, name in enumerate(RARE)}
    bounds, rows = [], [unchanged]
    for name, edit in sorted(edits.items()):
        first, last = name.ljust(8, "\0"), f"{name}\1".ljust(8, "\xff")
        bounds += [int.from_bytes(end[:8].encode("latin-1")) for end in (first, last)]
        bounds[-1] += 1
        rows += [edit, unchanged]
    offsets, new_bytes, rare_bits = np.array(rows).T.copy()
    return TagTable(np.array(bounds, np.uint64), offsets, new_bytes.astype(np.uint8), rare_bits)


TAGS = tag_table()


def made_safe(html: bytes, share: float) -> SafePage:
    """All tags are looked up at once: `<p>a<b>c` becomes `\\f<p>a<d>c`."""
    if may_be_slow(html, max_tags := int(MAX_TAGS * share), MAX_ATTRIBUTES * share):
        html = simplified(html, max_tags)
    # Only these two entities are longer decoded than written, and they overrun a buffer in lexbor.
    html = re.sub(rb"&n([GL])t;", lambda entity: b"&%bt;" % entity[1].lower(), html)
    page = bytearray(html)
    size = len(page)
    page += b" " * 8
    data = np.frombuffer(page, np.uint8)
    tags = (data == ord("<")).nonzero()[0]
    after = np.ndarray(size, np.uint64, page, 1, (1,))[tags].tobytes()
    rows = TAGS.bounds.searchsorted(np.frombuffer(after.translate(SORTING), ">u8"), "right")
    data[tags + TAGS.offsets.take(rows)] = TAGS.new_bytes.take(rows)
    bits = int(np.bitwise_or.reduce(TAGS.rare_bits.take(rows)))
    safe = bytes(memoryview(page)[:size]).replace(OPENS_BLOCK, f"{BLOCK_EDGE}<".encode())
    return SafePage(safe, len(tags), share, rare_tags_of(bits))


@lru_cache(256)
def rare_tags_of(bits: int) -> set[str]:
    return {name for at, name in enumerate(RARE) if bits >> at & 1}


def may_be_slow(html: bytes, max_tags: int, max_attributes: float) -> bool:
    """A tag takes three bytes, and one of very many attributes four. Most pages are too short."""
    if len(html) > 3 * max_tags and count_of("<", html) > max_tags:
        return True
    if len(html) <= 4 * max_attributes:
        return False
    is_in_name = np.frombuffer(html.translate(IS_IN_NAME), bool)
    # An attribute follows white space, a slash, or the quoted value after an "=".
    names = int(np.count_nonzero(is_in_name[1:] > is_in_name[:-1]))
    return names + count_of("=", html) > max_attributes


def count_of(character: str, html: bytes) -> int:
    """Several times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(html, np.uint8) == ord(character)))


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
