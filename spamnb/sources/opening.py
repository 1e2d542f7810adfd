"""Find the file that a name means, and open or list it, with its owner's rights if root asks."""

import os
import re
import stat
import sys
from typing import NamedTuple

from spamnb.acting import ROOT, User
from spamnb.rights import open_as_owner, user_along

STDIN = "-"
SMALL_BYTES = 1 << 20
ESCAPE = r"\\(?:[tnr]|x[0-9a-f]{2}|u[0-9a-f]{4}|U000[0-9a-f]{5}|U0010[0-9a-f]{4})"


class Address(NamedTuple):
    path: str
    number: int | None = None  # of one message in the file, or of one line


def address_of(source: str) -> Address:
    """Read a source as commands print it: `junk.mbox:2`, with escapes for what cannot be shown.

    A file that really has the name comes first.
    """
    path, _, number = source.rpartition(":")
    has_number = bool(path) and number.isascii() and number.isdecimal() and len(number) < 20
    if not (has_number or "\\" in source):
        return Address(source)
    meanings = [Address(source), *([Address(path, int(number))] if has_number else [])]
    meanings += [meaning._replace(path=unescaped(meaning.path)) for meaning in meanings]
    return next((m for m in meanings if m.path == STDIN or os.path.lexists(m.path)), meanings[0])


def unescaped(name: str) -> str:
    """The reverse of `printable`."""
    return re.sub(ESCAPE, lambda escape: escape[0].encode().decode("unicode-escape"), name)


def owner_of_list(path: str) -> User:
    """The user who chose the paths in an index or a list. See `rights.check_listed`."""
    return ROOT if path == STDIN else user_along(path)


class InFolder(NamedTuple):
    """One name in a folder. A link counts as what it leads to."""

    name: str
    is_file: bool
    is_folder: bool
    inode: int


def listing(folder: str) -> list[InFolder]:
    """In name order."""
    descriptor = open_as_owner(folder, os.O_DIRECTORY)
    try:
        with os.scandir(descriptor) as entries:
            return sorted(map(in_folder, entries), key=lambda entry: entry.name)
    finally:
        os.close(descriptor)


def in_folder(entry: os.DirEntry[str]) -> InFolder:
    try:
        return InFolder(entry.name, entry.is_file(), entry.is_dir(), entry.inode())
    except OSError:  # a link that cannot be followed; opening it will say why
        return InFolder(entry.name, True, False, entry.inode())


class OpenFolder:
    """A folder held open, so that root need not check the whole path again for each file."""

    descriptor = -1

    def __init__(self, path: str) -> None:
        self.descriptor = open_as_owner(path or ".", os.O_DIRECTORY)
        self.uid = user_along(path or ".").uid

    def __del__(self) -> None:
        if self.descriptor >= 0 and not sys.is_finalizing():
            os.close(self.descriptor)

    def small_file(self, name: str) -> bytes | None:
        """The whole of a small plain file that is its folder's owner's. None for anything else."""
        try:
            file = os.open(name, os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self.descriptor)
        except OSError:
            return None
        try:
            status = os.fstat(file)
            size = status.st_size
            if size > SMALL_BYTES or not stat.S_ISREG(status.st_mode):
                return None
            if self.uid not in (0, status.st_uid):
                return None
            data = os.read(file, size + 1)
            return data if len(data) == size else None
        finally:
            os.close(file)
