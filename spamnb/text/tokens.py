"""Fields of text, to hashed tokens: a batch at a time, with no Python loop over the words."""

import string
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from spamnb.arrays import Hashes, Indices, Tokens
from spamnb.groups import BODY, BODY_PAIRS, GROUP_SHIFT, GROUPS
from spamnb.text.fields import Fields
from spamnb.text.mime import Mail

# Raise this with any change that gives a message other tokens. Older models then refit.
TOKENIZER_VERSION = 1
MAX_WORD_BYTES = 48
STEM_BYTES = 5

LETTERS = (string.ascii_letters + string.digits).encode() + bytes(range(128, 256))
# Not ">": mbox files add it before "From ", and that must not change a message.
PUNCTUATION = string.punctuation.replace(">", "").encode()
# A word is a run of bytes of one class. Class 0 is the space between words.
TERSE_CLASSES = bytes(byte in LETTERS for byte in range(256))
PROSE_CLASSES = bytes(byte if byte in PUNCTUATION else byte in LETTERS for byte in range(256))

FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
GROUP_BITS = np.arange(len(GROUPS), dtype=np.uint64) << np.uint64(GROUP_SHIFT)
PAIR_GROUP_BITS = np.where(GROUP_BITS[BODY] == GROUP_BITS, GROUP_BITS[BODY_PAIRS], GROUP_BITS)
ODD = np.uint64(0x9E3779B97F4A7C15)
OTHER_ODD = np.uint64(0xD6E8FEB86659FD93)


class Words:
    """The words that are read from a batch of mails, and the tokens that they make."""

    def __init__(self, mails: Iterable[Mail], plain: bool) -> None:
        fields = Fields(mails, plain)
        self.fields, self.count, self.plain = fields.kinds, len(fields.ends), plain
        rows = b"".join([field.row for field in fields.kinds])
        codes, groups, heads, tails, pairs, is_prose = (
            np.frombuffer(rows, np.int64).reshape(-1, 6).T
        )
        owners = np.repeat(np.arange(self.count, dtype=np.uint64), np.diff([0, *fields.ends]))
        texts = list(map(str.encode, fields.texts))  # folding has removed any lone surrogate

        self.text = (b" " + b" ".join(texts) + b" " * 8).lower()
        starts, ends, counts = find_words(texts, is_prose)
        read, self.field_of = words_to_read(counts, heads, tails)
        self.starts, self.ends = starts[read], ends[read]
        self.paired = np.flatnonzero(
            (read[1:] - read[:-1] == 1)
            & (self.field_of[1:] == self.field_of[:-1])
            & pairs.astype(bool)[self.field_of[1:]]
        )
        self.codes = (codes.astype(np.uint64) * OTHER_ODD)[self.field_of]
        self.groups = groups[self.field_of]
        self.owners = owners[self.field_of]

    @cached_property
    def kinds(self) -> dict[str, tuple[Hashes, Indices | slice]]:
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
        return (PAIR_GROUP_BITS if kind == "pair" else GROUP_BITS).take(self.groups[at])

    def tokens(self) -> Tokens:
        kinds = self.kinds.values()
        hashes = np.concatenate([hashes for hashes, _ in kinds])
        return Tokens(hashes, np.concatenate([self.owners[at] for _, at in kinds]), self.count)


def find_words(texts: list[bytes], is_prose: Indices) -> tuple[Indices, Indices, Indices]:
    """Where each word starts and ends in the joined texts, and how many words each text has."""
    tables = map((TERSE_CLASSES, PROSE_CLASSES).__getitem__, is_prose.tolist())
    classes = np.frombuffer(b"\0".join([b"", *map(bytes.translate, texts, tables), b""]), np.uint8)
    changes = classes[1:] != classes[:-1]
    in_word = classes != 0
    starts = np.flatnonzero(changes & in_word[1:]) + 1
    ends = np.flatnonzero(changes & in_word[:-1]) + 1
    text_ends = np.cumsum(np.fromiter(map(len, texts), np.intp, len(texts)) + 1)
    return starts, ends, np.diff(np.searchsorted(starts, text_ends), prepend=0)


def words_to_read(counts: Indices, heads: Indices, tails: Indices) -> tuple[Indices, Indices]:
    """The numbers of the words in each text's head and tail, and the text that each is in."""
    ends = np.cumsum(counts)
    heads = np.minimum(counts, heads)
    tails = np.minimum(counts - heads, tails)
    firsts = np.column_stack([ends - counts, ends - tails]).ravel()
    sizes = np.column_stack([heads, tails]).ravel()
    read = np.repeat(firsts - np.cumsum(sizes) + sizes, sizes)
    read += np.arange(len(read))
    return read, np.repeat(np.arange(len(counts)), heads + tails)


def hash_words(text: bytes, starts: Indices, lengths: Indices) -> tuple[Hashes, Hashes]:
    """Each word's hash, taken eight bytes at a time, and its first eight bytes."""
    eights: Hashes = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    openings = eights[starts] & FIRST_BYTES[np.minimum(lengths, 8)]
    hashes = mixed(openings)
    longer = np.flatnonzero(lengths > 8)
    for offset in range(8, MAX_WORD_BYTES, 8):
        left = lengths[longer] - offset
        more = eights[starts[longer] + offset] & FIRST_BYTES[np.minimum(left, 8)]
        hashes[longer] = mixed(hashes[longer] ^ more)
        longer = longer[left > 8]
    return hashes, openings


def mixed(values: Hashes) -> Hashes:
    values = values * ODD
    values ^= values >> np.uint64(32)
    values *= OTHER_ODD
    return values
