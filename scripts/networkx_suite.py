#!/usr/bin/env python3
"""Run NetworkX's own tests of the functions that the backend has, through it, and count the calls that it answers.

Arguments are passed on to pytest. Without any, the run also fails if a function was never answered.
"""

import os
import sys
import tempfile
from collections import Counter
from typing import Any

import pytest

# NetworkX reads these when it is imported. A call that the backend declines goes on to NetworkX's own code.
os.environ.update(NETWORKX_TEST_BACKEND="grape", NETWORKX_FALLBACK_TO_NX="True")

from grape.frontends.networkx_backend import interface
from grape.frontends.networkx_backend.info import FUNCTIONS

SUITES = [
    "centrality.tests.test_betweenness_centrality",
    "centrality.tests.test_closeness_centrality",
    "centrality.tests.test_degree_centrality",
    "centrality.tests.test_eigenvector_centrality",
    "centrality.tests.test_harmonic_centrality",
    "centrality.tests.test_katz_centrality",
    "coloring.tests.test_coloring",
    "community.tests.test_leiden",
    "community.tests.test_louvain",
    "components.tests.test_attracting",
    "components.tests.test_biconnected",
    "components.tests.test_connected",
    "components.tests.test_strongly_connected",
    "components.tests.test_weakly_connected",
    "link_analysis.tests.test_hits",
    "link_analysis.tests.test_pagerank",
    "shortest_paths.tests.test_generic",
    "shortest_paths.tests.test_unweighted",
    "shortest_paths.tests.test_weighted",
    "tests.test_bridges",
    "tests.test_cluster",
    "tests.test_core",
    "tests.test_cycles",
    "tests.test_dag",
    "tests.test_link_prediction",
    "tests.test_simple_paths",
    "traversal.tests.test_bfs",
    "tree.tests.test_mst",
    "tree.tests.test_recognition",
]
# These pin the very partition that NetworkX's own order of moves gives for one seed.
PINNED_LOUVAIN = {
    "test_karate_club_partition",
    "test_multigraph",
    "test_none_weight_param",
    "test_undirected_selfloops",
}
# These pin which of equally long paths comes first. The last two build a basis of cycles from such paths.
PINNED_TIES = {
    "test_shortest_simple_paths",
    "test_shortest_simple_paths_directed_with_weight_function",
    "test_weighted_diamond",
    "test_gh6787_and_edge_attribute_names",
}


class ExpectedFailures:
    def pytest_itemcollected(self, item: Any) -> None:
        if item.name in PINNED_TIES:
            item.add_marker(pytest.mark.xfail(reason="equally long paths come in another order", raises=AssertionError))
        if item.name == "test_topological_sort6":
            item.add_marker(pytest.mark.xfail(reason="the order is that of the graph at the call, whatever changes"))
        if item.path.stem == "test_louvain" and item.name in PINNED_LOUVAIN:
            item.add_marker(pytest.mark.xfail(reason="a seed gives other communities", raises=AssertionError))


def main() -> int:
    answered, call = Counter[str](), interface.call

    def counted(name: str, *arguments: Any, **keywords: Any) -> Any:
        value = call(name, *arguments, **keywords)
        answered[name] += 1
        return value

    interface.call = counted
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        modules = [f"networkx.algorithms.{suite}" for suite in SUITES]
        status = pytest.main(
            ["-q", "--disable-warnings", "-p", "no:cacheprovider", *sys.argv[1:], "--pyargs", *modules],
            plugins=[ExpectedFailures()],
        )
    never = [name for name in FUNCTIONS if not answered[name]]
    print(f"The backend answered {answered.total()} calls of {len(answered)} functions. Never answered: {never}")
    return status or bool(never and not sys.argv[1:])


if __name__ == "__main__":
    sys.exit(main())
