"""The models that a server uses: whose each is, which are in memory, and which need a refit."""

import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from spamnb.classifying.classifier import Classifier
from spamnb.classifying.opening import spam_filter_at
from spamnb.errors import SpamnbError, UsageError
from spamnb.jobs.refitting import Stamp, start_refit

CACHE_BYTES = 64 << 20
LEAST_BYTES = 1 << 16  # what even a tiny or damaged model counts as
PLACEHOLDER = re.compile(r"%(.?)")
# Where a pattern ends in the name, no user may be named after the files beside another's model.
BESIDE_A_MODEL = re.compile(r"\.(?:sqlite(?:-\w+)?|lock|new|waiting-[\w-]+)$")


class UserPattern:
    """Where each user's model lies, as in `/var/vmail/%d/%n/model.joblib`."""

    def __init__(self, pattern: str) -> None:
        letters = set(PLACEHOLDER.findall(pattern)) - {"%"}
        if not letters or not letters <= {"u", "n", "d"} or pattern.endswith("/"):
            raise UsageError(
                "--users names each user's model file with %u, %n or %d (and %% for a %),"
                " as in /var/vmail/%u/spamnb/model.joblib"
            )
        pattern = os.path.expanduser(pattern)
        folder = os.path.dirname(pattern[: pattern.index("%")])
        self.folder = os.path.realpath(folder)
        self.rest = pattern[len(folder) :].lstrip("/")

    def path_for(self, user: str) -> str | None:
        """None if the name is not fit to be part of a path."""
        name, _, domain = user.partition("@")
        parts = {"u": user, "n": name, "d": domain, "%": "%"}
        used = [parts[letter] for letter in PLACEHOLDER.findall(self.rest)]
        if not all(map(is_plain_name, used)):
            return None
        rest = PLACEHOLDER.sub(lambda found: parts[found[1]], self.rest)
        path = os.path.join(self.folder, rest)  # with its links, which training checks too
        is_inside = os.path.realpath(path).startswith(os.path.join(self.folder, ""))
        return path if is_inside and not BESIDE_A_MODEL.search(path) else None


def is_plain_name(name: str) -> bool:
    """Whether it can name a file, and cannot lead to another folder."""
    return (
        name.isprintable() and 0 < len(name.encode()) <= 255 and name[0] != "." and "/" not in name
    )


class Loaded(NamedTuple):
    stamp: Stamp
    classifier: Classifier | None  # the last good one, if there has been one
    size: int


class Models:
    """The server's own model, and those of the users who were served last."""

    def __init__(self, path: str, users: UserPattern | None, note: Callable[[str], None]) -> None:
        self.path, self.users, self.note = path, users, note
        self.stamp, self.classifier = Stamp.of(path), spam_filter_at(path, note)
        self.cache: dict[str, Loaded] = {}  # the one used longest ago comes first
        self.loading = threading.Lock()

    def own_path(self, user: str) -> str | None:
        """Where this user's model is or would be. It is never the server's own."""
        path = self.users.path_for(user) if self.users else None
        return path if path and os.path.realpath(path) != self.path else None

    def classifier_for(self, user: str) -> Classifier:
        path = self.own_path(user)
        with self.loading:
            return (self.users_own(path) if path else None) or self.servers_own()

    def servers_own(self) -> Classifier:
        if (stamp := Stamp.of(self.path)) != self.stamp:
            self.stamp = stamp
            self.classifier = self.opened(self.path) or self.classifier
        return self.classifier

    def users_own(self, path: str) -> Classifier | None:
        stamp, loaded = Stamp.of(path), self.cache.pop(path, Loaded(Stamp(), None, LEAST_BYTES))
        if stamp == Stamp():
            return None
        if stamp != loaded.stamp:
            fresh = self.opened(path)
            size = max(stamp.size, LEAST_BYTES) if fresh else loaded.size
            loaded = Loaded(stamp, fresh or loaded.classifier, size)
            while self.cache and size + sum(own.size for own in self.cache.values()) > CACHE_BYTES:
                del self.cache[next(iter(self.cache))]
        self.cache[path] = loaded
        return loaded.classifier

    def opened(self, path: str) -> Classifier | None:
        try:
            return spam_filter_at(path, self.note)
        except SpamnbError as error:
            self.note(f"going on without the new {path}: {error}")
            return None


class Refits:
    """One at a time."""

    def __init__(self, note: Callable[[str], None]) -> None:
        self.note = note
        self.thread = ThreadPoolExecutor(1)
        self.due: set[str] = set()
        self.asking = threading.Lock()

    def ask_for(self, path: str) -> None:
        with self.asking:
            if path not in self.due:
                self.due.add(path)
                self.thread.submit(self.refit, path)

    def refit(self, path: str) -> None:
        with self.asking:
            self.due.remove(path)
        try:
            start_refit(path).wait()
        except OSError as error:
            self.note(f"could not refit {path}: {error}; run `spamnb train`")

    def finish(self) -> None:
        self.thread.shutdown()
