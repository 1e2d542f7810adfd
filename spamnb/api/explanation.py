"""Why a verdict came out as it did. The bias and the tokens' shares add up to its log odds."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from spamnb.api.verdicts import Judge, Result
from spamnb.arrays import Floats
from spamnb.bayes.model import Model
from spamnb.bayes.token_model import TokenModel
from spamnb.columns import Columns
from spamnb.groups import GROUP_SHIFT, GROUPS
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
    model: Model, judge: Judge, words: Words, source: str, log_odds: Floats
) -> Explanation:
    (result,) = judge.results([source], log_odds)
    scorer = model.scorer
    if not judge.can_tell or not isinstance(scorer, TokenModel):
        return no_reasons(result)
    (toward,), (against,) = judge.contest(log_odds)
    rows, by_label = scorer.shares(words.tokens())
    hashes, shares = scorer.hashes[rows], by_label[:, toward] - by_label[:, against]
    order = np.argsort(-np.abs(shares), kind="stable")
    spellings, ranked = spellings_of(words, hashes), hashes[order].tolist()
    tokens = [
        Evidence(name, share, field, GROUPS[token >> GROUP_SHIFT], holders)
        for token, (name, field), share, holders in zip(
            ranked,
            map(spellings.__getitem__, ranked),
            shares[order].tolist(),
            map(dict, map(zip, repeat(judge.names), scorer.holders[rows[order]].tolist())),
            strict=True,
        )
    ]
    bias = np.append(0, scorer.bias)
    return Explanation(
        result,
        judge.names[toward],
        judge.names[against],
        float(bias[toward] - bias[against]),
        tokens,
        partial(passages_of, words, hashes, shares),
    )


def explain_columns(
    model: Model, judge: Judge, columns: Columns, sources: list[str], log_odds: Floats
) -> Iterator[Explanation]:
    results, scorer = judge.results(sources, log_odds), model.scorer
    if not judge.can_tell or isinstance(scorer, TokenModel):
        yield from map(no_reasons, results)
        return
    shares = {name: scorer.shares(name, columns) for name in scorer.features}
    for row, (toward, against) in enumerate(zip(*judge.contest(log_odds), strict=True)):
        tokens = [
            Evidence(
                f"{name}={columns[name].cell(row)}",
                float(by_label[row, toward] - by_label[row, against]),
                name,
                "columns",
                {},
            )
            for name, by_label in shares.items()
            if by_label[row].any()
        ]
        tokens.sort(key=lambda evidence: -abs(evidence.log_odds))
        bias = float(scorer.bias[toward] - scorer.bias[against])
        names = judge.names[toward], judge.names[against]
        yield Explanation(results[row], *names, bias, tokens)


def no_reasons(result: Result) -> Explanation:
    return Explanation(result, "spam", "ham", 0.0, [])
