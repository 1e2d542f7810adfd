"""Make every correction take, and change as little else as possible.

Counting a correction once may not be enough: 200 copies may lie under the other label. Counting
it 200 times would also move "the" and "of", and so every verdict. So the fitted model is tried on
*probes*: each corrected mail, and two likenesses of it that stand for the copies to come. While a
probe gets the wrong verdict, the weights of its tokens are pushed toward its label, in steps that
double. A token moves less the more messages hold it, so the common ones move last, if at all.
"""

from typing import NamedTuple

import numpy as np

from spamnb.arrays import (
    BODY,
    BODY_PAIRS,
    GROUPS,
    HEADERS,
    SUBJECT,
    UNSEEN,
    Floats,
    Indices,
    Mask,
    Tokens,
)
from spamnb.bayes.settings import Settings
from spamnb.bayes.token_model import LEAST_EVIDENCE, Found, TokenModel, margins, with_first_label
from spamnb.bayes.verdicts import ENOUGH_MESSAGES

TEXT_GROUPS = (SUBJECT, BODY, BODY_PAIRS)
CHANGED_SHARE = 0.12  # of each part's tokens, in a near copy
RARE_HOLDERS = 3
EVERYWHERE = 1 / 3  # of the messages of the correction's label, and of the others
NEAR_COPY_OVERLAP = 0.7
OVERLAP_BITS = 4096
SPARE_SCORE = 0.05  # beyond the threshold, since a copy has words of its own
BEST_SCORE = 0.9  # no more is asked, however flat the curve or strict the threshold
FIRST_STEP, MAX_STEPS, MAX_CHECKS = 0.25, 56, 6
WORD_RARITY = 0.01  # a word turns up in other mail far sooner than a pair or an address does
# Each step raises the weight that a token may be pushed to by this factor, from 1 to MAX_WEIGHT.
WEIGHT_GROWTH, MAX_WEIGHT = 1.25, 24.0


class Goals(NamedTuple):
    """By label: the lead in log odds over the other labels that a message of it needs."""

    right: Floats  # for its label to be the verdict
    not_wrong: Floats  # to be unsure at the least


def goals_of(model: TokenModel, settings: Settings, sizes: Indices, is_spam_filter: bool) -> Goals:
    right = not_wrong = np.zeros(len(sizes))
    if is_spam_filter:
        thresholds = np.clip([settings.ham_threshold, settings.spam_threshold], 1e-9, 1 - 1e-9)
        ham, spam = np.log(thresholds / (1 - thresholds))
        right = np.array([-ham, spam if sizes.min() >= ENOUGH_MESSAGES else ham])
        not_wrong = np.array([-spam, ham])
    biases = np.tile(with_first_label(model.bias), (len(sizes), 1))
    reach = BEST_SCORE * model.slope + margins(biases, np.arange(len(sizes)))
    spare = SPARE_SCORE * model.slope
    return Goals(np.minimum(right + spare, reach), np.minimum(not_wrong + spare, reach))


class Probes(NamedTuple):
    rows: Indices  # by entry: the token's row in the model
    groups: Indices  # by entry
    owners: Indices  # by entry: its probe
    labels: Indices  # by probe
    goals: Floats  # by probe

    def only(self, is_kept: Mask) -> "Probes":
        kept = np.flatnonzero(is_kept[self.owners])
        owners = (np.cumsum(is_kept) - 1)[self.owners[kept]]
        labels, goals = self.labels[is_kept], self.goals[is_kept]
        return Probes(self.rows[kept], self.groups[kept], owners, labels, goals)

    def are_failing(self, model: TokenModel) -> Mask:
        count = len(self.labels)
        found = Found(self.rows, self.groups * count + self.owners, model.weights[self.rows])
        return margins(model.log_odds_of(found, count), self.labels) < self.goals


def make_corrections_take(
    model: TokenModel, tokens: Tokens, labels: Indices, sizes: Indices, goals: Goals
) -> None:
    """Change the model's weights in place.

    `tokens` and `labels` are those of the corrections. `sizes` counts all messages by label.
    """
    rows, parts, _ = model.look_up(tokens).known()
    groups, owners = np.divmod(parts, tokens.messages)
    whole = Probes(rows, groups, owners, labels, goals.right[labels])
    probes = with_likenesses(model, whole.only(~are_contested(whole)), goals)
    for _ in range(MAX_CHECKS):  # one correction's push can undo another's
        failing = probes.only(probes.are_failing(model))
        if not len(failing.labels):
            break
        for step in range(MAX_STEPS):
            push(model, failing, step, sizes)
            failing = failing.only(failing.are_failing(model))
            if not len(failing.labels):
                break


