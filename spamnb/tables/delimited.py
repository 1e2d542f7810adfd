"""Cut a table's text into rows of cells: CSV and TSV as people save them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO

from spamnb.errors import DataError
from spamnb.message import MAX_MESSAGE_BYTES

SEPARATORS = "\t;,|"
NO_SEPARATOR = "\x1f"
SAMPLE_ROWS = 200
BLOCK_CHARACTERS = 1 << 19


class Row(NamedTuple):
    line: int  # the number of the line that it ends on
    cells: list[str]


class Block(NamedTuple):
    """Neighbouring rows. They are cut into cells only on request, since numpy may do it faster."""

    rows: Callable[[], list[Row]]
    # Where no quotes are in the way, so that each line is a row: the lines, and the first's number.
    lines: Sequence[str] = ()
    first_line: int = 0


def likely_separator(lines: Iterable[str]) -> str:
    """The one that cuts most rows into the same number of cells, two or more."""
    csv.field_size_limit(MAX_MESSAGE_BYTES)
    sample = list(islice(filter(str.strip, lines), 10 * SAMPLE_ROWS))
    if declared := re.fullmatch(r'sep=([^"\r\n])\s*', sample[0] if sample else ""):
        return declared[1]

    def agreement(separator: str) -> float:
        rows = csv.reader(sample, delimiter=separator, skipinitialspace=True)
        try:
            widths = [len(cells) for cells in islice(rows, SAMPLE_ROWS)]
        except csv.Error:
            return 0
        width, count = Counter(widths or [1]).most_common(1)[0]
        cut = sum(width > 1 for width in widths)
        return (count + cut) / 2 / len(widths) if width > 1 else 0

    scores = {separator: agreement(separator) for separator in SEPARATORS}
    # Commas also occur in prose and in numbers, so a rarer separator wins a near tie.
    best = max(scores, key=lambda name: scores[name] + (0 if name == "," else 0.15))
    return best if scores[best] > 0.5 else NO_SEPARATOR


class Delimited:
    def __init__(self, path: str, text: TextIO) -> None:
        self.path, self.text = path, text
        self.separator = likely_separator(text)

    def blocks(self) -> Iterator[Block]:
        with self.text:
            has_quotes, lines_before = self.uses_quotes(), 0
            self.text.seek(0)
            while lines := self.text.readlines(BLOCK_CHARACTERS):
                if has_quotes and '"' in "".join(lines):
                    rows, count = self.cut(lines, self.text, lines_before, has_quotes)
                    yield Block(rows.copy)
                else:
                    count = len(lines)
                    yield Block(
                        partial(self.unquoted, lines, lines_before), lines, lines_before + 1
                    )
                lines_before += count

    def unquoted(self, lines: list[str], lines_before: int) -> list[Row]:
        return self.cut(lines, (), lines_before, has_quotes=False)[0]

    def cut(
        self, lines: list[str], more: Iterable[str], lines_before: int, has_quotes: bool
    ) -> tuple[list[Row], int]:
        """The rows that are not empty, and how many lines they took: the last may need `more`."""
        reader, rows, count = self.reader(chain(lines, more), has_quotes), [], 0
        try:
            for cells in reader:
                count = reader.line_num
                if (cells and cells[0].strip()) or any(map(str.strip, cells)):
                    rows.append(Row(lines_before + count, cells))
                if count >= len(lines):
                    break
        except csv.Error as error:
            raise DataError(
                f"{self.path}, row {lines_before + count + 1}: {error};"
                " close or double a stray quote"
            ) from None
        return rows, count

    def reader(self, lines: Iterable[str], has_quotes: bool) -> Any:
        quoting = csv.QUOTE_MINIMAL if has_quotes else csv.QUOTE_NONE
        options: dict[str, Any] = {"quoting": quoting, "strict": True, "skipinitialspace": True}
        return csv.reader(lines, delimiter=self.separator, **options)

    def uses_quotes(self) -> bool:
        """Tab-separated files are often written with no quoting, and a cell may open with one."""
        if self.separator not in ("\t", NO_SEPARATOR):
            return True
        self.text.seek(0)
        if not any('"' in piece for piece in iter(lambda: self.text.read(BLOCK_CHARACTERS), "")):
            return False
        self.text.seek(0)
        try:
            cells = chain.from_iterable(self.reader(self.text, has_quotes=True))
            # Such a cell has swallowed a row. `sum` reads to the end, where an error may wait.
            return not sum("\n" in cell and "\t" in cell for cell in cells)
        except csv.Error:
            return False
