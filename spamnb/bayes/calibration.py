"""Turn scores into honest probabilities, though some of the labels are wrong.

A message's true label follows a logistic curve of its scores, with one slope and a bias a label.
It is then *filed* under that label or, by a small chance, under another. Without that second
step, a few spam among the ham would flatten the curve until nothing is sure enough to be spam.

Neither the curve nor the chances of misfiling are known, so the fit takes turns (the EM method):
from both it works out what each message truly is, and from that it improves both.

A curve is one array: the slope, then the bias of each label after the first.
"""

from typing import NamedTuple

import numpy as np

from spamnb.arrays import Floats, Indices
from spamnb.bayes.token_model import margins, probabilities

# A few messages separate perfectly and would ask for any slope, so the fit starts from a belief.
USUAL_SLOPE, SLOPE_SPREAD = 16.4, 2.5
BIAS_SPREAD = 3.0
LEAST_SLOPE = 1.0
MAX_BIAS = 4.0  # below SURE, so that mail with no evidence is never spam
SURE = float(np.log(99))  # the log odds of the default spam threshold
LEAST_MISFILED, FIRST_MISFILED, MOST_MISFILED = 0.002, 0.02, 0.3  # shares of a label's messages
LEAST_MISFILED_MESSAGES = 0.5  # if that is less than LEAST_MISFILED
MOST_FLATTENED = 0.1
SMALL_FOLDER = 50
# Mail that is yet to come will surprise a small model. At this many of a label, log odds halve.
FEW_MESSAGES = 14
# The score that spam needs while few ham are known: see `careful_with_few_ham`.
FEW_HAM = 60
HAM_MARGIN_SHARE, SPAM_MARGIN_SHARE, MAX_CAREFUL_SCORE = 0.54, 0.75, 0.62
SCORE_PRECISION = 0.005
LONGEST_STEP, SETTLED_STEP, MAX_STEPS = 2.0, 0.005, 60


class Calibration(NamedTuple):
    slope: float
    bias: Floats  # by label after the first
    doubt: Floats  # by message: the chance that its label is wrong


class Cases(NamedTuple):
    """Messages with one label and nearly the same scores are fitted as one case, for speed."""

    scores: Floats
    labels: Indices
    copies: Indices
    weights: Floats  # the sum of its messages'
    of_message: Indices

    @classmethod
    def of(cls, scores: Floats, labels: Indices, weights: Floats) -> "Cases":
        keys = labels.astype(np.int64)
        for column in np.rint(scores.T / SCORE_PRECISION).astype(np.int64):
            keys = keys * 1_000_003 + column  # a hash of the row
        _, firsts, of_message = np.unique(keys, return_index=True, return_inverse=True)
        copies, sums = np.bincount(of_message), np.bincount(of_message, weights).astype(float)
        return cls(scores[firsts], labels[firsts], copies, sums, of_message)

    def chances(self, curve: Floats) -> Floats:
        """By case and label: the chance that it is the true label, by the scores alone."""
        return probabilities(curve[0] * self.scores + np.append(0, curve[1:]))

    def truth(self, chances: Floats, filing: Floats) -> Floats:
        """The same, once it is also known how the case was filed."""
        joint = np.maximum(chances, 1e-100) * filing[self.labels]
        truth: Floats = joint / joint.sum(axis=1, keepdims=True)
        return truth


def calibrate(
    scores: Floats, labels: Indices, weights: Floats, is_spam_filter: bool
) -> Calibration:
    """`scores` is by message and label, each as if the message had not been learned."""
    sizes = np.maximum(np.bincount(labels, weights, scores.shape[1]), 1.0)
    # How much spam and ham someone kept says nothing of what arrives, so they count alike.
    label_weights = sizes.min() / sizes if len(sizes) == 2 else np.ones(len(sizes))
    cases = Cases.of(scores, labels, weights)
    curve, filing = fit_in_turns(cases, label_weights, first_curve(scores, labels))
    curve /= 1 + (FEW_MESSAGES / max(np.sort(sizes)[-2], FEW_MESSAGES)) ** 2
    curve[0], curve[1:] = max(curve[0], LEAST_SLOPE), np.minimum(curve[1:], MAX_BIAS)
    if is_spam_filter:
        mean_margins = np.bincount(labels, weights * margins(scores, labels), 2) / sizes
        curve = careful_with_few_ham(curve, sizes[0], *mean_margins)
    is_right = cases.truth(cases.chances(curve), filing)[cases.of_message, labels]
    # Some hard messages pass for misfiled ones, which makes the curve too steep.
    curve *= 1 - min(filing.sum() - np.trace(filing), MOST_FLATTENED) * 2 / len(sizes)
    return Calibration(float(curve[0]), curve[1:], 1 - is_right)