def are_contested(whole: Probes) -> Mask:
    """By correction: whether a near copy was corrected to another label. Then neither is forced."""
    in_text = np.isin(whole.groups, TEXT_GROUPS)
    holds = np.zeros((len(whole.labels), OVERLAP_BITS), np.float32)
    holds[whole.owners[in_text], whole.rows[in_text] % OVERLAP_BITS] = 1
    sizes = holds.sum(axis=1)
    is_contested = np.zeros(len(holds), bool)
    for label in range(whole.labels.max()):
        own, later = whole.labels == label, whole.labels > label
        mean_sizes = np.add.outer(sizes[own], sizes[later]) / 2
        is_near = holds[own] @ holds[later].T > NEAR_COPY_OVERLAP * mean_sizes
        is_contested[own] |= is_near.any(axis=1)
        is_contested[later] |= is_near.any(axis=0)
    return is_contested


def with_likenesses(model: TokenModel, whole: Probes, goals: Goals) -> Probes:
    """Three probes for each correction.

    1. The mail itself.
    2. A near copy, which lacks some rare tokens of each part, and has its own Message-ID.
    3. That copy from a stranger, with no rare token but in its text. This need only be unsure:
       it is also what the real mail looks like that a phishing mail imitates.
    """
    holders = model.holders[whole.rows].sum(axis=1, dtype=np.int64)
    parts = whole.owners * len(GROUPS) + whole.groups
    part_sizes = np.bincount(parts)
    ranks = np.empty_like(parts)  # within the part, from the rarest token
    ranks[np.lexsort((holders, parts))] = np.arange(len(parts))
    ranks -= (np.cumsum(part_sizes) - part_sizes)[parts]
    changed = np.minimum(np.ceil(CHANGED_SHARE * part_sizes), part_sizes - 1)
    is_common = holders > RARE_HOLDERS
    in_copy = is_common | (ranks >= changed[parts]) & ((whole.groups != HEADERS) | (holders > 1))
    from_stranger = in_copy & (np.isin(whole.groups, TEXT_GROUPS) | is_common)
    entries = [np.arange(len(parts)), np.flatnonzero(in_copy), np.flatnonzero(from_stranger)]
    count, chosen = len(whole.labels), np.concatenate(entries)
    return Probes(
        whole.rows[chosen],
        whole.groups[chosen],
        np.concatenate([whole.owners[own] + kind * count for kind, own in enumerate(entries)]),
        np.tile(whole.labels, 3),
        np.concatenate([whole.goals, whole.goals, goals.not_wrong[whole.labels]]),
    )


def push(model: TokenModel, probes: Probes, step: int, sizes: Indices) -> None:
    """Move the weights of the probes' tokens one step toward their labels."""
    labels = probes.labels[probes.owners]
    holders = model.holders[probes.rows].astype(float)
    own = holders[np.arange(len(labels)), labels]
    others = holders.sum(axis=1) - own  # the mail that a move would harm
    rarity = np.where(probes.groups == BODY, WORD_RARITY, 1) / ((own + 1) * (others + 1) ** 3)
    # A blank mail may have nothing but `part:text/plain`, and that must not come to mean spam.
    is_everywhere = (own > np.maximum(EVERYWHERE * sizes[labels], RARE_HOLDERS)) & (
        others > EVERYWHERE * (sizes.sum() - sizes[labels])
    )
    may_move = ~is_everywhere & (probes.groups != UNSEEN)
    # A mail of a few tokens needs larger weights, to have any evidence to speak of.
    movable = np.maximum(np.bincount(probes.owners, may_move), 1)
    limits = np.maximum(MAX_WEIGHT, LEAST_EVIDENCE / movable[probes.owners])
    limits = np.minimum(limits, WEIGHT_GROWTH**step)
    room = limits - margins(with_first_label(model.weights[probes.rows]), labels)
    moves = np.minimum(FIRST_STEP * 2.0**step * rarity, room) * may_move
    rows, places = np.unique(probes.rows, return_inverse=True)
    largest = np.zeros((len(rows), holders.shape[1]))  # of several probes' moves, and of none
    np.maximum.at(largest, (places, labels), moves)
    model.weights[rows] += largest[:, 1:] - largest[:, :1]
