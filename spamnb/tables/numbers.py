"""Cells, to a column of numbers or of categories."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from spamnb.tables.columns import Column, number_name

SPACING = re.compile(r"(?<=\d)[ '’](?=\d{3}\b)")
EXPONENT = r"(?:[eE][+-]?\d{1,2})?"
WITH_POINT = re.compile(rf"[+-]?(?:(?:\d{{1,3}}(?:,\d{{3}})+|\d+)(?:\.\d*)?|\.\d+){EXPONENT}", re.A)
WITH_COMMA = re.compile(rf"[+-]?(?:(?:\d{{1,3}}(?:\.\d{{3}})+|\d+)(?:,\d*)?|,\d+){EXPONENT}", re.A)
EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
LARGEST = 1e100


def tidy(cell: str) -> str:
    return SPACING.sub("", unicodedata.normalize("NFKC", cell).strip().replace("−", "-"))


def is_number(cell: str) -> bool:
    cell = tidy(cell)
    return len(cell) < 50 and bool(WITH_POINT.fullmatch(cell) or WITH_COMMA.fullmatch(cell))


def column_of(cells: Sequence[str], lines: Sequence[int], place: str, separator: str) -> Column:
    """`place` names the file and the column, with {} for the row."""
    with suppress(ValueError):
        numbers = np.array(cells, float)
        if np.abs(numbers).max(initial=0) < LARGEST and not (
            separator == ";" and is_grouped(cells)
        ):
            return Column.of_numbers(numbers)
    distinct = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    codes = np.fromiter(map(distinct.__getitem__, cells), np.int32, len(cells))
    tidied = list(map(tidy, distinct))
    values, doubt = numbers_in(tidied, separator)
    words = [code for code, value in enumerate(values) if tidied[code] and value is None]
    if not words:
        return Column.of_numbers(np.array(values, float)[codes])
    row = int(np.argmax(codes == words[0]))
    problem = doubt if is_number(cells[row]) else "is not a number; correct it, or leave it empty"
    error = f"{place.replace('{}', str(lines[row]))}: {cells[row][:40]!r} {problem}"
    is_numeric = np.array([is_number(cell) for cell in tidied])[codes]
    is_mostly_numbers = 2 * is_numeric.sum() > np.array(list(map(bool, tidied)))[codes].sum()
    names = [
        " ".join(cell.casefold().split()) if value is None else number_name(value)
        for cell, value in zip(tidied, values, strict=True)
    ]
    categories = {name: code for code, name in enumerate(dict.fromkeys(filter(None, names)))}
    merged = np.array([categories.get(name, -1) for name in names], np.int32)[codes]
    return Column(None, list(categories), merged, error, bool(is_mostly_numbers))


def is_grouped(cells: Sequence[str]) -> bool:
    """Whether every point could be one between thousands, as in the German 19.000."""
    pointed = (cell.strip() for cell in cells if "." in cell)
    return any("." in cell for cell in cells) and all(map(EITHER_WAY.fullmatch, pointed))


def numbers_in(cells: list[str], separator: str) -> tuple[list[float | None], str]:
    """Each cell's value in the column's own style, and what to say of a number that has none."""
    clear = [
        cell for cell in cells if not EITHER_WAY.fullmatch(cell) and ("," in cell or "." in cell)
    ]
    commas = sum(bool(WITH_COMMA.fullmatch(cell)) for cell in clear)
    points = sum(bool(WITH_POINT.fullmatch(cell)) for cell in clear)
    doubt = "is not written like the column's other numbers; use one decimal mark"
    undecided = ""
    if commas == points:  # then only the separator hints at the file's country
        undecided = "." if separator == ";" else ","
        doubt = "could be thousands or decimals; write it without the thousands mark"
    has_commas = commas > points or (commas == points and separator == ";")
    style, grouping = (WITH_COMMA, ".") if has_commas else (WITH_POINT, ",")
    return [
        float(cell.replace(grouping, "").replace(",", "."))
        if len(cell) < 50 and style.fullmatch(cell) and not (undecided and undecided in cell)
        else None
        for cell in cells
    ], doubt
