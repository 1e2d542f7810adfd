"""Keep a mail's keywords when it moves between Maildirs.

Dovecot writes a keyword as a small letter in the file's name, and each folder has its own list of
what the letters mean. So a move must change the letters, and may have to add to the new list.
"""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from string import ascii_lowercase

from spamnb.errors import TryAgainError
from spamnb.rights import rights_along
from spamnb.sources import maildir

PATIENCE_SECONDS = 2


def name_in(target: str, source: str, name: str) -> str:
    """A file's name, with the letters that its keywords have in the folder that it moves to.

    If neither folder has a list, the letters are another program's, and stay.
    """
    flags = maildir.split_name(name)[1]
    if not any(map(str.islower, flags)):
        return name
    old, new = maildir.keywords(source), maildir.keywords(target)
    if not (old or new):
        return name
    words = [old[flag] for flag in flags if flag in old]
    if lacking(new, words):
        new = add_keywords(target, words)
    wanted = set(map(str.lower, words))
    letters = [letter for letter, word in new.items() if word.lower() in wanted]
    return name.removesuffix(flags) + "".join(sorted([*filter(str.isupper, flags), *letters]))


def lacking(meanings: dict[str, str], words: list[str]) -> list[str]:
    known = {word.lower() for word in meanings.values()}
    return [word for word in words if word.lower() not in known]


def add_keywords(folder: str, words: list[str]) -> dict[str, str]:
    """As Dovecot does it: under its lock, and by a rename. Returns the new list."""
    path = os.path.join(folder, "dovecot-keywords")
    with rights_along(folder), dovecots_lock(folder):
        meanings = maildir.keywords(folder)
        free = [letter for letter in ascii_lowercase if letter not in meanings]
        meanings |= zip(free, lacking(meanings, words), strict=False)
        with open(f"{path}.lock", "w", encoding="utf-8") as file:
            os.fchmod(file.fileno(), os.stat(folder).st_mode & 0o666)
            for letter, word in sorted(meanings.items()):
                file.write(f"{ascii_lowercase.index(letter)} {word}\n")
        # Dovecot reads the list again only if its time has changed, in whole seconds.
        changed = max(time.time(), os.path.getmtime(path) + 1 if os.path.exists(path) else 0)
        os.utime(file.name, (changed, changed))
        os.rename(file.name, path)
    return meanings


@contextmanager
def dovecots_lock(folder: str) -> Iterator[None]:
    """It names this process, so that Dovecot can break it after a crash."""
    path = os.path.join(folder, "dovecot-uidlist.lock")
    deadline = time.monotonic() + PATIENCE_SECONDS
    while os.path.lexists(path) and time.monotonic() < deadline:
        time.sleep(0.02)
    if os.path.lexists(path):
        raise TryAgainError(f"{folder} is locked; try again, or remove {path} if Dovecot is down")
    with open(path, "x", encoding="utf-8") as file:
        try:
            print(f"{os.getpid()}:{socket.gethostname()}", end="", file=file, flush=True)
            yield
        finally:
            os.unlink(path)
