"""`undo`: take back one run's labels, settings and moves."""

from collections import Counter
from contextlib import ExitStack
from functools import partial

from spamnb.accounts.account import Login
from spamnb.accounts.look import Look
from spamnb.accounts.memory import Copy, KnownFolder, save_folder
from spamnb.accounts.opening import open_account
from spamnb.accounts.runs import moves_of
from spamnb.accounts.undoing import move_back
from spamnb.errors import MissingError, UsageError
from spamnb.jobs.teaching import refit_any
from spamnb.message import HAM, SPAM
from spamnb.sources.reader import Reader
from spamnb.sources.roles import JUNK
from spamnb.store import history, lessons
from spamnb.store.database import Store, open_store
from spamnb.store.history import KEPT_DAYS, Run
from spamnb.store.lessons import ACCOUNT, MOVED, Hold, Standing
from spamnb.store.paths import accounts_lock, has_store
from spamnb.tables import stored
from spamnb.training.run import take_in_waiting
from spamnb.training.undoing import take_back


def recent_runs(model: str) -> list[Run]:
    if not has_store(model):
        raise MissingError(f"{model} has no training store, so nothing was done to it; check -m")
    take_in_waiting(model)  # those are the latest runs
    with open_store(model) as store, store.reading():
        return history.runs(store)


def undo(model: str, number: int | None, login: Login, reader: Reader) -> tuple[Run, Counter[str]]:
    """The run, and what was done to take it back."""
    run, done = run_to_undo(recent_runs(model), number), Counter[str]()
    with ExitStack() as held, open_store(model) as store:
        with store.reading():
            moves, revision = moves_of(store, run.number), store.revision
        if moves:
            folders = sorted({folder for move in moves for folder in (move.source, move.target)})
            address = run.details["account"]
            account = held.enter_context(open_account(address, reader, login, model, folders))
        held.enter_context(accounts_lock(model))  # only now, since a password may be asked for
        if moves:
            unlearned = Counter[str]()
            before = partial(unlearn_opened, run.number, unlearned)
            done["moved back"] = move_back(store, account, moves, before)
            done["left in place"] = len(moves) - done["moved back"]
            done += unlearned
        if not reader.failures:  # else it can be tried again
            with store.writing():
                done += take_back_folders_and_tables(store, run) + take_back(store, run)
        with store.reading():
            reads_features, has_changed = store.settings.reads_features, store.revision != revision
    done["forgotten, which cannot come back since their text is gone"] = run.details.get("lost", 0)
    if has_changed or not moves:
        refit_any(model, reads_features)
    return run, +done


def unlearn_opened(run: int, done: Counter[str], look: Look, back: dict[Copy, str]) -> None:
    """A mail that the user opened in junk is spam only because the run had put it there.

    Nor is it ham because it is put back. So it teaches nothing until the user moves it.
    """
    targets = {copy.identity or b"": target for copy, target in back.items()}
    opened = {copy.identity for copy in back if copy.entry and copy.entry.is_read}
    stored_lessons, holds = lessons.stored(look.store, targets), {}
    for identity, target in targets.items():
        staying = [copy for copy in look.present(identity) if copy not in back]
        if identity in look.holds or any(look.side_of(own.folder) == JUNK for own in staying):
            continue
        lesson = stored_lessons.get(identity)
        if lesson and is_spam_by_its_folder(lesson.standing) and lesson.run > run:
            lessons.remove(look.store, [lesson.id])
            done["spam unlearned"] += 1
            holds[identity] = Hold(target, MOVED)
        elif not lesson and identity in opened:  # no scan has come to it yet
            holds[identity] = Hold(target, MOVED)
    lessons.set_holds(look.store, holds)


def is_spam_by_its_folder(standing: Standing) -> bool:
    return standing.label == SPAM and standing.origin == ACCOUNT and not standing.is_correction


def take_back_folders_and_tables(store: Store, run: Run) -> Counter[str]:
    """A table that replaced another stays, since the model would be left with neither."""
    done = Counter[str]()
    if not run.details.get("replaced_table"):
        for digest in run.details.get("tables", ()):
            done["rows unlearned"] += stored.drop(store, bytes.fromhex(digest))
    for folder in run.details.get("claimed", ()):
        save_folder(store, folder, KnownFolder(role=HAM))
        done["folder counts as ham again"] += 1
    return done


def run_to_undo(runs: list[Run], number: int | None) -> Run:
    if number is None:
        candidates = [run for run in runs if not (run.is_routine or run.is_undone)]
        scans = [run for run in runs if not run.is_undone]
        if scans and not candidates:
            raise MissingError(
                "there is nothing to undo but routine scans of an account; take back the last with"
                f" `spamnb undo {scans[-1].number}`, or see `spamnb undo --list`"
            )
        if not candidates:
            raise MissingError("there is nothing to undo; `spamnb undo --list` shows all runs")
        return candidates[-1]
    run = next((run for run in runs if run.number == number), None)
    if not run:
        raise MissingError(
            f"there is no run {number} in the last {KEPT_DAYS} days; see `spamnb undo --list`"
        )
    if run.is_undone:
        raise UsageError(f"run {number} has been undone already; see `spamnb undo --list`")
    return run
