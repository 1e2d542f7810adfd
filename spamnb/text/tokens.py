"""Turn a batch of mails into hashed tokens, with no Python loop over the words.

All the text of the batch lies in one buffer (see spans.py), and a word is a start and an end in
it. `Words` has arrays with one entry for each word that is read. For a mail with the subject "Hi"
and the body "Buy now!", whose subject counts as body too:

    text       " hi hi buy now! ..."
    starts       1   4   7   11  14
    ends         3   6   10  14  15
    field_of     0   1   2   2   2     the span that the word is in
    paired     [2, 3]                  the words that open a pair: "buy now" and "now !"

A token is the hash of a word, a pair, a stem or a number's length, mixed with its field's name.
Its top bits are its group (see arrays.py).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spamnb.arrays import BODY, BODY_PAIRS, GROUP_SHIFT, GROUP_STARTS, Hashes, Indices, Tokens
from spamnb.text.fields import Fields
from spamnb.text.hashing import FIRST_BYTES, OTHER_ODD, hash_words, mixed
from spamnb.text.mime import Mail
from spamnb.text.skimming import without_salad, words_to_read
from spamnb.text.spans import Spans

# Raise this with any change that gives a message other tokens. Older models then refit. Until
# they do they go on filtering, so a token that stays must keep its hash.
TOKENIZER_VERSION = 2
STEM_BYTES = 5
NOT_ASCII = np.uint64(0x8080808080)  # the top bit of each of a stem's bytes
PAIR_GROUP_STARTS = np.where(
    GROUP_STARTS[BODY] == GROUP_STARTS, GROUP_STARTS[BODY_PAIRS], GROUP_STARTS
)


class TokensOfKind(NamedTuple):
    hashes: Hashes
    words: Indices | slice  # the word that each starts at


class Words:
    """The words that are read from a batch of mails, and the tokens that they make."""

    def __init__(self, mails: Sequence[Mail], plain: bool) -> None:
        fields = Fields(mails, plain)
        spans = Spans(fields)
        self.text, self.count, self.plain = spans.text, len(mails), plain
        self.field_kinds, self.kind_rows = spans.kinds, spans.rows
        table = np.frombuffer(b"".join([kind.row for kind in spans.kinds]), np.int64)
        codes, groups, heads, tails, has_pairs = table.reshape(-1, 5).take(spans.rows, axis=0).T

        starts, ends = spans.words()
        bounds = starts.searchsorted(np.column_stack([spans.begins, spans.ends]))
        kept = without_salad(self.text, starts, ends, prose=bounds[tails > 0])
        chosen, self.field_of = words_to_read(kept.searchsorted(bounds), heads, tails)
        read = kept.take(chosen)
        self.starts, self.ends = starts.take(read), ends.take(read)
        self.paired = np.flatnonzero(
            (read[1:] - read[:-1] == 1)
            & (self.field_of[1:] == self.field_of[:-1])
            & has_pairs.astype(bool).take(self.field_of[1:])
        )
        self.groups = groups.astype(np.int8).take(self.field_of)
        self.owners = spans.owners.take(self.field_of)  # the mail that each word is in

        self.kinds = self.hashed((codes.astype(np.uint64) * OTHER_ODD).take(self.field_of))
        self.tokens = Tokens(
            np.concatenate([kind.hashes for kind in self.kinds.values()]),
            np.concatenate([self.owners[kind.words] for kind in self.kinds.values()]),
            self.count,
        )

    def field_names(self, words: Indices) -> list[str]:
        return [self.field_kinds[row].name for row in self.kind_rows[self.field_of[words]].tolist()]

    def hashed(self, field_codes: Hashes) -> dict[str, TokensOfKind]:
        """The tokens of each kind: "word", "pair", "stem" and "number"."""
        lengths = self.ends - self.starts
        words, openings = hash_words(self.text, self.starts, lengths)
        words ^= field_codes
        group_bits = self.groups.astype(np.uint64) << np.uint64(GROUP_SHIFT)
        found = {"word": in_groups(words, slice(None), group_bits)}
        if self.plain:
            return found
        in_body, at = self.groups == BODY, self.paired
        pairs = mixed(words.take(at)) + words[1:].take(at)
        found["pair"] = in_groups(pairs, at, PAIR_GROUP_STARTS.take(self.groups.take(at)))
        at = np.flatnonzero(in_body & (lengths > STEM_BYTES) & (openings & NOT_ASCII == 0))
        stems = openings.take(at) & FIRST_BYTES[STEM_BYTES]
        found["stem"] = in_groups(mixed(stems), at, GROUP_STARTS[BODY])
        opens_with_digit = openings.astype(np.uint8) - np.uint8(ord("0")) < 10
        at = np.flatnonzero(in_body & opens_with_digit)
        found["number"] = in_groups(mixed(lengths[at].astype(np.uint64)), at, GROUP_STARTS[BODY])
        return found


def in_groups(hashes: Hashes, words: Indices | slice, group_bits: Hashes) -> TokensOfKind:
    tokens = mixed(hashes)
    tokens >>= np.uint64(64 - GROUP_SHIFT)
    tokens |= group_bits
    return TokensOfKind(tokens, words)
