import numpy as np
import pytest

from spamnb.arrays import places_among


@pytest.mark.parametrize("known_size", [1, 2, 33, 1000, 50_000])
@pytest.mark.parametrize("wanted_size", [0, 1, 40, 3000])
def test_each_known_value_is_found(known_size, wanted_size):
    chance = np.random.default_rng(known_size + wanted_size)
    known = np.unique(chance.integers(1000, 100_000, known_size)).astype(np.uint64)
    others = chance.integers(0, 101_000, wanted_size).astype(np.uint64)
    wanted = np.union1d(others, known[[0, -1]][:wanted_size])
    is_found = known[places_among(known, wanted)] == wanted
    assert is_found.tolist() == np.isin(wanted, known).tolist()
