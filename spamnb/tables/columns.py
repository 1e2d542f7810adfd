"""A table of features, a column at a time."""

from typing import NamedTuple

import numpy as np

from spamnb.arrays import Floats, Indices, counted
from spamnb.errors import DataError

# Among numbers, these mean an empty cell. Elsewhere "NA" may be North America.
MISSING = {"nan", "na", "n/a", "n.a.", "#n/a", "<na>", "null", "?"}


class Column(NamedTuple):
    """Numbers, or else categories. Which of them a model wants is the model's choice."""

    numbers: Floats | None  # NaN for an empty cell; None unless every other cell is a number
    categories: list[str]
    codes: Indices  # of each row's category; -1 for an empty cell
    not_a_number: str  # the error to give if it is wanted as numbers
    is_mostly_numbers: bool

    @classmethod
    def of_numbers(cls, numbers: Floats) -> "Column":
        return cls(numbers, [], np.empty(0, np.int32), "", True)

    def as_numbers(self) -> Floats:
        if self.numbers is not None:
            return self.numbers
        if self.is_empty():
            return np.full(len(self.codes), np.nan)
        raise DataError(self.not_a_number)

    def is_empty(self) -> bool:
        if self.numbers is None:
            return MISSING.issuperset(self.categories)
        return bool(np.isnan(self.numbers).all())

    def as_categories(self) -> tuple[list[str], Indices]:
        if self.numbers is None:
            return self.categories, self.codes
        values, codes = np.unique(self.numbers, return_inverse=True)
        names = [number_name(value) for value in values[~np.isnan(values)].tolist()]
        return names, np.where(np.isnan(self.numbers), -1, codes)

    def only(self, rows: Indices) -> "Column":
        if self.numbers is None:
            return self._replace(codes=self.codes[rows])
        return self._replace(numbers=self.numbers[rows])

    def cell(self, row: int) -> str:
        if self.numbers is None:
            return self.categories[self.codes[row]] if self.codes[row] >= 0 else ""
        return "" if np.isnan(self.numbers[row]) else number_name(self.numbers[row])


Columns = dict[str, Column]


class FeatureTable(NamedTuple):
    columns: Columns
    label_names: list[str]
    labels: Indices

    def label_counts(self) -> dict[str, int]:
        return counted(self.labels, self.label_names)


def number_name(value: float) -> str:
    """One spelling, so that 1, 1.0 and 1,0 are one category."""
    return f"{value:.15g}"


def joined(columns: list[Column]) -> Column:
    """One column after the other."""
    if len(columns) == 1:
        return columns[0]
    given = [column for column in columns if not column.is_empty()] or columns
    if all(column.numbers is not None for column in given):
        return Column.of_numbers(np.concatenate([column.as_numbers() for column in columns]))
    numbers: dict[str, int] = {}
    codes = []
    for names, own_codes in map(Column.as_categories, columns):
        renumbered = [numbers.setdefault(name, len(numbers)) for name in names]
        codes.append(np.array([*renumbered, -1], np.int32)[own_codes])
    error = next(column.not_a_number for column in given if column.numbers is None)
    is_mostly_numbers = all(column.is_mostly_numbers for column in given)
    return Column(None, list(numbers), np.concatenate(codes), error, is_mostly_numbers)
