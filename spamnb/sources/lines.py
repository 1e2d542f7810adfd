"""Read a file of text a line at a time, in whichever character set it has."""

import codecs
import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from itertools import count, islice
from typing import TextIO

from spamnb.charsets import UTF16_MARKS, codec_of, decode, is_plain_ascii
from spamnb.errors import DataError
from spamnb.message import MAX_MESSAGE_BYTES, Message
from spamnb.parallel import batches
from spamnb.sources.compressed import MARKS, Readable, Rejoined
from spamnb.sources.files import holds_mail, messages_from, open_bytes, start_reading
from spamnb.sources.not_mail import refuse_unless_text
from spamnb.sources.opening import STDIN, address_of

CHUNK_BYTES = 1 << 16


def text_of(head: bytes, rest: Readable) -> TextIO:
    """Through a copy on disk, so that even a pipe can be read twice in constant memory."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes the text)
    shutil.copyfileobj(Rejoined(head, rest), copy)
    copy.seek(0)
    chunks = iter(lambda: copy.read(CHUNK_BYTES) + copy.readline(CHUNK_BYTES), b"")
    codec = codec_of(
        next((chunk for chunk in chunks if not is_plain_ascii(chunk)), b""), CHUNK_BYTES
    )
    copy.seek(0)
    return io.TextIOWrapper(copy, "utf-8-sig" if codec == "utf-8" else codec, "replace", newline="")


def is_live(source: str) -> bool:
    """Whether lines may be long in coming."""
    path, number = address_of(source)
    if number is not None:
        return False
    return not sys.stdin.seekable() if path == STDIN else not os.path.isfile(path)


def lines_of_file(source: str) -> Iterator[Message]:
    """Each line, or the one that the source names."""
    path, number = address_of(source)
    with open_bytes(path) as file:
        lines = lines_from(path, *start_reading(path, file))
        if number is None:
            yield from lines
        elif line := number and next(islice(lines, number - 1, None), None):
            yield line
        else:
            raise DataError(f"there is no {source}: {path} has no such line; they count from 1")


def lines_from(path: str, head: bytes, rest: Readable) -> Iterator[Message]:
    refuse_unless_text(path, head, is_named=True)
    with text_of(head, rest) as text:
        for number, line in enumerate(text, 1):
            yield Message(f"{path}:{number}", line.rstrip("\r\n"))


def messages_or_lines(path: str) -> Iterator[Message | None]:
    """What the numbers in a file's sources count."""
    with open_bytes(path) as file:
        head, rest = start_reading(path, file)
        if holds_mail(head):
            yield from messages_from(path, head, rest, None, is_named=True)
        else:
            yield from lines_from(path, head, rest)


def lines_as_they_come(path: str) -> Iterator[list[Message]]:
    """Each batch is the whole lines that had arrived."""
    numbers, held = count(1), bytearray()
    with open_bytes(path) as file:
        read = partial(os.read, file.fileno(), CHUNK_BYTES)
        chunk = read()
        if chunk.startswith((*MARKS, *UTF16_MARKS)):  # its bytes cannot be cut at line ends
            whole = io.BufferedReader(Rejoined(chunk, file))
            yield from batches(lines_from(path, *start_reading(path, whole)))
            return
        if chunk.startswith(codecs.BOM_UTF8):
            chunk = chunk.removeprefix(codecs.BOM_UTF8) or read()
        while True:
            if len(held) < MAX_MESSAGE_BYTES or b"\n" in chunk:
                held += chunk
            if b"\n" in chunk or (held and not chunk):
                end = held.rfind(b"\n") + 1 if chunk else len(held)
                lines = bytes(held[:end]).removesuffix(b"\n").split(b"\n")
                del held[:end]
                yield [
                    Message(f"{path}:{next(numbers)}", decode(line.rstrip(b"\r"))) for line in lines
                ]
            if not chunk:
                return
            chunk = read()
