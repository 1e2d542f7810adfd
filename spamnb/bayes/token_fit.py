"""Fit a model of text. docs/model.md walks through it.

The textbook model is one count. The default model counts in rounds. Each round scores every
message as if it had not been learned, and the next gives more weight to those that were hard, and
none to those whose label seems wrong. All messages are treated at once, so their order is no part
of the result.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.arrays import Floats, Hashes, Indices, Mask
from spamnb.bayes.calibration import calibrate
from spamnb.bayes.corrections import goals_of, make_corrections_take
from spamnb.bayes.counting import WeightedCounts, originality_of
from spamnb.bayes.index import Block, Index
from spamnb.bayes.settings import Settings
from spamnb.bayes.token_model import TokenModel, margins, sizes, with_first_label
from spamnb.bayes.variants import Variant, variant_of

MAX_MODEL_BYTES = 22_000_000
ROUNDS = 2  # that make messages harder; one more calibrates
FIRST_WEIGHT = 0.1
SAFE_MARGIN = 0.75
SHORT_MESSAGE = 20
SUSPECT_FROM, DOUBTED_FROM = 0.02, 0.75  # chances that a label is wrong
# Of the corrections that the other messages already get right, so many of the weakest are checked.
MOST_CHECKED = 500


class Fit(NamedTuple):
    scorer: TokenModel
    is_doubted: Mask  # by message: its label is most likely wrong, so it was left out


def fit_tokens(
    index: Index, settings: Settings, is_correction: Mask, *, is_spam_filter: bool
) -> Fit:
    """`is_correction` is by message. In a spam filter, label 0 is ham and label 1 is spam."""
    nothing = np.zeros(len(index.labels), bool)
    if index.label_count < 2:
        return Fit(TokenModel.empty(), nothing)
    if settings.plain:
        return Fit(fit_textbook(index, variant_of(settings, index.vocabulary)), nothing)
    return fit_in_rounds(index, settings, is_correction, is_spam_filter)


def fit_textbook(index: Index, variant: Variant) -> TokenModel:
    totals = variant.totals(index)

    def counts(block: Block) -> Floats:
        return (block if variant.counts_repeats else block.without_repeats()).counts().astype(float)

    def token_weights(block: Block) -> Floats:
        logs = variant.log_present(counts(block), totals)
        return logs[:, 1:] - logs[:, :1]

    priors = np.log(np.maximum(np.bincount(index.labels, minlength=index.label_count), 1e-10))
    bias = sum((variant.log_absent(counts(block), totals) for block in index.blocks), priors)
    model = within_size(assemble(index, token_weights), needed=np.empty(0, np.uint64))
    return model._replace(bias=bias[1:] - bias[0], counts_repeats=variant.counts_repeats)


def fit_in_rounds(
    index: Index, settings: Settings, is_correction: Mask, is_spam_filter: bool
) -> Fit:
    labels, variant = index.labels, variant_of(settings, index.vocabulary)
    lengths = np.maximum(index.lengths, SHORT_MESSAGE)
    originality = originality_of(index)
    base = originality * np.sqrt(lengths.mean() / lengths)
    hardness = np.full(len(labels), FIRST_WEIGHT)
    # A label that seems wrong only in the last round was turned by a heavy neighbour.
    is_suspect = np.zeros(len(labels), bool)
    counts = WeightedCounts(index, variant, base * hardness, is_spam_filter)
    for round_number in range(ROUNDS + 1):
        scores = counts.left_out_scores()
        slope, bias, doubt = calibrate(scores, labels, originality, is_spam_filter)
        if round_number < ROUNDS:
            hardness += np.clip(1 - margins(scores, labels) / SAFE_MARGIN, 0, 1)
            is_suspect |= doubt > SUSPECT_FROM
        is_doubted = doubted(
            (doubt > DOUBTED_FROM) & is_suspect & ~is_correction, labels, originality
        )
        # A correction that seems wrong counts for little here. It is made to take below.
        weights = np.maximum(hardness * (1 - doubt), FIRST_WEIGHT) * ~is_doubted
        counts = WeightedCounts(index, variant, base * weights, is_spam_filter)
    model = assemble(index, counts.token_weights)._replace(bias=bias, slope=slope, is_damped=True)
    if not is_correction.any():
        return Fit(within_size(model, needed=np.empty(0, np.uint64)), is_doubted)

    label_sizes = np.bincount(labels, minlength=index.label_count)
    goals = goals_of(model, settings, label_sizes, is_spam_filter)
    spare = margins(slope * scores + with_first_label(bias), labels) - goals.right[labels]
    limit = np.sort(spare[is_correction & (spare > 0)])[:MOST_CHECKED].max(initial=0)
    is_checked = is_correction & (spare <= limit)
    corrected = index.tokens_of(is_checked)
    model = within_size(model, needed=corrected.hashes)
    make_corrections_take(model, corrected, labels[is_checked], label_sizes, goals)
    return Fit(model, is_doubted)


def doubted(seems_wrong: Mask, labels: Indices, originality: Floats) -> Mask:
    """If half of a label's messages seem wrong, it is only too little known, and none is."""
    is_known = 2 * np.bincount(labels, originality * seems_wrong) < np.bincount(labels, originality)
    is_doubted: Mask = seems_wrong & is_known[labels]
    return is_doubted


def assemble(index: Index, token_weights: Callable[[Block], Floats]) -> TokenModel:
    """The model with these weights and no bias."""
    hashes = np.empty(index.vocabulary, np.uint64)
    weights = np.empty((index.vocabulary, index.label_count - 1), np.float32)
    holders = np.empty((index.vocabulary, index.label_count), np.uint16)

    def columns(block: Block) -> tuple[Hashes, Floats, Indices]:
        held = np.minimum(block.without_repeats().counts(), np.iinfo(holders.dtype).max)
        return block.hashes, token_weights(block), held

    end = 0
    for own in index.map(columns, index.blocks):
        start, end = end, end + len(own[0])
        hashes[start:end], weights[start:end], holders[start:end] = own
    return TokenModel(hashes, weights, holders, bias=np.zeros(index.label_count - 1))


def within_size(model: TokenModel, needed: Hashes) -> TokenModel:
    """If the model is too large, drop the tokens that tell least, and the needed ones last."""
    row_bytes = sum(own[:1].nbytes for own in (model.hashes, model.weights, model.holders))
    room = MAX_MODEL_BYTES // max(row_bytes, 1)
    if len(model.hashes) <= room:
        return model
    evidence = evidence_of(model.weights, model.holders)
    evidence[model.hashes.searchsorted(needed)] += evidence.max()
    is_kept = np.zeros(len(evidence), bool)
    is_kept[np.argpartition(evidence, -room)[-room:]] = True
    hashes, weights, holders = (own.compress(is_kept, axis=0) for own in model[:3])
    return model._replace(hashes=hashes, weights=weights, holders=holders)


def evidence_of(weights: Floats, holders: NDArray[np.uint16]) -> Floats:
    """How much each token tells: the size of its weight, and how often it was seen."""
    seen = sum(holders.T, np.zeros(len(holders), np.float32))
    evidence: Floats = sizes(list(weights.T)) * np.log1p(seen)
    return evidence
