import numpy as np
import pytest

from grape.arrays import starts_of
from grape.graph.rows import Adjacency


@pytest.mark.parametrize("rows", [1, 63, 64, 65, 5000])
@pytest.mark.parametrize("long", [3, 300, 30_000])
@pytest.mark.parametrize("place", [0, -1])
def test_no_row_is_longer_than_the_bound_which_stays_small(rows, long, place):
    lengths = np.ones(rows, np.int64)
    lengths[place] = long
    adjacency = Adjacency.without_data(starts_of(lengths), np.zeros(lengths.sum(), np.int32))
    assert long <= adjacency.length_bound <= max(long, rows // 4)
