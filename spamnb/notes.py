"""Say something on standard error, from a command, a worker, a thread or a library call."""

import sys
from contextlib import suppress

from spamnb.printable import printable


def note(text: str) -> None:
    """One line in one write, so that the lines of workers do not mix. It never fails."""
    if sys.stderr:
        with suppress(OSError, ValueError):
            sys.stderr.write(f"spamnb: {printable(text)}\n")
            sys.stderr.flush()
