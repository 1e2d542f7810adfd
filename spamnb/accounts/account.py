"""What spamnb needs of an account. A Maildir and an IMAP server each provide it."""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple, Protocol

from spamnb.errors import UsageError
from spamnb.message import HAM, SPAM, Message
from spamnb.sources import roles

# As mail programs write them, in small letters and without a leading "$".
KEYWORDS = {"junk": SPAM, "notjunk": HAM, "nonjunk": HAM}


class Login(NamedTuple):
    """How to get the password of an IMAP account."""

    password_command: str | None = None
    oauth: bool = False


class Folder(NamedTuple):
    name: str  # for people, with "/" between levels
    address: str  # a real path or a URL, which starts with the account's own and a "/"
    role: str  # HAM, or one of those in sources/roles.py
    is_marked: bool = False  # the server calls it the junk folder


class Entry(NamedTuple):
    """One mail in a folder, as a listing shows it. Deleted mail and drafts are not listed."""

    key: bytes  # stays the same as long as the mail stays in its folder
    source: str  # what to call it
    is_read: bool
    is_valued: bool  # flagged or answered
    keyword: str = ""  # SPAM or HAM, if a keyword such as $Junk says so
    is_untouched: bool = False  # it looks just as a delivery leaves it


class Fetched(NamedTuple):
    entry: Entry
    message: Message
    dated: float  # when the mail store received it: the file's time, or INTERNALDATE


class Account(Protocol):
    address: str
    inbox: str  # the address of the folder that `sort` works on
    # Fetching is then costly, so mail is learned in batches, and is not judged twice.
    is_remote: bool
    is_at_limit: bool  # this look has passed over mail, to keep to the limit on downloads

    def folders(self, junk: Sequence[str] = (), excluded: Sequence[str] = ()) -> list[Folder]:
        """`junk` and `excluded` are names that the user gave."""

    def entries(self, folder: Folder) -> list[Entry]:
        """The oldest first, as far as that is known."""

    def received_since(self, folder: Folder, moment: float) -> set[bytes] | None:
        """Keys among which all that mail is. None if only reading the mail can tell."""

    def fetch(self, folder: Folder, entries: Sequence[Entry]) -> Iterator[Fetched]:
        """In any order. Mail that has gone, or that is past a limit, is passed over."""

    def check_moving(self, target: Folder) -> None:
        """Raise if mail cannot be moved there safely."""

    def move(self, folder: Folder, entries: Sequence[Entry], target: Folder) -> dict[bytes, str]:
        """What each mail that was moved is now called, by its old key."""

    def stamp(self, address: str) -> Hashable:
        """A cheap sign of a folder's state. While it stays the same, so do the entries."""

    def wait(self, seconds: float) -> None:
        """Until the inbox may have changed, or the time is up."""


def keyword_among(names: Sequence[str]) -> str:
    """Keywords that contradict each other say nothing."""
    said = {KEYWORDS.get(name.lower().removeprefix("$"), "") for name in names} - {""}
    return said.pop() if len(said) == 1 else ""


def check_named_folders(account: str, names: Sequence[str], given: Sequence[str]) -> None:
    for one in filter(None, given):  # an empty name only ends what was remembered
        if not any(roles.is_within(name, one) for name in names):
            raise UsageError(f"{account} has no folder {one!r}; it has: {', '.join(names)}")
