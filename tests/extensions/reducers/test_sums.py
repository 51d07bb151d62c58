import networkx as nx
import numpy as np
import pytest

import grape

GRAPH = nx.path_graph(301)


def reducer(value, key, merge=grape.SUM, **shape):
    def batched(self, edges):
        keys = {"none": None, "one": np.zeros(len(edges), np.int64), "each": edges.source, "text": ["a"] * len(edges)}
        messages = np.full((len(edges), *np.shape(value)), value)
        yield messages if key == "none" else (keys[key], messages)

    return type("Mine", (grape.Reducer,), {"map": batched, "merge": merge}, batched=True, keyed=key != "none", **shape)


@pytest.mark.parametrize("key", ["none", "one", "text"])
def test_narrow_integers_add_up_without_wrapping(key):
    value = grape.run(reducer(np.uint8(200), key), GRAPH).value
    assert (value if key == "none" else sum(value.values())) == 60_000


def test_the_results_of_the_keys_add_up_without_wrapping():
    class Plain(grape.Reducer, keyed=True, summed=True):
        merge = grape.SUM

        def map(self, edge):
            yield edge.source, np.array([100, 1], np.int8)

    assert grape.run(Plain, GRAPH).value.tolist() == [30_000, 300]
    assert grape.run(reducer(-(2**62), "each", summed=True), GRAPH).value == -300 * 2**62


@pytest.mark.parametrize("key", ["none", "one"])
@pytest.mark.parametrize(("value", "merge"), [(2**62, grape.SUM), (np.uint8(200), grape.kernel(lambda a, b: a + b))])
def test_a_merge_that_does_not_fit_is_refused(key, value, merge):
    with pytest.raises(grape.GrapeError, match=r"messages: the (sum|result of <lambda>) does not fit"):
        grape.run(reducer(value, key, merge), GRAPH)
