"""From log odds to a verdict."""

from typing import NamedTuple

import numpy as np

from spamnb.arrays import Floats, Indices
from spamnb.bayes.settings import Settings
from spamnb.bayes.token_model import probabilities
from spamnb.errors import UsageError
from spamnb.message import HAM, SPAM

UNSURE = "unsure"
ENOUGH_MESSAGES = 20


class Result(NamedTuple):
    source: str
    verdict: str
    probability: float  # of spam; with other labels, of the verdict
    log_odds: float
    probabilities: dict[str, float] | None = None  # with other labels than spam and ham


class Judge:
    def __init__(self, labels: dict[str, int], settings: Settings, guarded: bool = False) -> None:
        """`guarded` holds even a textbook model to the thresholds and the least training."""
        self.labels, self.settings = labels, settings
        self.is_spam_filter = is_spam_filter(labels)
        self.uses_thresholds = self.is_spam_filter and (guarded or not settings.is_textbook)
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

    def results(self, sources: list[str], log_odds: Floats) -> list[Result]:
        rows, (winners, losers) = np.arange(len(sources)), self.contest(log_odds)
        chances = probabilities(log_odds)
        words = [*self.names, UNSURE]
        columns = [
            sources,
            [words[verdict] for verdict in self.verdicts(log_odds).tolist()],
            chances[rows, winners].tolist(),
            (log_odds[rows, winners] - log_odds[rows, losers]).tolist(),
        ]
        if not self.is_spam_filter:
            columns.append([dict(zip(self.names, row, strict=False)) for row in chances.tolist()])
        return list(map(Result, *columns))


def is_spam_filter(labels: dict[str, int]) -> bool:
    return labels.keys() <= {SPAM, HAM}


def with_thresholds(settings: Settings, spam: float | None, ham: float | None) -> Settings:
    for name, value in (("spam", spam), ("ham", ham)):
        if value is not None and not 0 <= value <= 1:
            raise UsageError(f"--{name}-threshold is a probability between 0 and 1, such as 0.95")
    if spam is not None:
        settings = settings._replace(spam_threshold=float(spam))
    if ham is not None and ham > settings.spam_threshold:
        raise UsageError(
            f"--ham-threshold is above that for spam, {settings.spam_threshold}; lower it"
        )
    return settings if ham is None else settings._replace(ham_threshold=float(ham))
