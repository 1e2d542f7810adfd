"""From log odds to a verdict."""

from collections.abc import Iterable, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from spamnb.arrays import Floats, Indices
from spamnb.bayes.settings import Settings
from spamnb.bayes.token_model import probabilities
from spamnb.message import HAM, SPAM

UNSURE = "unsure"
ENOUGH_MESSAGES = 20


class Result(NamedTuple):
    source: str
    verdict: str
    probability: float  # of spam; with other labels, of the verdict
    log_odds: float
    probabilities: dict[str, float] | None = None  # with other labels than spam and ham
    sender: str | None = None  # these two only for mail
    subject: str | None = None


class Judge:
    """Turns a model's log odds into verdicts, and holds them back while it knows too little."""

    def __init__(self, labels: dict[str, int], settings: Settings, is_strict: bool = False) -> None:
        """`is_strict` holds even a textbook model to the thresholds and the least training."""
        self.labels, self.settings = labels, settings
        self.is_spam_filter = is_spam_filter(labels)
        self.uses_thresholds = self.is_spam_filter and (is_strict or not settings.is_textbook)
        self.names = [HAM, SPAM] if self.is_spam_filter else list(labels)
        self.can_tell = sum(count > 0 for count in labels.values()) > 1
        self.is_undertrained = self.uses_thresholds and bool(self.wanted())

    def wanted(self) -> list[str]:
        short = {label: ENOUGH_MESSAGES - self.labels.get(label, 0) for label in (SPAM, HAM)}
        return [f"{count} more {label} (--{label})" for label, count in short.items() if count > 0]

    def caveat(self) -> str | None:
        if not self.can_tell and not self.is_spam_filter:
            return "every verdict is unsure until a second label is trained"
        if not self.can_tell or self.is_undertrained:
            effect = "nothing is called spam" if self.can_tell else "every verdict is unsure"
            return f"{effect} for now; use `spamnb train` on {' and '.join(self.wanted())}"
        return None

    def no_opinion(self, messages: int) -> Floats:
        return np.zeros((messages, max(len(self.names), 2)))

    def contest(self, log_odds: Floats) -> tuple[Indices, Indices]:
        """The labels that the odds are for and against: spam and ham, or the best two."""
        if self.is_spam_filter:
            return np.ones(len(log_odds), np.intp), np.zeros(len(log_odds), np.intp)
        order = np.argsort(-log_odds, axis=1, kind="stable")
        return order[:, 0], order[:, 1]

    def verdicts(self, log_odds: Floats) -> Indices:
        """Numbers in `names`, or -1 for unsure."""
        if not self.can_tell:
            return np.full(len(log_odds), -1)
        if not self.uses_thresholds:
            best: Indices = log_odds.argmax(axis=1)
            return best
        chance = probabilities(log_odds)[:, 1]
        is_spam = chance >= self.settings.spam_threshold
        other = np.where(chance < self.settings.ham_threshold, 0, -1)
        return np.where(is_spam, -1 if self.is_undertrained else 1, other)

    def results(
        self,
        sources: Sequence[str],
        log_odds: Floats,
        senders: Sequence[str | None] = (),
        subjects: Sequence[str | None] = (),
    ) -> list[Result]:
        each, (winners, losers) = np.arange(len(sources)), self.contest(log_odds)
        chances = probabilities(log_odds)
        words = [*self.names, UNSURE]
        by_label = (dict(zip(self.names, own.tolist(), strict=False)) for own in chances)
        return list(
            map(
                Result,
                sources,
                [words[verdict] for verdict in self.verdicts(log_odds).tolist()],
                chances[each, winners].tolist(),
                (log_odds[each, winners] - log_odds[each, losers]).tolist(),
                repeat(None) if self.is_spam_filter else by_label,
                senders or repeat(None),
                subjects or repeat(None),
            )
        )


def is_spam_filter(labels: Iterable[str]) -> bool:
    return set(labels) <= {SPAM, HAM}
