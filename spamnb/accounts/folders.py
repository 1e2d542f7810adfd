"""What an account's folders are for, and which of them a scan lists."""

from collections.abc import Collection, Mapping, Sequence

from spamnb.accounts.account import Folder
from spamnb.accounts.memory import KnownFolder
from spamnb.accounts.rules import UNSURE
from spamnb.message import HAM
from spamnb.sources.roles import ALL, DRAFTS, EXCLUDED, INSIDE_JUNK, JUNK, SENT, TRASH, is_called

SIDES = {HAM: HAM, ALL: HAM, JUNK: JUNK, UNSURE: UNSURE}  # by role; other folders are on no side


def with_remembered_roles(
    folders: Sequence[Folder],
    known: Mapping[str, KnownFolder],
    junk: Sequence[str] = (),
    excluded: Sequence[str] = (),
) -> list[Folder]:
    """What --junk or --exclude said of a folder lasts until that option is given again.

    Else one run without them would learn all of a junk folder as ham. A folder that `sort` fills is
    no ham folder either, whatever its name.
    """
    lasting = {*(() if junk else (JUNK, INSIDE_JUNK)), *(() if excluded else (EXCLUDED,))}
    last = {own.name: known[own.address].role for own in folders if own.address in known}

    def role_of(folder: Folder) -> str:
        if folder.role == EXCLUDED or any(is_called(folder.name, name) for name in junk):
            return folder.role
        role = last.get(folder.name) or inherited_role(folder.name, last)
        # A new folder inside junk may be junk by its own name.
        if role in lasting and (role != INSIDE_JUNK or folder.role == HAM):
            return role
        purpose = known.get(folder.address, KnownFolder()).purpose
        return purpose if purpose and folder.role == HAM else folder.role

    return [own._replace(role=role_of(own)) for own in folders]


def inherited_role(name: str, roles: Mapping[str, str]) -> str:
    """Of a new folder, from the nearest one above it. `roles` are by name."""
    while name := name.rpartition("/")[0]:
        if role := roles.get(name):
            return INSIDE_JUNK if role == JUNK else role
    return ""


def folders_to_list(folders: Collection[Folder]) -> list[Folder]:
    """All Mail repeats the folders that are left out, so those are read in order to know it.

    It is listed first, so that a mail that arrives meanwhile is never seen there alone.
    """
    repeating = [folder for folder in folders if folder.role == ALL]
    wanted = {*SIDES, *((SENT, DRAFTS, TRASH, EXCLUDED, INSIDE_JUNK) if repeating else ())} - {ALL}
    return repeating + [folder for folder in folders if folder.role in wanted]
