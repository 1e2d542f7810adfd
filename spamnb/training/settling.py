"""Step two: decide what a run's lessons change. It is all plain data, with no I/O."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from spamnb.printable import listed
from spamnb.store.lessons import ACCOUNT, CROSSED, DIRECT, MOVED, Hold, Standing, Stored

ALREADY_KNOWN, NEVER_LEARNED, FORGOTTEN = "already known", "never learned", "forgotten"
KEPT_AS_CORRECTED = "kept as you corrected them (name one to change it)"
KEPT_AS_TAUGHT = "kept as you taught them, against their folders"
KEPT_OUT = "left out, as you forgot or undid them"


class Kept(NamedTuple):
    """Where a message's record and tokens wait, and the few facts that are stored beside them."""

    at: int
    record_size: int
    tokens_size: int  # 0 if they are left for the refit to make
    rank: int  # of two copies of a message, the one with the lower rank is kept
    arrived: int | None
    sender: int


class Lesson(NamedTuple):
    identity: bytes
    label: str | None  # None forgets the message
    source: str
    text: Kept | None  # None if the message was not read, and the store has it or needs none
    origin: str
    is_correction: bool
    folder: str = ""  # the account's folder that it lay in, if that is known
    turn: int = 0  # a later turn overrules an earlier one
    lay_in: int | None = None  # as in Standing
    is_named: bool = False  # by itself, and not as part of a folder, an mbox or a table
    moment: float | None = None  # when the user made the correction, if not just now


@dataclass
class Changes:
    new: list[Lesson] = field(default_factory=list)
    standings: dict[bytes, Standing] = field(default_factory=dict)
    better_copies: dict[bytes, Kept] = field(default_factory=dict)
    removed: list[bytes] = field(default_factory=list)
    holds: dict[bytes, Hold | None] = field(default_factory=dict)


@dataclass
class Report:
    """What a run did."""

    learned: Counter[str] = field(default_factory=Counter)  # by label
    tally: Counter[str] = field(default_factory=Counter)  # all else that became of a lesson
    settings: dict[str, Any] = field(default_factory=dict)  # those that were given
    labels: dict[str, int] = field(default_factory=dict)  # all that the model now has
    corrections: list[Lesson] = field(default_factory=list)  # those that changed something
    details: dict[str, Any] = field(default_factory=dict)  # what undoing the run would take
    typical_arrivals: dict[str, int | None] = field(default_factory=dict)  # after many lessons
    has_changed: bool = False
    is_waiting: bool = False  # beside the store, which was busy

    def add(self, later: "Report") -> None:
        self.learned += later.learned
        self.tally += later.tally
        self.corrections += later.corrections
        self.has_changed |= later.has_changed
        self.labels = later.labels

    def summary(self) -> str:
        done = [f"learned {listed(+self.learned)}"] if +self.learned else []
        done += [f"{count:,} {what}" for what, count in (+self.tally).items()]
        done += [
            f"{key.replace('_', '-')} is {in_words(value)}" for key, value in self.settings.items()
        ]
        return "; ".join(done) or "no new lessons"


def in_words(setting: object) -> str:
    return (
        "none"
        if setting == ""
        else str(setting).lower()
        if isinstance(setting, bool)
        else str(setting)
    )


def one_for_each(lessons: Iterable[Lesson], note: Callable[[str], None]) -> dict[bytes, Lesson]:
    """The lesson that holds for each message. Two labels in one turn cancel each other."""
    by_turn: dict[int, dict[bytes, Lesson | None]] = {}
    for lesson in lessons:
        turn = by_turn.setdefault(lesson.turn, {})
        first = turn.setdefault(lesson.identity, lesson)
        if first is lesson or first is None:
            continue
        if first.label == lesson.label:
            turn[lesson.identity] = merged(first, lesson)
        else:
            turn[lesson.identity] = None
            both = " and ".join(own.label or "--forget" for own in (first, lesson))
            note(f"left out {lesson.source}: the same mail was given as {both}")
    chosen: dict[bytes, Lesson] = {}
    for _, turn in sorted(by_turn.items()):
        for identity, later in turn.items():
            if later:
                earlier = chosen.get(identity)
                chosen[identity] = merged(later, earlier) if earlier and later.label else later
    return chosen


