import collections
import gc
import weakref

import networkx as nx
import numpy as np
import pytest

import grape

Row = collections.namedtuple("Row", "neighbors weights")
STAR = nx.Graph((0, leaf, {"weight": leaf / 10}) for leaf in range(1, 4))


def called_in_a_run(call):
    """What `call(g)` gave, and whether its fragment is still alive after the run."""
    found = []

    class Calling(grape.Algorithm):
        def peval(self, g):
            found.extend((call(g), weakref.ref(g)))

    grape.run(Calling, STAR)
    gc.collect()
    return found[0], found[1]() is not None


@grape.kernel
def by_every_route(g, given):
    weights = g.weights(0)
    return weights[::-1], Row(g.neighbors(0), weights), [g.index, g.offsets], given


def test_returned_slices_own_their_memory_and_other_arrays_are_left_alone():
    given = np.arange(3)
    given.flags.writeable = False
    (backwards, row, listed, same), is_alive = called_in_a_run(lambda g: by_every_route(g, given))
    slices = [backwards, row.neighbors, row.weights, *listed]
    assert all(array.flags.owndata and not array.flags.writeable for array in slices)
    assert [array.tolist() for array in slices] == [
        [0.3, 0.2, 0.1],
        [1, 2, 3],
        [0.1, 0.2, 0.3],
        [0, 1, 2, 3],
        [0, 3, 4, 5, 6],
    ]
    assert same is given and not is_alive


@grape.kernel
def rows(g):
    for u in range(g.inner):
        yield g.weights(u)


def test_a_kernel_that_yields_keeps_its_fragment_while_it_is_read():
    generator, is_alive = called_in_a_run(rows)
    first, *others = generator
    assert is_alive and first.flags.owndata and np.concatenate(others).tolist() == [0.1, 0.2, 0.3]


@grape.kernel
def store(g, holder):
    holder[0] = g.weights(0)


@pytest.mark.filterwarnings("ignore::numba.NumbaPendingDeprecationWarning")
def test_a_slice_that_is_stored_in_an_argument_keeps_its_fragment():
    placeholder = np.zeros(1)
    placeholder.flags.writeable = False
    holder = [placeholder]
    _, is_alive = called_in_a_run(lambda g: store(g, holder))
    assert is_alive and holder[0].tolist() == [0.1, 0.2, 0.3]


def test_a_kernel_without_reference_counts_returns_a_copy_of_a_slice():
    (_, weights), _ = called_in_a_run(grape.kernel(allocates=False)(lambda g: (1, g.weights(0))))
    assert weights.flags.owndata and weights.tolist() == [0.1, 0.2, 0.3]


@pytest.mark.parametrize("options", [{"allocates": False}, {}], ids=["declared", "inherited from the first caller"])
def test_an_array_that_a_kernel_without_reference_counts_gives_back_is_neither_freed_nor_widened(options):
    @grape.kernel(**options)
    def first_two(values):
        return values[:2], 2

    @grape.kernel(allocates=False)
    def second(values):
        return first_two(values)[0][1]

    @grape.kernel
    def fourth_after_calls():
        values, total = np.arange(10.0), 0.0
        for _ in range(5):
            total += first_two(values)[0][1]
        other = np.zeros(10)  # it takes the memory of `values`, if that was freed
        return total + values[3] + other[0]

    assert second(np.arange(10.0)) == 1
    assert fourth_after_calls() == 8
    assert first_two(np.arange(10.0))[0].tolist() == [0, 1]
