"""Classify and explain a table's rows: as texts, or with a model of features."""

from collections.abc import Iterator
from itertools import repeat, tee
from typing import NamedTuple

from spamnb.arrays import Floats
from spamnb.bayes.verdicts import Result
from spamnb.classifying.classifier import Classifier
from spamnb.classifying.explanation import Evidence, Explanation, Render, no_reasons
from spamnb.errors import DataError
from spamnb.tables import ColumnChoice
from spamnb.tables.columns import Columns
from spamnb.tables.delimited import Block
from spamnb.tables.feature_model import FeatureModel
from spamnb.tables.feature_rows import features_in
from spamnb.tables.packing import unpack_features
from spamnb.tables.rows import texts
from spamnb.tables.table import Table


class JudgedBlock(NamedTuple):
    block: Block
    columns: Columns
    log_odds: Floats
    results: list[Result]


class JudgedTable(NamedTuple):
    classifier: Classifier
    table: Table
    choice: ColumnChoice
    keeps_cells: bool = False

    @property
    def column_names(self) -> list[str]:
        return self.table.names

    def results(self) -> Iterator[tuple[Result, list[str]]]:
        """Each row's result, with its cells if they are kept."""
        if model := feature_model_of(self.classifier):
            width = len(self.column_names)  # a row may have empty cells past it
            for judged in self.judged_blocks(model):
                rows = self.table.wanted(judged.block.rows()) if self.keeps_cells else None
                cells = repeat([]) if rows is None else (row.cells[:width] for row in rows)
                yield from zip(judged.results, cells, strict=False)
            return
        ahead, behind = tee(texts(self.table, self.choice))
        results = self.classifier.classify_all(message for message, _ in ahead)
        yield from zip(results, (row.cells for _, row in behind), strict=True)

    def explained(self, render: Render, top: int | None) -> Iterator[str]:
        if model := feature_model_of(self.classifier):
            for judged in self.judged_blocks(model):
                yield from map(render, self.explain_features(model, judged))
            return
        messages = (message for message, _ in texts(self.table, self.choice))
        yield from self.classifier.explain_all(messages, render, top)

    def judged_blocks(self, model: FeatureModel) -> Iterator[JudgedBlock]:
        table, judge = self.table, self.classifier.judge
        found = {name: table.find(name) for name in model.features}
        wanted = {name: column for name, column in found.items() if column is not None}
        if not found:
            raise DataError("the model has no rows left; train it on a table first")
        if missing := ", ".join(name for name in found if name not in wanted):
            raise DataError(
                f"{table.path} lacks columns that the model was trained on ({missing}); add them,"
                " with empty cells where the values are unknown"
            )
        for block in table.blocks():
            lines, columns, _ = features_in(table, block, wanted)
            log_odds = model.log_odds(columns) if judge.can_tell else judge.no_opinion(len(lines))
            sources = [f"{table.path}:{line}" for line in lines]
            yield JudgedBlock(block, columns, log_odds, judge.results(sources, log_odds))

    def explain_features(self, model: FeatureModel, judged: JudgedBlock) -> Iterator[Explanation]:
        judge, columns = self.classifier.judge, judged.columns
        if not judge.can_tell:
            yield from map(no_reasons, judged.results)
            return
        shares = {name: model.shares(name, columns) for name in model.features}
        for row, (toward, against) in enumerate(zip(*judge.contest(judged.log_odds), strict=True)):
            tokens = [
                Evidence(
                    token=f"{name}={columns[name].cell(row)}",
                    log_odds=float(by_label[row, toward] - by_label[row, against]),
                    field=name,
                    part="columns",
                    held_by={},
                )
                for name, by_label in shares.items()
                if by_label[row].any()
            ]
            tokens.sort(key=lambda evidence: -abs(evidence.log_odds))
            bias = float(model.bias[toward] - model.bias[against])
            names = judge.names[toward], judge.names[against]
            parts = {"columns": sum(token.log_odds for token in tokens)}
            yield Explanation(judged.results[row], *names, bias, tokens, parts)


def feature_model_of(classifier: Classifier) -> FeatureModel | None:
    packed = classifier.model.features
    return unpack_features(packed) if packed else None
