"""spamnb explain"""

import json
import sys
from collections.abc import Callable, Iterator
from json.encoder import encode_basestring_ascii as quoted

import click

from spamnb.classifying.classifier import Classifier
from spamnb.classifying.explanation import Explanation
from spamnb.cli import options
from spamnb.cli.inputs import Inputs
from spamnb.cli.output import note
from spamnb.cli.results import as_dict
from spamnb.message import Message
from spamnb.parallel import batches, in_parallel

EXPLAINED_AT_ONCE = 32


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
    inputs = Inputs(sources, files_from, text_column, label_column)
    if as_json:
        for line in explanations(classifier, inputs, as_json_line):
            sys.stdout.write(line)
    else:
        from spamnb.cli.explanation_view import Viewer

        for text in explanations(classifier, inputs, Viewer(top)):
            sys.stdout.write(text)
    return inputs.failures.status


def explanations(
    classifier: Classifier, inputs: Inputs, render: Callable[[Explanation], str]
) -> Iterator[str]:
    """Rendered in the workers, since that is most of the work."""

    def work(batch: list[Message]) -> str:
        return "".join(map(render, classifier.explain_batch(batch)))

    for run in inputs.runs(classifier):
        if isinstance(run, Iterator):
            yield from in_parallel(work, batches(run, EXPLAINED_AT_ONCE))
        else:
            from spamnb.tables.classifying import explain_table

            with inputs.reader.going_on():
                yield from map(render, explain_table(classifier, run, inputs.columns))


def as_json_line(explanation: Explanation) -> str:
    """The tokens are written directly: a dict for each would take most of a bulk run."""
    result, toward, against, bias, evidence, _ = explanation
    head = json.dumps(as_dict(result) | {"toward": toward, "against": against, "bias": bias})
    labels = evidence[0].held_by if evidence else {}
    counts = ", ".join(quoted(label).replace("%", "%%") + ": %d" for label in labels)
    tokens = [
        f'{{"token": {quoted(token)}, "log_odds": {share!r}, "field": {quoted(field)},'
        f' "part": "{part}", "held_by": {{{counts % tuple(held_by.values())}}}}}'
        for token, share, field, part, held_by in evidence
    ]
    return f'{head[:-1]}, "tokens": [{", ".join(tokens)}]}}\n'
