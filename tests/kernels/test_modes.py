import networkx as nx
import numpy as np

import grape


def test_debug_runs_kernels_and_merge_rules_as_plain_python():
    calls = []  # Numba can compile nothing that appends to this

    @grape.kernel
    def larger(a, b):
        calls.append("merge")
        return max(a, b)

    @grape.kernel
    def tell_neighbors(g, largest):
        calls.append("kernel")
        for u in range(g.inner):
            for v in g.neighbors(u):
                largest[v] = max(largest[v], g.index[u])

    class Largest(grape.Algorithm):
        largest = grape.Variable(np.int64, 0, larger)

        def peval(self, g):
            tell_neighbors(g, self.largest)

        def inceval(self, g, changed):
            pass

    result = grape.run(Largest, nx.path_graph(4), fragments=2, partitioner="hash", debug=True)
    assert result.to_dict() == {0: 1, 1: 2, 2: 3, 3: 2} and set(calls) == {"kernel", "merge"}
