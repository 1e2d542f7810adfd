"""Bytes to text."""

import codecs
from functools import lru_cache

from chardetng_py import detect

# Senders name the smaller set and write in the larger one, so mail clients read the larger.
SUPERSETS = {
    "iso8859-1": "cp1252",
    "iso8859-9": "cp1254",
    "tis-620": "cp874",
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "euc_kr": "cp949",
    "shift_jis": "cp932",
    "big5": "cp950",
}
MAIL_NAMES = {"windows-874": "cp874", "iso-8859-8-i": "iso8859-8", "windows-31j": "cp932"}
# ASCII says nothing of 8-bit bytes. The rest are Python's own, and some are quadratic.
NO_INFORMATION = {"ascii", "idna", "punycode", "undefined", "unicode-escape", "raw-unicode-escape"}
NO_INFORMATION |= {"iso2022_jp_2"}
IS_TELLING = bytes(byte > 127 or byte == 0x1B for byte in range(256))
UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
WESTERN = b"fr"  # a hint for close calls only: without it, "£100" reads as Polish "Ł100"


def decode(data: bytes, declared: str = "") -> str:
    """The text in its declared character set, or else in the one that chardetng sees."""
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
    return codec_named(detect(sample, allow_utf8=True, tld=WESTERN)) or "cp1252"


def is_plain_ascii(data: bytes) -> bool:
    """ISO-2022-JP is 7-bit too, and shows itself by escapes."""
    return data.isascii() and b"\x1b" not in data


def encode(text: str) -> bytes:
    """UTF-8, without the lone surrogates that UTF-7 and JSON can smuggle in."""
    return text.encode(errors="replace")


@lru_cache(256)
def codec_named(label: str) -> str | None:
    label = label.lower().removeprefix("x-")  # as in x-gbk, from before a name was registered
    try:
        name = codecs.lookup(MAIL_NAMES.get(label, label)).name
        b"a".decode(name, "replace")  # refuses codecs that are not for text, such as zlib
    except (LookupError, ValueError):
        return None
    return None if name in NO_INFORMATION else SUPERSETS.get(name, name)
