"""Cut a job into batches, and spread a large one over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from typing import Any, TypeVar

from spamnb.errors import TryAgainError
from spamnb.sources.message import Message

BATCH_MESSAGES = 256
BATCH_BYTES = 1 << 20
BATCHES_WORTH_WORKERS = 4
MAX_WORKERS = 16
BATCHES_AHEAD = 3  # for each worker; this bounds the memory of a job of any size

Batch = TypeVar("Batch")
Result = TypeVar("Result")

work_of_this_worker: Callable[[Any], Any]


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


def in_parallel(work: Callable[[Batch], Result], jobs: Iterable[Batch]) -> Iterator[Result]:
    """Like `map`. Workers are forked, so they share the model and import nothing anew."""
    waiting = iter(jobs)
    first = list(islice(waiting, BATCHES_WORTH_WORKERS))
    count = min(usable_cores(), MAX_WORKERS)
    if len(first) < BATCHES_WORTH_WORKERS or count == 1:
        yield from map(work, chain(first, waiting))
        return
    from concurrent.futures import Future
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
    from multiprocessing import get_context

    pool = ProcessPoolExecutor(count, get_context("fork"), become_worker, (work,))
    running: deque[Future[Result]] = deque()
    try:
        for job in chain(first, waiting):
            running.append(pool.submit(do_work, job))
            if len(running) > BATCHES_AHEAD * count:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
    except BrokenProcessPool:
        raise TryAgainError("a worker was killed; check free memory, then try again") from None
    finally:
        pool.shutdown(cancel_futures=True)


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def become_worker(work: Callable[[Any], Any]) -> None:
    import signal
    import threading

    global work_of_this_worker
    work_of_this_worker = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=die_with_parent, daemon=True).start()


def die_with_parent() -> None:
    """An orphan would wait for ever, and keep the locks that it inherited."""
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
    os._exit(1)


def do_work(job: Any) -> Any:
    return work_of_this_worker(job)
