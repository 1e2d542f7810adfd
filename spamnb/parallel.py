"""Cut a job into batches, and spread a large one over the cores.

Workers are forked, so they share the model and import nothing anew.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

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
    running: deque[Future[Done]] = deque()
    try:
        for job in jobs:
            running.append(pool.submit(do_job, job))
            if len(running) > BATCHES_AHEAD * count:
                yield result_of(running.popleft(), pool)
        while running:
            yield result_of(running.popleft(), pool)
    except BrokenProcessPool:
        raise TryAgainError(
            "a worker died; check that there is free memory, and try again"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def result_of(future: "Future[Done]", pool: Any) -> Done:
    """If a worker is killed halfway through sending a result, the pool waits for the rest for ever.

    Closing every writing end of its pipe lets it see that it is broken. It has no public way.
    """
    from concurrent.futures import wait
    from multiprocessing import connection

    while not wait([future], timeout=1).done:
        workers = list(pool._processes.values())
        with suppress(OSError, ValueError):  # the pool has noticed by itself, and closed them
            if connection.wait([worker.sentinel for worker in workers], timeout=0):
                for worker in workers:
                    worker.kill()
                pool._result_queue._writer.close()
    return future.result()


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


def do_job(job: object) -> Any:
    return work_of_this_worker(job)
