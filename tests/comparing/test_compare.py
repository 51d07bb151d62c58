import commands
import networkx as nx
import numpy as np
import pytest
from graphs import graphs
from hypothesis import given

import grape
from grape.comparing.advice import partitioner_advice


class Thirds(grape.Partitioner):
    def assign(self, g):
        return np.arange(g.vertices) % 3


@given(graph=graphs())
def test_the_figures_follow_their_definitions(graph):
    (row,) = grape.compare(graph, fragments=3, partitioners=[Thirds]).rows
    owner = {v: number % 3 for number, v in enumerate(sorted(graph))}
    copies = {(owner[u], v) for u in graph for v in graph[u] if owner[u] != owner[v]}
    assert row["edge_cut"] == sum(owner[u] != owner[v] for u, v in graph.edges)
    assert row["communication_volume"] == sum(
        len({owner[u] for u in nx.all_neighbors(graph, v)} - {owner[v]}) for v in graph
    )
    assert row["outer_per_vertex"] * len(graph) == pytest.approx(len(copies)) == np.sum(row["traffic"])
    weights = np.bincount([owner[v] for v in graph], [1 + graph.degree[v] for v in graph])
    assert row["edge_imbalance"] == pytest.approx(3 * weights.max() / weights.sum())


def test_a_partitioner_that_raises_or_would_not_fit_is_skipped_and_the_others_stand():
    commands.grape("new", "mine.py", "--kind", "partitioner")
    head = "import grape\nclass P(grape.Partitioner):\n"
    commands.write("broken.py", f"{head}    def assign(self, g): return 1 / 0\n")
    commands.write("huge.py", f"{head}    bytes_per_edge = 10**13\n")
    flags = [
        "--fragments",
        4,
        "--partitioners",
        "broken.py,mine.py,huge.py",
        "--algorithm",
        "sssp",
        "--source",
        "Javert",
    ]
    assert "Recommended: mine.py" in commands.grape("compare", "lesmis", *flags, "--json", "rows.json", ranks=2)
    broken, mine, huge = commands.loaded("rows.json")
    assert "ZeroDivisionError" in broken["skipped"] and "would need" in huge["skipped"] and mine["bytes_sent"] > 0


def test_answers_that_disagree_are_an_error():
    class Sizes(grape.Algorithm):
        size = grape.Variable(np.int64)

        def peval(self, g):
            self.size[: g.inner] = g.size

        def inceval(self, g, changed):
            pass

    with pytest.raises(grape.GrapeError, match="disagree"):
        grape.compare(fragments=2, partitioners=["hash", "range"], algorithm=Sizes)


def test_the_advice_gives_the_break_even_and_the_best_count():
    times = [("hash", 2, 0, 9), ("hash", 4, 0, 5), ("metis", 4, 10, 2), ("hash", 8, 0, 4), ("metis", 8, 12, 1.9)]
    rows = [dict(zip(("partitioner", "fragments", "seconds", "evaluate_seconds"), row)) for row in times]
    counts, choice = partitioner_advice(rows, "sssp", 8)
    assert "stop helping after 4" in counts and "hash for one run" in choice and "after 4 runs" in choice


def _shuffles(comm):
    return grape.compare("kron:12", shuffles=True, partitioner="hash")


def test_shuffles_stand_side_by_side_with_the_model_marked():
    comparison = commands.on_ranks(_shuffles, 3)
    plain, replicated, coded = comparison.to_pandas()["bytes_sent"]
    assert coded < 0.7 * min(plain, replicated) and "Model, not a measurement" in repr(comparison)
