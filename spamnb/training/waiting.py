"""Deferred lessons that wait beside a busy store, in a file each, until a later run takes them in.

A file is removed only after the transaction that took it in. The store notes its name meanwhile,
so neither a crash nor another learner can take it in twice.
"""

import json
import os
import pickle
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from spamnb.bayes.settings import NewSettings
from spamnb.errors import MissingError, UsageError
from spamnb.rights import rights_for_model
from spamnb.store.database import Store
from spamnb.store.paths import replacing, store_path
from spamnb.store.plain_data import load_plain
from spamnb.training.gathering import Learner
from spamnb.training.settling import Kept, Lesson, Report
from spamnb.training.writing import write_run

MARK = ".waiting-"
MOST_LESSONS = 20


def can_wait(learner: Learner) -> bool:
    """Whether the run is a few lessons, and at most a base."""
    is_simple = not learner.other_writes and learner.new.given.keys() <= {"base"}
    return is_simple and 0 < len(learner.lessons) <= MOST_LESSONS


def leave_beside_store(learner: Learner) -> Report:
    data = {
        "base": learner.new.base,
        "formers": learner.formers,
        "lessons": [pack_lesson(lesson, learner) for lesson in learner.lessons],
    }
    path = f"{learner.model}{MARK}{time.time_ns():020}-{os.urandom(4).hex()}"
    with replacing(path, learner.model, like=store_path(learner.model)) as file:
        pickle.dump(data, file, protocol=4)
    tally = Counter({"left beside the store for the next train": len(learner.lessons)})
    return Report(tally=tally, has_changed=True, is_waiting=True)


def waiting_files(model: str) -> list[str]:
    """Their names, the oldest first."""
    folder, name = os.path.split(model)
    with suppress(FileNotFoundError):
        own = (file for file in os.listdir(folder) if file.startswith(name + MARK))
        return sorted(file for file in own if not file.endswith(".new"))
    return []


def take_in(store: Store, note: Callable[[str], None]) -> list[str]:
    """Write each waiting file as a run of its own. Returns the names of those that are done."""
    names, taken = waiting_files(store.model), json.loads(store.get("taken in", "[]"))
    done = [name for name in names if name in taken]
    for name in (name for name in names if name not in taken):
        path = os.path.join(os.path.dirname(store.model), name)
        store.execute("SAVEPOINT waiting")
        try:
            with open(path, "rb") as file, unpacked(store, load_plain(file)) as learner:
                write_run(store, learner)
            done.append(name)
        except (UsageError, MissingError, pickle.UnpicklingError, EOFError, KeyError) as error:
            store.execute("ROLLBACK TO waiting")
            note(f"could not take in {path} ({error}); remove it if it is not wanted")
        store.execute("RELEASE waiting")
    if not set(done) <= set(taken):
        store.set("taken in", json.dumps(done))
    return done


def remove(model: str, names: list[str]) -> None:
    with rights_for_model(model):
        for name in names:
            with suppress(FileNotFoundError):
                os.unlink(os.path.join(os.path.dirname(model), name))


def pack_lesson(lesson: Lesson, learner: Learner) -> dict[str, Any]:
    text = lesson.text
    return {
        "identity": lesson.identity,
        "label": lesson.label,
        "source": lesson.source,
        "is_correction": lesson.is_correction,
        "is_named": lesson.is_named,
        "folder": lesson.folder,
        "turn": lesson.turn,
        "lay_in": lesson.lay_in,
        "text": text
        and {
            "record": learner.record_of(text),
            "rank": text.rank,
            "arrived": text.arrived,
            "sender": text.sender,
        },
    }


def unpacked(store: Store, data: dict[str, Any]) -> Learner:
    """The tokens are left for the refit to make."""
    learner = Learner(store.model, store.settings, NewSettings(base=data["base"]), [])
    learner.formers, learner.is_deferred = data["formers"], True
    for own in data["lessons"]:
        text = None
        if kept := own["text"]:
            at, size = learner.texts.tell(), learner.texts.write(kept["record"])
            text = Kept(at, size, 0, kept["rank"], kept["arrived"], kept["sender"])
        lesson = learner.lesson(own["identity"], own["label"], own["source"], text)
        learner.lessons.append(
            lesson._replace(
                is_correction=own["is_correction"],
                is_named=own["is_named"],
                folder=own["folder"],
                turn=own["turn"],
                lay_in=own["lay_in"],
            )
        )
    return learner
