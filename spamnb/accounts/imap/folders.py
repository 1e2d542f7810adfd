"""An account's folders, and what each is for: by the user's word, SPECIAL-USE, then its name."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from imapclient import imap_utf7
from imapclient.response_parser import parse_response

from spamnb.accounts.account import Folder
from spamnb.accounts.imap.address import Address
from spamnb.accounts.imap.connection import Connection, Reply
from spamnb.errors import TryAgainError
from spamnb.message import HAM
from spamnb.sources import roles

INBOX = "INBOX"
VIEW, SHARED = "a view of other folders", "shared"  # two more roles that teach nothing
SPECIAL_USES = {
    b"\\junk": roles.JUNK,
    b"\\trash": roles.TRASH,
    b"\\drafts": roles.DRAFTS,
    b"\\sent": roles.SENT,
    b"\\all": roles.ALL,
    b"\\archive": HAM,
    b"\\flagged": VIEW,
    b"\\important": VIEW,
}
HOLDS_NO_MAIL = {b"\\noselect", b"\\nonexistent"}


class ServerFolder(NamedTuple):
    name: str  # with "/" between levels
    address: str
    quoted: bytes  # as commands name it
    special_use: str  # the role that the server gives it, if any


def server_folders(connection: Connection, address: Address) -> dict[str, ServerFolder]:
    """By address, with the inbox first."""
    can_ask_for_uses = {b"SPECIAL-USE", b"LIST-EXTENDED"} <= set(connection.capabilities)
    listed, *namespaces = connection.ask(
        b'LIST "" "*"' + b" RETURN (SPECIAL-USE)" * can_ask_for_uses,
        *([b"NAMESPACE"] if b"NAMESPACE" in connection.capabilities else []),
    )
    if not listed.is_ok:
        raise TryAgainError(f"{address.host} lists no folders ({listed.words}); try again later")
    of_others = tuple(
        prefix
        for reply in namespaces
        for _, others, public in parsed(reply, b"* NAMESPACE ")
        for prefix, *_ in (*(others or ()), *(public or ()))
        if prefix
    )
    inbox = ServerFolder(INBOX, address.of_folder([INBOX]), b"INBOX", HAM)
    found = {inbox.address: inbox}
    for attributes, separator, given, *_ in parsed(listed, b"* LIST "):
        raw = given if isinstance(given, bytes) else b"%d" % given  # as a folder "2026" is parsed
        marks = {attribute.lower() for attribute in attributes}
        if marks & HOLDS_NO_MAIL or raw.upper() == b"INBOX" or b"\n" in raw or b"\r" in raw:
            continue
        levels = [decoded(level) for level in (raw.split(separator) if separator else [raw])]
        use = next((role for mark, role in SPECIAL_USES.items() if mark in marks), "")
        folder = ServerFolder(
            name="/".join(levels),
            address=address.of_folder(levels),
            quoted=b'"%b"' % raw.replace(b"\\", b"\\\\").replace(b'"', b'\\"'),
            special_use=SHARED if (raw + (separator or b"")).startswith(of_others) else use,
        )
        found[folder.address] = folder
    return found


def parsed(reply: Reply, start: bytes) -> Iterator[Any]:
    """The values in each line that starts so."""
    for text, literals in reply.lines:
        if text.upper().startswith(start):
            head, brace, tail = text[len(start) :].partition(b"}")
            yield parse_response(
                [(head + brace, literals[0]), tail] if literals else [head + brace + tail]
            )


def decoded(name: bytes) -> str:
    try:
        return str(imap_utf7.decode(name)) if name.isascii() else name.decode()
    except UnicodeError:  # a folder that was made on the server's disk can have any name
        return name.decode("latin-1")


def with_roles(
    folders: Sequence[ServerFolder], junk: Sequence[str], excluded: Sequence[str]
) -> list[Folder]:
    marked = {own.name: own.special_use for own in folders if own.special_use not in ("", HAM)}

    def role_of(folder: ServerFolder) -> str:
        by_name = roles.role_of(folder.name, junk, excluded)
        if by_name == roles.EXCLUDED or any(roles.is_called(folder.name, own) for own in junk):
            return by_name or HAM
        above = [use for name, use in marked.items() if folder.name.startswith(f"{name}/")]
        inherited = [roles.INSIDE_JUNK if use == roles.JUNK else use for use in above]
        return next(filter(None, [folder.special_use, *inherited, by_name]), HAM)

    return [
        Folder(own.name, own.address, role_of(own), is_marked=own.special_use == roles.JUNK)
        for own in folders
    ]
