"""What other thresholds would have done to spam and ham."""

import math

import numpy as np

from spamnb.arrays import Floats
from spamnb.bayes.token_model import probabilities
from spamnb.evaluation.metrics import Figures
from spamnb.evaluation.protocols import Outcome

USUAL_THRESHOLDS = (0.5, 0.9, 0.95, 0.99, 0.999, 0.9999)
HISTOGRAM_EDGES = (0, 0.0001, 0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999, 0.9999, 1)
DOUBT = 0.05


def chances_of(outcome: Outcome) -> tuple[Floats, Floats]:
    """The probability of spam, for the ham and for the spam."""
    chances = probabilities(outcome.log_odds)[:, 1]
    return chances[outcome.truth == 0], chances[outcome.truth == 1]


def at_threshold(outcome: Outcome, threshold: float) -> Figures:
    ham, spam = chances_of(outcome)
    lost, missed = int((ham >= threshold).sum()), int((spam < threshold).sum())
    return {"threshold": threshold, "ham_lost": lost, "spam_missed": missed}


def alternatives(outcome: Outcome, current: float) -> list[Figures]:
    return [at_threshold(outcome, threshold) for threshold in sorted({*USUAL_THRESHOLDS, current})]


def histogram(outcome: Outcome) -> list[Figures]:
    ham, spam = (np.histogram(own, HISTOGRAM_EDGES)[0].tolist() for own in chances_of(outcome))
    rows = zip(HISTOGRAM_EDGES, HISTOGRAM_EDGES[1:], ham, spam, strict=False)
    return [dict(zip(("from", "to", "ham", "spam"), row, strict=True)) for row in rows]


def threshold_for(outcome: Outcome, rate: float) -> Figures:
    """The lowest threshold at which, with 95% confidence, at most `rate` of ham is lost."""
    ham = np.sort(chances_of(outcome)[0])
    advice: Figures = {"rate": rate, "threshold": None, "ham": len(ham)}
    advice["ham_needed"] = math.ceil(math.log(DOUBT) / math.log1p(-rate))
    if len(ham) < advice["ham_needed"]:
        return advice
    highest_kept = ham[-1 - losses_allowed(len(ham), rate)]
    if highest_kept >= 1 - 1e-12:
        return advice
    scale = 10 ** (1 - math.floor(math.log10(1 - highest_kept)))  # two digits after the nines
    return advice | at_threshold(outcome, max((math.floor(highest_kept * scale) + 1) / scale, 0.5))


def losses_allowed(total: int, rate: float) -> int:
    """The most losses that would be a surprise if the true rate were that high."""
    lost = np.arange(total)
    steps = np.log((total - lost) / (lost + 1)) + math.log(rate) - math.log1p(-rate)
    chances = np.exp(total * math.log1p(-rate) + np.append(0, np.cumsum(steps)))
    return max(int(np.searchsorted(np.cumsum(chances), DOUBT, "right")) - 1, 0)
