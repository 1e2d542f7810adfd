"""A table: where its header is, and which columns hold the text and the label."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from statistics import fmean

from spamnb.errors import DataError, UsageError
from spamnb.message import HAM, SPAM
from spamnb.sources.compressed import Readable
from spamnb.tables.delimited import SAMPLE_ROWS, Grid, Row
from spamnb.tables.numbers import is_number

MAX_TITLE_ROWS = 10
MAX_COLUMNS = 5000
TEXT_NAMES = ("text", "message", "body", "content", "sms", "email", "mail", "msg", "comment")
LABEL_NAMES = ("label", "class", "category", "target", "spam", "is spam", "topic", "type")
SPAM_WORDS = {"spam": SPAM, "ham": HAM, "not spam": HAM, "non spam": HAM}
SPAM_VALUES = SPAM_WORDS | {
    "1": SPAM,
    "0": HAM,
    "1.0": SPAM,
    "0.0": HAM,
    "true": SPAM,
    "false": HAM,
}


def key_of(name: str) -> str:
    """Names and labels match in any letter case and spacing."""
    return re.sub(r"[\s_-]+", " ", unicodedata.normalize("NFKC", name).casefold()).strip()


class Table:
    def __init__(self, path: str, head: bytes, rest: Readable, expected: Collection[str] = ()):
        """`expected` are column names that the caller will ask for."""
        grid = Grid(path, head, rest)
        self.path, self.separator, self.unread = path, grid.separator, grid.rows()
        top = list(islice(self.unread, SAMPLE_ROWS))
        cells = [row for _, row in top]
        if any(len(row) > MAX_COLUMNS for row in cells):
            raise DataError(f"{path} has over {MAX_COLUMNS:,} columns; keep only those that matter")
        header, first = (0, 1) if grid.is_json else find_header(cells, expected)
        self.sample = top[first:]
        if header is not None and len(cells[header]) > 1:  # files joined by cat repeat it
            self.sample = list(without(cells[header], self.sample))
            self.unread = without(cells[header], self.unread)
        self.has_header = header is not None
        widths = Counter(map(len, cells[first:]) or [0])
        names = (
            [""] * max(widths, key=widths.__getitem__, default=0)
            if header is None
            else cells[header]
        )
        self.header = [name.strip() for name in names]
        self.names = [name or f"column {number}" for number, name in enumerate(self.header, 1)]
        self.keys = list(map(key_of, self.names))

    def rows(self) -> Iterator[Row]:
        """Once only. Short rows are padded."""
        width = len(self.names)
        for line, row in chain(self.sample, self.unread):
            yield line, row if len(row) >= width else row + [""] * (width - len(row))

    def values(self, column: int) -> list[str]:
        return [row[column] for _, row in self.sample if column < len(row) and row[column].strip()]

    def find(self, name: str) -> int | None:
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

    def named(self, names: tuple[str, ...]) -> list[int]:
        return [self.keys.index(name) for name in names if name in self.keys]

    def holding_only(self, labels: Collection[str]) -> list[int]:
        keys = [set(map(key_of, self.values(column))) for column in range(len(self.names))]
        return [column for column, seen in enumerate(keys) if seen and seen.issubset(labels)]

    def evident_labels(self) -> list[int]:
        """The columns that could be nothing but labels."""
        by_name = self.named(LABEL_NAMES)
        by_words = self.holding_only(SPAM_WORDS)
        certain = [c for c in by_name if c in by_words][:1] or by_words or self.named(("label",))
        return certain or [c for c in by_name if len(set(self.values(c))) > 1] or by_name

    def label_column(self, given: str | None, text: int) -> int:
        if given:
            return self.column(given)
        recurring = [c for c in range(len(self.names)) if self.values(c) and self.repeats(c)]
        found = self.evident_labels() or self.holding_only(SPAM_VALUES) or recurring
        return self.only_label([column for column in found if column != text])

    def feature_label_column(self, given: str | None) -> int:
        """By custom it is the last, unless another column has a claim."""
        if given:
            return self.column(given)
        if certain := self.named(("label", "target")) or self.holding_only(SPAM_WORDS):
            return certain[0]
        last = max((c for c in range(len(self.names)) if self.values(c)), default=0)
        values = self.values(last)
        kinds = len(set(map(key_of, values)))
        is_plausible = kinds <= max(len(values) // 2, 3) and (kinds > 1 or len(values) < 10)
        claims = self.named(LABEL_NAMES) or (self.holding_only({"yes", "no"}) if kinds > 2 else [])
        if last in claims:
            return last
        return self.only_label([*claims, last] if is_plausible else self.named(LABEL_NAMES))

    def only_label(self, candidates: list[int]) -> int:
        if len(candidates) != 1:
            raise UsageError(
                f"cannot tell which column of {self.path} is the label ({', '.join(self.names)});"
                " name it with --label-column, or give the file after --spam or --ham"
            )
        return candidates[0]

    def repeats(self, column: int) -> bool:
        values = self.values(column)
        return len(set(values)) < len(values) or len(self.names) == 2

    def could_be_text(self, column: int) -> bool:
        """A few single words that recur are a feature."""
        values = self.values(column)
        return 2 * len(set(values)) > len(values) or any(" " in own.strip() for own in values)

    def holds_addresses(self, column: int) -> bool:
        return all("@" in own and " " not in own.strip() for own in self.values(column))

    def subject_column(self, taken: Collection[int | None]) -> int | None:
        """Of mail. Where a few subjects recur, they are topics, and may be the labels."""
        for column in self.named(("subject",)):
            values = self.values(column)
            if column not in taken and 2 * len(set(values)) > len(values):
                return column
        return None

    def text_column(self, given: str | None, label: str | None = None) -> int:
        if given:
            return self.column(given)
        labels = [self.column(label)] if label else self.evident_labels()
        sizes = {
            column: fmean(len(value) for value in values)
            for column in range(len(self.names))
            if column not in labels and not all(map(is_number, values := self.values(column)))
        }
        named = [column for column in self.named(TEXT_NAMES) if column in sizes]
        named = [column for column in named if not self.holds_addresses(column)] or named
        by_size = sorted(named or sizes, key=sizes.__getitem__, reverse=True)
        if not named and self.has_header:  # stray cells under no name are not the text
            by_size = [column for column in by_size if self.header[column]] or by_size
        if not named and len(self.names) > 2:
            by_size = [column for column in by_size if self.could_be_text(column)]
        if not by_size or (len(by_size) > 1 and sizes[by_size[0]] < 1.5 * sizes[by_size[1]]):
            raise UsageError(
                f"cannot tell which column of {self.path} holds the text ({', '.join(self.names)});"
                " name it with --text-column, or train on a table of features with --kind mixed"
            )
        return by_size[0]


def find_header(rows: list[list[str]], expected: Collection[str]) -> tuple[int | None, int]:
    """The numbers of the header row, if there is one, and of the first row of data."""
    if is_one_column(rows):
        return 0, 1
    filled = [[key_of(cell) for cell in row if cell.strip()] for row in rows]
    usual = Counter(map(len, filled[len(filled) // 3 :])).most_common(1)[0][0] if rows else 0
    full = [
        number for number, keys in enumerate(filled[:MAX_TITLE_ROWS]) if len(keys) >= min(usual, 2)
    ]
    known = {*TEXT_NAMES, *LABEL_NAMES, *map(key_of, expected)} - SPAM_WORDS.keys()
    for number in full[:1] if usual == 1 else full:
        is_data = is_like(rows[number], [row for row in rows[number + 1 :] if row != rows[number]])
        if known.intersection(filled[number]) and not is_data:
            return number, number + 1
        if SPAM_WORDS.keys() & filled[number]:
            above = number - 1
            while above in full and any(map(is_sentence, rows[above])):  # data with a bad label
                above -= 1
            return (above if above in full and len(filled[above]) >= usual else None), above + 1
        if is_data and len(filled[number]) >= usual:
            break
    # A title has one cell or few. Data with empty cells, or a header with no first name, has most.
    first = next((n for n in full if len(rows[n]) >= usual and 2 * len(filled[n]) > usual), 0)
    if not rows or usual == 1 or is_like(rows[first], rows[first + 1 :]):
        return None, first
    return first, first + 1


def is_one_column(rows: list[list[str]]) -> bool:
    """Whether these are texts under one name, which only their own commas have cut up."""
    if len(rows) < 2 or len(rows[0]) > 1 or key_of(rows[0][0]) not in TEXT_NAMES:
        return False
    not_prose = {*SPAM_VALUES, *TEXT_NAMES, *LABEL_NAMES}
    ends = [{key_of(row[end]) for row in rows[1:]} for end in (0, -1)]
    is_varied = all(2 * len(keys) > len(rows) and not keys & not_prose for keys in ends)
    return is_varied and any(map(is_sentence, ends[1]))


def without(header: list[str], rows: Iterable[Row]) -> Iterator[Row]:
    marked = ["\ufeff" + header[0], *header[1:]]
    return (row for row in rows if row[1] != header and row[1] != marked)


def is_sentence(cell: str) -> bool:
    return len(cell.split()) > 3


def is_like(row: list[str], below: list[list[str]]) -> bool:
    """Whether a row looks like the data below it: a number, a sentence, a value that recurs."""
    verdicts = []
    for column, cell in enumerate(row):
        values = [other[column] for other in below if column < len(other) and other[column].strip()]
        keys = set(map(key_of, values))
        if not cell.strip() or not values:
            continue
        if all(map(is_number, values)):
            verdicts.append(is_number(cell))
        elif keys & SPAM_WORDS.keys() and len(keys) < 5:
            verdicts.append(key_of(cell) in SPAM_WORDS)
        else:
            recurs = key_of(cell) in keys and len(keys) <= max(len(values) // 2, 2)
            if recurs or (is_sentence(cell) and any(map(is_sentence, values))):
                verdicts.append(True)
    return bool(verdicts) and all(verdicts)
