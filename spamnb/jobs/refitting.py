"""Refit the model for `watch`, in a process that holds up no mail and gives its memory back."""

import math
import subprocess
import sys
import time
from contextlib import suppress

from spamnb.training.settling import Report

REST_FOR_EACH_SECOND = 10  # reading mail keeps a large model refitting at most a tenth of the time
POLL_SECONDS = 0.5
LAST_SECONDS = 5  # on the way out. A refit that is cut off is made at the next start.


class Refitter:
    def __init__(self, model: str) -> None:
        self.command = [sys.executable, "-P", "-m", "spamnb", "train", "--quiet", "--model", model]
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
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, start_new_session=True
            )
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
