"""A table's rows, as messages or as columns of features."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from sys import intern
from unicodedata import normalize

import numpy as np

from spamnb.errors import DataError, UsageError
from spamnb.message import HAM, MAX_LABELS, SPAM, ColumnChoice, Message
from spamnb.tables.columns import Columns, FeatureTable, joined
from spamnb.tables.delimited import Row
from spamnb.tables.numbers import column_of
from spamnb.tables.table import SPAM_VALUES, SPAM_WORDS, Table, key_of

ROWS_AT_ONCE = 10_000


def texts(
    table: Table, choice: ColumnChoice, label: int | None = None
) -> Iterator[tuple[Message, Row]]:
    """Unless the user named the text's column, a column of subjects goes with it."""
    column, width = table.text_column(*choice), len(table.names)
    label = table.column(choice.label) if choice.label else label
    subject = None if choice.text else table.subject_column(taken=(column, label))
    for line, row in table.rows():
        if len(row) > width:
            if column < width - 1:
                refuse_stray_cells(table, line, row)
            # Cells past the last column are the rest of a text whose separators were not quoted.
            stray = [cell for cell in row[width:] if cell.strip()]
            row = [*row[: width - 1], table.separator.join([row[width - 1], *stray])]
        text = row[column] if subject is None else f"{row[subject]}\n{row[column]}"
        yield Message(f"{table.path}:{line}", text), (line, row)


def refuse_stray_cells(table: Table, line: int, row: list[str]) -> None:
    if any(map(str.strip, row[len(table.names) :])):
        raise DataError(
            f"{table.path}, row {line}: {len(row)} cells, but {len(table.names)} columns;"
            " put quotes round a cell that holds the separator"
        )


def labelled_texts(table: Table, choice: ColumnChoice, label: str | None) -> list[Message]:
    """With `label` for every row, or else with the table's own."""
    if not table.sample:
        return []
    text = table.text_column(choice.text, choice.label)
    if label is not None:
        refuse_own_labels(table, choice, text)
        return [message._replace(label=label) for message, _ in texts(table, choice)]
    column = table.label_column(choice.label, text)
    messages, rows = zip(*texts(table, choice, column), strict=True)
    labels = labels_in(
        table, column, [line for line, _ in rows], [row[column] for _, row in rows], is_text=True
    )
    return [
        Message(source, text, own) for (source, text, _), own in zip(messages, labels, strict=True)
    ]


def refuse_own_labels(table: Table, choice: ColumnChoice, text: int | None) -> None:
    own = table.evident_labels() or (text is not None and table.holding_only(SPAM_VALUES))
    if choice.label or (own and own != [text]):
        raise UsageError(
            f"{table.path} has labels of its own; give it first and without one:"
            f" `spamnb train {table.path}`"
        )


def labels_in(
    table: Table, column: int, lines: Sequence[int], cells: list[str], is_text: bool
) -> list[str]:
    """Each row's label, in the spelling that the table uses most."""
    counts = Counter(cells)
    keys = {cell: label_key(cell) for cell in counts}
    spellings = {keys[cell]: cell.strip() for cell, _ in reversed(counts.most_common())}
    few = 1 + len(cells) // 100
    usual = {keys[cell] for cell, count in counts.items() if count > few}
    telling = usual if len(usual) > 1 else spellings.keys()
    spellings |= SPAM_VALUES if is_text and telling <= SPAM_VALUES.keys() else SPAM_WORDS
    names = {cell: spellings[key] for cell, key in keys.items()}
    if len(set(names.values())) > MAX_LABELS:
        raise DataError(
            f"{table.path}: column {table.names[column]!r} has more than {MAX_LABELS} labels;"
            " name the right one with --label-column"
        )
    is_about_spam = {SPAM, HAM} <= set(names.values())
    for cell, name in names.items():
        is_slip = is_about_spam and name not in (SPAM, HAM) and counts[cell] <= few
        if is_slip or not name:
            problem = f"the label {name[:40]!r} is neither spam nor ham" if name else "no label"
            line = lines[cells.index(cell)]
            raise DataError(f"{table.path}, row {line}: {problem}; correct the row or remove it")
    return [names[cell] for cell in cells]


def label_key(label: str) -> str:
    """As `key_of`, but -1 and 1 are two labels."""
    key = key_of(label)
    return key if key in SPAM_WORDS else " ".join(normalize("NFC", label).casefold().split())


def labelled_features(table: Table, choice: ColumnChoice, label: str | None) -> FeatureTable:
    if label is not None:
        refuse_own_labels(table, choice, None)
    column = table.feature_label_column(choice.label) if label is None else None
    wanted = {
        name: table.column(name)
        for number, name in enumerate(table.names)
        if number != column and (table.header[number] or not table.has_header)
    }
    if not wanted or not table.sample:
        raise DataError(f"{table.path} has no features beside its labels; add some")
    batches, lines, cells = [], [], []
    for rows in row_batches(table):
        batches.append(features(table, rows, wanted))
        lines += [line for line, _ in rows]
        cells += [label or "" if column is None else intern(row[column]) for _, row in rows]
    labels = cells if column is None else labels_in(table, column, lines, cells, is_text=False)
    columns = {name: joined([batch[name] for batch in batches]) for name in wanted}
    numbers = {name: number for number, name in enumerate(sorted(set(labels)))}
    codes = np.fromiter(map(numbers.__getitem__, labels), np.int32, len(labels))
    return FeatureTable(columns, list(numbers), codes)


def row_batches(table: Table) -> Iterator[list[Row]]:
    unread = table.rows()
    while rows := list(islice(unread, ROWS_AT_ONCE)):
        yield rows


def features(table: Table, rows: Sequence[Row], wanted: dict[str, int]) -> Columns:
    width = len(table.names)
    for line, row in rows:
        if len(row) > width:
            refuse_stray_cells(table, line, row)
    lines = [line for line, _ in rows]
    return {
        name: column_of(
            [row[column] for _, row in rows],
            lines,
            f"{table.path}, row {{}}, column {table.names[column]!r}",
            table.separator,
        )
        for name, column in wanted.items()
    }
