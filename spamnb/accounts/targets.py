"""The folders that `sort` moves mail to: finding them, and taking them for that purpose."""

import os
from collections.abc import Callable, Sequence

from spamnb.accounts.account import Account, Folder
from spamnb.accounts.look import Look
from spamnb.accounts.memory import KnownFolder
from spamnb.accounts.reading import identify_copies
from spamnb.accounts.rules import UNSURE
from spamnb.errors import MissingError, UsageError
from spamnb.message import HAM
from spamnb.sources import maildir, roles


def junk_folder(
    account: Account, folders: list[Folder], to: str | None, named: Sequence[str]
) -> Folder:
    """`named` are the names that were given with --junk."""
    junk = folder_called(account, folders, to) if to else only_junk_folder(account, folders, named)
    if junk.address == account.inbox:
        raise UsageError(f"{junk.address} is the junk folder itself; name the inbox")
    return junk


def only_junk_folder(account: Account, folders: list[Folder], named: Sequence[str]) -> Folder:
    found = [folder for folder in folders if folder.role == roles.JUNK]
    for preferred in (
        [own for own in found if any(roles.is_called(own.name, name) for name in named)],
        [own for own in found if own.is_marked],
    ):
        found = preferred or found
    return only_one(account, folders, found, "junk folder", "--to")


def folder_called(account: Account, folders: list[Folder], name: str) -> Folder:
    """By its path, its exact name, or the end of its name."""
    path = "" if account.is_remote else os.path.realpath(name)
    found = (
        [folder for folder in folders if folder.name == name]
        or [folder for folder in folders if folder.address == path]
        or [folder for folder in folders if roles.is_called(folder.name, name)]
    )
    return only_one(account, folders, found, f"folder {name!r}", "its full name")


def only_one(
    account: Account, folders: list[Folder], found: list[Folder], wanted: str, fix: str
) -> Folder:
    if len(found) == 1:
        return found[0]
    names = ", ".join(folder.name for folder in found or folders)
    if found:
        raise UsageError(
            f"{account.address} has more than one {wanted}: {names}; choose with {fix}"
        )
    raise MissingError(
        f"{account.address} has no {wanted} among: {names}; create it, or name another with"
        " --to or --unsure-to"
    )


def claim_for_junk(look: Look, junk: Folder, note: Callable[[str], None]) -> None:
    """An empty folder becomes junk. One in use does not: a slip must not relabel its ham."""
    if look.role_of(junk.address) == HAM:
        if junk.name.upper() == maildir.INBOX or look.account.entries(junk):
            note(
                f"{junk.address} is in use for other mail, so `train` takes it for a ham folder;"
                " if it is for junk, give that command --junk"
            )
        else:
            claim(look, junk, roles.JUNK)


def claim_for_unsure(look: Look, folder: Folder, junk: Folder) -> str:
    role = look.role_of(folder.address)
    if role == UNSURE:
        return folder.address
    is_taken = folder.address in (junk.address, look.account.inbox) or role != HAM
    if not is_taken and folder.name.upper() != maildir.INBOX:
        # A look of its own, since in this one the target must not be listed before the move.
        trial = Look(look.store, look.account, list(look.folders.values()))
        trial.list_folders([folder.address])
        identify_copies(trial, trial.unparsed_in(folder.address))
        copies = trial.listed[folder.address]
        if not any(own.identity in look.standings or trial.facts(own).is_read for own in copies):
            claim(look, folder, UNSURE)
            return folder.address
    raise UsageError(
        f"{folder.name} holds read or learned mail, or has another use, and the folder for unsure"
        " mail is never learned from; create a new folder for --unsure-to"
    )


def claim(look: Look, folder: Folder, purpose: str) -> None:
    look.folders[folder.address] = folder._replace(role=purpose)
    look.claimed.append(folder.address)
    known = look.known.get(folder.address, KnownFolder())
    look.note_folder(folder.address, known._replace(role=purpose, purpose=purpose))
