"""Learn and forget whole tables in a run of training, and fit a model of features."""

from contextlib import suppress
from hashlib import sha256

from spamnb.arrays import counted
from spamnb.charsets import encode
from spamnb.errors import DataError, UsageError
from spamnb.message import HAM, SPAM, Message
from spamnb.store import lessons
from spamnb.store.database import Store
from spamnb.store.model_file import Model
from spamnb.tables import ColumnChoice, stored
from spamnb.tables.columns import FeatureTable
from spamnb.tables.feature_model import fit_features, numeric_columns
from spamnb.tables.feature_rows import labelled_features
from spamnb.tables.packing import pack_features, pack_table
from spamnb.tables.rows import labelled_texts
from spamnb.tables.stored import DIGEST_BYTES
from spamnb.tables.table import Table
from spamnb.text.reading import identified
from spamnb.training.gathering import Learner
from spamnb.training.settling import ALREADY_KNOWN, FORGOTTEN, NEVER_LEARNED, Report


def learn_table(learner: Learner, table: Table, choice: ColumnChoice, label: str | None) -> None:
    """With `label` for every row, or else with the table's own."""
    if not table.sample:
        learner.note(f"{table.path} is empty: it holds no rows")
    if learner.settings.reads_features and table.sample:
        digest = learn_features(learner, labelled_features(table, choice, label))
    else:
        digest = learn_texts(learner, labelled_texts(table, choice, label))
    file = stored.file_key(table.path, digest)

    def replace_what_it_gave(store: Store, _run: int, report: Report) -> None:
        report.tally["replaced"] += stored.assign(store, file, digest)

    learner.other_writes.append(replace_what_it_gave)


def learn_row(learner: Learner, table: Table, choice: ColumnChoice, label: str | None) -> None:
    """One row, named as `comments.csv:3`. The label "" forgets it.

    Where its text has been learned, as a row or not, that is what changes.
    """
    if learner.settings.reads_features:
        raise UsageError(
            f"a table of features counts whole; correct the row in {table.path} and train on that"
        )
    if not table.sample:
        raise UsageError(f"{table.path} holds no rows; check the name")
    (message,) = labelled_texts(table, choice, label)
    with learner.reading_store() as store:
        known = lessons.starting_with(store, identified(message).identity)
    own = learner.labels[message.label] if message.label else None
    learner.lessons += [learner.lesson(identity, own, message.source) for identity in known]
    if not known:
        learner.lessons += learner.read([message]) if own else learner.read_to_forget([message])


def learn_texts(learner: Learner, messages: list[Message]) -> bytes:
    digest = texts_digest(messages)
    learner.lessons += [
        lesson._replace(identity=stored.row_identity(lesson.identity, digest, number))
        for number, lesson in enumerate(learner.read(messages))
    ]
    return digest


def learn_features(learner: Learner, table: FeatureTable) -> bytes:
    numeric_columns(table.columns, learner.settings)  # refuses a word among numbers
    digest = features_digest(table)
    with_spellings = table._replace(label_names=[learner.labels[n] for n in table.label_names])
    counts, record = with_spellings.label_counts(), pack_table(with_spellings)

    def add(store: Store, _run: int, report: Report) -> None:
        if stored.add_features(store, digest, counts, record):
            report.learned.update(counts)
            report.details.setdefault("tables", []).append(digest.hex())
        else:
            report.tally[ALREADY_KNOWN] += sum(counts.values())

    learner.other_writes.append(add)
    return digest


def forget_table(learner: Learner, table: Table, choice: ColumnChoice) -> None:
    """What this file gave; or else the table that it is a copy of."""
    file = stored.file_key(table.path)
    with learner.reading_store() as store:
        own = stored.digest_of(store, file)
    digests = [own] if own else possible_digests(learner, table, choice)

    def drop(store: Store, _run: int, report: Report) -> None:
        rows = sum(stored.drop(store, digest) for digest in digests)
        report.tally[FORGOTTEN if rows else NEVER_LEARNED] += rows or 1

    learner.other_writes.append(drop)


def possible_digests(learner: Learner, table: Table, choice: ColumnChoice) -> list[bytes]:
    """The table may have been learned with its own labels, or under any one."""
    table.hold()
    try:
        digests = digests_under_each_label(learner, table, choice)
    except UsageError:  # it has labels of its own
        return [digest_with_own_labels(learner, table, choice)]
    with suppress(DataError, UsageError):  # a column may still have served as its labels
        digests.append(digest_with_own_labels(learner, table, choice))
    return digests


def digest_with_own_labels(learner: Learner, table: Table, choice: ColumnChoice) -> bytes:
    if learner.settings.reads_features:
        return features_digest(labelled_features(table, choice, None))
    return texts_digest(labelled_texts(table, choice, None))


def digests_under_each_label(learner: Learner, table: Table, choice: ColumnChoice) -> list[bytes]:
    labels = {SPAM, HAM, *learner.labels.spellings.values()}
    if learner.settings.reads_features:
        features = labelled_features(table, choice, "")
        return [features_digest(features._replace(label_names=[label])) for label in labels]
    rows = labelled_texts(table, choice, "")
    return [texts_digest([row._replace(label=label) for row in rows]) for label in labels]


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


def check_features(store: Store, _run: int, report: Report) -> None:
    """The last write of a run on a model of features: refuse now what could not be fitted."""
    digests = [digest.hex() for digest in stored.feature_digests(store)]
    if len(digests) > 1 or digests != report.details.get("tables"):  # one new one was checked
        numeric_columns(stored.all_features(store).columns, store.settings)
    report.labels = dict(stored.label_counts(store))


def fit_feature_model(stamp: Model, store: Store, _base: Store | None) -> Model:
    with store.reading():
        columns, names, labels = stored.all_features(store)
    model = fit_features(columns, labels, len(names), stamp.settings)
    return stamp._replace(labels=counted(labels, names), features=pack_features(model))
