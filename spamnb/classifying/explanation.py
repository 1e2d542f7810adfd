"""Why a verdict came out as it did. The bias and the tokens' shares add up to its log odds."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.arrays import GROUP_SHIFT, GROUPS, Floats, Indices
from spamnb.bayes.token_model import TokenModel
from spamnb.bayes.verdicts import Judge, Result
from spamnb.text.spelling import passages_of, spellings_of
from spamnb.text.tokens import Words


class Evidence(NamedTuple):
    token: str
    log_odds: float
    field: str  # a header's name, a column's name, "body", "link" and so on
    part: str  # one of GROUPS, or "columns"
    held_by: dict[str, int]  # how many learned messages of each label had the token


class Explanation(NamedTuple):
    result: Result
    toward: str  # the label that positive log odds favour
    against: str
    bias: float
    tokens: list[Evidence]  # strongest first
    passages: Callable[[], list[list[tuple[str, float]]]] = list  # each word read, with its share


def explain_words(
    scorer: TokenModel, judge: Judge, words: Words, results: list[Result], log_odds: Floats
) -> Iterator[Explanation]:
    towards, againsts = judge.contest(log_odds)
    owners, rows, by_label = scorer.shares(words.tokens)
    each = np.arange(len(rows))
    shares = by_label[each, towards[owners]] - by_label[each, againsts[owners]]
    distinct, which = np.unique(rows, return_inverse=True)
    described = descriptions(scorer, judge.names, words, distinct)
    biases = np.append(0, scorer.bias)
    for number, (result, toward, against) in enumerate(
        zip(results, towards, againsts, strict=True)
    ):
        own = np.flatnonzero(owners == number)
        ranked = own[np.argsort(-np.abs(shares[own]), kind="stable")]
        names, *rest = (column[which[ranked]].tolist() for column in described)
        yield Explanation(
            result,
            judge.names[toward],
            judge.names[against],
            float(biases[toward] - biases[against]),
            list(map(Evidence._make, zip(names, shares[ranked].tolist(), *rest, strict=True))),
            partial(passages_of, words, number, scorer.hashes[rows[own]], shares[own]),
        )


def descriptions(
    scorer: TokenModel, labels: list[str], words: Words, rows: Indices
) -> list[NDArray[np.object_]]:
    """What `Evidence` says of these rows, whichever message they are in."""
    hashes = scorer.hashes[rows].tolist()
    spellings = list(map(spellings_of(words, scorer.hashes[rows]).__getitem__, hashes))
    columns = (
        [name for name, _ in spellings],
        [field for _, field in spellings],
        [GROUPS[token >> GROUP_SHIFT] for token in hashes],
        map(dict, map(zip, repeat(labels), scorer.holders[rows].tolist())),
    )
    return [np.fromiter(column, object) for column in columns]


def no_reasons(result: Result) -> Explanation:
    return Explanation(result, "spam", "ham", 0.0, [])
