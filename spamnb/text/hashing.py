"""Hash many stretches of one buffer at once."""

import numpy as np

from spamnb.arrays import Hashes, Indices

MAX_WORD_BYTES = 48
PADDING = b" " * 8  # a buffer must end with this, since it is read eight bytes at a time
FIRST_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], np.uint64)
ODD = np.uint64(0x9E3779B97F4A7C15)
OTHER_ODD = np.uint64(0xD6E8FEB86659FD93)


def hash_words(text: bytes, starts: Indices, lengths: Indices) -> tuple[Hashes, Hashes]:
    """Each word's hash, taken eight bytes at a time, and its first eight bytes."""
    eights: Hashes = np.ndarray(len(text) - 7, "<u8", text, strides=(1,))
    openings = eights[starts] & FIRST_BYTES.take(lengths, mode="clip")
    hashes = mixed(openings)
    longer = np.flatnonzero(lengths > 8)
    for offset in range(8, MAX_WORD_BYTES, 8):
        left = lengths.take(longer) - offset
        more = eights[starts.take(longer) + offset] & FIRST_BYTES.take(left, mode="clip")
        hashes[longer] = mixed(hashes.take(longer) ^ more)
        longer = longer.compress(left > 8)
    return hashes, openings


def mixed(values: Hashes) -> Hashes:
    values = values * ODD
    values ^= values >> np.uint64(32)
    values *= OTHER_ODD
    return values
