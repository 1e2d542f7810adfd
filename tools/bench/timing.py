"""Time whole processes, and print the results as rows of a Markdown table."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import NamedTuple

SPAMNB = Path(sys.executable).with_name("spamnb")
# A child's peak memory starts at its parent's, so a small process does the starting.
LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as file:
    seconds = time.perf_counter() - start
    print(seconds, usage.ru_maxrss, os.waitstatus_to_exitcode(status), file=file)
"""


class Cost(NamedTuple):
    seconds: float
    megabytes: float

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s" if self.seconds > 0.1 else f"{1000 * self.seconds:.1f} ms"


def timed(*words: object, stdin: Path | None = None, statuses: tuple[int, ...] = (0,)) -> Cost:
    with tempfile.NamedTemporaryFile("r") as result, open(stdin or os.devnull, "rb") as source:
        command = [sys.executable, "-S", "-c", LAUNCHER, result.name, *map(str, words)]
        done = subprocess.run(
            command, stdin=source, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )
        seconds, kilobytes, status = result.read().split()
    if int(status) not in statuses:
        sys.exit(f"{words[:6]} exited {status}: {done.stderr[-300:]!r}")
    return Cost(float(seconds), int(kilobytes) / 1024)


def spamnb(command: str, model: Path, *words: object, stdin: Path | None = None) -> Cost:
    return timed(SPAMNB, command, "-m", model, *words, stdin=stdin)


def bogofilter(folder: Path, *words: object, stdin: Path | None = None) -> Cost | None:
    if not shutil.which("bogofilter"):
        return None
    folder.mkdir(exist_ok=True)
    return timed("bogofilter", "-C", "-d", folder, *words, stdin=stdin, statuses=(0, 1, 2))


def typical(job: Callable[[], Cost | None], runs: int = 15) -> Cost | None:
    costs = [cost for _ in range(runs) if (cost := job())]
    return Cost(*map(median, zip(*costs, strict=True))) if costs else None


def together(*costs: Cost | None) -> Cost | None:
    known = [cost for cost in costs if cost]
    return Cost(sum(c.seconds for c in known), max(c.megabytes for c in known)) if known else None


def heading(title: str, beside: str = "bogofilter") -> None:
    print(f"\n| {title} | Time | Largest process | Beside: {beside} | Lead |\n|{' --- |' * 5}")


def row(job: str, ours: Cost | None, theirs: Cost | None = None) -> None:
    if ours:
        beside = f"{theirs} | {theirs.seconds / ours.seconds:.2f}" if theirs else " | "
        print(f"| {job} | {ours} | {ours.megabytes:.0f} MB | {beside} |", flush=True)
