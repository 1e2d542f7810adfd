"""Read a table's rows as messages, and tell what its labels mean."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from unicodedata import normalize

from spamnb.errors import DataError, UsageError
from spamnb.message import HAM, MAX_LABELS, SPAM, Message
from spamnb.tables import ColumnChoice, choosing
from spamnb.tables.delimited import Row
from spamnb.tables.header import SPAM_VALUES, SPAM_WORDS, key_of
from spamnb.tables.table import Table


def texts(
    table: Table, choice: ColumnChoice, label: int | None = None
) -> Iterator[tuple[Message, Row]]:
    """Unless the user named the text's column, a column of subjects goes with it."""
    column, width = choosing.text_column(table, choice.text, choice.label), len(table.names)
    label = table.column(choice.label) if choice.label else label
    subject = None if choice.text else choosing.subject_column(table, taken=(column, label))
    for row in table.rows():
        line, cells = row
        if len(cells) > width:
            if column < width - 1:
                refuse_stray_cells(table, row)
            # Cells past the last column are the rest of a text whose separators were not quoted.
            stray = [cell for cell in cells[width:] if cell.strip()]
            cells = [*cells[: width - 1], table.separator.join([cells[width - 1], *stray])]
            row = Row(line, cells)
        text = cells[column] if subject is None else f"{cells[subject]}\n{cells[column]}"
        yield Message(f"{table.path}:{line}", text), row


def refuse_stray_cells(table: Table, row: Row) -> None:
    if any(map(str.strip, row.cells[len(table.names) :])):
        raise DataError(
            f"{table.path}, row {row.line}: {len(row.cells)} cells, but {len(table.names)} columns;"
            " put quotes round a cell that holds the separator"
        )


def labelled_texts(table: Table, choice: ColumnChoice, label: str | None) -> list[Message]:
    """With `label` for every row, or else with the table's own."""
    if not table.sample:
        return []
    text = choosing.text_column(table, choice.text, choice.label)
    if label is not None:
        refuse_own_labels(table, choice, text)
        return [message._replace(label=label) for message, _ in texts(table, choice)]
    column = choosing.label_column(table, choice.label, text)
    messages, rows = zip(*texts(table, choice, column), strict=True)
    lines, cells = [row.line for row in rows], [row.cells[column] for row in rows]
    labels = labels_in(table, column, lines, cells, is_text=True)
    return [
        Message(source, text, labels[cell])
        for (source, text, _), cell in zip(messages, cells, strict=True)
    ]


def refuse_own_labels(table: Table, choice: ColumnChoice, text: int | None) -> None:
    own = choosing.evident_labels(table) or (
        text is not None and choosing.holding_only(table, SPAM_VALUES)
    )
    if table.named_line is None and (choice.label or (own and own != [text])):
        raise UsageError(
            f"{table.path} has labels of its own; give it first and without one:"
            f" `spamnb train {table.path}`"
        )


def labels_in(
    table: Table, column: int, lines: Iterable[int], cells: list[str], is_text: bool
) -> dict[str, str]:
    """The label that each distinct cell means, in the spelling that the table uses most."""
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
            line = next(islice(lines, cells.index(cell), None))
            raise DataError(f"{table.path}, row {line}: {problem}; correct the row or remove it")
    return names


def label_key(label: str) -> str:
    """As `key_of`, but -1 and 1 are two labels."""
    key = key_of(label)
    return key if key in SPAM_WORDS else " ".join(normalize("NFC", label).casefold().split())
