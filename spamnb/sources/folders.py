"""Find the files of mail in a folder and below it: plain, Maildir, MH, Cyrus or Apple Mail."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator

from spamnb.message import HAM, SPAM
from spamnb.sources import maildir, roles
from spamnb.sources.opening import listing

DELETED_IN_MH = re.compile(r"[,#]\d+")
MH_MARK, CYRUS_MARK = ".mh_sequences", "cyrus.header"


def has_one_mail_a_file(folder: str) -> bool:
    has_mark = any(os.path.exists(os.path.join(folder, mark)) for mark in (MH_MARK, CYRUS_MARK))
    return has_mark or bool(maildir.owning(os.path.abspath(folder)))


class Walk:
    """One source's folders. What it passes over is counted in `skipped`, by the reason."""

    def __init__(
        self,
        label: str | None,
        others: Collection[str],
        skipped: Counter[str],
        note: Callable[[str], None],
        fail: Callable[[OSError], None],
    ) -> None:
        self.label, self.others = label, others
        self.skipped, self.note, self.fail = skipped, note, fail
        self.visited: set[str] = set()
        self.has_met_others = False

    def files(self, folder: str, is_top: bool = True) -> Iterator[str]:
        real, inside = os.path.realpath(folder), os.path.join(folder, "")
        if real in self.visited:  # links can make a loop
            return
        self.visited.add(real)
        try:
            entries = listing(folder)
            if maildir.is_maildir(folder):
                yield from self.in_maildir(folder, real)
                own = (*maildir.SUBFOLDERS, "tmp")
                entries = [e for e in entries if e.is_folder and e.name not in own and not is_top]
        except OSError as error:
            self.fail(error)
            return
        names = {entry.name for entry in entries}
        is_mh = MH_MARK in names
        if is_mh or CYRUS_MARK in names or all(name.lstrip(",#").isdecimal() for name in names):
            entries.sort(key=lambda entry: len(entry.name))  # so 2 comes before 10
        for name, is_file, is_folder, _ in entries:
            path = inside + name
            if self.is_other_source(f"{real}/{name}") or self.belies_label(real, name):
                continue
            if is_folder:
                is_apples = name == "Attachments" and "Messages" in names
                if not (is_mh or is_apples) and (name[0] != "." or maildir.is_maildir(path)):
                    yield from self.files(path, is_top=False)
            elif name[0] in ",#" and DELETED_IN_MH.fullmatch(name):
                self.skipped["deleted"] += 1
            elif name[0] == "." or not is_file or (is_mh and not name.isdecimal()):
                self.skipped["not mail"] += 1
            else:
                yield path

    def in_maildir(self, folder: str, real: str) -> Iterator[str]:
        start = len(os.path.join(folder, ""))
        has_others = any(other.startswith(f"{real}/") for other in self.others)
        for entry in maildir.entries(folder):
            if "T" in entry.flags:
                self.skipped["deleted"] += 1
            elif not has_others:
                yield entry.path
            else:
                path = f"{real}/{entry.path[start:]}"
                if not (self.is_other_source(path) or self.is_other_source(os.path.dirname(path))):
                    yield entry.path

    def is_other_source(self, real: str) -> bool:
        self.has_met_others |= real in self.others
        return real in self.others

    def belies_label(self, folder: str, name: str) -> bool:
        """Whether a name below the source says that it is not what the source's label says."""
        if name[0].isdigit() or self.label not in (SPAM, HAM) or name.endswith(".eml"):
            return False
        if self.label == SPAM:
            role = HAM if name.lower() == HAM else None
        else:
            role = roles.role_of_file(maildir.from_modified_utf7(name))
        if is_other := role in (HAM, roles.JUNK, roles.INSIDE_JUNK, roles.TRASH):
            self.note(f"left out {folder}/{name}: its name says {role}, not {self.label}")
        return is_other
