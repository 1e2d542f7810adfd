"""spamnb evaluate"""

import json
import os
from contextlib import ExitStack
from importlib.util import find_spec
from typing import TYPE_CHECKING

import click

from spamnb.bayes.settings import NewSettings
from spamnb.cli import labelling, options
from spamnb.cli.output import Failures, console, progress
from spamnb.errors import MissingError, UsageError
from spamnb.evaluation import run, wording
from spamnb.evaluation.metrics import FLOOR_METRICS, Figures
from spamnb.jobs.teaching import Given
from spamnb.notes import note
from spamnb.rights import rights_along
from spamnb.sources.reader import Reader
from spamnb.store.paths import FILE_MODE, model_path

if TYPE_CHECKING:
    from rich.console import Console

BELOW_FLOOR = 1


def share(text: str) -> float:
    try:
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise click.BadParameter(f"{text!r} is no share; write one as 0.1% or 0.001.")
    return value


def rate(text: str) -> float:
    if not 0 < share(text) < 1:
        raise click.BadParameter("no test can show that; give a share such as 0.1%.")
    return share(text)


def floor(text: str) -> tuple[str, float]:
    metric, _, value = text.lower().partition("=")
    if metric not in FLOOR_METRICS:
        raise click.BadParameter(f"write it as recall=90%, with one of {', '.join(FLOOR_METRICS)}.")
    return metric, share(value)


@click.command(cls=labelling.LabellingCommand)
@options.model
@click.option("--folds", type=click.IntRange(2), metavar="K", help="Cross-validate in K folds.")
@click.option("--replay", is_flag=True, help="Test each batch, then learn it, in order of arrival.")
@options.as_json
@click.option(
    "--report",
    type=options.PATH,
    metavar="FILE.html",
    callback=options.not_empty,
    help="Write a page with plots.",
)
@click.option(
    "--max-ham-lost", type=rate, metavar="SHARE", help="Find the threshold for, say, 0.1%."
)
@click.option(
    "--fail-under",
    type=floor,
    multiple=True,
    metavar="METRIC=VALUE",
    help="Exit 1 on a worse figure.",
)
@labelling.sources
@options.settings
def evaluate(
    model: str | None,
    folds: int | None,
    replay: bool,
    as_json: bool,
    report: str | None,
    max_ham_lost: float | None,
    fail_under: tuple[tuple[str, float], ...],
    given: Given,
    settings: NewSettings,
) -> int:
    """Measure how well the filter does, without changing it.

    With sources, the model is tested on those that it has not learned. With none, what it has
    learned is replayed in order of arrival, or cross-validated if it has no dates. --folds and
    --replay fit fresh models.

    \b
    Example:
      spamnb evaluate --max-ham-lost 0.1%
      spamnb evaluate --spam new-junk.mbox --ham new-inbox.mbox
      spamnb evaluate --folds 5 messages.csv
    """
    if folds and replay:
        raise UsageError("--folds and --replay are two ways to test; give one of them")
    if report:
        check_report(report)
    path, failures = model_path(model), Failures()
    with failures.explaining_emptiness(), ExitStack() as held:
        with progress("Reading") as advance:
            reader = Reader(note, failures)
            evaluation = run.evaluate(path, given, settings, folds, replay, reader, advance, held)
        figures = evaluation.figures(max_ham_lost)
        if report:
            from spamnb.evaluation.report import page

            text = page(figures, evaluation, path)
            with rights_along(report), open(report, "w", encoding="utf-8", opener=private) as file:
                file.write(text)
    if as_json:
        click.echo(json.dumps(figures))
    else:
        show(figures)
    short = [(metric, least) for metric, least in fail_under if (figures[metric] or 0) < least]
    for metric, least in short:
        note(f"{metric} is {wording.percent(figures[metric])}, under {wording.percent(least)}")
    return failures.status or (BELOW_FLOOR if short else 0)


def check_report(path: str) -> None:
    """Before the evaluation, which may take minutes."""
    if os.path.isdir(path):
        raise UsageError(f"{path} is a folder; give --report a file, such as {path}/report.html")
    if os.path.isfile(path) and not path.lower().endswith((".html", ".htm")):
        raise UsageError(f"--report would overwrite {path}; give it a name such as report.html")
    if not os.path.isdir(folder := os.path.dirname(path) or "."):
        raise MissingError(f"there is no folder {folder} for --report; create it, or name another")
    if not find_spec("matplotlib"):
        raise UsageError("--report needs matplotlib; reinstall spamnb with its `report` extra")


def private(path: str, flags: int) -> int:
    """The report quotes subjects."""
    return os.open(path, flags, FILE_MODE)


def show(figures: Figures) -> None:
    from spamnb.cli.aligned import print_table

    out = console()
    out.print(wording.headline(figures))
    *summary, details = wording.sections(figures)
    for section in summary:
        print_table(out, *section)
    if "histogram" in figures:
        show_histogram(out, figures["histogram"])
    print_table(out, *details)
    if figures["mistakes"]:
        out.print(f"\n{wording.mistakes_title(figures)}", style="bold")
    # Each name stands on a line of its own, whole, so that it can be copied.
    for really, called, chance, subject, source in wording.mistake_rows(figures):
        line = f"  {really}, called {called} at {chance}: {subject}"
        out.print(line, no_wrap=True, overflow="ellipsis")
        out.print(f"    {source}", soft_wrap=True)
    if "max_ham_lost" in figures:
        out.print(f"\n{wording.threshold_advice(figures['max_ham_lost'])}")


def show_histogram(out: "Console", bins: list[Figures]) -> None:
    from spamnb.cli.aligned import Cell, bar, print_table

    largest = {label: max(row[label] for row in bins) for label in ("ham", "spam")}
    rows: list[list[Cell]] = [
        [
            f"{row['from']:g} to {row['to']:g}",
            *(f"{row['ham']:,}", bar(row["ham"], largest["ham"], "green", 18)),
            *(f"{row['spam']:,}", bar(row["spam"], largest["spam"], "red", 18)),
        ]
        for row in bins
    ]
    print_table(out, "Scores", ["probability", "ham", "", "spam", ""], rows, slice(1, None, 2))
