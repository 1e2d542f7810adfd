"""Teach a learner from sources: mail goes one message at a time, and a table goes whole."""

from collections.abc import Iterator
from hashlib import sha256
from itertools import count

from spamnb.charsets import encode
from spamnb.message import Message
from spamnb.sources.labelled import Source, Sources
from spamnb.tables.columns import FeatureTable
from spamnb.tables.rows import labelled_features, labelled_texts
from spamnb.tables.stored import DIGEST_BYTES, ORIGIN, Tables, row_identity
from spamnb.tables.table import Table
from spamnb.training.learner import Learner


def learn_from(learner: Learner, sources: Sources, chosen: list[Source]) -> None:
    tables: list[tuple[Table, str | None]] = []
    learner.learn_all(mail_among(sources, chosen, tables))
    for table, label in tables:
        with sources.reader.going_on():
            learn_table(learner, table, sources, label)


def forget_from(learner: Learner, sources: Sources, chosen: list[Source]) -> None:
    tables: list[tuple[Table, str | None]] = []
    learner.forget_all(mail_among(sources, chosen, tables))
    stored = Tables(learner.store)
    for table, _ in tables:
        own = stored.digest_of(table.path)
        rows = sum(map(stored.drop, [own] if own else possible_digests(learner, table, sources)))
        learner.tally["forgotten" if rows else "never learned"] += rows or 1


def possible_digests(learner: Learner, table: Table, sources: Sources) -> list[bytes]:
    """Of a copy of a table that was learned: with its own labels, or under any one."""
    if learner.settings.reads_features:
        return [features_digest(labelled_features(table, sources.columns, None))]
    if table.evident_labels() or sources.columns.label or len(table.names) > 1:
        return [texts_digest(labelled_texts(table, sources.columns, None))]
    rows = labelled_texts(table, sources.columns, "")
    return [texts_digest([row._replace(label=label) for row in rows]) for label in learner.labels]


def mail_among(
    sources: Sources, chosen: list[Source], tables: list[tuple[Table, str | None]]
) -> Iterator[Message]:
    for item in sources.read_all(chosen):
        if isinstance(item, Message):
            yield item
        else:
            with sources.reader.going_on():
                table = Table(item.path, item.head, item.rest, sources.columns.names)
                tables.append((table, item.label))


def learn_table(learner: Learner, table: Table, sources: Sources, label: str | None) -> None:
    stored = Tables(learner.store)
    if learner.settings.reads_features and table.sample:
        digest = learn_features(learner, labelled_features(table, sources.columns, label))
    else:
        digest = learn_texts(learner, labelled_texts(table, sources.columns, label))
    if not table.sample:
        sources.reader.note(f"{table.path} is empty: it holds no rows")
    learner.tally["replaced"] += stored.assign(table.path, digest)


def learn_texts(learner: Learner, messages: list[Message]) -> bytes:
    digest, numbers = texts_digest(messages), count()
    learner.finish()
    for records in learner.records(messages):
        rows = [
            record._replace(identity=row_identity(record.identity, digest, next(numbers)))
            for record in records
        ]
        learner.take(rows, ORIGIN)
    return digest


def learn_features(learner: Learner, table: FeatureTable) -> bytes:
    digest = features_digest(table)
    table = table._replace(label_names=list(map(learner.label_for, table.label_names)))
    if Tables(learner.store).put_features(digest, table):
        learner.learned.update(table.label_counts())
    else:
        learner.tally["already known"] += len(table.labels)
    return digest


def texts_digest(messages: list[Message]) -> bytes:
    digest = sha256()
    for _, text, label in messages:
        digest.update(encode(f"{str(label).casefold()}\t{' '.join(str(text).split())}\n"))
    return digest.digest()[:DIGEST_BYTES]


def features_digest(table: FeatureTable) -> bytes:
    digest = sha256(encode(repr(table.label_names)) + table.labels.tobytes())
    for name, column in sorted(table.columns.items()):
        digest.update(encode(repr((name, column.categories))))
        digest.update((column.codes if column.numbers is None else column.numbers).tobytes())
    return digest.digest()[:DIGEST_BYTES]
