"""What the training store holds, in the form that a model is fitted to."""

from collections.abc import Iterable
from functools import partial

import numpy as np

from spamnb.arrays import MESSAGE_BITS, Indices
from spamnb.errors import DataError
from spamnb.parallel import in_parallel
from spamnb.store.records import unpack_mail
from spamnb.store.training import TrainingStore
from spamnb.tables.columns import FeatureTable, joined
from spamnb.tables.stored import Tables
from spamnb.tables.table import key_of
from spamnb.training.records import packed_tokens

RECORDS_AT_ONCE = 64


def numbered_labels(labels: Iterable[str], names: list[str]) -> Indices:
    numbers = {name: number for number, name in enumerate(names)}
    return np.fromiter(map(numbers.__getitem__, labels), np.int32)


def check_size(store: TrainingStore) -> None:
    if sum(store.label_counts().values()) >= 1 << MESSAGE_BITS:
        raise DataError(f"a model takes fewer than {1 << MESSAGE_BITS:,} messages; train on fewer")


def retokenized(store: TrainingStore, rows: list[int], plain: bool) -> Iterable[tuple[int, bytes]]:
    """Tokens made afresh from the stored text."""
    jobs = (
        [(row, store.content_of(row) or b"") for row in rows[at : at + RECORDS_AT_ONCE]]
        for at in range(0, len(rows), RECORDS_AT_ONCE)
    )
    for batch in in_parallel(partial(tokens_of_records, plain=plain), jobs):
        yield from batch


def tokens_of_records(batch: list[tuple[int, bytes]], plain: bool) -> list[tuple[int, bytes]]:
    tokens = packed_tokens([unpack_mail(record) for _, record in batch], plain)
    return [(row, own) for (row, _), own in zip(batch, tokens, strict=True)]


def all_features(store: TrainingStore) -> FeatureTable:
    """Every stored table as one, with the columns matched by name."""
    tables = Tables(store).features()
    if not tables:
        return FeatureTable({}, [], np.empty(0, np.int32))
    by_key = [{key_of(name): column for name, column in t.columns.items()} for t in tables]
    for table, columns in zip(tables, by_key, strict=True):
        if columns.keys() != by_key[0].keys():
            raise DataError(
                f"one table has the columns {', '.join(tables[0].columns)} and another has"
                f" {', '.join(table.columns)}; make them alike, or use another -m"
            )
    merged = {name: joined([own[key_of(name)] for own in by_key]) for name in tables[0].columns}
    names = sorted({name for table in tables for name in table.label_names})
    labels = [numbered_labels(table.label_names, names)[table.labels] for table in tables]
    return FeatureTable(merged, names, np.concatenate(labels))
