import numpy as np
import pytest

from grape.kernels.buckets import BEHIND, BLOCK, Buckets


def taken(buckets, room=BLOCK):
    out = np.empty(room, np.int32)
    return out[: buckets.take(out, room)].tolist()


@pytest.mark.parametrize("late_key", [490.0, -1e6])
@pytest.mark.parametrize("entered_meanwhile", [0, 1, 3 * BLOCK + 1])
def test_a_better_entry_overtakes_a_bucket_that_is_half_taken_and_none_is_lost(late_key, entered_meanwhile):
    buckets, first = Buckets(1000, 1.0), 3 * BLOCK + 5
    buckets.clear(500.0 - BEHIND, 1.0)
    for vertex in range(first):
        buckets.enter(500.0, vertex)
    seen = taken(buckets)
    for vertex in range(first, first + entered_meanwhile):
        buckets.enter(500.0, vertex)
    buckets.enter(late_key, 999)
    assert taken(buckets) == [999]
    while len(buckets):
        seen += taken(buckets)
    assert sorted(seen) == list(range(first + entered_meanwhile))
