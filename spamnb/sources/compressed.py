"""Compressed files, known by their first bytes, as Dovecot knows them."""

import io
from importlib import import_module
from typing import TYPE_CHECKING, BinaryIO, Protocol

from spamnb.errors import DataError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

FREE_BYTES = 80 << 20  # more than the largest mail that servers accept, which may be all zeros
MAX_EXPANSION = 500
OPENERS = {
    b"\x1f\x8b\x08": "gzip",
    **{b"BZh%d1AY&SY" % level: "bz2" for level in range(1, 10)},
    b"\xfd7zXZ\0": "lzma",
    b"\x28\xb5\x2f\xfd": "spamnb.zstd",
}
MARKS = tuple(OPENERS)
SUFFIXES = (".gz", ".bz2", ".xz", ".zst")


class Readable(Protocol):
    """A file, a pipe, or what either decompresses to."""

    def read(self, size: int, /) -> bytes: ...


class Rejoined(io.RawIOBase):
    """A stream with the bytes that were already taken from it put back."""

    def __init__(self, head: bytes, rest: Readable) -> None:
        self.head, self.rest, self.given = memoryview(head), rest, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        target = memoryview(buffer)
        data = self.head[self.given : self.given + len(target)] or self.rest.read(len(target))
        target[: len(data)] = data
        self.given += len(data)
        return len(data)


class Expanded:
    """The contents of a compressed stream, refused if they grow beyond all reason."""

    def __init__(self, name: str, head: bytes, rest: Readable) -> None:
        module = next(module for mark, module in OPENERS.items() if head.startswith(mark))
        self.name, self.packed, self.given = name, Rejoined(head, rest), 0
        self.stream: BinaryIO = import_module(module).open(self.packed)

    def read(self, size: int, /) -> bytes:
        try:
            data = self.stream.read(size)
        except Exception as error:  # each of the four libraries has errors of its own
            raise DataError(
                f"{self.name} is damaged or cut short ({error}); copy it again"
            ) from None
        self.given += len(data)
        if self.given > FREE_BYTES + MAX_EXPANSION * self.packed.given:
            raise DataError(
                f"{self.name} expands more than {MAX_EXPANSION} times, which mail never does;"
                " if you trust it, decompress it yourself"
            )
        return data


def drain(stream: Readable) -> None:
    while stream.read(1 << 20):
        pass


def without_suffix(path: str) -> str:
    return path.rpartition(".")[0] if path.lower().endswith(SUFFIXES) else path
