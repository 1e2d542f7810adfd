"""`classify` and `explain`: from their sources, to runs of mail, tables and lines to judge.

Each run has `column_names`, gives its `results` with the cells that go under those names, and
gives its explanations, already rendered. They may leave out all but the `top` tokens each way.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby, tee
from typing import NamedTuple, Protocol

from spamnb.bayes.verdicts import Result
from spamnb.classifying.classifier import Classifier
from spamnb.classifying.explanation import Render
from spamnb.errors import DataError, MissingError
from spamnb.message import Message, is_id, is_imap
from spamnb.parallel import batches, in_parallel
from spamnb.sources.compressed import Readable
from spamnb.sources.files import (
    holds_mail,
    holds_other_than_mail,
    messages_from,
    one_message,
    open_bytes,
    start_reading,
)
from spamnb.sources.mbox import is_mbox
from spamnb.sources.not_mail import is_table
from spamnb.sources.opening import STDIN, address_of
from spamnb.sources.reader import Reader
from spamnb.tables import ColumnChoice
from spamnb.tables.sniffing import is_unnamed_table
from spamnb.text.mime import Mail


class Judged(Protocol):
    @property
    def column_names(self) -> list[str]: ...

    def results(self) -> Iterator[tuple[Result, Sequence[str]]]: ...

    def explained(self, render: Render, top: int | None) -> Iterator[str]: ...


class JudgedMail(NamedTuple):
    classifier: Classifier
    messages: Iterable[Message]
    column_names: list[str] = ["source"]  # noqa: RUF012 (never changed)

    def results(self) -> Iterator[tuple[Result, Sequence[str]]]:
        return ((own, [own.source]) for own in self.classifier.classify_all(self.messages))

    def explained(self, render: Render, top: int | None) -> Iterator[str]:
        return self.classifier.explain_all(self.messages, render, top)


class JudgedLesson(NamedTuple):
    """A message from the training store."""

    classifier: Classifier
    mail: Mail
    column_names: list[str] = ["source"]  # noqa: RUF012 (never changed)

    def results(self) -> Iterator[tuple[Result, Sequence[str]]]:
        return ((own, [own.source]) for own in self.classifier.classify_mails([self.mail]))

    def explained(self, render: Render, top: int | None) -> Iterator[str]:
        return map(render, self.classifier.explain_mails([self.mail], top))


class Judging(NamedTuple):
    classifier: Classifier
    model: str  # its path, for the store that `id:` names are looked up in
    reader: Reader
    columns: ColumnChoice
    keeps_cells: bool = False  # for --csv, which also takes any file of text for a table
    wants_one: bool = False  # then text is a message, whatever it looks like

    def runs(self, sources: Iterable[str]) -> Iterator[Judged]:
        """Each table, each learned message, and each run of mail between them."""
        for way, paths in groupby(sources, self.way_to_read):
            yield from way(paths)

    def way_to_read(self, path: str) -> Callable[[Iterable[str]], Iterator[Judged]]:
        if is_id(path):
            return self.lessons
        if is_imap(path):
            return self.mail
        if path == STDIN or is_table(path, self.expected_columns):
            return self.tables
        may_be_table = self.keeps_cells or address_of(path).number is not None
        return self.tables if may_be_table and holds_other_than_mail(path) else self.mail

    @property
    def expected_columns(self) -> list[str]:
        """With any, every file is taken for a table."""
        features = self.classifier.model.features
        return [*self.columns.names, *(features["features"] if features else ())]

    def mail(self, paths: Iterable[str]) -> Iterator[Judged]:
        yield JudgedMail(self.classifier, self.messages(paths))

    def messages(self, paths: Iterable[str]) -> Iterator[Message]:
        for path in paths:
            for message in self.reader.messages(path):
                if message.source == path and not self.wants_one and is_unnamed_table(message):
                    fix = "add --csv or --text-column NAME, or --lines to take each line whole"
                    self.reader.failed(DataError(f"{path} looks like a table; {fix}"))
                else:
                    yield message

    def lessons(self, names: Iterable[str]) -> Iterator[Judged]:
        from spamnb.jobs.names import stored_mail
        from spamnb.store.database import open_store

        for name in names:
            try:
                with open_store(self.model) as store:
                    mail = stored_mail(store, name)
            except MissingError as error:
                self.reader.failed(error)
            else:
                yield JudgedLesson(self.classifier, mail)

    def tables(self, paths: Iterable[str]) -> Iterator[Judged]:
        """Those that may be tables. Only the first bytes tell, and a pipe gives those once."""
        for path in paths:
            with self.reader.going_on(), open_bytes(path) as file:
                head, rest = start_reading(path, file)
                if self.is_table(path, head):
                    yield from self.table(path, head, rest)
                elif path == STDIN and self.wants_one and is_mbox(head):
                    # One mail with its envelope line. Its sender may have written more of them.
                    yield JudgedMail(
                        self.classifier, [Message(path, one_message(path, head, rest))]
                    )
                elif path == STDIN:
                    found = messages_from(path, head, rest, None, is_named=True)
                    yield JudgedMail(self.classifier, filter(None, found))
                else:
                    yield from self.mail([path])

    def is_table(self, path: str, head: bytes) -> bool:
        if is_table(path, self.expected_columns):
            return True
        if self.wants_one or not head.strip() or holds_mail(head):
            return False
        return self.keeps_cells or is_unnamed_table(Message(path, head))

    def table(self, path: str, head: bytes, rest: Readable) -> Iterator[Judged]:
        from spamnb.tables.classifying import JudgedTable
        from spamnb.tables.table import Table

        table = Table(path, head, rest, self.expected_columns)
        if table.sample:
            yield JudgedTable(self.classifier, table, self.columns, self.keeps_cells)
        else:
            self.reader.note(f"{path} is empty: it holds no rows")


def judged_lines(classifier: Classifier, path: str) -> Iterator[list[tuple[Result, str]]]:
    """Each line with its result. From a pipe, a batch is the lines that had arrived."""
    from spamnb.sources.lines import is_live, lines_as_they_come, lines_of_file

    batched = lines_as_they_come(path) if is_live(path) else batches(lines_of_file(path))
    ahead, behind = tee(batched)
    apply = map if is_live(path) else in_parallel
    for results, lines in zip(apply(classifier.classify_batch, ahead), behind, strict=True):
        yield [(result, str(line.data)) for result, line in zip(results, lines, strict=True)]
