"""Count messages that have weights, and score each as if it had been left out of the counts.

Naive Bayes only adds, so a message is left out by subtracting its weight: no model is fitted again.
Say that three messages hold "free", and alpha is 0.2:

    message  label  weight    ham and spam without it    what "free" then adds toward spam
    0        ham    1         0 and 5                    log(5.2 / 0.2) = 3.26
    1        spam   2         1 and 3                    log(3.2 / 1.2) = 0.98
    2        spam   3         1 and 2                    log(2.2 / 1.2) = 0.61

The model itself gives "free" log(5.2 / 1.2). A token that only one message holds adds nothing to
that message's score. These values are summed by message and group, and damped as the model does.
"""

import numpy as np

from spamnb.arrays import GROUPS, MARKUP, UNSEEN, Floats
from spamnb.bayes.index import Block, Index
from spamnb.bayes.token_model import damping, sizes
from spamnb.bayes.variants import Variant

ORDINARY_SIZE = 2.0
MARKUP_EMPHASIS = 3.0
ORDINARY_RARITY = 0.05


def originality_of(index: Index) -> Floats:
    """By message: 1, or less for one of many copies, so that they count as about 20 together.

    Otherwise a thousand notices would be all that ham is, and the letters beside them would look
    misfiled. Of the tokens that an ordinary message shares with others, many are in only a few.
    Those of a copy are in all the copies. So this is the mean of 1 / holders over shared tokens.
    """

    def block_sums(block: Block) -> Floats:
        messages, rows = block.messages.astype(np.intp), block.slots // block.label_count
        rarity = 1 / np.bincount(rows)
        by_entry = (np.where(rarity < 1, own, 0.0).take(rows) for own in (rarity, 1))
        return np.array([np.bincount(messages, own, len(index.labels)) for own in by_entry])

    rarity, shared = sum(index.map(block_sums, index.blocks), np.zeros((2, len(index.labels))))
    mean = np.where(shared > 0, rarity / np.maximum(shared, 1), 1)
    originality: Floats = np.minimum(mean / ORDINARY_RARITY, 1)
    return originality


def emphasis(size: Floats, group: int) -> Floats:
    """What log ratios of this size are multiplied by. Many weak hints tell less than one strong.

    A mail has hundreds of words, and only a dozen tokens for how it was made, so those count more.
    """
    root = np.sqrt(size / ORDINARY_SIZE)
    factors: Floats = root * np.sqrt(root)  # the power 0.75, in a fraction of the time
    return factors * MARKUP_EMPHASIS if group == MARKUP else factors


class WeightedCounts:
    def __init__(
        self, index: Index, variant: Variant, weights: Floats, is_spam_filter: bool
    ) -> None:
        """`weights` is by message. They are scaled so that all labels have the same total."""
        self.index, self.variant, self.is_spam_filter = index, variant, is_spam_filter
        totals = np.bincount(index.labels, weights, index.label_count)
        self.total = float(totals.mean())
        self.weights = (weights * self.total / totals[index.labels]).astype(np.float32)

    def token_weights(self, block: Block) -> Floats:
        """By token, and label after the first: the log likelihood ratio against the first."""
        logs = self.variant.log_present(block.sums(self.weights.take(block.messages)), self.total)
        ratios = self.allowed(block.group, logs[:, 1:] - logs[:, :1])
        return ratios * emphasis(sizes(list(ratios.T)), block.group)[:, None]

    def allowed(self, group: int, token_weights: Floats) -> Floats:
        """Unseen text counts only toward spam. As weights of 0, the rest cannot even dilute."""
        if group != UNSEEN:
            return token_weights
        return np.maximum(token_weights, 0) if self.is_spam_filter else np.zeros_like(token_weights)

    def left_out_scores(self) -> Floats:
        """By message and label: that label's score against its own, had it not been learned."""
        index, count = self.index, self.index.label_count
        sums = np.zeros((count, len(GROUPS), len(index.labels)))
        for block, own in zip(index.blocks, index.map(self.block_sums, index.blocks), strict=True):
            sums[:, block.group] += own
        leads = (sums[1:] * damping(evidence=sums[0])).sum(axis=1).T
        scores = np.zeros((len(leads), count))
        rivals = (index.labels[:, None] + np.arange(1, count)) % count
        np.put_along_axis(scores, rivals, -leads, axis=1)
        return scores

    def block_sums(self, block: Block) -> Floats:
        """By message: its evidence in this block, then its own label's lead over each rival.

        The rivals are the labels that follow its own, going round from the last to the first.
        """
        messages, slots = block.messages.astype(np.intp), block.slots.astype(np.intp)
        own_weights = self.weights.take(messages)
        counts = block._replace(slots=slots).sums(own_weights)
        without = np.maximum(counts.take(slots) - own_weights, 0)
        own = self.variant.log_present(without, self.total)
        logs = self.variant.log_present(counts, self.total)
        shifts = range(1, block.label_count)
        leads = [own - np.roll(logs, -shift, axis=1).take(slots) for shift in shifts]
        if block.group == UNSEEN:
            toward_spam = np.where(slots % 2, 1, -1)
            leads = [toward_spam * self.allowed(UNSEEN, toward_spam * lead) for lead in leads]
        size = sizes(leads)
        factors = emphasis(size, block.group)
        summed = (values * factors for values in (size, *leads))
        return np.array([np.bincount(messages, values, len(self.weights)) for values in summed])
