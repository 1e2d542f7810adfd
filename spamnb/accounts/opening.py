"""From what the user typed, to an account."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from spamnb.accounts.account import Account
from spamnb.accounts.maildir import Maildir
from spamnb.sources import maildir
from spamnb.sources.reader import Reader


class Login(NamedTuple):
    """How to get the password of an IMAP account."""

    password_command: str | None = None
    oauth: bool = False


@contextmanager
def open_account(
    address: str, reader: Reader, login: Login, others: Sequence[str] = (), to_sort: bool = False
) -> Iterator[Account]:
    """`others` are folders that mail will be moved to, which may be Maildirs outside the account.

    With `to_sort`, the address may also be that of the one folder to sort.
    """
    others = [path for path in others if maildir.is_maildir(path)]
    yield (
        Maildir.around(address, reader, others) if to_sort else Maildir(address, reader, "", others)
    )
