"""Messages that are nothing but tokens, for testing the fit apart from the tokenizer."""

import numpy as np

from spamnb.arrays import GROUP_SHIFT, Tokens
from spamnb.bayes.index import Index
from spamnb.bayes.settings import Settings
from spamnb.bayes.token_fit import fit_tokens


def in_group(group, numbers):
    """A token for each number, spread over the group's range as hashes are."""
    spread = np.asarray(numbers, np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    return spread >> np.uint64(64 - GROUP_SHIFT) | np.uint64(group << GROUP_SHIFT)


def tokens_of(messages):
    owners = np.repeat(np.arange(len(messages), dtype=np.uint64), list(map(len, messages)))
    return Tokens(np.concatenate(messages), owners, len(messages))


def fitted(messages, labels, corrections=(), is_spam_filter=True, **settings):
    labels = np.asarray(labels, np.int32)
    packed = tokens_of(messages).packed(repeats=settings.get("plain", False))
    return fit_tokens(
        Index(enumerate(packed), labels, int(labels.max()) + 1),
        Settings(**settings),
        np.isin(np.arange(len(labels)), corrections),
        is_spam_filter=is_spam_filter,
    )
