"""`undo`: take back one run's labels, settings and moves."""

from collections import Counter
from contextlib import ExitStack

from spamnb.accounts.account import Login
from spamnb.accounts.memory import KnownFolder, save_folder
from spamnb.accounts.opening import open_account
from spamnb.accounts.undoing import move_back, moves_of
from spamnb.errors import MissingError, UsageError
from spamnb.jobs.teaching import refit_any
from spamnb.message import HAM
from spamnb.sources.reader import Reader
from spamnb.store import history
from spamnb.store.database import open_store
from spamnb.store.history import KEPT_DAYS, Run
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
            moves = moves_of(store, run.number)
        if moves:
            folders = sorted({folder for move in moves for folder in (move.source, move.target)})
            address = run.details["account"]
            account = held.enter_context(open_account(address, reader, login, model, folders))
        held.enter_context(accounts_lock(model))  # only now, since a password may be asked for
        if moves:
            done["moved back"] = move_back(store, account, moves)
            done["left where they are now"] = len(moves) - done["moved back"]
        if not reader.failures:  # else it can be tried again
            with store.writing():
                for digest in (
                    () if run.details.get("replaced_table") else run.details.get("tables", ())
                ):
                    done["rows unlearned"] += stored.drop(store, bytes.fromhex(digest))
                for folder in run.details.get("claimed", ()):
                    save_folder(store, folder, KnownFolder(role=HAM))
                    done["given back to use as a ham folder"] += 1
                done += take_back(store, run)
        with store.reading():
            reads_features = store.settings.reads_features
    done["forgotten, which cannot come back since their text is gone"] = run.details.get("lost", 0)
    if not moves:
        refit_any(model, reads_features)
    return run, +done


def run_to_undo(runs: list[Run], number: int | None) -> Run:
    if number is None:
        candidates = [run for run in runs if not (run.is_routine or run.is_undone)]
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
