import sys
from pathlib import Path

import commands
import networkx as nx
import numpy as np
import pytest

sys.path.append(str(Path(__file__).parent.parent))

from benchmarks import cases
from benchmarks.engine import Job, check_agreement
from benchmarks.graphs import Graph
from benchmarks.harness import Failed, Run, compared, race


def test_contenders_take_turns_and_the_first_round_does_not_count():
    turns, seconds = [], {"a": iter([99, 2, 8, 6]), "b": iter([99, 1, 2, 4])}

    def contender(name):
        return lambda: turns.append(name) or Run(next(seconds[name]))

    row = compared(race({name: contender(name) for name in "ab"}, 3))
    assert "".join(turns) == "abbaabba" and row == {"a": 6, "b": 2, "ratio": 3, "spread": "1.50 to 4.00"}


@pytest.mark.parametrize("directed", [False, True])
def test_a_shuffled_graph_is_the_same_from_the_same_source(directed):
    original = nx.gnm_random_graph(30, 70, seed=1, directed=directed)
    nx.set_edge_attributes(original, {edge: 1 + place for place, edge in enumerate(original.edges)}, "weight")
    nx.write_weighted_edgelist(original, "graph.txt")
    graph = Graph.named("graph.txt", {"directed": directed}, Path.cwd())
    shuffled = graph.shuffled()
    copy = nx.read_weighted_edgelist(shuffled.path, nodetype=int, create_using=type(original))
    sources = [cases.job_on(each, "sssp").parameters["source"] for each in (graph, shuffled)]
    distances = [nx.single_source_dijkstra_path_length(*case) for case in zip((original, copy), sources)]
    assert copy.size() == 70 and distances[0] != distances[1]
    assert sorted(distances[0].values()) == sorted(distances[1].values())


def test_answers_agree_whatever_the_names_of_groups_and_the_spelling_of_infinity():
    check_agreement(Job("wcc", {}), np.array([0, 0, 2]), np.array([7, 7, 1]), "it")
    check_agreement(Job("bfs", {}), np.array([0, np.nan]), np.array([0, 2**63 - 1]), "it")
    for name, found in (("wcc", [7, 1, 1]), ("sssp", [0, 0, 2.001]), ("sssp", [0, 0])):
        with pytest.raises(Failed):
            check_agreement(Job(name, {}), np.array([0, 0, 2]), np.array(found), "it")


def test_a_comparison_prints_a_row_and_names_a_job_that_fails():
    words = ["karate", "--ranks", 1, "--loaded", "--repeats", 1, "--jobs", "absent", "wcc"]
    printed, status = commands.python("-m", "benchmarks.peers.scipy", *words, cwd=commands.ROOT)
    assert status == 1 and "absent on karate failed" in printed
    assert [line.split()[-1] for line in printed.splitlines() if line.startswith("karate")] == ["SciPy"]
