"""The choices that stay with a model."""

from typing import Any, NamedTuple

from spamnb.errors import UsageError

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
    base: str | None = None  # the model whose lessons this one is fitted to as well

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


class NewSettings(NamedTuple):
    """What a run was asked to set. None leaves a setting as it is."""

    kind: str | None = None
    plain: bool | None = None
    alpha: float | None = None
    m_estimate: float | None = None
    spam_threshold: float | None = None
    ham_threshold: float | None = None
    base: str | None = None  # empty for no base

    def applied_to(self, old: Settings) -> Settings:
        self.check()
        new = old._replace(**self.given)
        if self.alpha is not None or self.m_estimate is not None:  # each replaces the other
            new = new._replace(alpha=self.alpha, m_estimate=self.m_estimate)
        if self.ham_threshold is not None and self.ham_threshold > new.spam_threshold:
            raise UsageError(
                f"--ham-threshold is above that for spam, {new.spam_threshold}; lower it"
            )
        return new._replace(base=new.base or None)

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value is not None}

    def check(self) -> None:
        if self.kind not in (None, *TEXT_KINDS, *FEATURE_KINDS):
            raise UsageError(f"the kinds are {', '.join(TEXT_KINDS + FEATURE_KINDS)}; choose one")
        if self.alpha is not None and self.m_estimate is not None:
            raise UsageError("--alpha and --m-estimate both set the smoothing; give one of them")
        if not 0 <= (self.alpha or self.m_estimate or 0) <= 1e12:
            raise UsageError("the smoothing must be a number from 0 up, such as 1")
        for name, value in (("spam", self.spam_threshold), ("ham", self.ham_threshold)):
            if value is not None and not 0 <= value <= 1:
                raise UsageError(
                    f"--{name}-threshold is a probability between 0 and 1, such as 0.95"
                )
