"""Ways to test a model on messages that it has not learned."""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from spamnb.arrays import Floats, Indices
from spamnb.bayes.verdicts import is_spam_filter
from spamnb.errors import DataError
from spamnb.evaluation.datasets import Dataset, Scorer
from spamnb.message import HAM, SPAM

IMPOSSIBLE = -1e300  # the log odds of a label that a model has never seen
HELD_OUT, REPLAY = "held out", "replay in order of arrival"
REPLAY_BATCHES = 10
FIRST_REPLAYED = 2  # the batches before it are only learned


class Outcome(NamedTuple):
    """What was said of each tested example."""

    names: list[str]
    cases: Indices  # of the dataset
    truth: Indices
    verdicts: Indices  # -1 for unsure
    log_odds: Floats  # by example and label

    @property
    def is_about_spam(self) -> bool:
        return self.names == [HAM, SPAM]


def held_out(data: Dataset, scorer: Scorer, cases: Indices) -> Outcome:
    judge = scorer.judge
    labels = {*data.names, *judge.labels}
    names = [HAM, SPAM] if is_spam_filter(labels) else sorted(labels)
    # The model may lack labels that the data has, so its numbers for them are mapped to ours.
    own = np.array([*map(names.index, judge.names), -1])
    scores, log_odds = judge.no_opinion(len(cases)), np.zeros((len(cases), len(names)))
    if judge.can_tell:
        scores = scorer.log_odds(cases)
        log_odds[:] = IMPOSSIBLE
        log_odds[:, own[:-1]] = scores
    truth = np.array([names.index(name) for name in data.names])[data.labels[cases]]
    return Outcome(names, cases, truth, own[judge.verdicts(scores)], log_odds)


def tested(data: Dataset, splits: Iterable[tuple[Indices, Indices]]) -> Outcome:
    """Each split is the cases to learn and the cases to test."""
    if len(data.names) < 2:
        raise DataError(f"every message is {data.names[0]}; give messages of a second label too")
    parts = [
        held_out(data, data.fitted_to(np.sort(old)), new)
        for old, new in splits
        if len(old) and len(new)
    ]
    if not parts:
        raise DataError("there are too few distinct messages to test on; give more")
    names, *arrays = zip(*parts, strict=True)
    return Outcome(names[0], *map(np.concatenate, arrays))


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
