"""Read a table in JSON: an object for each row, a line each or in an array. Keys name columns."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TextIO

from spamnb.errors import DataError
from spamnb.tables.delimited import Block, Row

MAX_KEYS = 1000
MAX_DOCUMENT_CHARACTERS = 100_000_000  # a document is held whole; lines are not
CELLS_AT_ONCE = 100_000
JSON_START = re.compile(r'\s*(?:\[\s*(?:\{|\]\s*$|"[^\n]*"\s*[,\]])|\{\s*")')
NOT_SPACE = re.compile(r"\S")


def json_blocks(path: str, text: TextIO) -> Iterator[Block]:
    """The first row is the header. Rows of a document are numbered from 1, others by their line."""
    with text:
        document = None if has_a_row_a_line(text) else rows_of_document(path, text)

        def objects() -> Iterator[tuple[int, dict[str, Any]]]:
            for number, value in by_line(text) if document is None else enumerate(document, 1):
                if not isinstance(value, dict):
                    raise DataError(
                        f'{path}, row {number}: not a JSON object; write it as {{"text": "..."}}'
                    )
                yield number, value

        keys = list({key: None for _, value in objects() for key in value})
        if len(keys) > MAX_KEYS:
            raise DataError(f"{path} has over {MAX_KEYS:,} keys; keep only those that matter")
        yield Block([Row(0, keys)].copy)
        rows = (Row(number, [cell_of(own.get(key)) for key in keys]) for number, own in objects())
        while some := list(islice(rows, CELLS_AT_ONCE // (len(keys) + 10))):
            yield Block(some.copy)


def cell_of(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def by_line(text: TextIO) -> Iterator[tuple[int, Any]]:
    text.seek(0)
    for number, line in enumerate(text, 1):
        if line.strip():
            try:
                yield number, json.loads(line)
            except (ValueError, RecursionError):
                yield number, None


def has_a_row_a_line(text: TextIO) -> bool:
    values = [value for _, value in islice(by_line(text), 2)]
    return not values or (len(values) == 2 and isinstance(values[0], dict))


def rows_of_document(path: str, text: TextIO) -> list[Any]:
    text.seek(0)
    whole = text.read(MAX_DOCUMENT_CHARACTERS)
    if text.read(1):
        raise DataError(f"{path} is too large; cut it into lines with `jq -c '.[]'`")
    values, at = [], 0
    try:
        while start := NOT_SPACE.search(whole, at):  # jq prints one value after another
            value, at = json.JSONDecoder().raw_decode(whole, start.start())
            values.append(value)
    except (ValueError, RecursionError) as error:
        raise DataError(f"{path} is not valid JSON ({error}); correct it there") from None
    rows = rows_in(values[0]) if len(values) == 1 else values
    return [{"text": row} if isinstance(row, str) else row for row in rows]


def rows_in(value: Any) -> list[Any]:
    """From [ROW, ...] or {"data": [ROW, ...]}, or from the columns that pandas writes."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    inner = list(value.values())
    arrays = [own for own in inner if isinstance(own, list) and own and isinstance(own[0], dict)]
    has_text = any(isinstance(value.get(key), str) for key in ("text", "body"))
    if len(arrays) == 1 and not has_text:
        return arrays[0]
    if inner and all(isinstance(own, dict | list) for own in inner):
        rows: dict[Any, dict[str, Any]] = {}
        for key, column in value.items():
            for index, cell in column.items() if isinstance(column, dict) else enumerate(column):
                rows.setdefault(index, {})[key] = cell
        return list(rows.values())
    return [value]
