"""One file, to its messages. Mail is known by its content."""

import codecs
import io
import os
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from itertools import chain, islice
from typing import BinaryIO

from spamnb.errors import DataError
from spamnb.message import HEADER, MAX_MESSAGE_BYTES, Message
from spamnb.rights import open_as_owner
from spamnb.sources import emlx, maildir, not_mail
from spamnb.sources.compressed import MARKS, Expanded, Readable, drain
from spamnb.sources.mbox import Mbox, is_mbox

STDIN = "-"
HEAD_BYTES = 1 << 16
SMALL_BYTES = 1 << 20


class NotMailError(DataError):
    """An error for a file that was named; in a folder, such a file is skipped."""


class ClosedStoreError(DataError):
    """Mail in a form that cannot be read. The files beside it will be the same."""


def open_bytes(path: str) -> AbstractContextManager[BinaryIO]:
    if path == STDIN:
        return nullcontext(sys.stdin.buffer)
    try:
        return open(path, "rb", HEAD_BYTES, opener=open_as_owner)
    except FileNotFoundError:
        return open(maildir.renamed(path), "rb", opener=open_as_owner)


def start_reading(path: str, file: BinaryIO) -> tuple[bytes, Readable]:
    """The first bytes of the contents, decompressed if need be, and the rest."""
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


def holds_other_than_mail(path: str) -> bool:
    """For a plain file that can be read; reading any other will say what it is."""
    if os.path.isfile(path):
        with suppress(OSError, DataError), open_bytes(path) as file:
            return not holds_mail(start_reading(path, file)[0])
    return False


def holds_mail(head: bytes) -> bool:
    head = head.removeprefix(codecs.BOM_UTF8)
    return bool(HEADER.match(head.lstrip(b"\r\n")) or is_mbox(head) or emlx.is_emlx(head))


def messages_in(path: str, label: str | None, is_named: bool) -> Iterator[Message | None]:
    """Each message in the file, or None for one that is deleted."""
    with open_bytes(path) as file:
        head, rest = start_reading(path, file)
        yield from messages_from(path, head, rest, label, is_named)


def messages_from(
    path: str, head: bytes, rest: Readable, label: str | None, is_named: bool
) -> Iterator[Message | None]:
    head = head.removeprefix(codecs.BOM_UTF8)
    is_whole = len(head) < HEAD_BYTES - len(codecs.BOM_UTF8)
    if HEADER.match(head):
        yield Message(path, head if is_whole else one_message(path, head, rest), label)
    elif is_mbox(head) and not maildir.holds(path):
        yield from numbered(path, iter(Mbox(head, None if is_whole else rest)), label)
    elif emlx.is_emlx(head):
        data = emlx.unwrap(one_message(path, head, rest))
        yield None if data is None else Message(path, data, label)
    elif head.strip() or not is_whole:
        if not holds_mail(head):
            refuse_unless_text(path, head, is_named)
        yield Message(path, one_message(path, head, rest), label)
    elif not is_named:
        raise NotMailError(f"{path} is empty")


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


def refuse_unless_text(path: str, head: bytes, is_named: bool) -> None:
    if advice := not_mail.closed_store_advice(head):
        raise ClosedStoreError(f"{path} {advice}")
    if advice := not_mail.container_advice(head):
        raise NotMailError(f"{path} {advice}")
    is_stray = not is_named and not_mail.is_kept_beside_mail(path)
    if is_stray or not_mail.is_stores_own(path) or not_mail.is_binary(head):
        raise NotMailError(f"{path} is not mail or text; name a message, an mbox or a folder")
