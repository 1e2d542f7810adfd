"""Open files and list folders, with their owner's rights when root asks."""

import os
from typing import NamedTuple

from spamnb.acting import ROOT, User
from spamnb.rights import open_as_owner


class Listed(NamedTuple):
    """One name in a folder. A link counts as what it leads to."""

    name: str
    is_file: bool
    is_folder: bool
    inode: int


def listing(folder: str, asker: User = ROOT) -> list[Listed]:
    """In name order."""
    descriptor = open_as_owner(folder, os.O_DIRECTORY, asker)
    try:
        with os.scandir(descriptor) as entries:
            return sorted(map(listed, entries))
    finally:
        os.close(descriptor)


def listed(entry: os.DirEntry[str]) -> Listed:
    try:
        return Listed(entry.name, entry.is_file(), entry.is_dir(), entry.inode())
    except OSError:  # a link that cannot be followed; opening it will say why
        return Listed(entry.name, True, False, entry.inode())
