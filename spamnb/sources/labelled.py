"""The sources of one training or evaluation, with their labels."""

import io
import os
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from spamnb.charsets import decode
from spamnb.errors import UsageError
from spamnb.message import HAM, SPAM, ColumnChoice, Message
from spamnb.sources import files, maildir, takeout
from spamnb.sources.compressed import Readable, Rejoined
from spamnb.sources.files import STDIN, holds_mail, open_bytes, start_reading
from spamnb.sources.not_mail import container_advice, is_table, is_table_name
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
    columns: ColumnChoice = ColumnChoice()
    junk: Sequence[str] = ()
    excluded: Sequence[str] = ()

    def read_all(self, chosen: Sequence[Source]) -> Iterator[Item]:
        """Labelled messages, and tables with the label that they were given under."""
        real = {os.path.realpath(path) for path, _ in self.sources if path != STDIN}
        for path, label in dict.fromkeys(chosen):
            with self.reader.going_on():
                yield from self.read(path, label, real)

    def read(self, path: str, label: str | None, real: set[str]) -> Iterator[Item]:
        if label is None and path != STDIN and os.path.isdir(path):
            yield from self.labelled_folder(path, real)
        elif label is None or is_table(path, self.columns.names):
            with open_bytes(path) as file:
                yield from self.file(path, label, *start_reading(path, file))
        else:
            messages = self.reader.messages(path, label, real)
            yield from (
                takeout.without_junk(path, messages, self.reader.note) if label == HAM else messages
            )

    def file(self, path: str, label: str | None, head: bytes, rest: Readable) -> Iterator[Item]:
        if (advice := container_advice(head)) and not is_table_name(path):
            raise files.NotMailError(f"{path} {advice}")
        if not head.strip() and not is_table_name(path):
            self.reader.note(f"{path} is empty: it holds no messages")
        elif holds_mail(head) and not is_table_name(path):
            messages = filter(None, files.messages_from(path, head, rest, label, is_named=True))
            if label is None and b"\nX-Gmail-Labels:" not in head:
                raise unlabelled(path)
            if label is None:
                yield from takeout.labelled(
                    path, messages, self.junk, self.excluded, self.reader.note
                )
            else:
                yield from messages
        elif label is None and not is_table(path, self.columns.names) and is_index(path, head):
            yield from self.indexed(path, io.BufferedReader(Rejoined(head, rest)).read())
        else:
            yield TableFile(path, head, rest, label)

    def indexed(self, path: str, data: bytes) -> Iterator[Message]:
        for label, target in index_rows(path, data):
            yield from self.reader.messages(
                target, label.lower() if label.lower() in (SPAM, HAM) else label
            )

    def labelled_folder(self, folder: str, real: set[str]) -> Iterator[Message]:
        inside = {name.lower(): os.path.join(folder, name) for name in sorted(os.listdir(folder))}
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
            raise files.NotMailError(
                f"{path}, line {number}: expected LABEL PATH; correct the line"
            )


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
