"""Read the sources of one training or evaluation, each under its label or with its own."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from spamnb.charsets import decode
from spamnb.errors import UsageError
from spamnb.message import HAM, SPAM, Message, is_imap
from spamnb.rights import check_listed
from spamnb.sources import files, maildir, takeout
from spamnb.sources.compressed import Readable, Rejoined
from spamnb.sources.files import holds_mail, open_bytes, start_reading
from spamnb.sources.not_mail import NotMailError, is_table, is_table_name, refuse_container
from spamnb.sources.opening import STDIN, address_of, listing, owner_of_list
from spamnb.sources.reader import Reader

INDEX_LINE = re.compile(r"(\S+)[ \t]+(\S.*)")


class TableFile(NamedTuple):
    """A table among the sources. It can be read only until the next source is asked for."""

    path: str
    head: bytes
    rest: Readable
    label: str | None


Item = Message | TableFile


class Source(NamedTuple):
    path: str
    label: str | None = None  # None if it carries its own


class Sources(NamedTuple):
    reader: Reader
    sources: Sequence[Source]  # all of them: one that lies inside another is left to itself
    column_names: Sequence[str] = ()  # with any, every file that is not mail is a table
    junk: Sequence[str] = ()
    excluded: Sequence[str] = ()

    def read_all(self, chosen: Sequence[Source]) -> Iterator[Item]:
        """Labelled messages, and tables with the label that they were given under."""
        real = {os.path.realpath(path) for path, _ in self.sources if path != STDIN}
        for path, label in dict.fromkeys(chosen):
            with self.reader.going_on():
                yield from self.read(path, label, real)

    def read(self, source: str, label: str | None, real: set[str]) -> Iterator[Item]:
        path, number = address_of(source)
        if is_imap(source):
            if label is None:  # the address is not repeated, since it may hold a password
                fix = "put --imap before an account, and --spam or --ham before a folder"
                raise UsageError(f"an IMAP address has no labels; {fix}")
            yield from self.reader.messages(source, label)
        elif label is None and path != STDIN and os.path.isdir(path):
            yield from self.labelled_folder(path, real)
        elif label is None or is_table(source, self.column_names):
            with open_bytes(path) as file:
                head, rest = start_reading(path, file)
                if number is None:
                    yield from self.file(path, label, head, rest)
                elif not holds_mail(head):
                    yield TableFile(source, head, rest, label)
                elif label is None:
                    raise unlabelled(source)
                else:
                    yield from self.reader.messages(source, label)
        else:
            messages = self.reader.messages(source, label, real)
            is_ham_store = label == HAM and number is None
            yield from (
                takeout.without_junk(path, messages, self.reader.note) if is_ham_store else messages
            )

    def file(self, path: str, label: str | None, head: bytes, rest: Readable) -> Iterator[Item]:
        """A file that may carry its own labels: a table, an index, or Gmail's export."""
        if is_table_name(path):
            yield TableFile(path, head, rest, label)
            return
        refuse_container(path, head)
        if not head.strip() and path != STDIN:
            self.reader.note(f"{path} is empty: it holds no messages")
        elif holds_mail(head) or not head.strip():
            messages = filter(None, files.messages_from(path, head, rest, label, is_named=True))
            yield from self.by_gmail_labels(path, messages) if label is None else messages
        elif label is None and not self.column_names and is_index(path, head):
            yield from self.indexed(path, io.BufferedReader(Rejoined(head, rest)).read())
        else:
            yield TableFile(path, head, rest, label)

    def by_gmail_labels(self, path: str, messages: Iterator[Message]) -> Iterator[Message]:
        first = list(islice(messages, 10))
        if all(takeout.labels_of(message.data) is None for message in first):
            raise unlabelled(path)
        return takeout.labelled(
            path, chain(first, messages), self.junk, self.excluded, self.reader.note
        )

    def indexed(self, path: str, data: bytes) -> Iterator[Message]:
        owner = owner_of_list(path)
        for label, target in index_rows(path, data):
            check_listed(address_of(target).path, path, owner)
            yield from self.reader.messages(
                target, label.lower() if label.lower() in (SPAM, HAM) else label
            )

    def labelled_folder(self, folder: str, real: set[str]) -> Iterator[Message]:
        inside = {entry.name.lower(): os.path.join(folder, entry.name) for entry in listing(folder)}
        if os.path.isfile(index := inside.get("index", "")):
            with open_bytes(index) as file:
                yield from self.indexed(index, file.read())
        elif SPAM in inside and HAM in inside:
            for label in (SPAM, HAM):
                yield from self.reader.messages(inside[label], label, real)
        else:
            raise unlabelled(folder)


def index_rows(path: str, data: bytes) -> Iterator[tuple[str, str]]:
    for number, line in enumerate(decode(data).removeprefix("\ufeff").splitlines(), 1):
        if row := INDEX_LINE.fullmatch(line.strip()):
            yield row[1], os.path.join(os.path.dirname(path), row[2])
        elif line.strip():
            raise NotMailError(f"{path}, line {number}: expected LABEL PATH; correct the line")


def is_index(path: str, head: bytes) -> bool:
    lines = decode(head[:4000]).removeprefix("\ufeff").strip().splitlines()[:20]
    targets = (row[2] for row in map(INDEX_LINE.fullmatch, map(str.strip, lines)) if row)
    is_named_so = os.path.basename(path).lower() == "index"
    return is_named_so or any(
        os.path.isfile(os.path.join(os.path.dirname(path), t)) for t in targets
    )


def unlabelled(path: str) -> UsageError:
    account = f", or a whole account with `--maildir {path}`" if maildir.is_maildir(path) else ""
    return UsageError(
        f"{path} has no labels; give it as `--spam {path}` or `--ham {path}`{account}"
    )
