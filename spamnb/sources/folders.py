"""The files in a folder: plain, MH or Maildir."""

import os
import re
from collections.abc import Callable, Iterator

from spamnb.sources import maildir

DELETED_IN_MH = re.compile(r"[,#]\d+")


class Walk:
    def __init__(
        self,
        leaves_out: Callable[[str, str], bool],
        skip: Callable[[str], None],
        fail: Callable[[OSError], None],
    ) -> None:
        """`leaves_out` gets each real path and name; `skip` gets the reason for passing a file."""
        self.leaves_out, self.skip, self.fail = leaves_out, skip, fail
        self.visited: set[str] = set()

    def files(self, folder: str, is_top: bool = True) -> Iterator[str]:
        real = os.path.realpath(folder)
        if real in self.visited:  # links can make a loop
            return
        self.visited.add(real)
        try:
            listing = sorted(os.scandir(folder), key=lambda entry: entry.name)
            if maildir.is_maildir(folder):
                yield from self.in_maildir(folder, real)
                own = (*maildir.SUBFOLDERS, "tmp")
                listing = [] if is_top else [e for e in listing if e.is_dir() and e.name not in own]
        except OSError as error:
            self.fail(error)
            return
        names = {entry.name for entry in listing}
        is_mh = ".mh_sequences" in names
        if is_mh or all(name.lstrip(",#").isdecimal() for name in names):
            listing.sort(key=lambda entry: len(entry.name))
        for entry in listing:
            name = entry.name
            if self.leaves_out(f"{real}/{name}", name):
                continue
            if entry.is_dir():
                is_apples = name == "Attachments" and "Messages" in names
                if not (is_mh or is_apples) and (name[0] != "." or maildir.is_maildir(entry.path)):
                    yield from self.files(entry.path, is_top=False)
            elif DELETED_IN_MH.fullmatch(name):
                self.skip("deleted")
            elif name[0] == "." or not entry.is_file() or (is_mh and not name.isdecimal()):
                self.skip("not mail")
            else:
                yield entry.path

    def in_maildir(self, folder: str, real: str) -> Iterator[str]:
        inside = len(os.path.join(folder, ""))
        for entry in maildir.entries(folder):
            path = f"{real}/{entry.path[inside:]}"
            if "T" in entry.flags:
                self.skip("deleted")
            elif not (self.leaves_out(path, "") or self.leaves_out(path.rpartition("/")[0], "")):
                yield entry.path
