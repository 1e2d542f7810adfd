"""The figures of an outcome, as the plain data that `evaluate --json` prints."""

import math
from typing import Any

import numpy as np

from spamnb.arrays import Floats, Indices, Mask
from spamnb.bayes.token_model import probabilities
from spamnb.bayes.verdicts import UNSURE
from spamnb.evaluation.datasets import Dataset
from spamnb.evaluation.protocols import IMPOSSIBLE, Outcome

Z_95 = 1.959964
FLOOR_METRICS = ("accuracy", "precision", "recall", "f1", "roc_area")

Figures = dict[str, Any]


def figures_of(outcome: Outcome) -> Figures:
    names, truth, verdicts = outcome.names, outcome.truth, outcome.verdicts
    words = [*names, UNSURE]
    confusion = np.zeros((len(names), len(words)), np.intp)
    np.add.at(confusion, (truth, verdicts), 1)  # unsure is -1, and so the last column
    by_label = {name: label_figures(confusion, label) for label, name in enumerate(names)}
    areas = [roc_area(lead_of(outcome, label), truth == label) for label in range(len(names))]
    area = mean([area for area in areas if area is not None])
    figures: Figures = {"messages": len(truth)}
    if outcome.is_about_spam:  # unsure mail is delivered, so it counts as ham
        ham, spam = confusion.sum(axis=1).tolist()
        lost, missed = int(confusion[0, 1]), spam - int(confusion[1, 1])
        figures |= {"accuracy": 1 - (lost + missed) / len(truth)}
        figures |= {key: by_label["spam"][key] for key in ("precision", "recall", "f1")}
        figures |= {"ham_lost": lost, "ham_lost_interval": interval(lost, ham)}
        figures |= {"spam_missed": missed, "spam_missed_interval": interval(missed, spam)}
    else:
        present = [own for own in by_label.values() if own["messages"]]
        figures |= {"accuracy": float((truth == verdicts).mean())}
        figures |= {
            key: mean([own[key] for own in present]) for key in ("precision", "recall", "f1")
        }
        figures |= {"ham_lost": None, "spam_missed": None}
    return figures | {
        "roc_area": area,
        "misranked_percent": None if area is None else 100 * (1 - area),
        "confusion": {
            name: dict(zip(words, row, strict=True))
            for name, row in zip(names, confusion.tolist(), strict=True)
        },
        "labels": by_label,
    }


def label_figures(confusion: Indices, label: int) -> Figures:
    right = int(confusion[label, label])
    real, called = int(confusion[label].sum()), int(confusion[:, label].sum())
    return {
        "messages": real,
        "precision": right / max(called, 1),
        "recall": right / max(real, 1),
        "f1": 2 * right / max(real + called, 1),
    }


def mean(values: list[float]) -> float | None:
    return sum(values) / len(values) if values else None


def lead_of(outcome: Outcome, label: int) -> Floats:
    """The log odds of the label against its best rival."""
    rivals = np.delete(outcome.log_odds, label, axis=1)
    lead: Floats = outcome.log_odds[:, label] - rivals.max(axis=1, initial=IMPOSSIBLE)
    return lead


def roc_area(scores: Floats, is_positive: Mask) -> float | None:
    """How often a positive outscores a negative, a tie counting half."""
    positives, negatives = np.sort(scores[is_positive]), np.sort(scores[~is_positive])
    if not len(positives) or not len(negatives):
        return None
    below = negatives.searchsorted(positives, "left") + negatives.searchsorted(positives, "right")
    return float(below.sum() / 2 / len(positives) / len(negatives))


def interval(count: int, total: int) -> list[float]:
    """Wilson's 95% interval for a share. It holds up at a count of 0."""
    if not total:
        return [0.0, 1.0]
    centre = count + Z_95**2 / 2
    reach = Z_95 * math.sqrt(count * (total - count) / total + Z_95**2 / 4)
    low, high = ((centre + sign * reach) / (total + Z_95**2) for sign in (-1, 1))
    return [low if count else 0.0, high if count < total else 1.0]


def mistakes(outcome: Outcome, data: Dataset, were_learned: bool) -> list[Figures]:
    """Ham that was lost comes first. Then the most confident, which are often mislabelled."""
    truth, verdicts = outcome.truth, outcome.verdicts
    is_lost = (truth == 0) & (verdicts == 1) & outcome.is_about_spam
    is_wrong = (truth == 1) != (verdicts == 1) if outcome.is_about_spam else truth != verdicts
    by_label = np.array([lead_of(outcome, label) for label in range(len(outcome.names))])
    leads = by_label[truth, np.arange(len(truth))]
    order = np.lexsort((leads, ~is_lost))
    wrong = order[is_wrong[order]]
    is_doubted = data.doubted() if were_learned and len(wrong) else np.zeros(len(data.labels), bool)
    found = []
    for at, chances in zip(wrong, probabilities(outcome.log_odds[wrong]), strict=True):
        source, subject = data.describe(outcome.cases[at])
        found.append(
            {
                "source": source,
                "subject": subject,
                "label": outcome.names[truth[at]],
                "verdict": [*outcome.names, UNSURE][verdicts[at]],
                "probability": float(chances[1] if outcome.is_about_spam else chances.max()),
                "doubted": bool(is_doubted[outcome.cases[at]]),
            }
        )
    return found
