"""The path of a training run, and the Python API's way onto it."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from spamnb.bayes.settings import NewSettings, Settings
from spamnb.errors import NoMessagesError, TryAgainError, UsageError
from spamnb.store import schema
from spamnb.store.database import BRIEF_SECONDS, PATIENCE_SECONDS, open_store
from spamnb.store.paths import has_store, model_path
from spamnb.training import waiting
from spamnb.training.gathering import Learner, ignore
from spamnb.training.refit import refit
from spamnb.training.settling import Report
from spamnb.training.writing import write_run


@contextmanager
def learning(
    path: str | os.PathLike[str] | None = None,
    defer: bool = False,
    dry_run: bool = False,
    *,
    kind: str | None = None,
    plain: bool | None = None,
    alpha: float | None = None,
    m_estimate: float | None = None,
    spam_threshold: float | None = None,
    ham_threshold: float | None = None,
    base: str | os.PathLike[str] | None = None,
) -> Iterator[Learner]:
    """Lessons are stored when the block ends, all or none. Then the model is refitted."""
    model = model_path(path, to_write=True)
    base_path = None if base is None else os.fspath(base)
    new = NewSettings(kind, plain, alpha, m_estimate, spam_threshold, ham_threshold, base_path)
    with gathering(model, new, defer) as learner:
        if learner.settings.reads_features:
            raise UsageError("tables of features have no Python API; use `spamnb train`")
        yield learner
        store_run(learner, defer, dry_run)
    if not (defer or dry_run):
        refit(model)


@contextmanager
def gathering(
    model: str,
    new: NewSettings,
    defer: bool = False,
    note: Callable[[str], None] = ignore,
    progress: Callable[[int], None] = ignore,
) -> Iterator[Learner]:
    """A learner for the model. It holds no lock, so its sources may take as long as they like."""
    if new.base:
        new = new._replace(base=model_path(new.base))
    with open_store(model) as store:
        header, knows_accounts = store.header, False
        try:
            with store.reading(BRIEF_SECONDS if defer else PATIENCE_SECONDS):
                settings: Settings | None = store.settings
                knows_accounts = bool(store.execute("SELECT 1 FROM folders").fetchone())
        except TryAgainError:
            if not defer:
                raise
            settings = header.settings if header else None
    with Learner(model, settings, new, header.labels if header else {}, note, progress) as learner:
        learner.knows_accounts, learner.is_deferred = knows_accounts, defer
        learner.doubted_before = len(header.doubted) if header else 0
        yield learner


def store_run(learner: Learner, defer: bool = False, dry_run: bool = False) -> Report:
    """Write all that the learner has gathered, in one transaction."""
    is_first = not (dry_run or has_store(learner.model))
    if is_first and (learner.settings.base or not learner.has_lessons_to_add):
        write(learner, dry_run=True)  # a rehearsal, since a run that is refused must leave no file
    if defer and not dry_run and waiting.can_wait(learner):
        try:
            report = write(learner, dry_run=False, is_brief=True)
        except TryAgainError:
            report = waiting.leave_beside_store(learner)
    else:
        report = write(learner, dry_run)
    learner.has_changed = report.has_changed
    return report


def take_in_waiting(model: str) -> None:
    if waiting.waiting_files(model):
        with gathering(model, NewSettings()) as learner:
            store_run(learner)


def write(learner: Learner, dry_run: bool, is_brief: bool = False) -> Report:
    patience = BRIEF_SECONDS if is_brief else PATIENCE_SECONDS
    with open_store(learner.model, creates=not dry_run) as store:
        if is_brief:
            with store.reading(patience):
                if 0 < store.format_version < schema.FORMAT_VERSION:
                    raise TryAgainError("upgrading a large store takes too long")
        with store.writing(dry_run, patience):
            taken = waiting.take_in(store, learner.note)
            report = write_run(store, learner, with_text=not dry_run)
            if not (store.header or report.labels or learner.may_learn_nothing):
                fix = "give some mail, as in `spamnb train --spam JUNK --ham INBOX`"
                fix = "give an earlier --since" if report.tally["too old"] else fix
                raise NoMessagesError(f"nothing has been learned for {learner.model}; {fix}")
    if not dry_run:
        waiting.remove(learner.model, taken)
    return report
