"""From what the user typed, to an account. IMAP is imported only if it is needed."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from spamnb.accounts.account import Account, Login
from spamnb.accounts.maildir import Maildir
from spamnb.errors import UsageError
from spamnb.message import is_imap
from spamnb.sources import maildir
from spamnb.sources.reader import Reader

if TYPE_CHECKING:
    from spamnb.accounts.imap.account import Server
    from spamnb.accounts.imap.sources import ServerSources


@contextmanager
def open_account(
    address: str,
    reader: Reader,
    login: Login,
    model: str | None = None,
    others: Sequence[str] = (),
    to_sort: bool = False,
) -> Iterator[Account]:
    """It may ask for a password, so the caller should hold no lock.

    Downloads are counted beside the `model`. `others` are folders that mail will be moved to, which
    may be Maildirs outside the account. With `to_sort`, the address may also be that of the one
    folder to sort.
    """
    if is_imap(address):
        with open_server(address, reader, login, model, to_sort) as server:
            yield server
        return
    others = [path for path in others if maildir.is_maildir(path)]
    yield (
        Maildir.around(address, reader, others) if to_sort else Maildir(address, reader, "", others)
    )


@contextmanager
def open_server(
    text: str, reader: Reader, login: Login, model: str | None, to_sort: bool = False
) -> Iterator["Server"]:
    from spamnb.accounts.imap.account import Server
    from spamnb.accounts.imap.address import parse_address

    address = parse_address(text)
    if address.key or (address.folder and not to_sort):
        raise UsageError(
            f"{text} is only a part of an account; name all of it, as {address.account},"
            " or give that part to --spam or --ham"
        )
    with closing(Server(address, login, reader, model)) as server:
        if address.folder:
            server.inbox = server.folder_called(address.folder).address
        yield server


@contextmanager
def reading_servers(reader: Reader, login: Login) -> Iterator[None]:
    """Meanwhile, the reader takes the addresses of IMAP folders and mails as sources."""
    with ExitStack() as held:

        @cache
        def sources() -> "ServerSources":
            from spamnb.accounts.imap.sources import ServerSources

            return held.enter_context(closing(ServerSources(login, reader)))

        reader.from_server = lambda source, label: sources().messages(source, label)
        yield