def first_curve(scores: Floats, labels: Indices) -> Floats:
    """The usual slope, with the boundaries midway between the labels' median scores."""
    medians = np.zeros((scores.shape[1], scores.shape[1]))
    for label in np.flatnonzero(np.bincount(labels)):
        own = scores[labels == label]
        medians[label] = np.sort(own - own[:, :1], axis=0)[len(own) // 2]
    middles = (np.diag(medians) + medians[0]) / 2
    curve: Floats = USUAL_SLOPE * np.append(1, -middles[1:])
    return curve


def fit_in_turns(cases: Cases, label_weights: Floats, curve: Floats) -> tuple[Floats, Floats]:
    """The best curve from this start, and the chances of filing that go with it."""
    count = len(label_weights)
    belief = np.array([USUAL_SLOPE, *[0.0] * (count - 1)])
    firmness = np.array([SLOPE_SPREAD, *[BIAS_SPREAD] * (count - 1)]) ** -2
    weights = cases.weights * label_weights[cases.labels]
    filing: Floats = np.where(np.eye(count), 1 - FIRST_MISFILED, FIRST_MISFILED / (count - 1))
    for _ in range(MAX_STEPS):
        chances = cases.chances(curve)
        truth = cases.truth(chances, filing)
        filing = filing_chances(cases, truth, weights)
        gradient, curvature = derivatives(cases.scores, chances, truth, weights)
        step = np.linalg.solve(
            curvature + np.diag(firmness), gradient + firmness * (curve - belief)
        )
        largest = np.abs(step).max()
        curve = curve - step / max(1, largest / LONGEST_STEP)
        if largest < SETTLED_STEP:
            break
    return curve, filing


def filing_chances(cases: Cases, truth: Floats, weights: Floats) -> Floats:
    """By filed label and true label: the chance of being filed so, from the numbers that were."""
    is_filed = np.eye(truth.shape[1])[cases.labels]
    found = is_filed.T @ (truth * weights[:, None])
    right = np.diag(found)
    # One hard message is no sign of an untidy folder, so one is taken off each folder's count.
    # More are in a small folder, whose messages are hard because so little is known.
    sizes = np.maximum(cases.copies @ is_filed, 1)
    excused = np.maximum(SMALL_FOLDER / sizes, 1) ** 3
    misfiled = cases.copies @ (is_filed * (1 - truth))
    wrong = (found - np.diag(right)) * (1 - excused / np.maximum(misfiled, excused))[:, None]
    wrong /= np.maximum(wrong.sum(axis=0) + right, 1e-9)
    # No folder is taken to be perfect, or in a small one a single odd message flattens the curve.
    least = np.minimum(LEAST_MISFILED, LEAST_MISFILED_MESSAGES / sizes) / (len(sizes) - 1)
    wrong = np.maximum(wrong, least * (1 - np.eye(len(sizes))))
    wrong *= MOST_MISFILED / np.maximum(wrong.sum(axis=0), MOST_MISFILED)
    chances: Floats = wrong + np.diag(1 - wrong.sum(axis=0))
    return chances


def careful_with_few_ham(
    curve: Floats, ham: float, ham_margin: float, spam_margin: float
) -> Floats:
    """Flatten the curve of a spam filter, so that spam needs a higher score.

    A few dozen ham lack whole kinds of wanted mail, so they cannot show how high ham may score.
    Spam must then score above most of the learned spam. This fades as more ham is learned.
    """
    slope, bias = curve
    needed = (SURE - bias) / slope
    careful = min(
        HAM_MARGIN_SHARE * ham_margin + SPAM_MARGIN_SHARE * spam_margin, MAX_CAREFUL_SCORE
    )
    needed += max(careful - needed, 0) / (1 + (ham / FEW_HAM) ** 4)
    flatter: Floats = curve * SURE / (slope * needed + bias)
    return flatter


def derivatives(
    scores: Floats, chances: Floats, truth: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Of the log loss, by the slope (which takes the first label's place) and by each bias."""
    errors = (chances - truth) * weights[:, None]
    weighted = chances * weights[:, None]
    centred = scores - (chances * scores).sum(axis=1, keepdims=True)
    gradient = errors.sum(axis=0)
    gradient[0] = (errors * scores).sum()
    curvature = np.diag(weighted.sum(axis=0)) - weighted.T @ chances
    curvature[0] = curvature[:, 0] = (weighted * centred).sum(axis=0)
    curvature[0, 0] = (weighted * centred**2).sum()
    return gradient, curvature
