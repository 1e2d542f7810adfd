"""The model that a server uses: reloaded when its file changes, and refitted in the background."""

import os
import threading
from collections.abc import Callable

from spamnb.classifying.classifier import Classifier
from spamnb.classifying.opening import spam_filter_at
from spamnb.errors import SpamnbError
from spamnb.training.run import learning


class LiveModel:
    def __init__(self, path: str, refit: Callable[[], object], note: Callable[[str], None]) -> None:
        self.path, self.refit, self.note = path, refit, note
        self.loading, self.teaching = threading.Lock(), threading.Lock()
        self.stamp, self.classifier = self.file_stamp(), spam_filter_at(path, note)
        self.refit_is_due = False
        self.refitter: threading.Thread | None = None

    def file_stamp(self) -> tuple[int, int, int] | None:
        try:
            file = os.stat(self.path)
        except OSError:
            return None
        return file.st_ino, file.st_ctime_ns, file.st_size

    def current(self) -> Classifier:
        with self.loading:
            if (stamp := self.file_stamp()) != self.stamp:
                self.stamp = stamp
                try:
                    self.classifier = spam_filter_at(self.path, self.note)
                except SpamnbError as error:
                    self.note(f"keeping the last good model: {error}")
            return self.classifier

    def teach(self, message: bytes, label: str | None) -> bool:
        """Returns once the lesson is on the disk."""
        with self.teaching:
            with learning(self.path, defer=True) as learner:
                if label:
                    learner.learn(message, label)
                else:
                    learner.forget(message)
            self.refit_is_due = True
            if not self.refitter:
                self.refitter = threading.Thread(target=self.refit_until_current)
                self.refitter.start()
        return learner.has_changed

    def refit_until_current(self) -> None:
        while True:
            with self.teaching:
                if not self.refit_is_due:
                    self.refitter = None
                    return
                self.refit_is_due = False
            try:
                self.refit()
            except OSError as error:
                self.note(f"could not refit: {error}; run `spamnb train`")

    def finish(self) -> None:
        if refitter := self.refitter:
            refitter.join()
