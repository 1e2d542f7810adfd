"""Which messages hold each token, in blocks small enough to stay in the processor's cache."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from itertools import islice, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from spamnb.arrays import GROUP_SHIFT, Floats, Hashes, Indices, Mask, Tokens, in_order, split_keys
from spamnb.parallel import usable_cores

MESSAGES_AT_ONCE = 512
KEYS_WORTH_THREADS = 300_000
MAX_THREADS = 4
BLOCK_SHIFT = 7  # a block for every 128 messages or so

Item = TypeVar("Item")
Result = TypeVar("Result")


class Postings(NamedTuple):
    """One entry for each time that a message holds a token."""

    tokens: int
    messages: Indices
    slots: Indices  # token * number of labels + the message's label

    def counts(self, labels: int, weights: Floats | None = None) -> Floats:
        """By token and label: the number of entries, or the sum of their weights."""
        counts = np.bincount(self.slots, weights, self.tokens * labels)
        return counts.reshape(-1, labels).astype(np.float32)


class Block(NamedTuple):
    """A range of tokens within one group. Most are lone: in one message, and no help to others."""

    group: int
    hashes: Hashes
    is_shared: Mask
    shared: Postings
    lone: Postings

    def counts(self, labels: int, message_weights: Floats | None = None) -> Floats:
        counts = np.empty((len(self.hashes), labels), np.float32)
        for where, postings in ((self.is_shared, self.shared), (~self.is_shared, self.lone)):
            weights = None if message_weights is None else message_weights[postings.messages]
            counts[where] = postings.counts(labels, weights)
        return counts

    def holders(self, labels: int) -> Floats:
        """By token and label: the number of messages, however often each repeats the token."""
        tokens, messages, slots = self.shared
        again = (messages[1:] == messages[:-1]) & (slots[1:] == slots[:-1])
        if not again.any():
            return self.counts(labels)
        first = np.append(True, ~again)
        return self._replace(shared=Postings(tokens, messages[first], slots[first])).counts(labels)


class Index:
    def __init__(
        self, packed: Iterable[tuple[int, bytes]], labels: Indices, label_count: int
    ) -> None:
        """`packed` is each message's place in `labels` and its tokens, in any order."""
        self.labels, self.label_count = labels, label_count
        self.lengths, pieces = partitioned(iter(packed), len(labels))
        self.is_large = self.lengths.sum() > KEYS_WORTH_THREADS
        # Copied by this thread, the blocks reuse the memory that its pieces have just freed.
        self.blocks = list(
            map(deepcopy, self.map(self.block, [piece for piece in pieces if piece]))
        )
        self.vocabulary = sum(len(block.hashes) for block in self.blocks)

    def map(self, work: Callable[[Item], Result], items: list[Item]) -> Iterator[Result]:
        """In order. numpy lets go of the interpreter's lock, so threads use the other cores."""
        if not self.is_large:
            yield from map(work, items)
            return
        with ThreadPoolExecutor(min(usable_cores(), MAX_THREADS)) as threads:
            yield from threads.map(work, items)

    def block(self, pieces: list[Hashes]) -> Block:
        keys = in_order(np.concatenate(pieces), repeats=True)
        pieces.clear()
        hashes, runs, messages = split_keys(keys)
        is_shared = runs > 1
        in_shared = np.repeat(is_shared, runs)
        shared = self.postings(runs[is_shared], messages[in_shared])
        lone = self.postings(runs[~is_shared], messages[~in_shared])
        return Block(int(hashes[0]) >> GROUP_SHIFT, hashes, is_shared, shared, lone)

    def postings(self, runs: Indices, messages: Indices) -> Postings:
        firsts = np.arange(len(runs), dtype=np.int32) * np.int32(self.label_count)
        slots = np.repeat(firsts, runs) + self.labels[messages]
        small = np.min_scalar_type(len(runs) * self.label_count)  # these are most of the memory
        return Postings(len(runs), messages.astype(np.int32), slots.astype(small))

    def first_holder(self, token: int) -> int:
        block = next(block for block in self.blocks if block.hashes[-1] >= token)
        row = np.searchsorted(block.hashes, np.uint64(token))
        rank = np.count_nonzero(block.is_shared[:row] == block.is_shared[row])
        postings = block.shared if block.is_shared[row] else block.lone
        return int(postings.messages[bisect_left(postings.slots, rank * self.label_count)])


def partitioned(
    packed: Iterator[tuple[int, bytes]], messages: int
) -> tuple[Indices, list[list[Hashes]]]:
    """Each message's number of tokens, and the keys of each block, in pieces."""
    bits = min(max(messages.bit_length() - BLOCK_SHIFT, 3), 10)
    bounds = np.arange(1 << bits, dtype=np.uint64) << np.uint64(64 - bits)
    pieces: list[list[Hashes]] = [[] for _ in range(1 << bits)]
    lengths = np.zeros(messages, np.intp)
    while chunk := list(islice(packed, MESSAGES_AT_ONCE)):
        numbers, tokens = zip(*chunk, strict=True)
        lengths[list(numbers)] = [len(own) // 8 for own in tokens]
        keys = Tokens.unpacked(tokens, numbers).keys(repeats=True)
        edges = pairwise([*keys.searchsorted(bounds).tolist(), len(keys)])
        for block, (start, end) in zip(pieces, edges, strict=True):
            if end > start:
                block.append(keys[start:end].copy())  # a copy is freed once its block is built
    return lengths, pieces
