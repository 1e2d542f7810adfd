"""Forked workers, which share the model and import nothing anew.

Jobs and results lie in memory files, and pipes carry only their numbers. The standard
library's pool pushes the mail itself through pipes, which costs a tenth of a bulk job.
"""

import os
import pickle
import select
import signal
from collections.abc import Callable
from typing import IO, Any, NoReturn

from spamnb.errors import TryAgainError


class Pool:
    def __init__(self, work: Callable[[Any], Any], workers: int, slots: int) -> None:
        self.slots = [memory_file() for _ in range(slots)]
        self.finished: set[int] = set()
        jobs, self.jobs = os.pipe()
        self.done, done = os.pipe()
        self.workers = []
        for _ in range(workers):
            if not (pid := os.fork()):
                os.close(self.jobs)  # so the worker sees the end of its jobs if the parent dies
                self.serve(work, jobs, done)
            self.workers.append(pid)
        self.unused = jobs, done

    def submit(self, slot: int, job: Any) -> None:
        put(self.slots[slot], job)
        os.write(self.jobs, bytes([slot]))

    def result(self, slot: int) -> Any:
        while slot not in self.finished:
            if select.select([self.done], [], [], 0.5)[0]:
                self.finished.update(os.read(self.done, len(self.slots)))
            elif dead := [pid for pid in self.workers if os.waitpid(pid, os.WNOHANG)[0]]:
                self.workers = [pid for pid in self.workers if pid not in dead]
                raise TryAgainError("a worker died; check that there is free memory, and try again")
        self.finished.remove(slot)
        result = get(self.slots[slot])
        if isinstance(result, Exception):
            raise result
        return result

    def close(self) -> None:
        for pid in self.workers:
            os.kill(pid, signal.SIGKILL)
        for pid in self.workers:
            os.waitpid(pid, 0)
        for descriptor in (self.jobs, self.done, *self.unused):
            os.close(descriptor)
        for file in self.slots:
            file.close()

    def serve(self, work: Callable[[Any], Any], jobs: int, done: int) -> NoReturn:
        try:
            while number := os.read(jobs, 1):
                file = self.slots[number[0]]
                try:
                    put(file, work(get(file)))
                except Exception as error:
                    put(file, error)
                os.write(done, number)
        finally:
            os._exit(0)


def memory_file() -> IO[bytes]:
    if hasattr(os, "memfd_create"):
        return open(os.memfd_create("spamnb"), "r+b", 0)
    import tempfile

    return tempfile.TemporaryFile(buffering=0)


def put(file: IO[bytes], value: Any) -> None:
    file.seek(0)
    with open(file.fileno(), "wb", closefd=False) as buffered:
        pickle.dump(value, buffered, pickle.HIGHEST_PROTOCOL)


def get(file: IO[bytes]) -> Any:
    file.seek(0)
    return pickle.load(file)
