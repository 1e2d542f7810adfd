"""Read the messages of any file or folder. One bad file does not stop the rest."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from spamnb.errors import DataError, MissingError, SpamnbError, from_os_error
from spamnb.message import MAX_MESSAGE_BYTES, Message, is_imap
from spamnb.sources import files, folders, maildir
from spamnb.sources.not_mail import ClosedStoreError, NotMailError
from spamnb.sources.opening import STDIN, OpenFolder, address_of

FOLDERS_HELD_OPEN = 32


def opened(folder: str) -> tuple[OpenFolder | None, bool]:
    """Also whether its store keeps one mail in each file."""
    has_one_mail_a_file = folders.has_one_mail_a_file(folder)
    try:
        return OpenFolder(folder), has_one_mail_a_file
    except OSError:  # its files may still open one by one
        return None, has_one_mail_a_file


def raise_it(error: SpamnbError) -> None:
    raise error


class Reader:
    """`note` is told what was left out, and `fail` gets each file that could not be read."""

    def __init__(
        self,
        note: Callable[[str], None] = lambda _: None,
        fail: Callable[[SpamnbError], None] = raise_it,
    ) -> None:
        self.note, self.fail = note, fail
        self.skipped: Counter[str] = Counter()
        self.failures = 0
        self.closed_folders: set[str] = set()
        # It reads an IMAP address under a label. accounts/opening.py sets it.
        self.from_server: Callable[[str, str | None], Iterator[Message]] | None = None
        self.opened = lru_cache(FOLDERS_HELD_OPEN)(opened)

    def messages(
        self, source: str, label: str | None = None, others: Collection[str] = ()
    ) -> Iterator[Message]:
        """`others` are the real paths of sources that are read on their own."""
        if self.from_server and is_imap(source):
            yield from self.from_server(source, label)
            return
        path, number = address_of(source)
        if number is not None:
            yield from self.one_of(path, number, label)
            return
        self.skipped.clear()
        failures, is_empty = self.failures, True
        is_folder = path != STDIN and os.path.isdir(path)
        walk = folders.Walk(label, others, self.skipped, self.note, self.failed)
        for file in walk.files(path) if is_folder else [path]:
            for message in self.file(file, label, is_named=not is_folder):
                is_empty = False
                yield message
        name = "standard input" if path == STDIN else path
        if self.skipped:
            counts = (f"{count:,} {reason}" for reason, count in sorted(self.skipped.items()))
            self.note(f"{name}: skipped {', '.join(counts)}")
        if is_empty and failures == self.failures and not walk.has_met_others:
            self.note(f"{name} is empty: it holds no messages")

    def one_of(self, path: str, number: int, label: str | None) -> Iterator[Message]:
        """The message that `path:number` names. In a file of plain text, that is a line."""
        from spamnb.sources.lines import messages_or_lines

        source, count = f"{path}:{number}", 0
        try:
            for count, message in enumerate(messages_or_lines(path), 1):
                if count == number and message is None:
                    raise MissingError(f"{source} is a deleted message; name another")
                if count == number and message:
                    yield Message(source, message.data, label)
                    return
            raise MissingError(f"there is no {source}: {path} holds {count:,}, numbered from 1")
        except (SpamnbError, OSError) as error:
            self.failed(error)

    def file(self, path: str, label: str | None, is_named: bool) -> Iterator[Message]:
        """A file that was only found in a folder is skipped if it has gone or is not mail."""
        try:
            for message in self.found_in(path, label, is_named):
                if message:
                    yield message
                else:
                    self.skipped["deleted"] += 1
        except ClosedStoreError as error:
            folder = maildir.owning(os.path.dirname(path)) or os.path.dirname(path)
            if is_named or folder not in self.closed_folders:
                self.closed_folders.add(folder)
                self.failed(error)
        except (SpamnbError, OSError) as error:
            if isinstance(error, NotMailError) and not is_named:
                self.skipped[error.reason] += 1
            elif isinstance(error, FileNotFoundError) and not is_named:
                self.skipped["moved away meanwhile"] += 1
            else:
                self.failed(error, path)

    def found_in(self, path: str, label: str | None, is_named: bool) -> Iterable[Message | None]:
        cut = path.rfind("/") + 1
        folder, has_one_mail_a_file = self.opened(path[:cut])
        # Opening a pipe twice would end it.
        may_be_pipe = is_named and (path == STDIN or not os.path.isfile(path))
        data = folder.small_file(path[cut:]) if folder and not may_be_pipe else None
        if not has_one_mail_a_file or path == STDIN:
            return files.messages_in(path, data, label, is_named)
        if data is None:
            with files.open_bytes(path) as file:
                data = file.read(MAX_MESSAGE_BYTES)
        return [Message(path, files.stored_mail(path, data), label)]

    @contextmanager
    def going_on(self) -> Iterator[None]:
        """Report a bad file and go on. A wrong call, or a failure to write, ends the run."""
        try:
            yield
        except DataError as error:
            self.failed(error)
        except OSError as error:
            if not error.filename:
                raise
            self.failed(error)

    def failed(self, error: SpamnbError | OSError, path: str | None = None) -> None:
        self.failures += 1
        self.fail(from_os_error(error, path) if isinstance(error, OSError) else error)
