import commands
import networkx as nx
import numpy as np
import pytest
from graphs import cuts, graphs
from hypothesis import given
from hypothesis import strategies as st

import grape

MERGES = {"sum": (grape.SUM, sum), "min": (grape.MIN, min), "max": (grape.MAX, max)}
WHOLE_WEIGHTS = st.integers(0, 9)


class Quotient(grape.Algorithm):
    """Joins vertices in threes, leaves out every fifth, and reports what it finds above."""

    rule: str = "sum"
    loops: bool = True

    def peval(self, g):
        if g.level == 0:
            labels = np.where(g.index % 5 == 4, -1, g.index - g.index % 3)
            columns = {"members": np.ones(g.inner, int), "itself": grape.Column(labels, ids=True)}
            g.contract(labels, merge=MERGES[self.rule][0], columns=columns, loops=self.loops)
        else:
            assert g.superstep == 0 and (g.column("itself") == g.index).all()

    def expand(self, g, above):
        self.above = above

    def table(self, g):
        if g.level == 0:
            return {**self.above, "last": grape.Column(self.above["last"], ids=True)}
        rows = [g.index[g.neighbors(u)] for u in range(g.inner)]
        return {
            "members": g.column("members"),
            "degree": np.array([len(row) for row in rows], int),
            "strength": np.array([g.weights(u).sum() for u in range(g.inner)], float),
            "last": grape.Column(np.array([row[-1] if len(row) else -1 for row in rows], int), ids=True),
        }


def quotient(graph, rule, loops):
    ids = sorted(graph)
    label = {v: ids[index - index % 3] for index, v in enumerate(ids) if index % 5 != 4}
    coarse = type(graph)()
    coarse.add_nodes_from(label.values())
    for u, v, weight in graph.edges(data="weight"):
        if u in label and v in label and (loops or label[u] != label[v]):
            coarse.add_edge(label[u], label[v])
            coarse[label[u]][label[v]].setdefault("weights", []).append(weight)
    rows = {
        c: {
            "members": list(label.values()).count(c),
            "degree": len(coarse[c]),
            "strength": sum(MERGES[rule][1](edge["weights"]) for edge in coarse[c].values()),
            "last": max(coarse[c], default=None),
        }
        for c in coarse
    }
    return {v: rows[label[v]] if v in label else {"members": 0, "degree": 0, "strength": 0, "last": None} for v in ids}


@given(graph=graphs(weights=WHOLE_WEIGHTS), cut=cuts, rule=st.sampled_from(list(MERGES)), loops=st.booleans())
def test_the_coarse_graph_is_the_quotient_and_its_values_come_back_down(graph, cut, rule, loops):
    assert grape.run(Quotient, graph, rule=rule, loops=loops, **cut).to_dict() == quotient(graph, rule, loops)


@pytest.mark.parametrize(("shuffle", "fragments"), [("plain", 2), ("plain", 7), ("coded", 4)])
def test_contraction_on_ranks_by_any_shuffle(shuffle, fragments):
    graph = nx.les_miserables_graph()
    result = commands.run_on(3, Quotient, graph, shuffle=shuffle, fragments=fragments, partitioner="hash")
    assert result.to_dict() == quotient(graph, "sum", True)


class Halving(grape.Algorithm, version=1):
    """Halves the graph until one vertex is left. On each level a message and a variable make a round trip first."""

    total = grape.Variable(np.int64)
    _ones = grape.Messages(np.int64, grape.SUM)

    def peval(self, g):
        self._ones.send(g.index[: g.inner] - g.index[: g.inner] % 2, 1)
        g.again()

    def inceval(self, g, changed):
        vertices, counts = self._ones.received
        self.total[vertices] += counts
        if g.superstep == 1 and g.vertices > 1:
            g.contract(g.index - g.index % 2, weights=np.ones(len(g.targets)), columns={"total": self.total})

    def expand(self, g, above):
        self.total[: g.inner] += 10 * above["total"][: g.inner]


def test_a_run_resumes_from_every_superstep_of_every_level():
    job = {"fragments": 3, "partitioner": "hash", "checkpoint_every": 1}
    graph = nx.path_graph(7)
    whole = grape.run(Halving, graph, fragments=3, partitioner="hash")
    assert whole.to_dict() == {0: 1222, 1: 1220, 2: 1202, 3: 1200, 4: 1022, 5: 1020, 6: 1001}
    for superstep in range(1, whole.stats["supersteps"]):
        with pytest.raises(grape.NoConvergence):
            grape.run(Halving, graph, checkpoint=f"{superstep}", max_supersteps=superstep, **job)
        shuffle = "coded" if superstep % 2 else "plain"
        resumed = commands.run_on(3, Halving, graph, checkpoint=f"{superstep}", resume=True, shuffle=shuffle, **job)
        assert (resumed.stats["resumed_from"], resumed.stats["supersteps"]) == (superstep, whole.stats["supersteps"])
        assert resumed.to_dict() == whole.to_dict()


def test_with_no_label_at_all_there_is_nothing_above():
    class Nothing(grape.Algorithm):
        def peval(self, g):
            g.contract(np.full(g.size, -1))

        def expand(self, g, above):
            self.above = above

        def partial(self, g):
            return self.above

    assert grape.run(Nothing, "karate", fragments=2).value == [{}, {}]


@pytest.mark.parametrize(
    ("peval", "cause"),
    [
        (lambda self, g: g.number and g.contract(g.index), "fragment 0 did not call"),
        (lambda self, g: g.contract(g.index, loops=bool(g.number)), "the same merge, loops"),
        (lambda self, g: g.contract(g.index[: g.inner]), "labels here"),
        (lambda self, g: g.contract(g.index + 1), "labels here"),
        (lambda self, g: g.level or g.contract(g.index), "must define expand"),
        (lambda self, g: g.contract(g.index), "contracted 200 times"),
    ],
)
def test_a_contraction_that_cannot_be_made_is_refused(peval, cause):
    with pytest.raises(grape.GrapeError, match=cause):
        grape.run(type("Mine", (grape.Algorithm,), {"peval": peval}), nx.path_graph(4), fragments=2)


@pytest.mark.parametrize("partitioner", ["range", "hash"])
def test_the_graph_above_is_cut_by_the_named_partitioner(partitioner):
    class Owners(grape.Algorithm):
        recuts: bool

        def peval(self, g):
            self.owner = np.full(g.size, g.number)
            if self.recuts and g.level == 0:
                g.contract(g.index, partitioner=partitioner)

        def expand(self, g, above):
            self.owner = above["owner"]

        def table(self, g):
            return {"owner": self.owner}

    graph = nx.cycle_graph(30)
    expected = grape.run(Owners, graph, recuts=False, fragments=3, partitioner=partitioner).to_dict()
    assert grape.run(Owners, graph, recuts=True, fragments=3, partitioner="ldg").to_dict() == expected
