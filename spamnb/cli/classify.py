"""spamnb classify. Each delivery runs this, so what that does not need is imported late."""

import click

from spamnb.classifying.classifier import Classifier
from spamnb.classifying.opening import model_or_base, spam_filter_at
from spamnb.cli import options
from spamnb.errors import UsageError
from spamnb.notes import note
from spamnb.store.paths import model_path


@click.command()
@click.argument("sources", nargs=-1, type=options.PATH, metavar="[SRC]...")
@options.model
@click.option("--base", type=options.PATH, metavar="MODEL", help="Use it while -m's is missing.")
@click.option(
    "--only",
    metavar="VERDICT",
    callback=options.not_empty,
    help="Print just those, such as unsure.",
)
@options.as_json
@click.option("--csv", "as_csv", is_flag=True, help="Print a table, with the source's own columns.")
@click.option("--lines", is_flag=True, help="Take each line as a message.")
@options.thresholds
@click.option("--exit-status", is_flag=True, help="Exit 0 for spam, 1 ham, 2 unsure, 3 error.")
@click.option("--passthrough", is_flag=True, help="Copy the mail, adding an X-Spamnb header.")
@options.files_from
@options.columns
@options.login
def classify(
    sources: tuple[str, ...],
    model: str | None,
    base: str | None,
    only: str | None,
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
    password_command: str | None,
    oauth: bool,
) -> int | Classifier:
    """Print the verdict, probability of spam and source of each message.

    SRC is a message, an mbox, a Maildir, a folder or a table. With none, standard input is read.

    \b
    Example:
      spamnb classify ~/Maildir
      spamnb classify --only unsure ~/Maildir
      echo 'URGENT: you won' | spamnb classify
      spamnb classify --passthrough < message.eml
    """
    if as_json and as_csv:
        raise UsageError("--json and --csv are two formats; give one of them")
    if passthrough:
        if as_json or as_csv or only or lines or exit_status or files_from or {*sources} - {"-"}:
            raise UsageError(
                "--passthrough reads one mail on standard input; give only models and thresholds"
            )
        return spam_filter_at(model, note, base, spam_threshold, ham_threshold)  # to entry.py

    from spamnb.cli import results
    from spamnb.cli.output import Failures
    from spamnb.jobs.judging import Judging
    from spamnb.tables import ColumnChoice

    classifier = Classifier(model_or_base(model, base), spam_threshold, ham_threshold)
    if caveat := classifier.caveat():
        note(caveat)
    failures, columns = Failures(), ColumnChoice(text_column, label_column)
    reader = options.reader_of_sources(failures, password_command, oauth)
    judging = Judging(classifier, model_path(model), reader, columns, as_csv, exit_status)
    kind = results.JsonWriter if as_json else results.CsvWriter if as_csv else results.TextWriter
    writer = kind(only and results.verdict_called(only, classifier))
    paths = options.sources_among(sources, files_from)
    if exit_status:
        return results.print_one(judging, paths, writer, failures, lines)
    (results.print_lines if lines else results.print_all)(judging, paths, writer)
    return failures.status
