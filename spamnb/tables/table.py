"""A table's file: the names of its columns, and its rows."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import chain

from spamnb.errors import DataError, UsageError
from spamnb.sources import not_mail
from spamnb.sources.compressed import Readable, without_suffix
from spamnb.sources.lines import text_of
from spamnb.sources.opening import address_of
from spamnb.tables.delimited import SAMPLE_ROWS, Block, Delimited, Row
from spamnb.tables.header import find_header, key_of
from spamnb.tables.json_rows import JSON_START, json_blocks

MAX_COLUMNS = 5000
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


class Table:
    """Its rows can be read once, unless held. `sample` keeps the first of them, to guess from."""

    def __init__(self, source: str, head: bytes, rest: Readable, expected: Collection[str] = ()):
        """`source` may name one row, as `comments.csv:3`. `expected` are names of columns."""
        self.path, self.named_line = address_of(source)
        refuse_unless_text(self.path, head)
        text = text_of(head, rest)
        has_json_name = without_suffix(self.path).lower().endswith(JSON_SUFFIXES)
        is_json = bool(JSON_START.match(text.read(4000))) or has_json_name
        text.seek(0)
        if is_json:
            self.separator, blocks = "", json_blocks(self.path, text)
        else:
            delimited = Delimited(self.path, text)
            self.separator, blocks = delimited.separator, delimited.blocks()
        top: list[Row] = []
        while len(top) < SAMPLE_ROWS and (block := next(blocks, None)):
            top += block.rows()
        cells = [row.cells for row in top[:SAMPLE_ROWS]]
        if any(len(own) > MAX_COLUMNS for own in cells):
            raise DataError(
                f"{self.path} has over {MAX_COLUMNS:,} columns; keep only those that matter"
            )
        header, first_data = (0, 1) if is_json else find_header(cells, expected)
        self.has_header = header is not None
        widths = Counter(map(len, cells[first_data:]))
        no_names = [""] * max(widths, key=widths.__getitem__, default=0)
        self.header_cells = no_names if header is None else cells[header]
        self.header = [name.strip() for name in self.header_cells]
        self.names = [name or f"column {number}" for number, name in enumerate(self.header, 1)]
        self.keys = list(map(key_of, self.names))
        self.first_block = Block(top[first_data:].copy)
        self.later_blocks: Iterable[Block] = blocks
        self.sample = self.tidied(top[first_data:SAMPLE_ROWS].copy)

    def hold(self) -> None:
        """Keep the rows in memory, so that they can be read again."""
        self.later_blocks = list(self.later_blocks)

    def blocks(self) -> Iterator[Block]:
        """All of them, or else the one that holds the row that the source names."""
        for block in chain([self.first_block], self.later_blocks):
            block = block._replace(rows=partial(self.tidied, block.rows))
            if self.named_line is None:
                yield block
            elif any(row.line == self.named_line for row in block.rows()):
                yield block
                return
        if self.named_line is not None:
            raise DataError(
                f"there is no {self.path}:{self.named_line}; name a row by the number that"
                f" `spamnb classify {self.path}` prints for it"
            )

    def rows(self) -> Iterator[Row]:
        return chain.from_iterable(self.wanted(block.rows()) for block in self.blocks())

    def wanted(self, rows: list[Row]) -> list[Row]:
        """All of them, or else the one that the source names."""
        return rows if self.named_line is None else [r for r in rows if r.line == self.named_line]

    def tidied(self, cut: Callable[[], list[Row]]) -> list[Row]:
        """Short rows are padded. Files that were joined by `cat` repeat the header, which goes."""
        rows, header, width = cut(), self.header_cells, len(self.names)
        if self.has_header and width > 1:
            repeats = (header, ["\ufeff" + header[0], *header[1:]])
            rows = [row for row in rows if row.cells not in repeats]
        return [
            row
            if (size := len(row.cells)) >= width
            else Row(row.line, row.cells + [""] * (width - size))
            for row in rows
        ]

    def values(self, column: int) -> list[str]:
        """The column's cells in the sample that are not empty."""
        return [row.cells[column] for row in self.sample if row.cells[column].strip()]

    def find(self, name: str) -> int | None:
        """The column of that name, numbered from 0."""
        if self.keys.count(key_of(name)) > 1:
            raise DataError(f"{self.path} has two columns named {name!r}; rename one")
        return self.keys.index(key_of(name)) if key_of(name) in self.keys else None

    def column(self, name: str) -> int:
        """By name, or by number from 1."""
        found = self.find(name)
        if found is None and name.isdecimal() and 1 <= int(name) <= len(self.names):
            return int(name) - 1
        if found is None:
            raise UsageError(f"{self.path} has no column {name!r}; it has: {', '.join(self.names)}")
        return found


def refuse_unless_text(path: str, head: bytes) -> None:
    is_archive = not_mail.advice_for(head, not_mail.ARCHIVES)
    has_stray_nuls = 20 * head.count(b"\0") < len(head)  # as databases leave after a text
    if is_archive or not_mail.is_binary(head.replace(b"\0", b" ") if has_stray_nuls else head):
        what = "a spreadsheet or an archive" if is_archive else "not text"
        raise DataError(f"{path} is {what}; save it as CSV in UTF-8")
