"""spamnb evaluate"""

import json
import os
from contextlib import ExitStack
from importlib.util import find_spec
from typing import Any

import click

from spamnb.bayes.settings import Settings
from spamnb.classifying.classifier import Classifier
from spamnb.cli import lessons, options
from spamnb.cli.labelling import LabellingCommand
from spamnb.cli.output import Failures, console, note, progress
from spamnb.errors import MissingError, UsageError
from spamnb.evaluation import wording
from spamnb.evaluation.datasets import dataset_of
from spamnb.evaluation.metrics import FLOOR_METRICS, Figures
from spamnb.evaluation.protocols import learning_curve
from spamnb.evaluation.run import Evaluation, recall_moves, with_fresh_models, with_saved_model
from spamnb.sources.reader import Reader
from spamnb.store.paths import FILE_MODE, has_store, model_path
from spamnb.training.learner import Learner
from spamnb.training.refit import model_header
from spamnb.training.session import (
    changed,
    configure,
    open_store,
    refuse_other_family,
    scratch_store,
)

BELOW_FLOOR = 1


def share(text: str) -> float:
    try:
        value = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = -1
    if not 0 <= value <= 1:
        raise ValueError(f"{text!r} is no share; write one as 0.1% or 0.001.")
    return value


def rate(text: str) -> float:
    if not 0 < share(text) < 1:
        raise ValueError("no test can show that; give a share such as 0.1%.")
    return share(text)


def floor(text: str) -> tuple[str, float]:
    metric, _, value = text.lower().partition("=")
    if metric not in FLOOR_METRICS:
        raise ValueError(f"write it as recall=90%, with one of {', '.join(FLOOR_METRICS)}.")
    return metric, share(value)


@click.command(cls=LabellingCommand)
@options.model
@click.option("--folds", type=click.IntRange(2), metavar="K", help="Cross-validate in K folds.")
@click.option("--replay", is_flag=True, help="Test each batch, then learn it, in order of arrival.")
@options.as_json
@click.option("--report", type=options.PATH, metavar="FILE.html", help="Write a page with plots.")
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
@lessons.sources
@options.settings
def evaluate(
    model: str | None,
    folds: int | None,
    replay: bool,
    as_json: bool,
    report: str | None,
    max_ham_lost: float | None,
    fail_under: tuple[tuple[str, float], ...],
    **values: Any,
) -> int:
    """Measure how well the filter does, without changing it.

    With sources, the model is tested on those that it has not learned. With none, what it has
    learned is cross-validated. --folds and --replay fit fresh models.

    \b
    Example:
      spamnb evaluate --max-ham-lost 0.1%
      spamnb evaluate --spam new-junk.mbox --ham new-inbox.mbox
      spamnb evaluate --folds 5 messages.csv
    """
    if folds and replay:
        raise UsageError("--folds and --replay are two ways to test; give one of them")
    if report and os.path.isfile(report) and not report.lower().endswith((".html", ".htm")):
        raise UsageError(f"--report would overwrite {report}; give it a name such as report.html")
    if report and not find_spec("matplotlib"):
        raise UsageError("--report needs matplotlib; reinstall spamnb with its `report` extra")
    given, failures = lessons.Lessons.taken_from(values), Failures()
    with failures.explaining_emptiness(), ExitStack() as stores:
        reader = Reader(note, failures)
        evaluation = evaluated(stores, model_path(model), given, reader, folds, replay, values)
        figures = evaluation.figures(max_ham_lost)
    if report:
        from spamnb.evaluation.report import page

        text = page(figures, evaluation.outcome, learning_curve(evaluation.data))
        with open(report, "w", encoding="utf-8", opener=private) as file:
            file.write(text)
    if as_json:
        click.echo(json.dumps(figures))
    else:
        show(figures)
    short = [(metric, least) for metric, least in fail_under if (figures[metric] or 0) < least]
    for metric, least in short:
        note(f"{metric} is {wording.percent(figures[metric])}, under {wording.percent(least)}")
    return failures.status or (BELOW_FLOOR if short else 0)


def private(path: str, flags: int) -> int:
    """The report quotes subjects."""
    return os.open(path, flags, FILE_MODE)


def evaluated(
    stores: ExitStack,
    path: str,
    given: lessons.Lessons,
    reader: Reader,
    folds: int | None,
    replay: bool,
    values: dict[str, Any],
) -> Evaluation:
    if given.is_empty:
        if not os.path.exists(path) and not has_store(path):
            raise MissingError(
                f"there is no model at {path}; check -m, or give labelled mail with --folds 5"
            )
        store = stores.enter_context(open_store(path, writes=False))
        with store.transaction(writes=False):
            settings = changed(store.settings, **values)
            refuse_other_family(store, settings)
            data = dataset_of(store, settings)
        return with_fresh_models(data, folds, replay)
    scratch = stores.enter_context(scratch_store())
    classifier = None
    if folds or replay:
        saved = model_header(path)
        settings = changed(saved.settings if saved else Settings(), **values)
    else:
        classifier = saved_classifier(path, values)
        settings = classifier.model.settings
    with progress("Reading") as advance:
        configure(scratch, settings)
        if given.maildir and has_store(path):
            recall_moves(path, scratch, given.maildir)
        labels = classifier.model.labels if classifier else {}
        given.teach(Learner(scratch, labels, note, advance), reader)
    if classifier:
        return with_saved_model(classifier, path, scratch, note)
    return with_fresh_models(dataset_of(scratch, settings), folds, replay)


def saved_classifier(path: str, values: dict[str, Any]) -> Classifier:
    try:
        classifier = Classifier.open(
            path, values.pop("spam_threshold"), values.pop("ham_threshold")
        )
    except MissingError:
        raise MissingError(f"there is no model at {path}; train one, or add --folds 5") from None
    if changed(classifier.model.settings, **values) != classifier.model.settings:
        raise UsageError("other settings need fresh models; add --folds 5 or --replay")
    if caveat := classifier.caveat():
        note(caveat)
    return classifier


def show(figures: Figures) -> None:
    from spamnb.cli.aligned import Cell, bar, print_table

    out = console()
    out.print(wording.headline(figures))
    sections = wording.sections(figures)
    for section in sections[:2]:
        print_table(out, *section)
    if bins := figures.get("histogram"):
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
    for section in sections[2:]:
        print_table(out, *section)
    if "max_ham_lost" in figures:
        out.print(f"\n{wording.threshold_advice(figures['max_ham_lost'])}")
