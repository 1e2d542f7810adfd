"""Files of text, a line at a time."""

import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from itertools import count
from typing import TextIO

from spamnb.charsets import codec_of, decode, is_plain_ascii
from spamnb.message import MAX_MESSAGE_BYTES, Message
from spamnb.sources.compressed import Readable, Rejoined
from spamnb.sources.files import STDIN, open_bytes, refuse_unless_text, start_reading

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


def is_live(path: str) -> bool:
    """Whether lines may be long in coming."""
    return not sys.stdin.seekable() if path == STDIN else not os.path.isfile(path)


def lines_of_file(path: str) -> Iterator[Message]:
    with open_bytes(path) as file:
        head, rest = start_reading(path, file)
        refuse_unless_text(path, head, is_named=True)
        with text_of(head, rest) as text:
            for number, line in enumerate(text, 1):
                yield Message(f"{path}:{number}", line.rstrip("\r\n"))


def lines_as_they_come(path: str) -> Iterator[list[Message]]:
    """Each batch is the whole lines that had arrived."""
    numbers, held = count(1), bytearray()
    with open_bytes(path) as file:
        while True:
            chunk = os.read(file.fileno(), CHUNK_BYTES)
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
