"""Find a table's header, which may be missing or stand under a title.

A row is the header if it has a usual name for a column, or else if it is the first full row and
does not look like the data below it.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from spamnb.message import HAM, SPAM
from spamnb.tables.numbers import is_missing, is_number

MAX_TITLE_ROWS = 10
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


class Top(NamedTuple):
    """Positions among a table's first rows."""

    header: int | None
    first_data: int


def find_header(rows: list[list[str]], expected: Collection[str]) -> Top:
    """`rows` are the cells of the first rows. `expected` are names that the caller wants."""
    if is_one_column(rows):
        return Top(0, 1)
    # The keys of each row's cells that are not empty, and how many of them a row usually has.
    filled = [[key_of(cell) for cell in row if cell.strip()] for row in rows]
    usual = Counter(map(len, filled[len(filled) // 3 :])).most_common(1)[0][0] if rows else 0
    full = [
        number for number, keys in enumerate(filled[:MAX_TITLE_ROWS]) if len(keys) >= min(usual, 2)
    ]
    known = {*TEXT_NAMES, *LABEL_NAMES, *map(key_of, expected)} - SPAM_WORDS.keys()
    for number in full[:1] if usual == 1 else full:
        is_data = is_like(rows[number], [row for row in rows[number + 1 :] if row != rows[number]])
        if known.intersection(filled[number]) and not is_data:
            return Top(number, number + 1)
        if SPAM_WORDS.keys() & filled[number]:
            above = number - 1
            while above in full and any(map(is_sentence, rows[above])):  # data with a bad label
                above -= 1
            is_header = above in full and len(filled[above]) >= usual
            return Top(above if is_header else None, above + 1)
        if is_data and len(filled[number]) >= usual:
            break
    # A title has one cell or few. Data with empty cells, or a header with no first name, has most.
    first = next((n for n in full if len(rows[n]) >= usual and 2 * len(filled[n]) > usual), 0)
    if not rows or usual == 1 or is_like(rows[first], rows[first + 1 :]):
        return Top(None, first)
    return Top(first, first + 1)


def is_one_column(rows: list[list[str]]) -> bool:
    """Whether these are texts under one name, which only their own commas have cut up."""
    if len(rows) < 2 or len(rows[0]) > 1 or key_of(rows[0][0]) not in TEXT_NAMES:
        return False
    not_prose = {*SPAM_VALUES, *TEXT_NAMES, *LABEL_NAMES}
    ends = [{key_of(row[end]) for row in rows[1:]} for end in (0, -1)]
    is_varied = all(2 * len(keys) > len(rows) and not keys & not_prose for keys in ends)
    return is_varied and any(map(is_sentence, ends[1]))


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
        if all(is_number(value) or is_missing(value) for value in values):
            verdicts.append(is_number(cell) or is_missing(cell))
        elif keys & SPAM_WORDS.keys() and len(keys) < 5:
            verdicts.append(key_of(cell) in SPAM_WORDS)
        else:
            recurs = key_of(cell) in keys and len(keys) <= max(len(values) // 2, 2)
            if recurs or (is_sentence(cell) and any(map(is_sentence, values))):
                verdicts.append(True)
    return bool(verdicts) and all(verdicts)