def merged(lesson: Lesson, other: Lesson) -> Lesson:
    """The lesson, with the better text of the two. Saying it again does not undo a correction."""
    texts = [own.text for own in (lesson, other) if own.text]
    agrees = other.label == lesson.label
    return lesson._replace(
        text=min(texts, key=lambda text: text.rank, default=None),
        is_correction=lesson.is_correction or (agrees and other.is_correction),
        is_named=lesson.is_named or other.is_named,
        folder=lesson.folder or other.folder,
    )


def settled(
    lessons: Iterable[Lesson],
    stored: Mapping[bytes, Stored],
    holds: Mapping[bytes, Hold],
    report: Report,
) -> Changes:
    """What the store must change to agree with these lessons. Each is counted in the report."""
    changes = Changes()
    for lesson in lessons:
        identity, old = lesson.identity, stored.get(lesson.identity)
        if lesson.origin == ACCOUNT:
            if identity in holds or (old and old.standing.origin == DIRECT):
                continue  # the user spoke while the account was being read
        elif old and repeats_what_was_corrected(lesson, old.standing):
            report.tally[KEPT_AS_CORRECTED] += 1
            continue
        elif (hold := hold_for(lesson)) != holds.get(identity):
            changes.holds[identity] = hold
        if not lesson.label:
            report.tally[FORGOTTEN if old else NEVER_LEARNED] += 1
            changes.removed += [identity] if old else []
        elif old:
            settle_known(lesson, lesson.label, old, changes, report)
        elif lesson.text:
            report.learned[lesson.label] += 1
            report.corrections += [lesson] if lesson.is_correction else []
            changes.new.append(lesson)
    return changes


def settle_known(lesson: Lesson, label: str, old: Stored, changes: Changes, report: Report) -> None:
    was = old.standing
    # A named file may be a copy that was saved elsewhere, unless it is in a Maildir.
    is_elsewhere = lesson.is_named and not lesson.folder
    lay_in = (was.lay_in or lesson.lay_in) if is_elsewhere else (lesson.lay_in or was.lay_in)
    if label != was.label:
        standing = Standing(label, lesson.origin, lesson.is_correction, lay_in)
        outcome = f"moved to {label}"
    else:
        is_correction = was.is_correction or lesson.is_correction
        standing = Standing(label, lesson.origin, is_correction, lay_in)
        outcome = ALREADY_KNOWN if is_correction == was.is_correction else f"confirmed as {label}"
    if outcome != ALREADY_KNOWN or lesson.origin != ACCOUNT:
        report.tally[outcome] += 1
    if outcome != ALREADY_KNOWN and lesson.is_correction:
        report.corrections.append(lesson)
    if standing != was:
        changes.standings[lesson.identity] = standing
    if lesson.text and lesson.text.rank < old.rank:
        changes.better_copies[lesson.identity] = lesson.text


def repeats_what_was_corrected(lesson: Lesson, was: Standing) -> bool:
    """Training the folder that a mail lay in says nothing new, so it does not undo a correction."""
    is_from_there = (
        not lesson.is_named and lesson.lay_in is not None and lesson.lay_in == was.lay_in
    )
    return was.is_correction and is_from_there and lesson.label not in (None, was.label)


def hold_for(lesson: Lesson) -> Hold | None:
    """A lesson from an unknown folder needs none yet: being direct holds it until one is known."""
    if not lesson.label:
        return Hold(lesson.folder, CROSSED)
    return Hold(lesson.folder, MOVED) if lesson.folder else None
