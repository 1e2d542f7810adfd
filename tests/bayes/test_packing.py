import numpy as np
import pytest

from spamnb.arrays import TOKEN_BITS, Tokens, token_count
from tests.bayes.made_up import tokens_of


@pytest.mark.parametrize("repeats", [False, True])
def test_packed_tokens_come_back_whole(repeats):
    chance = np.random.default_rng(1)
    pool = np.append(chance.integers(0, 1 << TOKEN_BITS, 500), [0, (1 << TOKEN_BITS) - 1])
    messages = [chance.choice(pool, size).astype(np.uint64) for size in (0, 1, 3000, 0, 7, 0)]
    packed = tokens_of(messages).packed(repeats)
    together = Tokens.unpacked(packed)
    for number, (message, own) in enumerate(zip(messages, packed, strict=True)):
        expected = (np.sort if repeats else np.unique)(message).tolist()
        assert Tokens.unpacked([own]).hashes.tolist() == expected
        assert together.hashes[together.owners == number].tolist() == expected
        assert token_count(own) == len(expected)
    assert len(packed[2]) < 5.1 * token_count(packed[2])
