"""Encoded words in headers (RFC 2047)."""

import re
from collections.abc import Callable

from spamnb.charsets import decode

# `email.header` is quadratic in the number of words, so it gets a hundred at a time.
WORD = r"=\?[\w.:*-]{1,40}\?[bBqQ]\?[^?\n]*\?=(?:\s+(?==\?))?"
ENCODED_WORDS = re.compile(f"{WORD}(?:{WORD}){{0,99}}")


def decode_words(text: str, decode: Callable[[bytes, str], str] = decode) -> str:
    """A run of words that will not decode stays as it is."""
    return ENCODED_WORDS.sub(lambda run: decode_run(run, decode), text)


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
