"""A table's file, to rows of cells: CSV and TSV as people save them, and JSON Lines."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

from spamnb.errors import DataError
from spamnb.message import MAX_MESSAGE_BYTES
from spamnb.sources import not_mail
from spamnb.sources.compressed import Readable, without_suffix
from spamnb.sources.lines import text_of

SEPARATORS = "\t;,|"
SAMPLE_ROWS = 200
MAX_JSON_KEYS = 1000
NO_SEPARATOR = "\x1f"

Row = tuple[int, list[str]]  # with the number of the line that it ends on


class Grid:
    """The rows that are not empty."""

    def __init__(self, path: str, head: bytes, rest: Readable) -> None:
        advice = not_mail.advice_for(head, not_mail.ARCHIVES)
        if advice or not_mail.is_binary(head):
            what = "a spreadsheet or an archive" if advice else "not text"
            raise DataError(f"{path} is {what}; save it as CSV in UTF-8")
        self.path = path
        self.text = text_of(head, rest)
        first = next(filter(str.strip, self.lines()), "").lstrip()
        self.is_json = without_suffix(path).lower().endswith(".jsonl") or first.startswith('{"')
        self.separator = "" if self.is_json else self.likely_separator()

    def lines(self) -> TextIO:
        self.text.seek(0)
        return self.text

    def rows(self) -> Iterator[Row]:
        with self.text:
            yield from self.json_rows() if self.is_json else self.separated_rows()

    def likely_separator(self) -> str:
        """The one that cuts most rows into the same number of cells, two or more."""
        csv.field_size_limit(MAX_MESSAGE_BYTES)
        sample = list(islice(filter(str.strip, self.lines()), 10 * SAMPLE_ROWS))
        if declared := re.fullmatch(r"sep=(.)\s*", sample[0] if sample else ""):
            return declared[1]

        def agreement(separator: str) -> float:
            rows = csv.reader(sample, delimiter=separator, skipinitialspace=True)
            try:
                widths = [len(row) for row in islice(rows, SAMPLE_ROWS)]
            except csv.Error:
                return 0
            width, count = Counter(widths or [1]).most_common(1)[0]
            cut = sum(width > 1 for width in widths)
            return (count + cut) / 2 / len(widths) if width > 1 else 0

        scores = {separator: agreement(separator) for separator in SEPARATORS}
        # Commas also occur in prose and in numbers, so a rarer separator wins a near tie.
        best = max(scores, key=lambda name: scores[name] + (0 if name == "," else 0.15))
        return best if scores[best] > 0.5 else NO_SEPARATOR

    def reader(self, quotes: bool) -> Any:
        quoting = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
        options: dict[str, Any] = {"quoting": quoting, "strict": True, "skipinitialspace": True}
        return csv.reader(self.lines(), delimiter=self.separator, **options)

    def uses_quotes(self) -> bool:
        """Tab-separated files are often written with no quoting, and a cell may open with one."""
        if self.separator not in ("\t", NO_SEPARATOR):
            return True
        try:
            cells = (cell for row in self.reader(quotes=True) for cell in row if "\n" in cell)
            # Such a cell has swallowed a row. `sum` reads to the end, where an error may wait.
            return not sum("\t" in cell for cell in cells)
        except csv.Error:
            return False

    def separated_rows(self) -> Iterator[Row]:
        rows, line = self.reader(self.uses_quotes()), 0
        try:
            for row in rows:
                line = rows.line_num
                if (row and row[0].strip()) or any(map(str.strip, row)):
                    yield line, row
        except csv.Error as error:
            raise DataError(
                f"{self.path}, row {line + 1}: {error}; close or double a stray quote"
            ) from None

    def json_rows(self) -> Iterator[Row]:
        names = list({name: None for _, record in self.records() for name in record})
        if len(names) > MAX_JSON_KEYS:
            raise DataError(
                f"{self.path} has over {MAX_JSON_KEYS:,} keys; keep only those that matter"
            )
        yield 0, names
        for line, record in self.records():
            values = (record.get(name) for name in names)
            yield (
                line,
                [v if isinstance(v, str) else "" if v is None else json.dumps(v) for v in values],
            )

    def records(self) -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(self.lines(), 1):
            if not line.strip():
                continue
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise DataError(
                    f"{self.path}, row {number}: not a JSON object; put one on each line"
                )
            yield number, record
