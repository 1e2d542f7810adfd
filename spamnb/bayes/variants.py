"""The two kinds of naive Bayes for text. Both give a token one weight, and differ in three steps.

`counts` is by token and label, and `totals` is what each label's counts are out of.
"""

import numpy as np

from spamnb.arrays import Floats
from spamnb.bayes.index import Index
from spamnb.bayes.settings import Settings

# The default model leaves absent tokens out of a score. Nothing would then balance the huge weight
# of a token that all of a label's messages hold, so this share of them is imagined to lack it.
IMAGINED_ABSENT = 0.25


class Multinomial:
    """A message is a series of draws from its label's words."""

    counts_repeats = True

    def __init__(self, settings: Settings, vocabulary: int) -> None:
        self.alpha = settings.smoothing(outcomes=vocabulary)
        self.vocabulary = max(vocabulary, 1)

    def totals(self, index: Index) -> Floats:
        """The number of tokens under each label."""
        return np.bincount(index.labels, index.lengths, index.label_count).astype(float)

    def log_present(self, counts: Floats, totals: Floats | float) -> Floats:
        """What a token adds to a label's log likelihood by being in a message."""
        logs: Floats = np.log((counts + self.alpha) / (totals + self.alpha * self.vocabulary))
        return logs

    def log_absent(self, counts: Floats, totals: Floats) -> Floats:
        """By label: the log likelihood of a message with none of these tokens."""
        return np.zeros(len(totals))


class Bernoulli:
    """A message says yes or no to every word of the vocabulary."""

    counts_repeats = False

    def __init__(self, settings: Settings, vocabulary: int) -> None:
        self.alpha = settings.smoothing(outcomes=2)
        self.imagined = 0.0 if settings.plain else IMAGINED_ABSENT

    def totals(self, index: Index) -> Floats:
        """The number of messages under each label."""
        return np.bincount(index.labels, minlength=index.label_count).astype(float)

    def log_present(self, counts: Floats, totals: Floats | float) -> Floats:
        """Every token is first counted as absent, so one that is present takes that back."""
        absent = np.maximum(totals - counts, 0) + self.imagined * totals
        logs: Floats = np.log((counts + self.alpha) / (absent + self.alpha))
        return logs

    def log_absent(self, counts: Floats, totals: Floats) -> Floats:
        logs: Floats = np.log((totals - counts + self.alpha) / (totals + 2 * self.alpha)).sum(0)
        return logs


Variant = Multinomial | Bernoulli


def variant_of(settings: Settings, vocabulary: int) -> Variant:
    return (Bernoulli if settings.kind == "bernoulli" else Multinomial)(settings, vocabulary)
