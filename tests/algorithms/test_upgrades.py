"""Each stand-in keeps the variables that version 1 of a built-in kept, and is stopped part of the way."""

import networkx as nx
import numpy as np
import pytest
from grape_algorithms import cdlp, dijkstra, triangles

import grape

GRAPH = nx.connected_watts_strogatz_graph(60, 4, 0.1, seed=1)


class Sssp(dijkstra.Dijkstra, version=1):
    pass


class Bfs(grape.Algorithm, edges="both", weights="ignored", version=1):
    source: grape.Vertex
    hops = grape.Variable(np.int32, merge=grape.MIN)

    def peval(self, g):
        self.hops[g.find(self.source)] = 0
        g.again()

    def inceval(self, g, changed):
        for u in np.flatnonzero(self.hops == g.superstep - 1):
            self.hops[g.neighbors(u)] = np.minimum(self.hops[g.neighbors(u)], g.superstep)
        g.again()


class Cdlp(cdlp.Cdlp, version=1):
    _label = grape.Variable(np.int32, -1, grape.OWNER)

    def _labels(self, g):
        return self._label


class Triangles(triangles.Triangles, version=1):
    pass


@pytest.mark.parametrize("earlier", [Sssp, Bfs, Cdlp, Triangles], ids=lambda plugin: plugin.__name__)
def test_a_checkpoint_of_version_1_resumes_to_the_same_answer(earlier):
    name, cut = earlier.__name__.lower(), {"fragments": 3, "partitioner": "hash"}
    with pytest.raises(grape.GrapeError, match="supersteps"):
        grape.run(earlier, GRAPH, checkpoint="saved", checkpoint_every=1, max_supersteps=2, **cut)
    resumed = grape.run(name, GRAPH, checkpoint="saved", resume=True, **cut)
    assert resumed.stats["resumed_from"] and resumed.to_dict() == grape.run(name, GRAPH).to_dict()
