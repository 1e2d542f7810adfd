"""The arrays that pass between the tokenizer, the models and the store."""

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

# The parts of a message that evidence comes from.
GROUPS = ("subject", "sender", "other headers", "body", "body", "links", "markup", "unseen text")
# UNSEEN is for what a reader does not see. Its tokens can count only toward spam.
SUBJECT, SENDER, HEADERS, BODY, BODY_PAIRS, LINKS, MARKUP, UNSEEN = range(len(GROUPS))

# A token and a message's number pack into one uint64, so one sort does all the bookkeeping.
TOKEN_BITS = 42
MESSAGE_BITS = 64 - TOKEN_BITS
GROUP_SHIFT = TOKEN_BITS - 3  # a token's top three bits are its group
GROUP_STARTS = np.arange(len(GROUPS), dtype=np.uint64) << GROUP_SHIFT  # each group's least token

# A packed token is its low five bytes. Its group follows from its place and the groups' sizes.
TOKEN_BYTES, SIZES_BYTES = 5, 4 * len(GROUPS)
LOW_BYTES = np.dtype({"names": ["low"], "formats": [f"V{TOKEN_BYTES}"], "itemsize": 8})

Hashes = NDArray[np.uint64]
Indices = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]


class Tokens(NamedTuple):
    """The tokens of a batch, in any order and with repeats, and the message that each is in."""

    hashes: Hashes
    owners: Hashes
    messages: int

    @classmethod
    def unpacked(cls, packed: Sequence[bytes], numbers: Sequence[int] = ()) -> "Tokens":
        """The messages are numbered from 0, unless their numbers are given."""
        sizes = np.frombuffer(b"".join([own[:SIZES_BYTES] for own in packed]), "<u4")
        # Each token is read as eight bytes, and the three that belong to the next are masked off.
        data = b"".join([*(own[SIZES_BYTES:] for own in packed), bytes(8 - TOKEN_BYTES)])
        eights: Hashes = np.ndarray(len(data) // TOKEN_BYTES, "<u8", data, strides=(TOKEN_BYTES,))
        hashes = eights & np.uint64((1 << GROUP_SHIFT) - 1)
        hashes |= np.repeat(np.tile(GROUP_STARTS, len(packed)), sizes)
        own = np.array(numbers or range(len(packed)), np.uint64)
        return cls(hashes, np.repeat(own, list(map(token_count, packed))), len(packed))

    def packed(self, repeats: bool) -> list[bytes]:
        """Each message as the store keeps it: the sizes of its groups, then its sorted tokens."""
        keys = in_order(self.owners << np.uint64(TOKEN_BITS) | self.hashes, repeats)
        part_starts = np.arange(self.messages * len(GROUPS) + 1, dtype=np.uint64) << GROUP_SHIFT
        edges = keys.searchsorted(part_starts)
        sizes = np.diff(edges).astype("<u4").reshape(-1, len(GROUPS))
        data = keys.astype("<u8", copy=False).view(LOW_BYTES)["low"].tobytes()
        spans = itertools.pairwise((edges[:: len(GROUPS)] * TOKEN_BYTES).tolist())
        return [own.tobytes() + data[a:b] for own, (a, b) in zip(sizes, spans, strict=True)]

    def keys(self) -> Hashes:
        """Token and message in one integer, which sorts by token."""
        keys = self.hashes << np.uint64(MESSAGE_BITS)
        keys |= self.owners
        return keys


def token_count(packed: bytes) -> int:
    return (len(packed) - SIZES_BYTES) // TOKEN_BYTES


def body_checksum(packed: bytes) -> int:
    """Equal for messages with the same body tokens. Without a body it covers all the tokens."""
    hashes = Tokens.unpacked([packed]).hashes
    groups = hashes >> np.uint64(GROUP_SHIFT)
    body = hashes[(groups == BODY) | (groups == BODY_PAIRS)]
    return crc32((body if len(body) else hashes).astype("<u8").tobytes())


def in_order(keys: Hashes, repeats: bool) -> Hashes:
    keys.sort()
    return keys if repeats else keys.compress(opens_run(keys))


def opens_run(values: Hashes | Indices) -> Mask:
    opens = np.ones(len(values), bool)
    np.not_equal(values[1:], values[:-1], out=opens[1:])
    return opens


def places_among(known: Hashes, wanted: Hashes) -> Indices:
    """Where each wanted value is, if it is known at all. Both are sorted, and some are known.

    `known` is cut into stretches that hold a few dozen wanted values each. Then comes a binary
    search within the stretches, for all the values at once. That takes half the time of
    `searchsorted`, which waits for memory at each step of each value.
    """
    size = min(32 * len(known) // (len(wanted) + 1) + 1, len(known))
    counts = np.diff(wanted.searchsorted(known[size::size]), prepend=0, append=len(wanted))
    places = np.repeat(np.arange(0, len(known), size), counts)
    while half := size // 2:
        places += (known[half:].take(places, mode="clip") <= wanted) * half
        size -= half
    return np.minimum(places, len(known) - 1)  # the last stretch may be a short one


class SplitKeys(NamedTuple):
    hashes: Hashes  # the distinct tokens
    runs: Indices  # by distinct token: how many keys in a row have it
    messages: Indices  # by key


def split_keys(keys: Hashes) -> SplitKeys:
    """Take sorted keys apart."""
    hashes = keys >> np.uint64(MESSAGE_BITS)
    firsts = np.flatnonzero(opens_run(hashes))
    messages = (keys & np.uint64((1 << MESSAGE_BITS) - 1)).view(np.int64)
    return SplitKeys(hashes[firsts], np.diff(firsts, append=len(keys)), messages)


def counted(labels: Indices, names: list[str]) -> dict[str, int]:
    return dict(zip(names, np.bincount(labels, minlength=len(names)).tolist(), strict=True))
