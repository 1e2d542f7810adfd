"""How `watch` and `serve` get a new model: a process refits it, and they notice the new file."""

import math
import os
import stat
import subprocess
import sys
import time
from contextlib import suppress
from typing import NamedTuple

from spamnb.training.settling import Report

REST_FOR_EACH_SECOND = 10  # reading mail keeps a large model refitting at most a tenth of the time
POLL_SECONDS = 0.5
LAST_SECONDS = 5  # on the way out. A refit that is cut off is made at the next start.


class Stamp(NamedTuple):
    """It differs once the file has been replaced or changed. With no file it is all zeros."""

    inode: int = 0
    changed: int = 0
    size: int = 0

    @classmethod
    def of(cls, path: str) -> "Stamp":
        try:
            file = os.stat(path)
        except OSError:
            return cls()
        is_plain_file = stat.S_ISREG(file.st_mode)  # opening a pipe would wait for ever
        return cls(file.st_ino, file.st_ctime_ns, file.st_size) if is_plain_file else cls()


def start_refit(model: str) -> subprocess.Popen[bytes]:
    """A process of its own holds up no mail, and gives its memory back."""
    command = [sys.executable, "-P", "-m", "spamnb", "train", "--quiet", "--model", model]
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, start_new_session=True)


class Refitter:
    """Decides when `watch` refits."""

    def __init__(self, model: str) -> None:
        self.model = model
        self.process: subprocess.Popen[bytes] | None = None
        self.has_run = False
        self.started = self.rested = 0.0
        self.due = math.inf

    def take(self, report: Report) -> None:
        """A correction counts at once. So does the first report, in case a refit was cut off."""
        if report.corrections or (any(report.labels.values()) and not self.has_run):
            self.due = 0
        elif report.has_changed:
            self.due = min(self.due, self.rested)
        self.poll()

    def poll(self) -> float:
        """Start a refit if one is due. Returns the seconds until this should be called again."""
        now = time.monotonic()
        if self.process and self.process.poll() is not None:
            self.rested = now + REST_FOR_EACH_SECOND * max(now - self.started - 1, 0)
            if self.process.returncode:  # it has said why
                self.due = min(self.due, self.rested + 60)
            self.process = None
        if not self.process and self.due <= now:
            self.process = start_refit(self.model)
            self.started, self.due, self.has_run = now, math.inf, True
        return POLL_SECONDS if self.process else self.due - now

    def close(self) -> None:
        deadline = time.monotonic() + LAST_SECONDS
        self.due = 0 if self.due < math.inf else self.due
        try:
            with suppress(subprocess.TimeoutExpired):
                while self.poll() and self.process:
                    self.process.wait(deadline - time.monotonic())
        finally:
            if self.process:
                self.process.terminate()
                self.process.wait()
