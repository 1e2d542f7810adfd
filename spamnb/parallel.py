"""Cut a job into batches, and spread a large one over the cores."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import chain, cycle, islice
from typing import TypeVar

from spamnb.message import Message

BATCH_MESSAGES = 256
BATCH_BYTES = 1 << 20
BATCHES_WORTH_WORKERS = 3
MAX_WORKERS = 16
BATCHES_AHEAD = 3  # for each worker; this bounds the memory of a job of any size

Batch = TypeVar("Batch")
Result = TypeVar("Result")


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


def in_parallel(work: Callable[[Batch], Result], jobs: Iterable[Batch]) -> Iterator[Result]:
    """Like `map`, in bounded memory. A small job starts no workers."""
    waiting = iter(jobs)
    first = list(islice(waiting, BATCHES_WORTH_WORKERS))
    workers = min(usable_cores(), MAX_WORKERS)
    if len(first) < BATCHES_WORTH_WORKERS or workers == 1:
        yield from map(work, chain(first, waiting))
        return
    from spamnb.pool import Pool

    slots = BATCHES_AHEAD * workers
    running: deque[int] = deque()
    with closing(Pool(work, workers, slots)) as pool:
        for slot, job in zip(cycle(range(slots)), chain(first, waiting)):
            if len(running) == slots:
                yield pool.result(running.popleft())
            pool.submit(slot, job)
            running.append(slot)
        yield from map(pool.result, running)
