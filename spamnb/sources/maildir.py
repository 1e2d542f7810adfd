"""Maildirs: their files, their flags, and the folders of an account."""

import os
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from spamnb.rights import open_as_owner
from spamnb.sources.not_mail import FROM_DOVECOT, ClosedStoreError
from spamnb.sources.opening import listing
from spamnb.sources.roles import is_dotted, role_of
from spamnb.sources.store_headers import MOZILLA_FLAGS, mozilla_status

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


def split_name(file_name: str) -> tuple[str, str]:
    flags = FLAGS.search(file_name)
    return (file_name[: flags.start()], flags[1]) if flags else (file_name, "")


def entries(folder: str) -> list[Entry]:
    """In name order, with the trashed ones."""
    found = {}
    for subfolder in SUBFOLDERS:
        inside = os.path.join(folder, subfolder, "")
        with suppress(FileNotFoundError):
            for file_name, is_file, is_folder, inode in listing(inside):
                if is_file and file_name[0] != ".":
                    name, flags = split_name(file_name)
                    found[name, inode] = Entry(name, flags, inside + file_name, inode)
                elif is_folder and re.fullmatch("[0-9a-f]{2}", file_name):
                    found |= {(e.name, e.inode): e for e in in_evolutions_cache(inside + file_name)}
    in_order = sorted(found.values())
    if is_thunderbirds(folder):
        return [e if e.flags else e._replace(flags=thunderbird_flags(e.path)) for e in in_order]
    return in_order


def in_evolutions_cache(bucket: str) -> list[Entry]:
    """Evolution spreads the mail that it has fetched over `cur/00` to `cur/3f`, without flags."""
    return [Entry(f.name, "S", f"{bucket}/{f.name}", f.inode) for f in listing(bucket) if f.is_file]


def is_thunderbirds(folder: str) -> bool:
    """Thunderbird has no `new`, names its files `NAME.eml`, and may have an index beside them."""
    if os.path.isdir(os.path.join(folder, "new")) or not os.path.isdir(f"{folder}/cur"):
        return False
    has_index = os.path.isfile(f"{os.path.abspath(folder)}.msf")
    return has_index or any(file.name.endswith(".eml") for file in listing(f"{folder}/cur"))


def thunderbird_flags(path: str) -> str:
    """Mail of an IMAP account has its flags only in the index, and is taken as read."""
    try:
        with open(path, "rb", 0, opener=open_as_owner) as file:
            status = mozilla_status(file.read(1 << 12))
    except OSError:  # whoever reads the mail will report it
        return ""
    if status is None:
        return "S"
    return "".join(flag for flag, bits in MOZILLA_FLAGS.items() if status & bits)


def keywords(folder: str) -> dict[str, str]:
    """What each small letter among the flags means in this folder, such as {"a": "$Junk"}."""
    try:
        with open(os.path.join(folder, "dovecot-keywords"), "rb", opener=open_as_owner) as file:
            text = file.read(1 << 16).decode(errors="replace")
    except FileNotFoundError:
        return {}
    lines = re.findall(r"(?m)^([0-9]{1,2}) (\S+)", text)
    return {chr(ord("a") + int(number)): name for number, name in lines if int(number) < 26}


def renamed(path: str) -> str:
    """Where a mail client has moved a file within its Maildir, or else the path as it was."""
    if not owning(os.path.dirname(path)):
        return path
    name = split_name(os.path.basename(path))[0]
    current = os.path.join(os.path.dirname(os.path.dirname(path)), "cur")
    with suppress(FileNotFoundError):
        for file in listing(current):
            if file.name.startswith(name) and split_name(file.name)[0] == name:
                return os.path.join(current, file.name)
    return path


def folders(account: str) -> dict[str, str]:
    """Each folder's path by its name, with "/" between levels, in any layout.

    If two folders have one name, as `.Junk` and `Junk` do, the second is called `./Junk`. A folder
    that links give several names is listed once, by a name that says what it is for.
    """
    chosen: dict[str, tuple[str, str]] = {}
    for path in maildirs_below(account):
        name, real = folder_name(os.path.relpath(path, account)), os.path.realpath(path)
        known = chosen.get(real, ("",))[0]
        if not known or (known != INBOX and role_of(name) and not role_of(known)):
            chosen[real] = name, path
    found: dict[str, str] = {}
    for name, path in sorted(chosen.values(), key=lambda pair: pair[1].split(os.sep)):
        while name in found:
            name = f"./{name}"
        found[name] = path
    return found


def folder_name(relative_path: str) -> str:
    """Maildir++ and offlineimap part levels by dots, Thunderbird by folders named `NAME.sbd`."""
    levels = [level.removesuffix(".sbd") for level in relative_path.split(os.sep)]
    is_flat = len(levels) == 1
    names = [name.replace(".", "/") if is_flat or is_dotted(name) else name for name in levels]
    return from_modified_utf7("/".join(name.strip("/") for name in names)) or INBOX


def maildirs_below(top: str) -> Iterator[str]:
    """Every path to a Maildir, the top included. Those through links come last."""
    real_top = os.path.join(os.path.realpath(top), "")
    waiting, visited = deque([top]), set()
    while waiting:
        folder = waiting.popleft()
        real = os.path.join(os.path.realpath(folder), "")
        if real_top.startswith(real) and folder != top:  # a link upwards leads to other accounts
            continue
        if has_mail := is_maildir(folder):
            yield folder
        if real not in visited:
            visited.add(real)
            own = (*SUBFOLDERS, "tmp", "lost+found") if has_mail else ("lost+found",)
            for entry in listing(folder):
                if entry.name == "dbox-Mails":
                    raise ClosedStoreError(f"{folder} is in Dovecot's dbox format; {FROM_DOVECOT}")
                if entry.is_folder and entry.name not in own:
                    path = os.path.join(folder, entry.name)
                    (waiting.append if os.path.islink(path) else waiting.appendleft)(path)


def from_modified_utf7(name: str) -> str:
    """IMAP's spelling of folder names (RFC 3501, 5.1.3)."""

    def decoded(run: re.Match[str]) -> str:
        return (
            f"+{run[1].replace(',', '/')}-".encode().decode("utf-7", "replace") if run[1] else "&"
        )

    return re.sub(r"&([A-Za-z0-9+,]*)-", decoded, name)
