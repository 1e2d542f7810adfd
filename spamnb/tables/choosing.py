"""Choose which columns of a table hold the text, the subject and the label.

Columns are numbered from 0. Guesses rest on the names and on the first rows; an unclear case is an
error that asks the user.
"""

import shlex
from collections.abc import Collection
from statistics import fmean

from spamnb.errors import UsageError
from spamnb.tables.header import LABEL_NAMES, SPAM_VALUES, SPAM_WORDS, TEXT_NAMES, key_of
from spamnb.tables.numbers import is_number
from spamnb.tables.table import Table


def named(table: Table, names: tuple[str, ...]) -> list[int]:
    return [table.keys.index(name) for name in names if name in table.keys]


def holding_only(table: Table, labels: Collection[str]) -> list[int]:
    keys = [set(map(key_of, table.values(column))) for column in range(len(table.names))]
    return [column for column, seen in enumerate(keys) if seen and seen.issubset(labels)]


def evident_labels(table: Table) -> list[int]:
    """The columns that could be nothing but labels."""
    by_name = named(table, LABEL_NAMES)
    by_words = holding_only(table, SPAM_WORDS)
    certain = [c for c in by_name if c in by_words][:1] or by_words or named(table, ("label",))
    return certain or [c for c in by_name if len(set(table.values(c))) > 1] or by_name


def label_column(table: Table, given: str | None, text: int) -> int:
    """Of a table of texts: by its name, else by its values, else the one whose values recur."""
    if given:
        return table.column(given)
    recurring = [c for c in range(len(table.names)) if table.values(c) and repeats(table, c)]
    found = evident_labels(table) or holding_only(table, SPAM_VALUES) or recurring
    candidates = [column for column in found if column != text]
    if len(candidates) != 1:
        raise unclear_label(table, ", or give the file after --spam or --ham")
    return candidates[0]


def feature_label_column(table: Table, given: str | None) -> int:
    """By custom it is the last, unless another column has a claim."""
    if given:
        return table.column(given)
    if certain := named(table, ("label", "target")) or holding_only(table, SPAM_WORDS):
        return certain[0]
    last = max((c for c in range(len(table.names)) if table.values(c)), default=0)
    values = table.values(last)
    kinds = len(set(map(key_of, values)))
    is_plausible = kinds <= max(len(values) // 2, 3) and (kinds > 1 or len(values) < 10)
    claims = named(table, LABEL_NAMES) or (holding_only(table, {"yes", "no"}) if kinds > 2 else [])
    if last in claims:
        return last
    candidates = [*claims, last] if is_plausible else claims
    if len(candidates) == 1:
        return candidates[0]
    likeliest = table.names[candidates[0] if candidates else 0]
    raise unclear_label(table, f", as in `--label-column {shlex.quote(likeliest)}`")


def unclear_label(table: Table, more_advice: str) -> UsageError:
    return UsageError(
        f"cannot tell which column of {table.path} is the label ({', '.join(table.names)});"
        f" name it with --label-column{more_advice}"
    )


def repeats(table: Table, column: int) -> bool:
    values = table.values(column)
    return len(set(values)) < len(values) or len(table.names) == 2


def could_be_text(table: Table, column: int) -> bool:
    """A few single words that recur are a feature."""
    values = table.values(column)
    return 2 * len(set(values)) > len(values) or any(" " in own.strip() for own in values)


def holds_addresses(table: Table, column: int) -> bool:
    return all("@" in own and " " not in own.strip() for own in table.values(column))


def subject_column(table: Table, taken: Collection[int | None]) -> int | None:
    """Of mail. Where a few subjects recur, they are topics, and may be the labels."""
    for column in named(table, ("subject",)):
        values = table.values(column)
        if column not in taken and 2 * len(set(values)) > len(values):
            return column
    return None


def text_column(table: Table, given: str | None, label: str | None = None) -> int:
    """By its name, or else the one with clearly the longest cells."""
    if given:
        return table.column(given)
    labels = [table.column(label)] if label else evident_labels(table)
    sizes = {
        column: fmean(len(value) for value in values)
        for column in range(len(table.names))
        if column not in labels and not all(map(is_number, values := table.values(column)))
    }
    by_name = [column for column in named(table, TEXT_NAMES) if column in sizes]
    by_name = [column for column in by_name if not holds_addresses(table, column)] or by_name
    by_size = sorted(by_name or sizes, key=sizes.__getitem__, reverse=True)
    if not by_name and table.has_header:  # stray cells under no name are not the text
        by_size = [column for column in by_size if table.header[column]] or by_size
    if not by_name and len(table.names) > 2:
        by_size = [column for column in by_size if could_be_text(table, column)]
    if not by_size or (len(by_size) > 1 and sizes[by_size[0]] < 1.5 * sizes[by_size[1]]):
        raise UsageError(
            f"cannot tell which column of {table.path} holds the text ({', '.join(table.names)});"
            " name it with --text-column, or train on a table of features with --kind mixed"
        )
    return by_size[0]
