"""The choices that stay with a model."""

from typing import NamedTuple

TEXT_KINDS = ("multinomial", "bernoulli")
FEATURE_KINDS = ("gaussian", "categorical", "mixed")
DEFAULT_ALPHA = 0.2
LEAST_ALPHA = 1e-10  # stands in for 0, so that log odds stay finite


class Settings(NamedTuple):
    kind: str = "multinomial"
    plain: bool = False
    alpha: float | None = None
    m_estimate: float | None = None
    spam_threshold: float = 0.99
    ham_threshold: float = 0.5

    @property
    def reads_features(self) -> bool:
        return self.kind in FEATURE_KINDS

    @property
    def is_textbook(self) -> bool:
        return self.plain or self.reads_features

    def smoothing(self, outcomes: int) -> float:
        """What is added to the count of each of so many outcomes."""
        if self.m_estimate is not None:
            alpha = self.m_estimate / max(outcomes, 1)
        elif self.alpha is not None:
            alpha = self.alpha
        else:
            alpha = 1.0 if self.is_textbook else DEFAULT_ALPHA
        return max(alpha, LEAST_ALPHA)
