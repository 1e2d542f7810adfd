"""Fit a model of text. docs/model.md walks through it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.arrays import Floats, Mask
from spamnb.bayes.calibration import calibrate
from spamnb.bayes.counting import WeightedCounts
from spamnb.bayes.index import Block, Index
from spamnb.bayes.settings import Settings
from spamnb.bayes.token_model import TokenModel, margins, sizes
from spamnb.bayes.variants import Variant, variant_of

MAX_MODEL_BYTES = 25_000_000
ROUNDS = 2
FIRST_WEIGHT = 0.1
SAFE_MARGIN = 0.6
SHORT_MESSAGE = 20


class Fit(NamedTuple):
    scorer: TokenModel
    is_doubted: Mask  # by message: its label is more likely wrong than right, so it was left out


def fit_tokens(
    index: Index, settings: Settings, is_correction: Mask, arrived: Floats, *, is_spam_filter: bool
) -> Fit:
    """The arrays are by message, in the index's order.

    `arrived` is in seconds since 1970, or NaN. `is_spam_filter` says that label 0 is ham and
    label 1 is spam.
    """
    nothing = np.zeros(len(index.labels), bool)
    if index.label_count < 2:
        return Fit(TokenModel.empty(), nothing)
    variant = variant_of(settings, index.vocabulary)
    if settings.plain:
        return Fit(fit_textbook(index, variant), nothing)
    return Fit(fit_reweighted(index, variant, is_spam_filter), nothing)


def fit_textbook(index: Index, variant: Variant) -> TokenModel:
    totals = variant.totals(index)

    def counts(block: Block) -> Floats:
        return (block if variant.counts_repeats else block.without_repeats()).counts().astype(float)

    def token_weights(block: Block) -> Floats:
        logs = variant.log_present(counts(block), totals)
        return logs[:, 1:] - logs[:, :1]

    priors = np.log(np.maximum(np.bincount(index.labels, minlength=index.label_count), 1e-10))
    bias = sum((variant.log_absent(counts(block), totals) for block in index.blocks), priors)
    model = assemble(index, token_weights)
    return model._replace(bias=bias[1:] - bias[0], counts_repeats=variant.counts_repeats)


def fit_reweighted(index: Index, variant: Variant, is_spam_filter: bool) -> TokenModel:
    """Count again and again, each time giving more weight to the messages that were hard."""
    lengths = np.maximum(index.lengths, SHORT_MESSAGE)
    brevity = np.sqrt(lengths.mean() / lengths)
    hardness = np.full(len(lengths), FIRST_WEIGHT)
    for _ in range(ROUNDS + 1):
        counts = WeightedCounts(index, variant, hardness * brevity, is_spam_filter)
        scores = counts.left_out_scores()
        hardness += np.clip(1 - margins(scores, index.labels) / SAFE_MARGIN, 0, 1)
    slope, bias = calibrate(scores, index.labels)
    return assemble(index, counts.token_weights)._replace(bias=bias, slope=slope, is_damped=True)


def assemble(index: Index, token_weights: Callable[[Block], Floats]) -> TokenModel:
    """The model with these weights and no bias. If it is too large, the weakest tokens go."""
    labels = index.label_count

    def holders_in(block: Block) -> NDArray[np.uint16]:
        return np.minimum(block.without_repeats().counts(), 0xFFFF).astype(np.uint16)

    hashes = np.concatenate([np.empty(0, np.uint64), *(block.hashes for block in index.blocks)])
    weights = np.concatenate(
        [np.empty((0, labels - 1), np.float32), *index.map(token_weights, index.blocks)]
    )
    holders = np.concatenate(
        [np.empty((0, labels), np.uint16), *index.map(holders_in, index.blocks)]
    )
    room = MAX_MODEL_BYTES // (hashes.itemsize + weights.itemsize * (labels - 1) + 2 * labels + 2)
    if (surplus := len(hashes) - room) > 0:
        keep = np.sort(np.argpartition(evidence_of(weights, holders), surplus)[surplus:])
        hashes, weights, holders = hashes[keep], weights[keep], holders[keep]
    return TokenModel(hashes, weights, holders, bias=np.zeros(labels - 1))


def evidence_of(weights: Floats, holders: NDArray[np.uint16]) -> Floats:
    """How much each token tells: the size of its weight, and how often it was seen."""
    seen = sum(holders.T, np.zeros(len(holders), np.float32))
    evidence: Floats = sizes(list(weights.T)) * np.log1p(seen)
    return evidence
