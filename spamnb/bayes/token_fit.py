"""Fit a model of text. docs/model.md walks through it."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.arrays import GROUPS, UNSEEN, Floats, Indices, Mask
from spamnb.bayes.calibration import calibrate
from spamnb.bayes.index import Block, Index
from spamnb.bayes.settings import Settings
from spamnb.bayes.token_model import TokenModel, damping, sizes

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
    if settings.plain:
        return Fit(fit_textbook(index, settings), nothing)
    return Fit(fit_reweighted(index, settings, is_spam_filter), nothing)


def fit_textbook(index: Index, settings: Settings) -> TokenModel:
    is_bernoulli = settings.kind == "bernoulli"
    messages = np.bincount(index.labels, minlength=index.label_count)
    bias = np.log(np.maximum(messages, 1e-10))
    alpha = settings.smoothing(2 if is_bernoulli else index.vocabulary)
    if is_bernoulli:
        # Every absent word counts too. So all count as absent, and a present one makes up for it.
        for block in index.blocks:
            absent = messages - block.holders(index.label_count).astype(float)
            bias += np.log((absent + alpha) / (messages + 2 * alpha)).sum(axis=0)
    words = np.bincount(index.labels, index.lengths, index.label_count) + alpha * index.vocabulary

    def likelihood(block: Block) -> Floats:
        counts = (block.holders if is_bernoulli else block.counts)(index.label_count).astype(float)
        rest = messages - counts + alpha if is_bernoulli else words
        result: Floats = np.log((counts + alpha) / rest)
        return result

    model = assemble(index, likelihood)
    return model._replace(bias=bias[1:] - bias[0], counts_repeats=not is_bernoulli)


def fit_reweighted(index: Index, settings: Settings, is_spam_filter: bool) -> TokenModel:
    """Count again and again, each time giving more weight to the messages that were hard."""
    is_bernoulli = settings.kind == "bernoulli"
    alpha = np.float32(settings.smoothing(2 if is_bernoulli else index.vocabulary))
    lengths = np.maximum(index.lengths, SHORT_MESSAGE)
    brevity = np.sqrt(lengths.mean() / lengths)
    hardness = np.full(len(lengths), FIRST_WEIGHT)
    for round_number in range(ROUNDS + 1):
        weights, total = balanced(hardness * brevity, index.labels)
        likelihood = partial(log_likelihood, alpha=alpha, total=total if is_bernoulli else None)
        leads = leave_one_out(index, weights, likelihood, is_spam_filter)
        if round_number < ROUNDS:
            hardness += np.clip(1 - leads.min(axis=1) / SAFE_MARGIN, 0, 1)
    scores = np.zeros((len(leads), index.label_count))
    rivals = (index.labels[:, None] + np.arange(1, index.label_count)) % index.label_count
    np.put_along_axis(scores, rivals, -leads, axis=1)
    slope, bias = calibrate(scores, index.labels)

    def logs(block: Block) -> Floats:
        found = likelihood(block.counts(index.label_count, weights))
        if block.group == UNSEEN:
            found[:, 1:] = (
                np.maximum(found[:, 1:], found[:, :1]) if is_spam_filter else found[:, :1]
            )
        return found

    return assemble(index, logs)._replace(bias=bias, slope=slope, is_damped=True)


def balanced(weights: Floats, labels: Indices) -> tuple[Floats, float]:
    """The weights, scaled so that each label has the same total, and that total."""
    totals = np.bincount(labels, weights)
    return weights * (totals.mean() / totals[labels]), float(totals.mean())


def log_likelihood(
    counts: Floats, alpha: np.float32, total: float | None, left_out: Floats | float = 0
) -> Floats:
    """With equal totals the denominators cancel, but for Bernoulli's messages without the token."""
    logs: Floats = np.log(np.maximum(counts - left_out, 0) + alpha)
    return logs if total is None else logs - np.log(np.maximum(total - counts, 0) + alpha)


def leave_one_out(
    index: Index, weights: Floats, likelihood: partial[Floats], is_spam_filter: bool
) -> Floats:
    """By message and rival label: its own label's lead, had the message not been learned."""
    sums = np.zeros((index.label_count, len(GROUPS), len(weights)))
    work = partial(block_leads, labels=index.label_count, weights=weights, likelihood=likelihood)
    blocks = [block for block in index.blocks if is_spam_filter or block.group != UNSEEN]
    for block, result in zip(blocks, index.map(work, blocks), strict=True):
        sums[:, block.group] += result
    leads: Floats = (sums[1:] * damping(sums[0])).sum(axis=1).T
    return leads


def block_leads(block: Block, labels: int, weights: Floats, likelihood: partial[Floats]) -> Floats:
    """By message: its evidence in this block, then its lead over each rival."""
    postings = block.shared
    messages, slots = postings.messages.astype(np.intp), postings.slots.astype(np.intp)
    own_weights = weights.take(messages)
    counts = postings._replace(slots=slots).counts(labels, own_weights)
    own = likelihood(counts.take(slots), left_out=own_weights.astype(np.float32))
    logs = likelihood(counts)
    leads = [own - np.roll(logs, -shift, axis=1).take(slots) for shift in range(1, labels)]
    if block.group == UNSEEN:
        leads = [np.where(slots % 2, np.maximum(leads[0], 0), np.minimum(leads[0], 0))]
    return np.array([np.bincount(messages, own, len(weights)) for own in (sizes(leads), *leads)])


def assemble(index: Index, likelihood: Callable[[Block], Floats]) -> TokenModel:
    """The model whose weights are the ratios of these log likelihoods, by token and label."""
    labels = index.label_count

    def rows(block: Block) -> tuple[Floats, NDArray[np.uint16]]:
        logs = likelihood(block)
        return logs[:, 1:] - logs[:, :1], np.minimum(block.holders(labels), 0xFFFF).astype(
            np.uint16
        )

    blocks = list(index.map(rows, index.blocks))
    hashes = np.concatenate([np.empty(0, np.uint64), *(block.hashes for block in index.blocks)])
    weights = np.concatenate([np.empty((0, labels - 1), np.float32), *(w for w, _ in blocks)])
    holders = np.concatenate([np.empty((0, labels), np.uint16), *(h for _, h in blocks)])
    del blocks
    room = MAX_MODEL_BYTES // (hashes.itemsize + weights.itemsize * (labels - 1) + 2 * labels + 2)
    if (surplus := len(hashes) - room) > 0:
        keep = np.sort(np.argpartition(evidence_of(weights, holders), surplus)[surplus:])
        hashes, weights, holders = hashes[keep], weights[keep], holders[keep]
    return TokenModel.of(hashes, weights, holders)


def evidence_of(weights: Floats, holders: NDArray[np.uint16]) -> Floats:
    """How much each token tells: the size of its weight, and how often it was seen."""
    seen = sum(holders.T, np.zeros(len(holders), np.float32))
    evidence: Floats = sizes(list(weights.T)) * np.log1p(seen)
    return evidence
