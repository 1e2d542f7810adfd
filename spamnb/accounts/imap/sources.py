"""IMAP folders and single mails as sources, such as `imaps://me@example.com/Junk`."""

from collections.abc import Iterator

from spamnb.accounts.account import Login
from spamnb.accounts.imap.account import Server
from spamnb.accounts.imap.address import parse_address
from spamnb.errors import MissingError, TryAgainError, UsageError
from spamnb.message import Message
from spamnb.sources.reader import Reader


class ServerSources:
    """One connection for each account, however many of its mails are named."""

    def __init__(self, login: Login, reader: Reader) -> None:
        self.login, self.reader = login, reader
        self.servers: dict[str, Server] = {}

    def messages(self, source: str, label: str | None) -> Iterator[Message]:
        address = parse_address(source)
        if not address.folder:
            raise UsageError(
                f"{address.account} is a whole account; name a folder, as in"
                f" {address.account}/INBOX, or learn it all with `spamnb train --imap`"
            )
        if address.account not in self.servers:
            self.servers[address.account] = Server(address, self.login, self.reader, None)
        try:
            yield from self.read(self.servers[address.account], address.folder, address.key, label)
        except MissingError as error:
            self.reader.failed(error)

    def read(self, server: Server, name: str, key: bytes, label: str | None) -> Iterator[Message]:
        folder, count = server.folder_called(name), 0
        entries = [entry for entry in server.entries(folder) if key in (b"", entry.key)]
        if key and not entries:
            raise MissingError(
                f"there is no {folder.address}:{key.decode()}; it has been moved or deleted, and"
                " `spamnb classify` on a folder prints the addresses of its mail"
            )
        if not entries:
            self.reader.note(f"{folder.address} is empty: it holds no messages")
        for fetched in server.fetch(folder, entries):
            count += 1
            yield fetched.message._replace(label=label)
        if server.is_at_limit and count < len(entries):
            self.reader.failed(
                TryAgainError(
                    f"only {count:,} of the {len(entries):,} mails in {folder.address} were read;"
                    " `spamnb train --imap` can learn a large account over several days"
                )
            )

    def close(self) -> None:
        for server in self.servers.values():
            server.close()
