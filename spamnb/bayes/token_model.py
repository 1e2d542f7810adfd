"""A fitted model of text, and how it scores a message.

The model is one weight a token for each label after the first. A textbook model adds up a
message's weights. The default model first multiplies the weights of each *part*, which is one
group of one message, by a factor from `damping`. Either way the log odds are the bias plus one
share for each token, so an explanation is exact.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.arrays import (
    BODY,
    BODY_PAIRS,
    GROUP_SHIFT,
    GROUPS,
    Floats,
    Hashes,
    Indices,
    Tokens,
    in_order,
    opens_run,
    places_among,
    split_keys,
)

# Both are amounts of evidence: sums of the sizes of token weights.
GROUP_ALLOWANCE = 20.0
LEAST_EVIDENCE = 50.0


class Found(NamedTuple):
    """The entries of a batch, sorted by token. An entry is a token in a message."""

    rows: Indices  # of the model, or -1 for a token that it does not know
    parts: Indices  # the token's group * the number of messages + the message
    weights: Floats  # by entry, and label after the first

    def known(self) -> "Found":
        entries = np.flatnonzero(self.rows >= 0)
        return Found(self.rows[entries], self.parts[entries], self.weights.take(entries, axis=0))


class Shares(NamedTuple):
    """What each known token of each message adds to its log odds."""

    messages: Indices
    rows: Indices  # of the model
    log_odds: Floats  # by token and label


class TokenModel(NamedTuple):
    hashes: Hashes  # sorted
    weights: Floats  # by token and label: the log likelihood ratio against the first label
    holders: NDArray[np.uint16]  # by token and label: how many messages held it
    bias: Floats
    slope: float = 1.0
    is_damped: bool = False
    counts_repeats: bool = False

    @classmethod
    def empty(cls) -> "TokenModel":
        """What there is until two labels are trained."""
        holders = np.empty((0, 2), np.uint16)
        return cls(np.empty(0, np.uint64), np.empty((0, 1)), holders, bias=np.zeros(1))

    def log_odds(self, tokens: Tokens) -> Floats:
        """By message and label, against the first label."""
        return self.log_odds_of(self.look_up(tokens), tokens.messages)

    def log_odds_of(self, found: Found, messages: int) -> Floats:
        sums = np.stack([by_part(found.parts, own, messages) for own in found.weights.T], axis=-1)
        scaled = sums * self.scales(found, messages)[..., None]
        # Added group by group, so that the last digit does not depend on the size of the batch.
        return with_first_label(sum(scaled, np.zeros(scaled.shape[1:])) + self.bias)

    def shares(self, tokens: Tokens) -> Shares:
        rows, parts, weights = found = self.look_up(tokens).known()
        shares = weights * self.scales(found, tokens.messages).take(parts)[:, None]
        if self.counts_repeats:
            firsts = np.flatnonzero(opens_run(rows) | opens_run(parts))
            shares = shares[firsts] * np.diff(firsts, append=len(rows))[:, None]
            rows, parts = rows[firsts], parts[firsts]
        return Shares(parts % tokens.messages, rows, with_first_label(shares))

    def look_up(self, tokens: Tokens) -> Found:
        hashes, runs, messages = split_keys(in_order(tokens.keys(), self.counts_repeats))
        rows, weights = np.full(len(hashes), -1), np.zeros((len(hashes), self.weights.shape[1]))
        if len(self.hashes):
            nearest = places_among(self.hashes, hashes)
            is_known = self.hashes.take(nearest) == hashes
            np.copyto(rows, nearest, where=is_known)
            np.multiply(self.weights.take(nearest, axis=0), is_known[:, None], out=weights)
        distinct = np.repeat(np.arange(len(hashes)), runs)  # by entry
        parts = ((hashes >> GROUP_SHIFT).view(np.int64) * tokens.messages).take(distinct)
        parts += messages
        return Found(rows.take(distinct), parts, weights.take(distinct, axis=0))

    def scales(self, found: Found, messages: int) -> Floats:
        """By group and message: what its weights are multiplied by."""
        if not self.is_damped:
            return np.ones((len(GROUPS), messages))
        return self.slope * damping(by_part(found.parts, sizes(list(found.weights.T)), messages))


def sizes(log_ratios: Sequence[Floats]) -> Floats:
    """How far each token sets the labels apart, given its ratios against one of them."""
    if len(log_ratios) == 1:
        return np.abs(log_ratios[0])
    spread: Floats = np.max(log_ratios, axis=0, initial=0) - np.min(log_ratios, axis=0, initial=0)
    return spread


def damping(evidence: Floats) -> Floats:
    """What a token's weight is multiplied by, from the evidence in each group of each message.

    Tokens are not independent. Past its allowance a group counts by its square root, so forty
    headers that say one thing cannot outvote the body. The score is then the share of all the
    evidence that leans one way, which neither length nor unknown words can move.

    In prose, known words come with known pairs. Words far beyond their pairs are padding, and fade.
    """
    factors = np.sqrt(GROUP_ALLOWANCE / np.maximum(evidence, GROUP_ALLOWANCE))
    backing = evidence[BODY_PAIRS] + LEAST_EVIDENCE
    backed = backing / np.maximum(evidence[BODY], backing)
    factors[BODY] *= backed * backed * backed
    total = sum(factors * evidence, np.zeros(evidence.shape[1]))
    scaled: Floats = factors / np.maximum(total, LEAST_EVIDENCE)
    return scaled


def by_part(parts: Indices, values: Floats, messages: int) -> Floats:
    """The sums of these values, by group and message."""
    sums = np.bincount(parts, values, len(GROUPS) * messages)
    return sums.astype(float, copy=False).reshape(len(GROUPS), messages)


def with_first_label(log_odds: Floats) -> Floats:
    return np.concatenate([np.zeros((*log_odds.shape[:-1], 1)), log_odds], axis=-1)


def margins(scores: Floats, labels: Indices) -> Floats:
    """By message: how far its label's score is ahead of the best of the other labels."""
    is_own = labels == np.arange(scores.shape[1])[:, None]
    best_rival = np.where(is_own, -np.inf, scores.T).max(axis=0)
    lead: Floats = scores[np.arange(len(labels)), labels] - best_rival
    return lead


def probabilities(log_odds: Floats) -> Floats:
    odds = np.exp(log_odds - log_odds.max(axis=-1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return shares
