"""Any source of mail, to its messages. One bad file does not stop the rest."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from spamnb.errors import DataError, SpamnbError, from_os_error
from spamnb.message import HAM, SPAM, Message
from spamnb.sources import maildir, roles
from spamnb.sources.files import STDIN, ClosedStoreError, NotMailError, messages_in
from spamnb.sources.folders import Walk


def raise_it(error: SpamnbError) -> None:
    raise error


class Reader:
    def __init__(
        self,
        note: Callable[[str], None] = lambda _: None,
        fail: Callable[[SpamnbError], None] = raise_it,
    ) -> None:
        self.note, self.fail = note, fail
        self.skipped: Counter[str] = Counter()
        self.failures = 0
        self.closed_folders: set[str] = set()

    def messages(
        self, source: str, label: str | None = None, others: Collection[str] = ()
    ) -> Iterator[Message]:
        """`others` are the real paths of sources that are read on their own."""
        self.skipped.clear()
        failures, is_empty, has_inner = self.failures, True, False

        def leaves_out(path: str, name: str) -> bool:
            nonlocal has_inner
            has_inner |= path in others
            return path in others or self.belies(label, path, name)

        is_folder = source != STDIN and os.path.isdir(source)
        walk = Walk(leaves_out, lambda reason: self.skipped.update([reason]), self.failed)
        for path in walk.files(source) if is_folder else [source]:
            for message in self.file(path, label, is_named=not is_folder):
                is_empty = False
                yield message
        name = "standard input" if source == STDIN else source
        if self.skipped:
            counts = (f"{count:,} {reason}" for reason, count in sorted(self.skipped.items()))
            self.note(f"{name}: skipped {', '.join(counts)}")
        if is_empty and failures == self.failures and not has_inner:
            self.note(f"{name} is empty: it holds no messages")

    def file(self, path: str, label: str | None, is_named: bool) -> Iterator[Message]:
        try:
            for message in messages_in(path, label, is_named):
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
                self.skipped["not mail"] += 1
            elif isinstance(error, FileNotFoundError) and not is_named:
                self.skipped["moved away meanwhile"] += 1
            else:
                self.failed(error)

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

    def failed(self, error: SpamnbError | OSError) -> None:
        self.failures += 1
        self.fail(from_os_error(error) if isinstance(error, OSError) else error)

    def belies(self, label: str | None, path: str, name: str) -> bool:
        """Whether the name of something below a source says that it is not what its label says."""
        if label not in (SPAM, HAM) or name.endswith(".eml") or name[:1].isdigit():
            return False
        if label == SPAM:
            role = HAM if name.lower() == HAM else None
        else:
            role = roles.role_of_file(maildir.from_modified_utf7(name))
        if is_other := role in (HAM, roles.JUNK, roles.INSIDE_JUNK, roles.TRASH):
            self.note(f"left out {path}: its name says {role}, not {label}")
        return is_other
