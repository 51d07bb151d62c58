import commands
import networkx as nx
import numpy as np
import pytest

import grape
from grape.engine import searches
from grape.loading.building import copying
from grape.plugin import room

SPREAD = {"fragments": 3, "partitioner": "hash"}
GRAPH = nx.relabel_nodes(nx.gnm_random_graph(40, 70, seed=3, directed=True), "v{}".format)


class Reach(grape.Search):
    """How many sources reach each vertex."""

    times = grape.Accumulator(np.int64)
    _seen = grape.Variable(bool, False, grape.OR)

    def peval(self, g):
        self.inceval(g, self.seeds)

    def inceval(self, g, changed):
        self._seen[changed] = True
        stack = list(changed)
        while stack:
            fresh = [v for v in g.neighbors(stack.pop()) if not self._seen[v]]
            self._seen[fresh] = True
            stack += fresh

    def finish(self, g):
        self.times += self._seen


def reach(sources):
    return {v: len({v, *nx.ancestors(GRAPH, v)} & set(sources)) for v in GRAPH}


@pytest.mark.parametrize(("copy_graph", "note"), [(None, "copied to each rank"), (False, "on the fragments, 7 at a")])
@pytest.mark.parametrize("ranks", [1, 2])
def test_a_user_s_search_runs_on_copies_or_on_the_fragments_and_says_which(ranks, copy_graph, note):
    result = commands.run_on(ranks, Reach, GRAPH, copy_graph=copy_graph, lanes=7, **SPREAD)
    assert result.to_dict() == reach(GRAPH) and any(note in said for said in result.notes)


def test_a_graph_that_does_not_fit_is_not_copied(monkeypatch):
    monkeypatch.setattr(copying, "memory_limit", lambda: 1000)
    result = grape.run(Reach, GRAPH, sources=["v3", "v9", "v3"], **SPREAD)
    assert result.to_dict() == reach(["v3", "v9"]) and "on the fragments" in result.notes[-1]


def test_the_fragments_of_a_dense_graph_share_a_lone_search():
    dense = nx.gnm_random_graph(70, 700, seed=1)
    few, many = (grape.run("harmonic", dense, sources=range(count), **SPREAD) for count in (64, 65))
    assert "on the fragments" in few.notes[-1] and "copied" in many.notes[-1]
    assert grape.run("harmonic", dense, sources=range(64)).to_dict() == pytest.approx(few.to_dict())


def test_a_graph_is_copied_as_it_is_after_an_update():
    with grape.load(nx.path_graph(4), fragments=2) as graph:
        assert grape.run("distances", graph, sources=[0], targets=[3]).to_dict() == {(0, 3): 3}
        graph.update(add=[(0, 9, 0.5), (9, 3, 0.25)])
        assert grape.run("distances", graph, sources=[0], targets=[3, 9]).to_dict() == {(0, 3): 0.75, (0, 9): 0.5}


@pytest.mark.parametrize(
    ("algorithm", "ranks", "how"), [("distances", 2, {"copy_graph": False}), ("betweenness", 3, {"shuffle": "coded"})]
)
def test_a_checkpoint_from_copies_resumes_on_the_fragments(algorithm, ranks, how, monkeypatch, tmp_path):
    monkeypatch.setattr(searches, "ROUND_SEARCHES", 1)
    options = {"checkpoint": tmp_path / "saved", "checkpoint_every": 1, **SPREAD}
    expected = grape.run(algorithm, GRAPH, **options).to_dict()
    for manifest in sorted(options["checkpoint"].glob("superstep-*/checkpoint.json"))[1:]:
        manifest.unlink()
    resumed = commands.run_on(ranks, algorithm, GRAPH, resume=True, **how, **options)
    assert resumed.stats["resumed_from"] and resumed.to_dict() == pytest.approx(expected)


@pytest.mark.parametrize("algorithm", ["closeness", "betweenness"])
def test_a_long_path_takes_no_superstep_for_each_hop(algorithm):
    assert grape.run(algorithm, nx.path_graph(500), samples=2, fragments=2).stats["supersteps"] < 5


def test_too_many_rows_are_refused_early_with_their_number(monkeypatch):
    monkeypatch.setattr(searches, "TRUSTED_ROWS", 1000)
    monkeypatch.setattr(room, "memory_limit", lambda: 1 << 20)
    with pytest.raises(grape.GrapeError, match="about 4,000,000 rows"):
        grape.run("distances", nx.cycle_graph(2000))


def test_check_tries_a_search_across_the_fragments():
    class Forgetful(Reach):
        def peval(self, g):
            super().inceval(g, self.seeds)

        def inceval(self, g, changed):
            pass

    commands.send_by_value(Forgetful)
    with pytest.raises(AssertionError):
        grape.check(Forgetful, graphs=10)


def test_a_search_cannot_stop_the_others_or_send_messages():
    class Stops(grape.Search):
        def peval(self, g):
            g.stop()

    with pytest.raises(grape.PluginError, match=r"g\.stop"):
        grape.run(Stops, GRAPH)
    with pytest.raises(grape.GrapeError, match="no messages"):
        type("Sends", (grape.Search,), {"_sent": grape.Messages(np.int64)})
