"""Which messages hold each token: the form in which the fit goes over its messages many times.

An *entry* is one token in one message. All the entries are sorted by token, and cut into *blocks*
that stay in the processor's cache. A token's entries are all in one block, so each block can be
counted by itself, and on any core. With two labels:

    message 0 (label 0): a c        hashes    a    b  c
    message 1 (label 1): a b        messages  0 1  1  0 2
    message 2 (label 1): c          slots     0 1  3  4 5

A *slot* is a place in the block's table of counts, which has a row a token and a column a label.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, pairwise
from typing import NamedTuple, TypeVar

import numpy as np

from spamnb.arrays import (
    GROUP_SHIFT,
    GROUP_STARTS,
    MESSAGE_BITS,
    Floats,
    Hashes,
    Indices,
    Mask,
    Tokens,
    opens_run,
    split_keys,
    token_count,
)
from spamnb.parallel import usable_cores

MESSAGES_AT_ONCE = 128
BLOCK_ENTRIES = 1 << 16
ENTRIES_WORTH_THREADS = 300_000
MAX_THREADS = 4

Item = TypeVar("Item")
Result = TypeVar("Result")


class Block(NamedTuple):
    """The entries of a range of tokens, all of one group."""

    group: int
    hashes: Hashes  # by token
    messages: Indices  # by entry
    slots: Indices  # by entry: the token's row * label_count + the message's label
    label_count: int

    def counts(self) -> Indices:
        """By token and label: the number of entries."""
        counts = np.bincount(self.slots, minlength=len(self.hashes) * self.label_count)
        return counts.reshape(-1, self.label_count)

    def sums(self, values: Floats) -> Floats:
        """By token and label: the sum of these values, which are by entry."""
        sums = np.bincount(self.slots, values, len(self.hashes) * self.label_count)
        return sums.reshape(-1, self.label_count).astype(np.float32)

    def without_repeats(self) -> "Block":
        """With one entry for a token that a message holds several times."""
        is_first = opens_run(self.messages) | opens_run(self.slots)
        if is_first.all():
            return self
        return self._replace(messages=self.messages[is_first], slots=self.slots[is_first])


class Index:
    def __init__(
        self, packed: Iterable[tuple[int, bytes]], labels: Indices, label_count: int
    ) -> None:
        """`packed` is each message's place in `labels` and its tokens, in any order."""
        self.labels, self.label_count = labels, label_count
        self.lengths = np.zeros(len(labels), np.intp)
        gathered, waiting = bytearray(), iter(packed)  # a bytearray grows without a second copy
        while some := list(islice(waiting, MESSAGES_AT_ONCE)):
            numbers, own = zip(*some, strict=True)
            self.lengths[list(numbers)] = list(map(token_count, own))
            gathered += Tokens.unpacked(own, numbers).keys().data
        keys = np.frombuffer(gathered, np.uint64)
        keys.sort()
        self.is_large = len(keys) > ENTRIES_WORTH_THREADS
        # Each block yields a sum for every message, so with many messages blocks must be longer.
        pieces = cut_between_tokens(keys, max(BLOCK_ENTRIES, 4 * len(labels)))
        self.blocks = list(self.map(self.block, pieces))
        self.vocabulary = sum(len(block.hashes) for block in self.blocks)

    def map(self, work: Callable[[Item], Result], items: list[Item]) -> Iterator[Result]:
        """In order. numpy lets go of the interpreter's lock, so threads use the other cores."""
        if not self.is_large:
            yield from map(work, items)
            return
        with ThreadPoolExecutor(min(usable_cores(), MAX_THREADS)) as threads:
            yield from threads.map(work, items)

    def block(self, keys: Hashes) -> Block:
        hashes, runs, messages = split_keys(keys)
        slot_count = len(hashes) * self.label_count
        slots = np.repeat(np.arange(0, slot_count, self.label_count), runs)
        slots += self.labels.take(messages)
        return Block(
            int(hashes[0]) >> GROUP_SHIFT,
            hashes,
            messages.astype(np.min_scalar_type(len(self.labels))),  # these two are most of the
            slots.astype(np.min_scalar_type(slot_count)),  # memory that a fit takes
            self.label_count,
        )

    def first_holder(self, token: int) -> int:
        """The first message that holds this token."""
        block = self.blocks[bisect_left(self.blocks, token, key=lambda own: int(own.hashes[-1]))]
        row = int(block.hashes.searchsorted(np.uint64(token)))
        return int(block.messages[bisect_left(block.slots, row * self.label_count)])

    def tokens_of(self, is_chosen: Mask) -> Tokens:
        """The tokens of the chosen messages, which are numbered anew from 0."""
        numbers = (np.cumsum(is_chosen) - 1).astype(np.uint64)
        hashes, owners = [np.empty(0, np.uint64)], [np.empty(0, np.uint64)]
        for block in self.blocks:
            entries = np.flatnonzero(is_chosen.take(block.messages))
            hashes.append(block.hashes.take(block.slots[entries] // self.label_count))
            owners.append(numbers.take(block.messages[entries]))
        return Tokens(np.concatenate(hashes), np.concatenate(owners), int(is_chosen.sum()))


def cut_between_tokens(keys: Hashes, size: int) -> list[Hashes]:
    """Sorted keys in pieces of about this size. No piece splits a token or spans two groups."""
    first_tokens = np.sort(np.append(GROUP_STARTS, keys[::size] >> MESSAGE_BITS))
    edges = [*keys.searchsorted(first_tokens << MESSAGE_BITS).tolist(), len(keys)]
    return [keys[start:end] for start, end in pairwise(edges) if end > start]
