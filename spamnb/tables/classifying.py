"""A table's rows, as a model wants them."""

from collections.abc import Iterator
from itertools import tee

from spamnb.bayes.verdicts import Result
from spamnb.classifying.classifier import Classifier
from spamnb.classifying.explanation import Explanation
from spamnb.errors import DataError
from spamnb.message import ColumnChoice
from spamnb.parallel import batches
from spamnb.tables.columns import Columns
from spamnb.tables.delimited import Row
from spamnb.tables.feature_model import FeatureModel
from spamnb.tables.rows import features, row_batches, texts
from spamnb.tables.table import Table


def classify_table(
    classifier: Classifier, table: Table, choice: ColumnChoice
) -> Iterator[tuple[Result, list[str]]]:
    """Each row's result, with its cells."""
    if isinstance(classifier.model.scorer, FeatureModel):
        for sources, rows, columns in feature_batches(classifier.model.scorer, table):
            results = classifier.judge.results(sources, classifier.log_odds(columns))
            yield from zip(results, (cells for _, cells in rows), strict=True)
        return
    ahead, behind = tee(texts(table, choice))
    verdicts = classifier.classify_all(message for message, _ in ahead)
    yield from zip(verdicts, (cells for _, (_, cells) in behind), strict=True)


def explain_table(
    classifier: Classifier, table: Table, choice: ColumnChoice
) -> Iterator[Explanation]:
    if isinstance(classifier.model.scorer, FeatureModel):
        for sources, _, columns in feature_batches(classifier.model.scorer, table):
            yield from classifier.explain_rows(sources, columns)
        return
    for batch in batches(message for message, _ in texts(table, choice)):
        yield from classifier.explain_batch(batch)


def feature_batches(
    model: FeatureModel, table: Table
) -> Iterator[tuple[list[str], list[Row], Columns]]:
    found = {name: table.find(name) for name in model.features}
    wanted = {name: column for name, column in found.items() if column is not None}
    if not found:
        raise DataError("the model has no rows left; train it on a table first")
    if missing := ", ".join(name for name in found if name not in wanted):
        raise DataError(
            f"{table.path} lacks columns that the model was trained on ({missing}); add them,"
            " with empty cells where the values are unknown"
        )
    for rows in row_batches(table):
        yield [f"{table.path}:{line}" for line, _ in rows], rows, features(table, rows, wanted)
