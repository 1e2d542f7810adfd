"""The sources of `classify` and `explain`, sorted into mail and tables."""

import os
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import TYPE_CHECKING

from spamnb.cli.options import paths_in
from spamnb.cli.output import Failures, note
from spamnb.message import ColumnChoice, Message
from spamnb.sources.files import (
    STDIN,
    holds_mail,
    holds_other_than_mail,
    messages_from,
    open_bytes,
    start_reading,
)
from spamnb.sources.not_mail import is_table
from spamnb.sources.reader import Reader

if TYPE_CHECKING:
    from spamnb.classifying.classifier import Classifier
    from spamnb.tables.table import Table


class Inputs:
    def __init__(
        self, sources: Sequence[str], listings: Sequence[str], text: str | None, label: str | None
    ) -> None:
        self.failures, self.columns = Failures(), ColumnChoice(text, label)
        self.reader = Reader(note, self.failures)
        self.paths = (
            chain(sources, *map(paths_in, listings)) if sources or listings else iter([STDIN])
        )
        if not (sources or listings) and os.isatty(0):
            note("reading standard input; end it with Ctrl-D, or name a file")

    def runs(
        self, classifier: "Classifier", prefers_tables: bool = False
    ) -> Iterator["Iterator[Message] | Table"]:
        """Each table, and each run of mail between them."""
        names = [*self.columns.names, *getattr(classifier.model.scorer, "features", ())]

        def may_be_table(path: str) -> bool:
            if is_table(path, names):  # any file is, for a model of features
                return True
            return prefers_tables and (path == STDIN or holds_other_than_mail(path))

        for may_be_tables, paths in groupby(self.paths, may_be_table):
            if may_be_tables:
                yield from self.tables(paths, names)
            else:
                yield chain.from_iterable(map(self.reader.messages, paths))

    def tables(
        self, paths: Iterator[str], names: list[str]
    ) -> Iterator["Iterator[Message] | Table"]:
        from spamnb.tables.table import Table

        for path in paths:
            table = None
            with self.reader.going_on(), open_bytes(path) as file:
                head, rest = start_reading(path, file)
                if path == STDIN and not names and holds_mail(head):
                    yield filter(None, messages_from(path, head, rest, None, is_named=True))
                else:
                    table = Table(path, head, rest, names)
            if table and table.sample:
                yield table
            elif table:
                note(f"{path} is empty: it holds no rows")
