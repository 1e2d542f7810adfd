"""Verdicts as lines of text, JSON or CSV."""

import csv
import json
import re
import sys
from collections.abc import Sequence
from typing import Any

from spamnb.bayes.verdicts import Result
from spamnb.errors import UsageError
from spamnb.printable import printable

FORMULA = r"(?![+-][\d.,]+$)(?:[\t\r]|\s*[=+\-@＝＋－＠])"


def as_dict(result: Result) -> dict[str, Any]:
    return {key: value for key, value in result._asdict().items() if value is not None}


class TextWriter:
    def columns(self, names: list[str]) -> None:
        """The names of the cells that come with the next results."""

    def write(self, result: Result, cells: Sequence[str]) -> None:
        sys.stdout.write(
            f"{result.verdict}\t{result.probability:.4f}\t{printable(result.source)}\n"
        )


class JsonWriter(TextWriter):
    def write(self, result: Result, cells: Sequence[str]) -> None:
        sys.stdout.write(json.dumps(as_dict(result)) + "\n")


class CsvWriter(TextWriter):
    def __init__(self) -> None:
        self.rows, self.formula = csv.writer(sys.stdout), re.compile(FORMULA)
        self.is_shown = sys.stdout.isatty()
        self.names: list[str] | None = None

    def columns(self, names: list[str]) -> None:
        if self.names is None:
            self.write_row([*names, "verdict", "probability"])
        elif names != self.names:
            raise UsageError(
                "--csv prints one table, but the sources differ in their columns; run it on each"
            )
        self.names = names

    def write(self, result: Result, cells: Sequence[str]) -> None:
        self.write_row([*cells, result.verdict, f"{result.probability:.4f}"])

    def write_row(self, cells: list[str]) -> None:
        """An apostrophe keeps a spreadsheet from running a cell as a formula."""
        cells = [f"'{cell}" if self.formula.match(cell) else cell for cell in cells]
        self.rows.writerow(map(printable, cells) if self.is_shown else cells)
