"""Maildirs: their files, their flags, and the folders of an account."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

# mbsync may use ";" and offlineimap "!" where the file system forbids ":".
FLAGS = re.compile(r"[:;!]2,([A-Za-z]*)$")
SUBFOLDERS = ("new", "cur")  # in this order, a file that moves on meanwhile is still seen
INBOX = "INBOX"


class Entry(NamedTuple):
    name: str  # without the flags: it lasts as long as the file stays in its folder
    flags: str
    path: str
    inode: int


def is_maildir(path: str) -> bool:
    present = [os.path.isdir(os.path.join(path, name)) for name in ("cur", "new", "tmp")]
    return present[0] or all(present[1:])


def owning(subfolder: str) -> str | None:
    """The real path of the Maildir whose `cur` or `new` this is."""
    folder, name = os.path.split(subfolder)
    return os.path.realpath(folder) if name in SUBFOLDERS and is_maildir(folder) else None


def holds(path: str) -> bool:
    folder = path.rpartition("/")[0]
    return folder.endswith(SUBFOLDERS) and bool(owning(folder))


def split_name(file_name: str) -> tuple[str, str]:
    flags = FLAGS.search(file_name)
    return (file_name[: flags.start()], flags[1]) if flags else (file_name, "")


def entries(folder: str) -> list[Entry]:
    """In name order, with the trashed ones."""
    found = {}
    for subfolder in SUBFOLDERS:
        with suppress(FileNotFoundError), os.scandir(os.path.join(folder, subfolder)) as files:
            for file in files:
                if not file.name.startswith(".") and file.is_file():
                    entry = Entry(*split_name(file.name), file.path, file.inode())
                    found[entry.name, entry.inode] = entry
    return sorted(found.values())


def renamed(path: str) -> str:
    """Where a mail client has moved a file within its Maildir, or else the path as it was."""
    if not holds(path):
        return path
    name = split_name(os.path.basename(path))[0]
    current = os.path.join(os.path.dirname(os.path.dirname(path)), "cur")
    with suppress(FileNotFoundError):
        for file_name in os.listdir(current):
            if file_name.startswith(name) and split_name(file_name)[0] == name:
                return os.path.join(current, file_name)
    return path


def folders(account: str) -> dict[str, str]:
    """Each folder's path by its name, for Maildir++ and for nested layouts."""
    found = {}
    for path in nested(account):
        levels = os.path.relpath(path, account).split(os.sep)
        names = [level[1:].replace(".", "/") if level[0] == "." else level for level in levels]
        name = from_modified_utf7("/".join(names)) or INBOX
        found[name if name not in found else os.path.relpath(path, account)] = path
    return found


def nested(root: str) -> Iterator[str]:
    if is_maildir(root):
        yield root
    for entry in sorted(os.scandir(root), key=lambda entry: entry.name):
        if entry.is_dir(follow_symlinks=False) and entry.name not in (*SUBFOLDERS, "tmp"):
            yield from nested(entry.path)


def from_modified_utf7(name: str) -> str:
    """IMAP's spelling of folder names (RFC 3501, 5.1.3)."""

    def decoded(run: re.Match[str]) -> str:
        return (
            f"+{run[1].replace(',', '/')}-".encode().decode("utf-7", "replace") if run[1] else "&"
        )

    return re.sub(r"&([A-Za-z0-9+,]*)-", decoded, name)
