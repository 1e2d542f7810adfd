"""How a part is packed, by its Content- headers, and how its text is unpacked."""

import binascii
import re
from functools import lru_cache
from typing import NamedTuple

from spamnb.charsets import NUL, UTF16_MARKS
from spamnb.text.headers import VALUE, read_head

MAX_VALUE_BYTES = 32 << 10
MAX_BASE64_RUNS = 100_000
MAX_NAME_CHARACTERS = 255
LEAST_TEXT_RUN = 80

CONTENT_HEADER = re.compile(
    rb"\n(?=[Cc])(?i:content-(type|transfer-encoding|disposition))" + VALUE.encode()
)
PARAMETER = re.compile(
    rb"""="[^"]*"|\b(charset|boundary|delsp)\s{0,9}=\s{0,9}(?:"([^"]*)|([^\s;]+))""", re.I
)
MEDIA_TYPE = re.compile(rb"\s*([\w.+-]{1,80}/[\w.+-]{1,80})")
NAME_PARAMETER = rb'(?i)\b(?:file)?name[*\d]{0,5}\s{0,9}=\s{0,9}(?:"[^"]*+"?|[^;]*+)'
NOT_BASE64 = re.sub(rb"[A-Za-z0-9+/=]", b"", bytes(range(256)))
CONTROLS = bytes([*range(9), *range(14, 27), *range(28, 32)])  # that no text file has


class Packing(NamedTuple):
    media_type: str  # empty if none is declared
    charset: str
    boundary: bytes
    encoding: str  # "base64", "quoted-printable" or empty
    file_name: str
    splits_words: bool  # a space before a line's end joins the lines (RFC 3676)


def packing_of(header: bytes, decodes_name: bool = True) -> Packing:
    """From the raw bytes, since mail clients undo no encoded words before they read these."""
    found = tuple(CONTENT_HEADER.findall(b"\n" + header))
    is_short = len(header) < 1000 or sum([len(value) for _, value in found]) < 1000
    return (cached_declared if is_short else declared)(found, decodes_name)


def declared(headers: tuple[tuple[bytes, bytes], ...], decodes_name: bool) -> Packing:
    """Quotes and semicolons are often missing."""
    values = {name.lower(): value[:MAX_VALUE_BYTES] for name, value in reversed(headers)}
    kind, disposition = values.get(b"type", b""), values.get(b"disposition", b"")
    given = {
        name.lower(): quoted.replace(b"\n", b"") or bare
        for name, quoted, bare in PARAMETER.findall(kind)[::-1]
    }
    media_type = MEDIA_TYPE.match(without_comments(kind))
    encoding = without_comments(values.get(b"transfer-encoding", b"")).lower()
    name = ""
    if b"name" in (kind + disposition).lower():
        name = (file_name if decodes_name else undecoded_file_name)(kind, disposition)
    return Packing(
        media_type[1].lower().decode() if media_type else "",
        given.get(b"charset", b"").strip(b"'").decode("latin-1"),
        given.get(b"boundary", b"").rstrip(),
        "base64" if b"base64" in encoding else "quoted-printable" if b"quoted" in encoding else "",
        name,
        given.get(b"delsp", b"").lower() == b"yes" and b"flowed" in kind.lower(),
    )


cached_declared = lru_cache(512)(declared)


def without_comments(value: bytes) -> bytes:
    return re.sub(rb"\([^()]*\)", b"", value) if b"(" in value else value


def file_name(kind: bytes, disposition: bytes) -> str:
    """An attachment's name, with RFC 2047 and RFC 2231 undone."""
    from email.message import Message

    part = Message()
    for name, value in (("content-type", kind), ("content-disposition", disposition)):
        parameters = re.findall(NAME_PARAMETER, value)[:20]
        part[name] = read_head(b";".join([b"x", *parameters])[:1000])[1:]
    try:
        return part.get_filename("").replace("\n", "")[-MAX_NAME_CHARACTERS:]
    except Exception:  # `email` and Python's codecs raise many things on a malformed name
        return ""


def undecoded_file_name(kind: bytes, disposition: bytes) -> str:
    found = re.search(NAME_PARAMETER, disposition + b";" + kind)
    name = found[0].partition(b"=")[2].strip(b'" \t\n') if found else b""
    return name[-MAX_NAME_CHARACTERS:].decode(errors="replace")


def unpacked(content: bytes, encoding: str) -> bytes:
    if encoding == "base64":
        return from_base64(content)
    return binascii.a2b_qp(content) if encoding else content


def from_base64(encoded: bytes) -> bytes:
    """Decode past stray characters, missing padding and padding in the middle."""
    letters = encoded.translate(None, NOT_BASE64).strip(b"=")
    runs = re.split(b"=+", letters, maxsplit=MAX_BASE64_RUNS) if b"=" in letters else [letters]
    runs[-1] = runs[-1].replace(b"=", b"")
    whole = (run[:-1] if len(run) % 4 == 1 else run for run in runs)
    return b"".join([binascii.a2b_base64(run + b"==") for run in whole])


def without_binary(content: bytes, is_attached: bool) -> bytes:
    """A file that is declared as text gives no words. A body keeps the text amid its junk."""
    if is_attached and content.startswith(b"%PDF-"):
        return b""
    if NUL not in content or content.startswith(UTF16_MARKS):
        return content
    sample = content[:2000]
    controls = len(sample) - len(sample.translate(None, CONTROLS))
    # Padding that a reader does not see has few kinds of control character.
    if controls < len(sample) / 50 or len(set(sample) & set(CONTROLS)) < len(CONTROLS) / 2:
        return content
    runs = re.findall(rb"(?<![^%b])[^%b]{%d,}" % (CONTROLS, CONTROLS, LEAST_TEXT_RUN), content)
    return b"" if is_attached else b"\n".join(runs)
