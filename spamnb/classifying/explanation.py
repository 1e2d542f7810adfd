"""Why a verdict came out as it did. The bias and the tokens' shares add up to its log odds."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.arrays import GROUP_SHIFT, GROUPS, Floats, Hashes, Indices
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
    parts: dict[str, float]  # the sum of the tokens' shares in each part of the message
    unlisted: int = 0  # the weaker tokens, if only the strongest were asked for
    passages: Callable[[], list[list[tuple[str, float]]]] = list  # each word read, with its share


Render = Callable[[Explanation], str]


def explain_words(
    scorer: TokenModel,
    judge: Judge,
    words: Words,
    results: list[Result],
    log_odds: Floats,
    top: int | None,
) -> Iterator[Explanation]:
    """With `top`, only so many tokens each way are spelled out, which is most of the work."""
    towards, againsts = judge.contest(log_odds)
    owners, rows, by_label = scorer.shares(words.tokens)
    each = np.arange(len(rows))
    shares = by_label[each, towards[owners]] - by_label[each, againsts[owners]]
    hashes = scorer.hashes[rows]
    entries = [np.flatnonzero(owners == number) for number in range(len(results))]
    listed = [own[strongest_first(shares[own], top)] for own in entries]
    distinct = np.unique(rows[np.concatenate(listed)])
    described = descriptions(scorer, judge.names, words, distinct)
    biases = np.append(0, scorer.bias)
    for number, (result, toward, against, own, ranked) in enumerate(
        zip(results, towards, againsts, entries, listed, strict=True)
    ):
        places = distinct.searchsorted(rows[ranked])
        names, *rest = (column[places].tolist() for column in described)
        yield Explanation(
            result,
            judge.names[toward],
            judge.names[against],
            float(biases[toward] - biases[against]),
            list(map(Evidence._make, zip(names, shares[ranked].tolist(), *rest, strict=True))),
            sums_by_part(hashes[own], shares[own]),
            len(own) - len(ranked),
            partial(passages_of, words, number, hashes[own], shares[own]),
        )


def strongest_first(shares: Floats, top: int | None) -> Indices:
    order = np.argsort(-np.abs(shares), kind="stable")
    if top is None:
        return order
    is_toward = shares[order] > 0
    return order[np.where(is_toward, np.cumsum(is_toward), np.cumsum(~is_toward)) <= top]


def sums_by_part(hashes: Hashes, shares: Floats) -> dict[str, float]:
    groups = (hashes >> np.uint64(GROUP_SHIFT)).astype(np.intp)
    sums, parts = np.bincount(groups, shares).tolist(), dict[str, float]()
    for group in np.flatnonzero(np.bincount(groups)).tolist():
        parts[GROUPS[group]] = parts.get(GROUPS[group], 0) + sums[group]
    return parts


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
    return Explanation(result, "spam", "ham", 0.0, [], {})
