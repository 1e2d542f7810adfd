"""Read a table's rows as columns of features."""

from collections.abc import Collection, Sequence
from itertools import chain
from sys import intern
from typing import NamedTuple

import numpy as np

from spamnb.arrays import Floats
from spamnb.errors import DataError
from spamnb.tables import ColumnChoice, choosing
from spamnb.tables.columns import Column, Columns, FeatureTable, joined
from spamnb.tables.delimited import Block
from spamnb.tables.numbers import are_plain, column_of, is_number
from spamnb.tables.rows import labels_in, refuse_own_labels, refuse_stray_cells
from spamnb.tables.table import Table


class Cut(NamedTuple):
    """A block by columns. Each column is in `numbers` if it is already read, or else in `cells`."""

    lines: Sequence[int]
    cells: dict[int, Sequence[str]]
    numbers: dict[int, Floats]


class Features(NamedTuple):
    """Of one block of rows."""

    lines: Sequence[int]
    columns: Columns
    labels: Sequence[str]  # the cells of the label's column, if one was asked for


def labelled_features(table: Table, choice: ColumnChoice, label: str | None) -> FeatureTable:
    """With `label` for every row, or else with the table's own."""
    if label is not None:
        refuse_own_labels(table, choice, None)
    if not table.sample:
        raise DataError(f"{table.path} has no rows; add some")
    column = choosing.feature_label_column(table, choice.label) if label is None else None
    wanted = {
        name: table.column(name)
        for number, name in enumerate(table.names)
        if number != column and (table.header[number] or not table.has_header)
    }
    if not wanted:
        raise DataError(f"{table.path} has no features beside its labels; add some")
    pieces: dict[str, list[Column]] = {name: [] for name in wanted}
    lines: list[Sequence[int]] = []
    cells: list[str] = []
    for block in table.blocks():
        features = features_in(table, block, wanted, column)
        for name, piece in features.columns.items():
            pieces[name].append(piece)
        lines.append(features.lines)
        cells += map(intern, features.labels or [label or ""] * len(features.lines))
    labels = {cell: cell for cell in cells[:1]}
    if column is not None:
        labels = labels_in(table, column, chain.from_iterable(lines), cells, is_text=False)
    names = sorted(set(labels.values()))
    code_of = {cell: names.index(name) for cell, name in labels.items()}
    codes = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
    return FeatureTable({name: joined(pieces.pop(name)) for name in wanted}, names, codes)


def features_in(
    table: Table, block: Block, wanted: dict[str, int], label_column: int | None = None
) -> Features:
    """`wanted` has each feature's column by its name."""
    lines, cells, numbers = cut_by_numpy(table, block, wanted) or cut_by_rows(table, block)
    features = {}
    for name, column in wanted.items():
        place = f"{table.path}, row {{}}, column {table.names[column]!r}"
        if column in numbers:
            features[name] = Column.of_numbers(numbers[column])
        else:
            features[name] = column_of(cells[column], lines, place, table.separator)
    labels = [] if label_column is None else cells[label_column]
    if table.named_line is None:
        return Features(lines, features, labels)
    # The named row's neighbours were read too, since they show how its numbers are written.
    at = lines.index(table.named_line)
    alone = {name: column.only(np.array([at])) for name, column in features.items()}
    return Features([table.named_line], alone, labels[at : at + 1])


def cut_by_rows(table: Table, block: Block) -> Cut:
    rows, width = block.rows(), len(table.names)
    for row in rows:
        if len(row.cells) > width:
            refuse_stray_cells(table, row)
    columns = list(zip(*(row.cells for row in rows), strict=False)) or [()] * width
    return Cut([row.line for row in rows], dict(enumerate(columns)), {})


def cut_by_numpy(table: Table, block: Block, wanted: dict[str, int]) -> Cut | None:
    """Much faster, but None for a block with anything odd in it, such as a short row."""
    if not (block.lines and block.lines[0].strip()):
        return None
    first = table.sample[0].cells
    # Under a name that is a number, a repeat of the header would pass for a row.
    numeric = {c for c in wanted.values() if is_number(first[c]) and not is_number(table.names[c])}
    may_be_grouped = table.separator == ";"  # where 19.000 may be nineteen thousand
    if numeric and not may_be_grouped and (cut := loaded(table, block, numeric)):
        return cut
    cut = loaded(table, block, numeric=())  # one empty cell is enough to need this
    return cut if cut and is_all_data(table, cut) else None


def loaded(table: Table, block: Block, numeric: Collection[int]) -> Cut | None:
    """None unless each line has every cell, and the `numeric` columns hold plain numbers."""
    columns = range(len(table.names))
    types = [(str(column), float if column in numeric else object) for column in columns]
    try:
        read = np.loadtxt(block.lines, types, comments=None, delimiter=table.separator, ndmin=1)
    except (ValueError, TypeError):
        return None
    numbers = {column: read[str(column)].copy() for column in numeric}
    if len(read) < len(block.lines) or not all(map(are_plain, numbers.values())):
        return None
    cells = {column: read[str(column)].tolist() for column in columns if column not in numeric}
    return Cut(range(block.first_line, block.first_line + len(read)), cells, numbers)


def is_all_data(table: Table, cut: Cut) -> bool:
    """Whether some column shows that no row is empty, or repeats the header."""
    return any(
        {"", table.header[column]}.isdisjoint(map(str.strip, cut.cells[column]))
        for column in range(1, len(table.names))  # the first may have a byte order mark
    )
