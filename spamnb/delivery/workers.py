"""Work on one mail at a time, so that memory is bounded and a costly mail holds up few others.

What a mail can cost grows with its size. Small ones are worked on in the server. Large ones go to
a second process, since in a thread they would hold Python's lock against all the rest.
"""

import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from spamnb.errors import SpamnbError

MAX_SECONDS = 60  # for one mail in the second process

Outcome = TypeVar("Outcome")


class Waiting(NamedTuple):
    size: int
    work: Callable[[], Any]
    future: Future[Any]


class Lane:
    """A thread that takes the smallest waiting mail and the oldest by turns.

    So a small mail waits for about two others however long the queue, and none waits for ever.
    """

    def __init__(self) -> None:
        self.thread = ThreadPoolExecutor(1)
        self.waiting: list[Waiting] = []
        self.choosing = threading.Lock()
        self.takes_smallest = False

    def run(self, work: Callable[[], Outcome], size: int) -> Outcome:
        future: Future[Outcome] = Future()
        with self.choosing:
            self.waiting.append(Waiting(size, work, future))
        self.thread.submit(self.run_next)
        return future.result()

    def run_next(self) -> None:
        with self.choosing:
            self.takes_smallest = not self.takes_smallest
            chosen = self.waiting[0]
            if self.takes_smallest:
                chosen = min(self.waiting, key=lambda waiting: waiting.size)
            self.waiting.remove(chosen)
        try:
            chosen.future.set_result(chosen.work())
        except BaseException as error:  # even a Rust panic must not leave the client waiting
            # Without its traceback, which would keep the mail and the model in memory.
            chosen.future.set_exception(as_our_error(error).with_traceback(None))


class SecondProcess:
    """Started when it is first needed, and again if it dies. One thread may use it."""

    def __init__(self) -> None:
        self.process: subprocess.Popen[bytes] | None = None
        self.task: tuple[object, ...] = ()

    def call(self, function: Callable[..., Outcome], message: bytes, *rest: object) -> Outcome:
        """`function(message, *rest)`. The rest may hold a model, so it is sent only if new."""
        if not self.process or self.process.poll() is not None:
            self.close()
            command = [sys.executable, "-P", "-m", __name__]
            pipe = subprocess.PIPE
            self.process = subprocess.Popen(
                command, stdin=pipe, stdout=pipe, start_new_session=True
            )
        assert self.process.stdin and self.process.stdout
        task = (function, *rest)
        try:
            pickle.dump((None if task == self.task else task, message), self.process.stdin, 5)
            self.process.stdin.flush()
            self.task = task
            outcome: Outcome | SpamnbError = pickle.load(self.process.stdout)
        except (OSError, EOFError, pickle.PickleError):
            self.close()
            raise SpamnbError("the process for large mail died or ran out of time") from None
        if isinstance(outcome, SpamnbError):
            raise outcome
        return outcome

    def close(self) -> None:
        if self.process:
            with suppress(OSError), self.process:
                self.process.kill()
        self.process, self.task = None, ()


def as_our_error(error: BaseException) -> SpamnbError:
    return error if isinstance(error, SpamnbError) else SpamnbError(repr(error))


def work_for_server() -> None:
    """The second process. It ends with its input, and so with the server."""
    task: tuple[Any, ...] = ()
    with suppress(EOFError, BrokenPipeError):
        while True:
            new_task, message = pickle.load(sys.stdin.buffer)
            function, *rest = task = new_task or task
            signal.alarm(MAX_SECONDS)
            try:
                outcome = function(message, *rest)
            except Exception as error:
                outcome = as_our_error(error)
            signal.alarm(0)
            pickle.dump(outcome, sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    work_for_server()
