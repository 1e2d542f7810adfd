"""Bytes to text, and the encoded words of headers (RFC 2047)."""

import codecs
import re
import sys
from collections.abc import Callable
from functools import lru_cache

# Mail has some sets that the web has dropped. Python's other codecs are not for mail: some of
# them raise, and some are quadratic.
ONLY_IN_MAIL = (
    "utf-7 utf-32 iso-2022-kr hz-gb-2312 cp437 cp850 cp852 cp874 cp932 cp949 cp950".split()
)
# Bytes are searched several times sooner for a number than for a string of one byte.
NUL, CARRIAGE_RETURN, ESCAPE = b"\0\r\x1b"
IS_TELLING = bytes(byte > 127 or byte == ESCAPE for byte in range(256))
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
# `email.header` is quadratic in the number of words, so it gets a hundred at a time.
WORD = r"=\?[\w.:*-]{1,40}\?[bBqQ]\?[^?\n]*\?=(?:\s+(?==\?))?"
ENCODED_WORDS = f"{WORD}(?:{WORD}){{0,99}}"


def decode(data: bytes, declared: str = "") -> str:
    """The text in its declared character set, or else in the one that it seems to be in."""
    return data.decode(codec_named(declared) or codec_of(data), "replace")


def decode_unguessed(data: bytes, declared: str = "") -> str:
    """Like `decode`, but the same for ever: what is not declared is UTF-8, or else Latin-1."""
    if codec_named(declared):
        return decode(data, declared)
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.decode("latin-1")


def codec_of(data: bytes, sample_bytes: int = 1000) -> str:
    if is_plain_ascii(data):
        return "ascii"
    if data.startswith(UTF16_MARKS):
        return "utf-16"
    # The detector is slow, so it gets a sample: from the first byte that tells it anything.
    start = data.translate(IS_TELLING).find(1)
    sample = data[max(start - 20, 0) : data.find(b"\n", start + sample_bytes) + 1 or None]
    return codec_named(detected(sample)) or "cp1252"


def detected(sample: bytes) -> str:
    """chardetng is the better and the faster, but has no wheel past Python 3.14."""
    if sys.version_info >= (3, 15):
        from chardet import EncodingEra, detect

        name = detect(sample, encoding_era=EncodingEra.MODERN_WEB)["encoding"] or ""
        return name.lower().removesuffix("-sig")
    from chardetng_py import detect

    # The hint is for close calls only: without it, "£100" reads as Polish "Ł100".
    return str(detect(sample, allow_utf8=True, tld=b"fr"))


def is_plain_ascii(data: bytes) -> bool:
    """ISO-2022-JP is 7-bit too, and shows itself by escapes."""
    return data.isascii() and ESCAPE not in data


def encode(text: str) -> bytes:
    """UTF-8, without the lone surrogates that UTF-7 and JSON can smuggle in."""
    return text.encode(errors="replace")


@lru_cache(256)
def codec_named(label: str) -> str | None:
    """By the WHATWG's labels, which read the larger set that senders use for the one they name."""
    label = label.lower()
    if label in ("", "us-ascii", "ascii") or not label.isascii():  # ASCII says nothing of 8 bits
        return None
    if label in ("utf-8", "utf-16", *ONLY_IN_MAIL):
        return label
    from webencodings import lookup  # most deliveries never need the import

    found = lookup(label) or lookup(label.replace("_", "-"))
    if not found or found.name in ("replacement", "x-user-defined"):
        return None
    # Python's codecs of these two names lack characters that mail clients show.
    return {"gbk": "gb18030", "big5": "cp950"}.get(found.name, str(found.codec_info.name))


def decode_words(text: str, decode: Callable[[bytes, str], str] = decode) -> str:
    """A run of words that will not decode stays as it is."""
    return re.sub(ENCODED_WORDS, lambda run: decode_run(run, decode), text)


def decode_run(run: re.Match[str], decode: Callable[[bytes, str], str]) -> str:
    from email.errors import HeaderParseError  # most deliveries never need the import
    from email.header import decode_header

    try:
        chunks = decode_header(run[0])
    except (HeaderParseError, UnicodeError):
        return run[0]
    return (
        "".join(
            data if isinstance(data, str) else decode(data, (charset or "").partition("*")[0])
            for data, charset in chunks
        )
        .replace("\ufeff", "")
        .replace("\n", " ")
    )
