"""Run `classify` over its sources."""

import sys
from collections.abc import Iterator
from itertools import islice, tee

from spamnb.bayes.verdicts import UNSURE
from spamnb.classifying.classifier import Classifier
from spamnb.cli.inputs import Inputs
from spamnb.cli.output import progress
from spamnb.cli.results import CsvWriter, TextWriter
from spamnb.errors import UsageError
from spamnb.message import HAM, SPAM

BOGOFILTER_STATUS = {SPAM: 0, HAM: 1, UNSURE: 2}


def classify_many(classifier: Classifier, inputs: Inputs, writer: TextWriter) -> None:
    with progress("Classifying", wanted=not sys.stdout.isatty()) as advance:
        for run in inputs.runs(classifier, prefers_tables=isinstance(writer, CsvWriter)):
            if isinstance(run, Iterator):
                writer.columns(["source"])
                for result in classifier.classify_all(run):
                    writer.write(result, [result.source])
                    advance(1)
                continue
            from spamnb.tables.classifying import classify_table

            with inputs.reader.going_on():
                writer.columns(run.names)
                for result, cells in classify_table(classifier, run, inputs.columns):
                    writer.write(result, cells)
                    advance(1)


def classify_lines(classifier: Classifier, inputs: Inputs, writer: TextWriter) -> None:
    from spamnb.sources.lines import is_live, lines_as_they_come, lines_of_file

    writer.columns(["text"])
    for path in inputs.paths:
        with inputs.reader.going_on():
            if is_live(path):
                for batch in lines_as_they_come(path):
                    for result, line in zip(classifier.classify_batch(batch), batch, strict=True):
                        writer.write(result, [str(line.data)])
                    sys.stdout.flush()
            else:
                ahead, behind = tee(lines_of_file(path))
                for result, line in zip(classifier.classify_all(ahead), behind, strict=True):
                    writer.write(result, [str(line.data)])


def classify_one(classifier: Classifier, inputs: Inputs, writer: TextWriter) -> int:
    """The status that bogofilter would give."""
    if not classifier.judge.is_spam_filter:
        raise UsageError("--exit-status needs a filter of spam and ham; choose one with -m")
    runs = inputs.runs(classifier)
    found = list(islice((m for run in runs if isinstance(run, Iterator) for m in run), 2))
    if inputs.failures.status:
        return inputs.failures.status
    if len(found) != 1:
        raise UsageError("--exit-status takes exactly one message; leave it out to classify more")
    (result,) = classifier.classify_batch(found)
    writer.columns(["source"])
    writer.write(result, [result.source])
    return BOGOFILTER_STATUS[result.verdict]
