"""Print verdicts as lines of text, JSON or CSV."""

import csv
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from spamnb.bayes.verdicts import UNSURE, Result
from spamnb.classifying.classifier import Classifier
from spamnb.cli.output import Failures, progress
from spamnb.errors import UsageError
from spamnb.jobs.judging import Judging, judged_lines
from spamnb.message import HAM, SPAM, is_id, is_imap
from spamnb.printable import printable

BOGOFILTER_STATUS = {SPAM: 0, HAM: 1, UNSURE: 2}
FORMULA = r"(?![+-][\d.,]+$)(?:[\t\r]|\s*[=+\-@＝＋－＠])"


def as_dict(result: Result) -> dict[str, Any]:
    keys = ("source", "verdict", "probability", "log_odds", "probabilities", "from", "subject")
    return {key: value for key, value in zip(keys, result, strict=True) if value is not None}


class TextWriter:
    def __init__(self, only: str | None = None, shows_mail: bool = False) -> None:
        """Someone who picks out a verdict on a terminal wants to see which mail it is."""
        self.only = only
        self.shows_mail = (shows_mail or bool(only)) and sys.stdout.isatty()

    def columns(self, names: list[str]) -> None:
        """The names of the cells that come with the next results."""

    def write(self, result: Result, cells: Sequence[str] = ()) -> None:
        if self.only in (None, result.verdict):
            self.write_result(result, cells)

    def write_result(self, result: Result, cells: Sequence[str]) -> None:
        line = f"{result.verdict}\t{result.probability:.4f}\t{printable(result.source)}\n"
        if self.shows_mail and result.sender is not None:
            line += f"\t{printable(result.sender)}\n\t{printable(result.subject or '')}\n"
        sys.stdout.write(line)


class JsonWriter(TextWriter):
    def write_result(self, result: Result, cells: Sequence[str]) -> None:
        sys.stdout.write(json.dumps(as_dict(result)) + "\n")


class CsvWriter(TextWriter):
    def __init__(self, only: str | None = None) -> None:
        super().__init__(only)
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

    def write_result(self, result: Result, cells: Sequence[str]) -> None:
        self.write_row([*cells, result.verdict, f"{result.probability:.4f}"])

    def write_row(self, cells: list[str]) -> None:
        """An apostrophe keeps a spreadsheet from running a cell as a formula."""
        cells = [f"'{cell}" if self.formula.match(cell) else cell for cell in cells]
        self.rows.writerow(map(printable, cells) if self.is_shown else cells)


def verdict_called(name: str, classifier: Classifier) -> str:
    verdicts = {verdict.casefold(): verdict for verdict in (*classifier.judge.names, UNSURE)}
    if name.casefold() not in verdicts:
        raise UsageError(
            f"--only takes one of this model's verdicts: {', '.join(verdicts.values())}"
        )
    return verdicts[name.casefold()]


def print_all(judging: Judging, paths: Iterable[str], writer: TextWriter) -> None:
    with progress("Classifying", wanted=not sys.stdout.isatty()) as advance:
        for run in judging.runs(paths):
            with judging.reader.going_on():
                writer.columns(run.column_names)
                for result, cells in run.results():
                    writer.write(result, cells)
                    advance(1)


def print_lines(judging: Judging, paths: Iterable[str], writer: TextWriter) -> None:
    writer.columns(["text"])
    for path in paths:
        with judging.reader.going_on():
            for batch in lines_in(judging, path):
                for result, line in batch:
                    writer.write(result, [line])
                sys.stdout.flush()


def lines_in(judging: Judging, path: str) -> Iterator[list[tuple[Result, str]]]:
    if is_id(path) or is_imap(path) or os.path.isdir(path):
        raise UsageError("--lines reads a file of text or a pipe; leave it out for other sources")
    return judged_lines(judging.classifier, path)


def print_one(
    judging: Judging, paths: Iterable[str], writer: TextWriter, failures: Failures, lines: bool
) -> int:
    """Returns the status that bogofilter would give."""
    if not judging.classifier.judge.is_spam_filter:
        raise UsageError("--exit-status needs a filter of spam and ham; choose one with -m")
    if lines:
        each = (own for path in paths for batch in lines_in(judging, path) for own, _ in batch)
    else:
        each = (own for run in judging.runs(paths) for own, _ in run.results())
    found = list(islice(each, 2))
    if failures.status:
        return failures.status
    if len(found) != 1:
        raise UsageError("--exit-status takes exactly one message; leave it out to classify more")
    writer.columns(["source"])
    writer.write(found[0], [found[0].source])
    return BOGOFILTER_STATUS[found[0].verdict]
