import numpy as np
import pytest

from grape.graph.cells import text_of
from grape.graph.routing import Route
from grape.graph.sorting import indexed
from grape.mpi.in_process import run_in_process


def items_of(rank):
    """The second rank has none."""
    return np.random.default_rng(rank).integers(0, 30, 0 if rank == 1 else 40)


@pytest.mark.parametrize("ranks", [1, 3])
def test_items_arrive_by_sender_and_replies_return_to_their_items(ranks):
    def task(comm):
        items = items_of(comm.rank)
        route = Route(items % ranks, comm)
        numbers, pairs = route.send_together(items, np.column_stack([items, -items]))
        expected = [item for rank in range(ranks) for item in items_of(rank) if item % ranks == comm.rank]
        assert numbers.tolist() == expected and pairs.tolist() == [[item, -item] for item in expected]
        assert route.reply(text_of([f"#{item}" for item in numbers])).tolist() == [f"#{item}" for item in items]

    run_in_process(ranks, task)


@pytest.mark.parametrize("spelled", [int, lambda item: int(item) << 40, str])
def test_a_key_is_indexed_by_its_place_among_the_keys_of_all_ranks(spelled):
    in_order = sorted({spelled(item) for rank in range(3) for item in items_of(rank)})

    def task(comm):
        keys = [spelled(item) for item in items_of(comm.rank)]
        _, indices = indexed(text_of(keys) if spelled is str else np.array(keys, np.int64), comm)
        assert indices.tolist() == [in_order.index(key) for key in keys]

    run_in_process(3, task)
