import networkx as nx
import numpy as np
import pytest

import grape


class Draws(grape.Algorithm):
    draw: int = 0
    least = grape.Variable(np.float64, merge=grape.MIN)

    def peval(self, g):
        self.own = g.uniform(slice(g.inner), self.draw)
        self.least = -np.abs(g.uniform(draw=self.draw))

    def inceval(self, g, changed):
        raise AssertionError("the copies of a vertex drew different numbers")

    def table(self, g):
        assert self.least[: g.inner].tolist() == (-self.own).tolist()
        return {"number": self.own}


@pytest.mark.parametrize("name", [int, lambda n: 10**12 * n, "v{}".format, lambda n: (n, "x")])
def test_a_vertex_keeps_its_number_on_any_partition_and_when_others_come(name):
    graph = nx.path_graph([name(n) for n in range(1, 200)])
    before = grape.run(Draws, graph).to_dict()
    grown = nx.compose(nx.path_graph([name(0), name(-1), name(77)]), graph)
    after = grape.run(Draws, grown, fragments=3, partitioner="hash").to_dict()
    assert before.items() <= after.items()
    assert len(set(before.values())) == 199 and 0.4 < np.mean(list(before.values())) < 0.6


def test_seeds_and_draws_give_unrelated_numbers():
    runs = [grape.run(Draws, "karate", seed=seed, draw=draw).to_dict() for seed in (0, 1) for draw in (0, 1)]
    assert len({number for run in runs for number in run.values()}) == 4 * 34


def test_a_repair_draws_what_a_fresh_run_does():
    class Redraw(grape.Repair):
        def take_over(self, g, table, variables):
            pass

        def repair(self, g, edits):
            pass

        def table(self, g):
            return {"number": g.uniform(slice(g.inner))}

    class Repaired(Draws):
        def repairer(self):
            return Redraw

    with grape.load(nx.path_graph("bcde"), fragments=2) as graph:
        watched = graph.watch(Repaired)
        graph.update(add=[("a", "e")])
        assert watched.result.to_dict() == grape.run(Draws, nx.path_graph("abcde")).to_dict()
