"""Turn scores into honest probabilities: a logistic fit, with one slope and a bias a label."""

import numpy as np

from spamnb.arrays import Floats, Indices
from spamnb.bayes.token_model import probabilities

# A few messages separate perfectly and would ask for any slope, so the fit starts from a belief.
USUAL_SLOPE, SLOPE_SPREAD = 15.0, 2.5
BIAS_SPREAD = 3.0
# Mail that is yet to come will surprise a small model. At this many of a label, log odds halve.
FEW_MESSAGES = 15
LEAST_SLOPE = 1.0
MAX_BIAS = 4.0  # below the spam threshold, so that mail with no evidence is never spam
LONGEST_STEP = 2.0


def calibrate(scores: Floats, labels: Indices) -> tuple[float, Floats]:
    """The slope, and the bias of each label after the first, from leave-one-out scores."""
    count = scores.shape[1]
    sizes = np.maximum(np.bincount(labels, minlength=count), 1)
    # How much spam and ham someone kept says nothing of what arrives, so they count alike.
    weights = (sizes.min() / sizes)[labels] if count == 2 else np.ones(len(labels))
    truth = np.eye(count)[labels]
    belief = np.array([USUAL_SLOPE, *[0.0] * (count - 1)])
    firmness = np.array([SLOPE_SPREAD, *[BIAS_SPREAD] * (count - 1)]) ** -2
    fitted = belief / 2
    for _ in range(50):
        chances = probabilities(fitted[0] * scores + np.append(0, fitted[1:]))
        gradient, curvature = derivatives(scores, chances, truth, weights)
        step = np.linalg.solve(
            curvature + np.diag(firmness), gradient + firmness * (fitted - belief)
        )
        largest = np.abs(step).max()
        fitted -= step / max(1, largest / LONGEST_STEP)
        if largest < 1e-4:
            break
    fitted /= 1 + (FEW_MESSAGES / max(np.sort(sizes)[-2], FEW_MESSAGES)) ** 2
    return max(float(fitted[0]), LEAST_SLOPE), np.minimum(fitted[1:], MAX_BIAS)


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
