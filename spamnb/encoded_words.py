"""Encoded words in headers (RFC 2047)."""

import re

from spamnb.charsets import decode

MAX_ENCODED_WORDS = 100  # `email.header` is quadratic in their number
ENCODED_WORDS = re.compile(r"(?:=\?[\w.:*-]{1,40}\?[bBqQ]\?[^?]*\?=(?:\s+(?==\?))?)+")


def decode_words(value: str) -> str:
    """A run of words that will not decode stays as it is."""
    if "=?" not in value:
        return value
    if value.count("=?") > MAX_ENCODED_WORDS:
        value = "=?".join(value.split("=?")[: MAX_ENCODED_WORDS + 1])
    return ENCODED_WORDS.sub(decode_run, value)


def decode_run(run: re.Match[str]) -> str:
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
        .replace("\0", " ")
    )
