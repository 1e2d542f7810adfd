"""spamnb explain"""

import json
import sys

import click

from spamnb.classifying.classifier import Classifier
from spamnb.classifying.explanation import Explanation, Render
from spamnb.cli import options
from spamnb.cli.output import Failures
from spamnb.cli.results import as_dict
from spamnb.jobs.judging import Judging
from spamnb.notes import note
from spamnb.store.paths import model_path
from spamnb.tables import ColumnChoice


@click.command()
@click.argument("sources", nargs=-1, type=options.PATH, metavar="[SRC]...")
@options.model
@options.as_json
@click.option(
    "--top", type=click.IntRange(0), default=8, metavar="N", help="Show N tokens each way."
)
@options.thresholds
@options.files_from
@options.columns
@options.login
def explain(
    sources: tuple[str, ...],
    model: str | None,
    as_json: bool,
    top: int,
    spam_threshold: float | None,
    ham_threshold: float | None,
    files_from: tuple[str, ...],
    text_column: str | None,
    label_column: str | None,
    password_command: str | None,
    oauth: bool,
) -> int:
    """Show what pushed each verdict one way or the other.

    The bias and the tokens add up exactly to the verdict's log odds. --json lists every token.

    \b
    Example:
      spamnb explain message.eml
      spamnb explain --json message.eml | jq '.tokens[:5]'
    """
    classifier = Classifier.open(model, spam_threshold, ham_threshold)
    if caveat := classifier.caveat():
        note(caveat)
    failures, columns = Failures(), ColumnChoice(text_column, label_column)
    reader = options.reader_of_sources(failures, password_command, oauth)
    judging = Judging(classifier, model_path(model), reader, columns)
    for run in judging.runs(options.sources_among(sources, files_from)):
        with judging.reader.going_on():
            texts = run.explained(json_line, None) if as_json else run.explained(viewer(top), top)
            sys.stdout.writelines(texts)
    return failures.status


def viewer(top: int) -> Render:
    from spamnb.cli.explanation_view import Viewer

    return Viewer(top)


def json_line(explanation: Explanation) -> str:
    tokens = [
        {"token": token, "log_odds": log_odds, "field": field, "part": part, "held_by": held_by}
        for token, log_odds, field, part, held_by in explanation.tokens
    ]
    whole = as_dict(explanation.result) | {
        "toward": explanation.toward,
        "against": explanation.against,
        "bias": explanation.bias,
        "tokens": tokens,
    }
    return json.dumps(whole, check_circular=False) + "\n"
