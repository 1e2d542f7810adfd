"""What a server does with a mail, whichever protocol brought it: check it, or learn from it."""

import os
import threading
import time
from collections.abc import Callable
from typing import NamedTuple
from weakref import WeakValueDictionary

from spamnb.bayes.verdicts import Result
from spamnb.classifying.classifier import Classifier
from spamnb.delivery.log import Log
from spamnb.delivery.models import Models, Refits
from spamnb.delivery.spool import MEMORY_BYTES, Spool
from spamnb.delivery.workers import Lane, Outcome, SecondProcess
from spamnb.errors import TryAgainError, UsageError
from spamnb.store.paths import has_store
from spamnb.training.run import learning

LARGE_BYTES = 128 << 10
MAX_WAITING_LESSONS = 64  # they may wait for a store, and must leave connections for checks
REPORTED_TOKENS = 10


class Finding(NamedTuple):
    result: Result
    spam_threshold: float
    is_refused: bool
    reasons: list[tuple[str, float]]  # if asked for; their log odds add up to the result's


class Service:
    def __init__(self, models: Models, log: Log, reject_threshold: float | None = None) -> None:
        self.models, self.log, self.reject_threshold = models, log, reject_threshold
        self.refits = Refits(log.note)
        self.small_checks, self.small_lessons, self.large_mail = Lane(), Lane(), Lane()
        self.second_process = SecondProcess()
        self.room_for_lessons = threading.Semaphore(MAX_WAITING_LESSONS)
        self.turns: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self.finding_turn = threading.Lock()

    def check(self, mail: Spool, user: str = "", with_reasons: bool = False) -> Finding:
        def work() -> Finding:  # only now is the model loaded, so waiting mail holds none
            classifier = self.models.classifier_for(user)
            return self.call(finding_for, mail, classifier, with_reasons, self.reject_threshold)

        started = time.monotonic()
        finding = (self.large_mail if is_large(mail) else self.small_checks).run(work, mail.size)
        outcome = f"verdict={finding.result.verdict} probability={finding.result.probability:.4f}"
        outcome += " refused=yes" if finding.is_refused else ""
        self.log.request(user, mail.start(MEMORY_BYTES), outcome, started)
        return finding

    def teach(self, mail: Spool, user: str, label: str | None) -> bool:
        """With no label, forget the mail. Returns whether that was news, once it is on the disk."""
        started = time.monotonic()
        path, base = self.model_to_teach(user)
        lane = self.large_mail if is_large(mail) else self.small_lessons
        if not self.room_for_lessons.acquire(blocking=False):
            raise TryAgainError(f"{MAX_WAITING_LESSONS} lessons are waiting; try again later")
        try:
            with self.turn_at(path):
                has_changed = lane.run(lambda: self.call(learn, mail, label, path, base), mail.size)
        finally:
            self.room_for_lessons.release()
        if has_changed:
            self.refits.ask_for(path)
        outcome = f"lesson={label or 'forget'} changed={'yes' if has_changed else 'no'}"
        self.log.request(user, mail.start(MEMORY_BYTES), outcome, started)
        return has_changed

    def turn_at(self, path: str) -> threading.Lock:
        """A model's lessons queue by themselves, so that its busy store delays few of others'."""
        with self.finding_turn:
            return self.turns.setdefault(path, threading.Lock())

    def model_to_teach(self, user: str) -> tuple[str, str | None]:
        """Its path, and the base to give it if it is new."""
        shared = self.models.path
        if not self.models.users:
            return shared, None
        if not (path := self.models.own_path(user)):
            raise UsageError("that user name cannot have a model; give another with `spamc -u`")
        has_base = os.path.exists(shared) or has_store(shared)
        return path, shared if has_base and not has_store(path) else None

    def call(self, function: Callable[..., Outcome], mail: Spool, *rest: object) -> Outcome:
        if is_large(mail):
            return self.second_process.call(function, mail.start(), *rest)
        return function(mail.start(), *rest)

    def finish(self) -> None:
        self.second_process.close()
        self.refits.finish()


def is_large(mail: Spool) -> bool:
    return mail.size > LARGE_BYTES


def finding_for(
    message: bytes, classifier: Classifier, with_reasons: bool, reject_threshold: float | None
) -> Finding:
    if with_reasons:
        explanation = classifier.explain(message)
        result, others = explanation.result, explanation.tokens[REPORTED_TOKENS:]
        reasons = [
            *((token.token, token.log_odds) for token in explanation.tokens[:REPORTED_TOKENS]),
            (f"({len(others)} other tokens)", sum(token.log_odds for token in others)),
            ("(bias)", explanation.bias),
        ]
    else:
        result, reasons = classifier.classify(message), []
    judge = classifier.judge
    is_refused = (
        reject_threshold is not None
        and result.probability >= reject_threshold
        and judge.can_tell
        and not judge.is_undertrained
    )
    return Finding(result, judge.settings.spam_threshold, is_refused, reasons)


def learn(message: bytes, label: str | None, path: str, base: str | None) -> bool:
    if not label and not has_store(path) and not os.path.exists(path):
        return False  # nothing to forget, and no reason to make a model
    with learning(path, defer=True, base=base) as learner:
        if label:
            learner.learn(message, label)
        else:
            learner.forget(message)
    return learner.has_changed
