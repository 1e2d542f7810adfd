"""Find the messages in one file. What kind of file it is shows in its first bytes.

A file is passed around as `head`, its first bytes, and `rest`, a stream, since a pipe cannot be
read twice.
"""

import codecs
import io
import os
import re
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import chain, islice
from typing import Any, BinaryIO

from spamnb.charsets import UTF16_MARKS
from spamnb.errors import DataError, MissingError
from spamnb.message import HEADER, MAX_MESSAGE_BYTES, Message
from spamnb.rights import open_as_owner
from spamnb.sources import maildir, not_mail
from spamnb.sources.compressed import MARKS, Expanded, Readable, Rejoined, drain
from spamnb.sources.mbox import Mbox, is_mbox
from spamnb.sources.not_mail import ClosedStoreError, NotMailError
from spamnb.sources.opening import SMALL_BYTES, STDIN, address_of

HEAD_BYTES = 1 << 16
ANY_USUAL_HEADER = rb"(?im)^(?:from|to|subject|date|received|message-id|content-type):"
# Apple Mail's .emlx is a byte count, the message, and then a property list.
EMLX_COUNT = re.compile(rb"\d{1,12} *\r?\n")
EMLX_PROPERTIES = rb"<\?xml[^>]{0,99}>\s*(?:<!DOCTYPE plist[^>]{0,199}>\s*)?<plist"
EMLX_DELETED = 1 << 1


def open_bytes(source: str) -> AbstractContextManager[BinaryIO]:
    """The whole file, even if the source names one message or row of it."""
    path = address_of(source).path
    if not path:  # it would open the current folder
        raise MissingError("a source's name is empty; if a variable holds it, check that it is set")
    if path == STDIN:
        return nullcontext(sys.stdin.buffer)
    try:
        return open(path, "rb", HEAD_BYTES, opener=open_as_owner)
    except FileNotFoundError:
        return open(maildir.renamed(path), "rb", opener=open_as_owner)


def start_reading(path: str, file: BinaryIO) -> tuple[bytes, Readable]:
    """The `head` and `rest` of the contents, decompressed if need be."""
    head = file.read(HEAD_BYTES)
    if not head.startswith(MARKS):
        return head, file
    # A bomb is small. Reading a small file through first refuses it before any of it is used.
    head += file.read(SMALL_BYTES)
    if len(head) < SMALL_BYTES:
        trial = Expanded(path, head, io.BytesIO())
        if len(whole := trial.read(SMALL_BYTES)) < SMALL_BYTES:
            return whole, io.BytesIO()
        drain(trial)
    rest = Expanded(path, head, file)
    return rest.read(HEAD_BYTES), rest


def holds_other_than_mail(source: str) -> bool:
    """For a plain file that can be read; reading any other will say what it is."""
    if os.path.isfile(address_of(source).path):
        with suppress(OSError, DataError), open_bytes(source) as file:
            return not holds_mail(start_reading(source, file)[0])
    return False


def holds_mail(head: bytes) -> bool:
    if head.startswith(UTF16_MARKS):
        head = head.decode("utf-16", "replace").encode()
    head = head.removeprefix(codecs.BOM_UTF8)
    return bool(HEADER.match(head.lstrip(b"\r\n")) or is_mbox(head) or is_emlx(head))


def messages_in(
    path: str, whole: bytes | None, label: str | None, is_named: bool
) -> Iterator[Message | None]:
    """As `messages_from`. `whole` is the file's bytes, if they have been read already."""
    if whole is not None and not whole.startswith(MARKS):
        yield from messages_from(path, whole, io.BytesIO(), label, is_named)
        return
    with open_bytes(path) if whole is None else io.BytesIO(whole) as file:
        yield from messages_from(path, *start_reading(path, file), label, is_named)


def messages_from(
    path: str, head: bytes, rest: Readable, label: str | None, is_named: bool
) -> Iterator[Message | None]:
    """Each message in the file, or None for one that is deleted."""
    is_whole = len(head) < HEAD_BYTES
    if head.startswith(UTF16_MARKS) and holds_mail(head):  # as Notepad and PowerShell save it
        wide: Any = io.BufferedReader(Rejoined(head, rest))
        rest = codecs.EncodedFile(wide, "utf-8", "utf-16", "replace")
        head, is_whole = rest.read(HEAD_BYTES), False
    head = head.removeprefix(codecs.BOM_UTF8)
    if HEADER.match(head):
        data = head if is_whole else one_message(path, head, rest)
        not_mail.refuse_doveadm_output(path, data)
        yield Message(path, data, label)
    elif is_mbox(head):
        yield from numbered(path, iter(Mbox(head, None if is_whole else rest)), label)
    elif is_emlx(head):
        mail = mail_in_emlx(one_message(path, head, rest))
        yield None if mail is None else Message(path, mail, label)
    elif head.strip() or not is_whole:
        not_mail.refuse_closed_store(path, head)
        if not holds_mail(head):
            not_mail.refuse_unless_text(path, head, is_named)
        yield Message(path, one_message(path, head, rest), label)
    elif path == STDIN:
        raise DataError("standard input is empty; pipe a message into it, or name a file")
    elif not is_named:
        raise NotMailError(f"{path} is empty")


def stored_mail(path: str, data: bytes) -> bytes:
    """The mail in a file of a store that keeps one in each, such as a Maildir.

    Whatever its sender made it look like, it is one mail. Only the store's own compression and
    encryption count.
    """
    if data.startswith(MARKS):
        try:
            data = Expanded(path, data, io.BytesIO()).read(MAX_MESSAGE_BYTES)
        except DataError:
            if not re.search(ANY_USUAL_HEADER, data):
                raise
    data = data.removeprefix(codecs.BOM_UTF8)
    if HEADER.match(data) or data.startswith(b"From "):
        return data
    not_mail.refuse_closed_store(path, data)
    if not data.strip() or not_mail.is_stores_own(path):
        raise NotMailError(f"{path} is not mail; name a message, an mbox or a folder")
    if not re.search(ANY_USUAL_HEADER, data) and not_mail.is_binary(data):
        raise ClosedStoreError(
            f"{path} is damaged or encrypted; remove it, or read the account with --imap"
        )
    return data


def one_message(path: str, head: bytes, rest: Readable) -> bytes:
    data = head + rest.read(MAX_MESSAGE_BYTES - len(head))
    if path == STDIN or isinstance(rest, Expanded):
        drain(rest)  # the writer must not meet a closed pipe; a checksum comes last
    return data


def numbered(
    path: str, messages: Iterator[bytes | None], label: str | None
) -> Iterator[Message | None]:
    first_two = list(islice(messages, 2))
    for number, data in enumerate(chain(first_two, messages), 1):
        source = f"{path}:{number}" if len(first_two) > 1 else path
        yield None if data is None else Message(source, data, label)


def is_emlx(head: bytes) -> bool:
    count = EMLX_COUNT.match(head)
    return bool(count and HEADER.match(head, count.end()))


def mail_in_emlx(data: bytes) -> bytes | None:
    """None if it is deleted. The count can be wrong, so the property list ends the message."""
    start, end = data.index(b"\n") + 1, data.rfind(b"<?xml")
    is_cut = len(data) >= MAX_MESSAGE_BYTES  # then the last list that we see is the sender's
    if end < 0 or is_cut or not re.match(EMLX_PROPERTIES, data[end:]):
        return data[start : start + int(data[:start])]
    flags = re.search(rb"<key>flags</key>\s*<integer>(\d{1,20})<", data[end:])
    return None if flags and int(flags[1]) & EMLX_DELETED else data[start:end]
