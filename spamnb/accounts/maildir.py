"""A Maildir account: what each folder is for, and which mail each file holds."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from spamnb.errors import MissingError, UsageError
from spamnb.message import HAM, SPAM, Message
from spamnb.parallel import batches, in_parallel
from spamnb.sources import maildir, roles
from spamnb.sources.reader import Reader
from spamnb.store.accounts import Glance
from spamnb.text.identity import arrival_of
from spamnb.text.reading import identified


class Folder(NamedTuple):
    name: str
    path: str
    role: str


def folders_of(
    account: str, junk: Sequence[str] = (), excluded: Sequence[str] = ()
) -> list[Folder]:
    if not os.path.isdir(account):
        raise MissingError(f"{account} is not a folder; name the top of a Maildir account")
    paths = maildir.folders(account)
    if not paths:
        raise UsageError(f"{account} holds no Maildir; name a folder that has cur/ and new/ in it")
    names = ", ".join(paths)
    for given in (*junk, *excluded):
        if not any(roles.is_within(name, given) for name in paths):
            raise UsageError(f"{account} has no folder {given!r}; it has: {names}")
    return [
        Folder(name, path, roles.role_of(name, junk, excluded) or HAM)
        for name, path in paths.items()
    ]


def messages_at(reader: Reader, files: Iterable[tuple[str, str | None]]) -> Iterator[Message]:
    """The mail in each file, under the label beside it. A file that has gone gives none."""
    for path, label in files:
        yield from reader.file(path, label, is_named=False)


def glances_at(reader: Reader, paths: Iterable[str]) -> Iterator[tuple[str, Glance]]:
    messages = messages_at(reader, ((path, None) for path in paths))
    for batch in in_parallel(glance_at, batches(messages)):
        yield from batch


def glance_at(batch: Sequence[Message]) -> list[tuple[str, Glance]]:
    glances = []
    for message in batch:
        mail, identity, _ = identified(message)
        is_marked = mail.header("x-spamnb").startswith(SPAM)
        glances.append((message.source, Glance(identity, is_marked, arrival_of(mail))))
    return glances
