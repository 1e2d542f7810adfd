"""Fields of text, to hashed tokens: a batch at a time, with no Python loop over the words."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from spamnb.arrays import BODY, BODY_PAIRS, GROUP_SHIFT, GROUPS, Hashes, Indices, Tokens
from spamnb.text.fields import Fields
from spamnb.text.hashing import FIRST_BYTES, OTHER_ODD, hash_words, mixed
from spamnb.text.mime import Mail
from spamnb.text.salad import without_salad
from spamnb.text.spans import Spans

# Raise this with any change that gives a message other tokens. Older models then refit.
TOKENIZER_VERSION = 2
STEM_BYTES = 5
GROUP_BITS = np.arange(len(GROUPS), dtype=np.uint64) << np.uint64(GROUP_SHIFT)
PAIR_GROUP_BITS = np.where(GROUP_BITS[BODY] == GROUP_BITS, GROUP_BITS[BODY_PAIRS], GROUP_BITS)


class Words:
    """The words that are read from a batch of mails, and the tokens that they make."""

    def __init__(self, mails: Iterable[Mail], plain: bool) -> None:
        fields = Fields(mails, plain)
        spans = Spans(fields)
        self.text, self.count, self.plain = spans.text, len(fields.ends), plain
        self.field_kinds, self.kind_rows = spans.kinds, spans.rows
        table = np.frombuffer(b"".join([kind.row for kind in spans.kinds]), np.int64)
        codes, groups, heads, tails, pairs = table.reshape(-1, 5).take(spans.rows, axis=0).T
        starts, ends = spans.words()
        bounds = starts.searchsorted(np.column_stack([spans.begins, spans.ends]))
        kept = without_salad(self.text, starts, ends, bounds[tails > 0])
        chosen, self.field_of = words_to_read(kept.searchsorted(bounds), heads, tails)
        read = kept[chosen]
        self.starts, self.ends = starts[read], ends[read]
        self.paired = np.flatnonzero(
            (read[1:] - read[:-1] == 1)
            & (self.field_of[1:] == self.field_of[:-1])
            & pairs.astype(bool)[self.field_of[1:]]
        )
        self.codes = (codes.astype(np.uint64) * OTHER_ODD)[self.field_of]
        self.groups = groups[self.field_of]
        self.owners = spans.owners[self.field_of]
        self.kinds = self.hashed()

    def field_names(self, words: Indices) -> list[str]:
        return [self.field_kinds[row].name for row in self.kind_rows[self.field_of[words]].tolist()]

    def hashed(self) -> dict[str, tuple[Hashes, Indices | slice]]:
        """Each kind of token, with the word that each token starts at."""
        lengths = self.ends - self.starts
        words, openings = hash_words(self.text, self.starts, lengths)
        words ^= self.codes
        found: dict[str, tuple[Hashes, Indices | slice]] = {"word": (words, slice(None))}
        if not self.plain:
            found["pair"] = (mixed(words[self.paired]) + words[1:][self.paired], self.paired)
            in_body = self.groups == BODY
            stems = openings & FIRST_BYTES[STEM_BYTES]
            is_ascii = stems & np.uint64(0x8080808080) == 0
            at = np.flatnonzero(in_body & (lengths > STEM_BYTES) & is_ascii)
            found["stem"] = (mixed(stems[at]), at)
            at = np.flatnonzero(in_body & (openings.astype(np.uint8) - np.uint8(ord("0")) < 10))
            found["number"] = (mixed(lengths[at].astype(np.uint64)), at)
        return {
            kind: (mixed(hashes) >> np.uint64(64 - GROUP_SHIFT) | self.group_bits(kind, at), at)
            for kind, (hashes, at) in found.items()
        }

    def group_bits(self, kind: str, at: Indices | slice) -> Hashes:
        bits: Hashes = (PAIR_GROUP_BITS if kind == "pair" else GROUP_BITS).take(self.groups[at])
        return bits

    @cached_property
    def tokens(self) -> Tokens:
        kinds = self.kinds.values()
        hashes = np.concatenate([hashes for hashes, _ in kinds])
        return Tokens(hashes, np.concatenate([self.owners[at] for _, at in kinds]), self.count)


def words_to_read(bounds: Indices, heads: Indices, tails: Indices) -> tuple[Indices, Indices]:
    """The numbers of the words in each field's head and tail, and the field that each is in."""
    firsts, lasts = bounds.T
    heads = np.minimum(lasts - firsts, heads)
    tails = np.minimum(lasts - firsts - heads, tails)
    starts = np.column_stack([firsts, lasts - tails]).ravel()
    sizes = np.column_stack([heads, tails]).ravel()
    read = np.repeat(starts - np.cumsum(sizes) + sizes, sizes)
    read += np.arange(len(read))
    return read, np.repeat(np.arange(len(firsts)), heads + tails)
