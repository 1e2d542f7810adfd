"""Step three: make a run's changes in the store, inside the caller's transaction."""

import os
import time
from collections import Counter
from collections.abc import Iterator

from spamnb.arrays import MESSAGE_BITS
from spamnb.bayes.settings import Settings
from spamnb.errors import DataError, MissingError, UsageError
from spamnb.message import HAM, SPAM
from spamnb.store import history, lessons
from spamnb.store.database import Store
from spamnb.store.lessons import ACCOUNT, DIRECT, Stored
from spamnb.store.model_file import pack_settings
from spamnb.training import token_cache
from spamnb.training.base import base_labels
from spamnb.training.choosing import MOST_FITTED, chosen, stored_examples
from spamnb.training.gathering import Learner
from spamnb.training.labels import Labels
from spamnb.training.settling import (
    ALREADY_KNOWN,
    FORGOTTEN,
    Changes,
    Kept,
    Lesson,
    Report,
    one_for_each,
    settled,
)


def write_run(store: Store, learner: Learner, with_text: bool = True) -> Report:
    """A dry run leaves the text out, since it only counts."""
    run, revision = history.next_number(store), store.revision
    report = Report(tally=Counter(learner.tally), settings=learner.new.given)
    settings = write_settings(store, learner, report)
    lessons.rename(store, learner.formers)
    for other_write in learner.other_writes:
        other_write(store, run, report)

    from_base = labels_of_base(store, learner, report)
    labels = Labels([*lessons.label_counts(store), *from_base])
    given = one_for_each(learner.lessons, learner.note)
    direct = (own for own in learner.lessons if own.origin == DIRECT and own.label)
    copies = Counter(own.identity for own in direct if own.identity in given)
    report.tally[ALREADY_KNOWN] += copies.total() - len(copies)
    spelled = (
        own._replace(label=labels[own.label])
        if own.label and labels[own.label] != own.label
        else own
        for own in given.values()
    )
    stored = lessons.stored(store, given)
    changes = settled(spelled, stored, lessons.holds(store, given), report)
    texts = write_changes(store, run, changes, stored)
    if with_text:
        write_texts(store, learner, texts, settings)

    report.labels = dict(Counter(report.labels) + Counter(lessons.label_counts(store)) + from_base)
    if not settings.reads_features and sum(report.labels.values()) >= 1 << MESSAGE_BITS:
        raise DataError(f"a model takes fewer than {1 << MESSAGE_BITS:,} messages; train on fewer")
    if len(changes.new) > 1:
        report.typical_arrivals = {own: lessons.typical_arrival(store, own) for own in (SPAM, HAM)}
    report.has_changed = store.revision != revision
    report.details["replaced_table"] = bool(report.tally["replaced"])
    report.details["lost"] = report.tally[FORGOTTEN] + report.tally["replaced"]
    if changes.new or changes.standings or changes.removed or any(report.details.values()):
        is_routine = learner.is_routine or not report.has_changed
        history.add(store, learner.command, report.summary(), report.details, is_routine)
        history.add_events(store, events_of(report.corrections), run)
    return report


def labels_of_base(store: Store, learner: Learner, report: Report) -> Counter[str]:
    try:
        return base_labels(store.settings, store.model)
    except MissingError:
        if learner.is_deferred and "base" not in report.details["settings"]:
            return Counter()  # Sieve would lose the lesson. The refit will complain.
        raise


def events_of(corrections: list[Lesson]) -> Iterator[tuple[bytes, str, float]]:
    """For the track record. A first scan finds old corrections, which count when they arrived."""
    for lesson in corrections:
        if lesson.label in (SPAM, HAM) and lesson.origin == ACCOUNT:
            kind = history.JUNKED if lesson.label == SPAM else history.RESCUED
            yield lesson.identity, kind, lesson.moment or time.time()


def write_settings(store: Store, learner: Learner, report: Report) -> Settings:
    old = store.settings
    new = learner.new.applied_to(old)
    if new.reads_features != old.reads_features and holds_anything(store):
        holds = "tables of features" if old.reads_features else "mail or text"
        raise UsageError(
            f"this model was trained on {holds}, so it cannot become {new.kind};"
            " train a separate model with another -m"
        )
    store.save_settings(new)
    token_cache.empty_unless_for(store, new)
    before, after = pack_settings(old), pack_settings(new)
    report.details["settings"] = {
        key: [before[key], after[key]] for key in after if before[key] != after[key]
    }
    return new


def holds_anything(store: Store) -> bool:
    query = "SELECT 1 FROM lessons UNION ALL SELECT 1 FROM feature_tables LIMIT 1"
    return bool(store.execute(query).fetchone())


def write_changes(
    store: Store, run: int, changes: Changes, stored: dict[bytes, Stored]
) -> dict[int, Kept]:
    """Returns the texts that are still to be written, by the id of their lesson."""
    lessons.remove(store, [stored[identity].id for identity in changes.removed])
    lessons.set_holds(store, changes.holds, run)
    history.keep_replaced(store, run, {key: stored[key] for key in changes.standings})
    lessons.set_standings(store, {stored[k].id: own for k, own in changes.standings.items()}, run)

    texts = {stored[identity].id: text for identity, text in changes.better_copies.items()}
    store.execute_many(
        "UPDATE lessons SET arrived = ?, sender = ?, rank = ? WHERE id = ?",
        [(text.arrived, text.sender, text.rank, id_) for id_, text in texts.items()],
    )
    store.execute_many("DELETE FROM tokens WHERE id = ?", [[id_] for id_ in texts])

    new = list(enumerate(changes.new, lessons.next_id(store)))
    store.execute_many(
        "INSERT INTO lessons VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (
            (
                *(id_, lesson.identity, lesson.label, lesson.origin, lesson.is_correction),
                *(
                    lesson.lay_in,
                    run,
                    os.fsencode(lesson.source),
                    text.arrived,
                    text.sender,
                    text.rank,
                ),
            )
            for id_, lesson in new
            if (text := lesson.text)
        ),
    )
    texts |= {id_: lesson.text for id_, lesson in new if lesson.text}
    if texts or any(
        (own.label, own.is_correction) != (was.label, was.is_correction)
        for own, was in ((own, stored[key].standing) for key, own in changes.standings.items())
    ):
        store.mark_changed()
    return texts


def write_texts(store: Store, learner: Learner, texts: dict[int, Kept], settings: Settings) -> None:
    records = ((id_, learner.record_of(text)) for id_, text in texts.items())
    store.execute_many("REPLACE INTO contents VALUES (?, ?)", records)
    if settings.plain == learner.settings.plain:
        cached = {id_ for id_, text in texts.items() if text.tokens_size}
        if len(cached) > MOST_FITTED // 10 and lessons.next_id(store) > MOST_FITTED:
            # The fit will not use them all.
            cached &= set(chosen(stored_examples(store), settings).ids.tolist())
        token_cache.add(store, ((id_, learner.tokens_of(texts[id_])) for id_ in sorted(cached)))
