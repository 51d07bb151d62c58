from itertools import product

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from grape.loading.building.placement import place


@given(weights=st.lists(st.integers(0, 50), min_size=1, max_size=7), ranks=st.integers(1, 3))
def test_the_heaviest_rank_is_near_the_best_possible(weights, ranks):
    best = min(np.bincount(choice, weights).max() for choice in product(range(ranks), repeat=len(weights)))
    assert np.bincount(place(np.array(weights), ranks), weights).max() <= 7 / 6 * best


def test_swaps_mend_what_heaviest_first_gets_wrong():
    weights = np.array([3, 3, 2, 2, 2])
    assert np.bincount(place(weights, 2), weights).tolist() == [6, 6]
