"""Read a column's cells as numbers, in whichever country's style, or else as categories."""

import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from spamnb.arrays import Floats
from spamnb.tables.columns import MISSING, Column, number_name

SPACING = re.compile(r"(?<=\d)[ '’](?=\d{3}\b)")
EXPONENT = r"(?:[eE][+-]?\d{1,2})?"
WITH_POINT = re.compile(rf"[+-]?(?:(?:\d{{1,3}}(?:,\d{{3}})+|\d+)(?:\.\d*)?|\.\d+){EXPONENT}", re.A)
WITH_COMMA = re.compile(rf"[+-]?(?:(?:\d{{1,3}}(?:\.\d{{3}})+|\d+)(?:,\d*)?|,\d+){EXPONENT}", re.A)
EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
LARGEST = 1e100
USUALLY_MISSING = dict.fromkeys(["", *MISSING, *map(str.upper, MISSING)], "nan")


def normalized(cell: str) -> str:
    """With plain digits and signs, and no spaces or apostrophes between thousands."""
    return SPACING.sub("", unicodedata.normalize("NFKC", cell).strip().replace("−", "-"))


def is_number(cell: str) -> bool:
    cell = normalized(cell)
    return len(cell) < 50 and bool(WITH_POINT.fullmatch(cell) or WITH_COMMA.fullmatch(cell))


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING


def column_of(cells: Sequence[str], lines: Sequence[int], place: str, separator: str) -> Column:
    """`lines` has each cell's line. `place` names the file and the column, with {} for the line."""
    with suppress(ValueError):
        numbers = np.array(list(map(USUALLY_MISSING.get, cells, cells)), float)
        if are_plain(numbers) and not (separator == ";" and is_grouped(cells)):
            return Column.of_numbers(numbers)
    # The rest is slow, so it is done once for each distinct cell. `codes` says which each row has.
    distinct = {cell: code for code, cell in enumerate(dict.fromkeys(cells))}
    codes = np.fromiter(map(distinct.__getitem__, cells), np.int32, len(cells))
    texts = list(map(normalized, distinct))
    values, doubt = numbers_in(texts, separator)
    is_given = np.array([bool(cell) and not is_missing(cell) for cell in texts], bool)
    is_word = is_given & np.array([value is None for value in values], bool)
    if not is_word.any() and (is_given.any() or not any(texts)):
        return Column.of_numbers(np.array(values, float)[codes])
    row = int(np.argmax(is_word[codes]))
    problem = doubt if is_number(cells[row]) else "is not a number; correct it, or leave it empty"
    error = f"{place.replace('{}', str(lines[row]))}: {cells[row][:40]!r} {problem}"
    is_numeric = np.array([is_number(cell) for cell in texts])
    is_mostly_numbers = bool(2 * is_numeric[codes].sum() > is_given[codes].sum())
    names = [
        " ".join(cell.casefold().split()) if value is None else number_name(value)
        for cell, value in zip(texts, values, strict=True)
    ]
    kept = [name for name in names if name and not (is_mostly_numbers and name in MISSING)]
    categories = {name: code for code, name in enumerate(dict.fromkeys(kept))}
    merged = np.array([categories.get(name, -1) for name in names], np.int32)[codes]
    return Column(None, list(categories), merged, error, is_mostly_numbers)


def are_plain(numbers: Floats) -> bool:
    """Whether some are given, and none is so large that its square would overflow."""
    return not np.isnan(numbers).all() and not (np.abs(numbers) >= LARGEST).any()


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
