"""Ways to test a model on messages that it has not learned."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spamnb.arrays import Floats, Indices, counted
from spamnb.bayes.model import Model
from spamnb.bayes.verdicts import is_spam_filter
from spamnb.classifying.classifier import Classifier
from spamnb.errors import DataError
from spamnb.evaluation.datasets import Dataset
from spamnb.message import HAM, SPAM
from spamnb.text.tokens import TOKENIZER_VERSION

IMPOSSIBLE = -1e300  # the log odds of a label that a model has never seen
REPLAY_BATCHES = 10
FIRST_REPLAYED = 2  # the batches before it are only learned


class Outcome(NamedTuple):
    """What was said of each tested example."""

    names: list[str]
    rows: Indices  # of the dataset
    truth: Indices
    verdicts: Indices  # -1 for unsure
    log_odds: Floats  # by example and label

    @property
    def is_about_spam(self) -> bool:
        return self.names == [HAM, SPAM]


def held_out(data: Dataset, classifier: Classifier, rows: Indices) -> Outcome:
    labels = dict.fromkeys([*data.names, *classifier.model.labels], 0)
    names = [HAM, SPAM] if is_spam_filter(labels) else sorted(labels)
    own = np.array([*map(names.index, classifier.judge.names), -1])
    scores = np.concatenate([classifier.log_odds(evidence) for evidence in data.evidence(rows)])
    log_odds = np.zeros((len(rows), len(names)))
    if classifier.judge.can_tell:
        log_odds[:] = IMPOSSIBLE
        log_odds[:, own[:-1]] = scores
    truth = np.array([names.index(name) for name in data.names])[data.labels[rows]]
    return Outcome(names, rows, truth, own[classifier.judge.verdicts(scores)], log_odds)


def fitted_to(data: Dataset, rows: Indices) -> Classifier:
    rows = np.sort(rows)
    present, labels = np.unique(data.labels[rows], return_inverse=True)
    counts = counted(labels, [data.names[label] for label in present])
    scorer = data.fit(rows, labels.astype(np.int32), len(present))
    return Classifier(Model(data.settings, counts, scorer, TOKENIZER_VERSION))


def tested(data: Dataset, splits: Iterable[tuple[Indices, Indices]]) -> Outcome:
    """Each split is the rows to learn and the rows to test."""
    if len(data.names) < 2:
        raise DataError(f"every message is {data.names[0]}; give messages of a second label too")
    parts = [
        held_out(data, fitted_to(data, old), new) for old, new in splits if len(old) and len(new)
    ]
    if not parts:
        raise DataError("there are too few distinct messages to test on; give more")
    return Outcome(parts[0].names, *map(np.concatenate, list(zip(*parts, strict=True))[1:]))


def fold_numbers(data: Dataset, folds: int) -> Indices:
    """Each label is dealt evenly, and copies of one message go together."""
    _, firsts, family = np.unique(data.families(), return_index=True, return_inverse=True)
    if folds > len(firsts):
        raise DataError(
            f"{folds} folds need {folds} distinct messages, not {len(firsts)}; use fewer"
        )
    dealt = np.empty(len(firsts), np.intp)
    dealt[np.argsort(data.labels[firsts], kind="stable")] = np.arange(len(firsts)) % folds
    return dealt[family]


def cross_validated(data: Dataset, folds: int) -> Outcome:
    fold = fold_numbers(data, folds)
    return tested(
        data, ((np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(folds))
    )


def replayed(data: Dataset) -> Outcome:
    order = data.in_order_of_arrival()
    cuts = [
        len(order) * step // REPLAY_BATCHES for step in range(FIRST_REPLAYED, REPLAY_BATCHES + 1)
    ]
    return tested(data, ((order[:a], order[a:b]) for a, b in itertools.pairwise(cuts)))


def learning_curve(data: Dataset) -> dict[int, Outcome]:
    """One fifth, tested after learning more and more of the rest; by the number learned."""
    if len(data.names) < 2 or len(np.unique(data.families())) < 10:
        return {}
    is_tested = fold_numbers(data, 5) == 0
    rest = np.random.default_rng(0).permutation(np.flatnonzero(~is_tested))
    sizes = [size for halvings in range(6, -1, -1) if (size := len(rest) >> halvings) >= 8]
    return {size: tested(data, [(rest[:size], np.flatnonzero(is_tested))]) for size in sizes}
