"""A fitted model of text: one weight a token for each label after the first."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamnb.arrays import (
    BODY,
    BODY_PAIRS,
    GROUP_SHIFT,
    GROUPS,
    TOKEN_BITS,
    Floats,
    Hashes,
    Indices,
    Tokens,
    opens_run,
    split_keys,
)

# Both are amounts of evidence: sums of the sizes of token weights.
GROUP_ALLOWANCE = 20.0
LEAST_EVIDENCE = 50.0


class TokenModel(NamedTuple):
    hashes: Hashes  # sorted
    directory: Indices  # the first row of each equal stretch of hashes, and the end
    weights: Floats  # by token and label: the log likelihood ratio against the first label
    holders: NDArray[np.uint16]  # by token and label: how many messages held it
    bias: Floats
    slope: float
    is_damped: bool
    counts_repeats: bool

    @classmethod
    def of(cls, hashes: Hashes, weights: Floats, holders: NDArray[np.uint16]) -> "TokenModel":
        """With no bias, and each token counting in full."""
        stretches = 1 << (len(hashes) // 4).bit_length()
        after = (hashes >> shift_for(stretches)).view(np.int64) + 1
        directory = np.bincount(after, minlength=stretches + 1).cumsum(dtype=np.int32)
        return cls(
            hashes, directory, weights, holders, np.zeros(weights.shape[1]), 1.0, False, False
        )

    @classmethod
    def empty(cls) -> "TokenModel":
        """What there is until two labels are trained."""
        return cls.of(np.empty(0, np.uint64), np.empty((0, 1)), np.empty((0, 2), np.uint16))

    def log_odds(self, tokens: Tokens) -> Floats:
        """By message and label, against the first label."""
        _, _, weights, cells = self.look_up(tokens)
        sums = np.stack([by_cell(cells, column, tokens.messages) for column in weights.T], axis=-1)
        scaled = sums * self.scales(weights, cells, tokens.messages)[..., None]
        return with_first_label(sum(scaled, np.zeros(scaled.shape[1:])) + self.bias)

    def shares(self, tokens: Tokens) -> tuple[Indices, Indices, Floats]:
        """For each known token of each message: the message, the token's row, and what it adds."""
        rows, runs, weights, cells = self.look_up(tokens)
        rows = np.repeat(rows, runs)
        each = weights * self.scales(weights, cells, tokens.messages).take(cells)[:, None]
        firsts = np.flatnonzero(opens_run(rows) | opens_run(cells))  # of a token's repeats
        shares = each[firsts] * np.diff(firsts, append=len(rows))[:, None]
        known = rows[firsts] >= 0
        firsts = firsts[known]
        return cells[firsts] % tokens.messages, rows[firsts], with_first_label(shares[known])

    def look_up(self, tokens: Tokens) -> tuple[Indices, Indices, Floats, Indices]:
        """Each distinct token's row (-1 if unknown) and number of uses.

        Then each use's weights and its cell, which is one group of one message.
        """
        hashes, runs, messages = split_keys(tokens.keys(self.counts_repeats))
        rows, weights = np.full(len(hashes), -1), np.zeros((len(hashes), self.weights.shape[1]))
        if len(self.hashes):
            nearest = self.nearest_rows(hashes)
            is_known = self.hashes.take(nearest) == hashes
            np.copyto(rows, nearest, where=is_known)
            np.multiply(self.weights.take(nearest, axis=0), is_known[:, None], out=weights)
        groups = (hashes >> np.uint64(GROUP_SHIFT)).view(np.int64)
        uses = np.repeat(np.arange(len(runs)), runs)
        cells = (groups * tokens.messages).take(uses) + messages
        return rows, runs, weights.take(uses, axis=0), cells

    def nearest_rows(self, hashes: Hashes) -> Indices:
        """A binary search for all at once, from the directory: twice as fast as searchsorted."""
        stretches = (hashes >> shift_for(len(self.directory) - 1)).view(np.int64)
        rows: Indices = self.directory.take(stretches).astype(np.intp)
        longest = int((self.directory.take(stretches + 1) - rows).max(initial=1))
        for bit in reversed(range((longest - 1).bit_length())):
            rows += (self.hashes.take(rows + (1 << bit), mode="clip") <= hashes) * (1 << bit)
        return np.minimum(rows, len(self.hashes) - 1)

    def scales(self, weights: Floats, cells: Indices, messages: int) -> Floats:
        if not self.is_damped:
            return np.ones((len(GROUPS), messages))
        return self.slope * damping(by_cell(cells, sizes(list(weights.T)), messages))


def shift_for(stretches: int) -> np.uint64:
    return np.uint64(TOKEN_BITS + 1 - stretches.bit_length())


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


def by_cell(cells: Indices, values: Floats, messages: int) -> Floats:
    sums = np.bincount(cells, values, len(GROUPS) * messages)
    return sums.astype(float, copy=False).reshape(len(GROUPS), messages)


def with_first_label(log_odds: Floats) -> Floats:
    return np.concatenate([np.zeros((*log_odds.shape[:-1], 1)), log_odds], axis=-1)


def probabilities(log_odds: Floats) -> Floats:
    odds = np.exp(log_odds - log_odds.max(axis=-1, keepdims=True))
    shares: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return shares
