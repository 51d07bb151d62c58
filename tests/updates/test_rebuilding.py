"""A batch gives the same graph by edits and by building anew. The oracle is a dictionary of lists of weights."""

import random
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from commands import on_ranks

import grape
from grape.updates import graph as changing

pytestmark = pytest.mark.filterwarnings("ignore:it is time to partition again")
COLUMNS = ["source", "target", "weight"]
MERGES = {"min": lambda weights: [min(weights)], "sum": lambda weights: [sum(weights)], "keep": sorted}


class Weights(grape.Algorithm, multigraph=True):
    def peval(self, g):
        pass

    def table(self, g):
        return {"weights": np.array([str(g.weights(u).astype(float).tolist()) for u in range(g.inner)], str)}


class Model:
    def __init__(self, directed, repeats):
        self.directed, self.repeats, self.edges, self.vertices = directed, repeats, {}, set()

    def key(self, source, target):
        return (source, target) if self.directed else tuple(sorted((source, target)))

    def put(self, rows, replaces):
        for source, target, weight in rows:
            kept = [] if replaces else self.edges.get(self.key(source, target), [])
            self.edges[self.key(source, target)] = MERGES[self.repeats]([*kept, float(weight)])
            self.vertices |= {source, target}

    def weights(self):
        ordered = sorted(self.vertices)
        return {u: str([w for v in ordered for w in self.edges.get(self.key(u, v), [])]) for u in ordered}

    def counts(self):
        edges = sum(map(len, self.edges.values()))
        return len(self.vertices), edges, sum(len(weights) for (u, v), weights in self.edges.items() if u == v)


def follow(comm, directed, repeats, name, largest_edit):
    generator, model = random.Random(repeats), Model(directed, repeats)

    def rows(count, vertices):
        weights = [1, 2, 300, 0.1 if repeats != "sum" else 0.5][: vertices // 4]  # they need ever wider types
        return [(*map(name, generator.choices(range(vertices), k=2)), generator.choice(weights)) for _ in range(count)]

    model.put(first := rows(30, 8), replaces=False)
    options = {"directed": directed, "repeats": repeats, "fragments": 4, "partitioner": "hash"}
    with (
        mock.patch.object(changing, "ALWAYS_WORTH_MAKING", largest_edit),
        grape.load(pd.DataFrame(first, columns=COLUMNS), **options) as graph,
    ):
        for vertices in range(8, 20, 2):
            removed, replaced, added = generator.sample(sorted(model.edges), 4), rows(5, vertices), rows(20, vertices)
            with pytest.raises(grape.GrapeError, match=r"remove\[4\]: the graph has no such edge"):
                graph.update(remove=[*removed, removed[0], removed[1]], add=added)
            graph.update(remove=removed, set=replaced, add=added)
            for edge in removed:
                del model.edges[edge]
            model.put(replaced, replaces=True)
            model.put(added, replaces=repeats == "min")
            assert (graph.facts.vertices, graph.facts.edges, graph.facts.loops) == model.counts()
            assert repeats != "keep" or graph.facts.repeats == graph.facts.edges - len(model.edges)
            assert grape.run(Weights, graph).to_dict() == model.weights()
        held = graph._ranks._held[graph._held.key].changing
        return held.rebuilds, held.at_hand.weights.sum() - graph.facts.vertices == 2 * graph.facts.edges


@pytest.mark.parametrize("largest_edit", [0, 100])
@pytest.mark.parametrize("directed", [True, False])
@pytest.mark.parametrize(("repeats", "name", "ranks"), [("min", int, 1), ("sum", "v{}".format, 1), ("keep", int, 3)])
def test_rows_apply_in_order_at_both_ends(repeats, name, ranks, directed, largest_edit):
    rebuilds, loads_add_up = on_ranks(follow, ranks, directed, repeats, name, largest_edit)
    assert rebuilds == (0 if largest_edit else 6) and loads_add_up


def test_many_new_vertices_without_old_neighbors_are_spread(monkeypatch):
    monkeypatch.setattr("grape.updates.encoding.SHORTEST_RUN", 10)
    with grape.load(pd.DataFrame({"source": [0, 2], "target": [1, 3]}), fragments=2) as graph:
        graph.update(add=[(v, v + 1) for v in range(10, 109)])
        sizes = graph._ranks._held[graph._held.key].changing.at_hand.sizes
    assert sizes.sum() == 104 and sizes.min() > 45
