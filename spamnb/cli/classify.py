"""spamnb classify. Each delivery runs this, so what that does not need is imported late."""

import click

from spamnb.classifying.classifier import Classifier
from spamnb.cli import options
from spamnb.cli.output import note
from spamnb.errors import MissingError, UsageError


@click.command()
@click.argument("sources", nargs=-1, type=options.PATH, metavar="[SRC]...")
@options.model
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print a table, with the source's own columns.")
@click.option("--lines", is_flag=True, help="Take each line as a message.")
@options.thresholds
@click.option("--exit-status", is_flag=True, help="Exit 0 for spam, 1 ham, 2 unsure, 3 error.")
@click.option("--passthrough", is_flag=True, help="Copy the mail, adding an X-Spamnb header.")
@options.files_from
@options.columns
def classify(
    sources: tuple[str, ...],
    model: str | None,
    as_json: bool,
    as_csv: bool,
    lines: bool,
    spam_threshold: float | None,
    ham_threshold: float | None,
    exit_status: bool,
    passthrough: bool,
    files_from: tuple[str, ...],
    text_column: str | None,
    label_column: str | None,
) -> int | Classifier:
    """Print the verdict, probability of spam and source of each message.

    SRC is a message, an mbox, a Maildir, a folder or a table. With none, standard input is read.

    \b
    Example:
      spamnb classify ~/Maildir
      echo 'URGENT: you won' | spamnb classify
      spamnb classify --passthrough < message.eml
    """
    if as_json and as_csv:
        raise UsageError("--json and --csv are two formats; give one of them")
    if passthrough and (
        as_json or as_csv or lines or exit_status or files_from or {*sources} - {"-"}
    ):
        raise UsageError(
            "--passthrough reads one mail on standard input; give only -m and thresholds"
        )
    try:
        classifier = Classifier.open(model, spam_threshold, ham_threshold, guarded=passthrough)
        if caveat := classifier.caveat():
            note(caveat)
    except MissingError as error:
        if not passthrough:
            raise
        note(str(error))
        classifier = Classifier.untrained(spam_threshold, ham_threshold)
    if passthrough:
        if not classifier.judge.is_spam_filter or classifier.model.settings.reads_features:
            raise UsageError("this model is not a filter of spam and ham; choose one with -m")
        return classifier  # to cli/entry.py, which holds the mail
    from spamnb.cli import bulk, inputs, results

    writer = (
        results.JsonWriter if as_json else results.CsvWriter if as_csv else results.TextWriter
    )()
    given = inputs.Inputs(sources, files_from, text_column, label_column)
    if exit_status:
        return bulk.classify_one(classifier, given, writer)
    (bulk.classify_lines if lines else bulk.classify_many)(classifier, given, writer)
    return given.failures.status
