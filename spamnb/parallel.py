"""Cut a job into batches, and spread a large one over the cores.

Workers are forked, so they share the model and import nothing anew. Jobs and results travel in
*trays*, which are files in memory, and the pool's pipes carry only a tray's number. Pushing mail
through those pipes is slower, and a worker that is killed halfway through a long result leaves
the pool waiting for ever.
"""

import os
import pickle
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import chain, cycle, islice
from typing import IO, TYPE_CHECKING, Any, NamedTuple, TypeVar

from spamnb.errors import TryAgainError
from spamnb.message import Message

if TYPE_CHECKING:
    from concurrent.futures import Future

BATCH_MESSAGES = 256
BATCH_BYTES = 1 << 20
BATCHES_WORTH_WORKERS = 3
MAX_WORKERS = 16
BATCHES_AHEAD = 3  # for each worker; this bounds the memory of a job of any size

Batch = TypeVar("Batch")
Done = TypeVar("Done")

work_of_this_worker: Callable[[Any], Any]


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def batches(messages: Iterable[Message], most: int = BATCH_MESSAGES) -> Iterator[list[Message]]:
    batch, size = [], 0
    for message in messages:
        batch.append(message)
        size += len(message.data)
        if size >= BATCH_BYTES or len(batch) == most:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def in_parallel(work: Callable[[Batch], Done], jobs: Iterable[Batch]) -> Iterator[Done]:
    """Like `map`, in bounded memory. A small job starts no workers."""
    waiting = iter(jobs)
    first = list(islice(waiting, BATCHES_WORTH_WORKERS))
    is_small = len(first) < BATCHES_WORTH_WORKERS or usable_cores() == 1
    yield from (map if is_small else in_workers)(work, chain(first, waiting))


def in_workers(work: Callable[[Batch], Done], jobs: Iterable[Batch]) -> Iterator[Done]:
    # These are slow to import, and a delivery needs none of them.
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import current_process, get_context

    if current_process().daemon:  # another pool's worker, which may not have children
        yield from map(work, jobs)
        return
    count = min(usable_cores(), MAX_WORKERS)
    pool = ProcessPoolExecutor(count, get_context("fork"), start_worker, (work,))
    running: deque[Future[int]] = deque()
    with ExitStack() as stack:
        trays = [stack.enter_context(new_tray()).fileno() for _ in range(BATCHES_AHEAD * count)]
        try:
            for job, tray in zip(jobs, cycle(trays)):
                running.append(pool.submit(do_job, put(job, tray)))
                if len(running) == len(trays):
                    yield take(running.popleft().result())
            while running:
                yield take(running.popleft().result())
        except BrokenProcessPool:
            raise TryAgainError(
                "a worker died; check that there is free memory, and try again"
            ) from None
        finally:
            pool.shutdown(cancel_futures=True)


def new_tray() -> IO[bytes]:
    from tempfile import TemporaryFile

    return open(os.memfd_create("tray"), "rb") if hasattr(os, "memfd_create") else TemporaryFile()


class Columns(NamedTuple):
    """A list of named tuples of one kind, in a form that pickles in half the time."""

    kind: type
    columns: list[tuple[object, ...]]


def put(value: object, tray: int) -> int:
    if isinstance(value, list) and len(set(map(type, value))) == 1 and hasattr(value[0], "_fields"):
        value = Columns(type(value[0]), list(zip(*value, strict=True)))
    with open(tray, "wb", closefd=False) as file:
        file.seek(0)
        pickle.dump(value, file, pickle.HIGHEST_PROTOCOL)
    return tray


def take(tray: int) -> Any:
    with open(tray, "rb", closefd=False) as file:
        file.seek(0)
        value = pickle.load(file)
    return list(map(value.kind, *value.columns)) if isinstance(value, Columns) else value


def start_worker(work: Callable[[Any], Any]) -> None:
    """The work comes through the fork, so it need not be pickled."""
    import signal
    import threading

    global work_of_this_worker
    work_of_this_worker = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to answer
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    signal.set_wakeup_fd(-1)
    threading.Thread(target=end_with_parent, daemon=True).start()


def end_with_parent() -> None:
    """Else a worker whose parent was killed would wait for ever, and keep its locks."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def do_job(tray: int) -> int:
    return put(work_of_this_worker(take(tray)), tray)
