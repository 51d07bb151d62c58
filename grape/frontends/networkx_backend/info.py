"""What NetworkX reads when it is imported. Nothing heavy may be imported here."""

from typing import Any, NamedTuple

# The fewest nodes for which a call repays loading the kernels and converting the graph, by what NetworkX would do.
ONE_PASS = 200_000
MANY_PASSES = 20_000
A_PASS_FOR_EACH_NODE = 2_000
NEVER = None  # NetworkX is faster on any graph, or would choose another of several equally good answers


class Function(NamedTuple):
    module: str
    fewest_nodes: int | None


_OFFERED = {
    Function("paths", ONE_PASS): """
        ancestors descendants has_path shortest_path shortest_path_length
        bidirectional_shortest_path single_source_shortest_path single_source_shortest_path_length
        single_target_shortest_path single_target_shortest_path_length
        bidirectional_dijkstra dijkstra_path dijkstra_path_length
        single_source_dijkstra single_source_dijkstra_path single_source_dijkstra_path_length
        multi_source_dijkstra multi_source_dijkstra_path multi_source_dijkstra_path_length
    """,
    Function("paths", NEVER): """
        descendants_at_distance bellman_ford_path bellman_ford_path_length
        single_source_bellman_ford single_source_bellman_ford_path single_source_bellman_ford_path_length
        shortest_simple_paths
    """,
    Function("paths", MANY_PASSES): """
        all_pairs_shortest_path all_pairs_shortest_path_length
        all_pairs_dijkstra all_pairs_dijkstra_path all_pairs_dijkstra_path_length
    """,
    Function("components", ONE_PASS): """
        connected_components is_connected node_connected_component number_connected_components
        weakly_connected_components is_weakly_connected number_weakly_connected_components is_forest is_tree
        strongly_connected_components is_strongly_connected number_strongly_connected_components
        attracting_components is_attracting_component number_attracting_components is_directed_acyclic_graph
    """,
    Function("structure", ONE_PASS): "bridges has_bridges is_biconnected dag_longest_path_length",
    Function("structure", NEVER): "articulation_points simple_cycles topological_generations topological_sort",
    Function("cohesion", ONE_PASS): "core_number greedy_color k_core k_corona k_crust k_shell",
    Function("cohesion", MANY_PASSES): "average_clustering clustering k_truss transitivity triangles",
    Function("centrality", NEVER): "degree_centrality in_degree_centrality out_degree_centrality",
    Function("centrality", ONE_PASS): "pagerank",
    Function("centrality", MANY_PASSES): "eigenvector_centrality hits katz_centrality",
    Function("centrality", A_PASS_FOR_EACH_NODE): """
        betweenness_centrality closeness_centrality edge_betweenness_centrality harmonic_centrality
    """,
    Function("trees", ONE_PASS): """
        maximum_spanning_edges maximum_spanning_tree minimum_spanning_edges minimum_spanning_tree
    """,
    Function("communities", NEVER): "leiden_communities louvain_communities",
    Function("similarity", NEVER): "adamic_adar_index jaccard_coefficient",
}
FUNCTIONS = {name: function for function, names in _OFFERED.items() for name in names.split()}


def info() -> dict[str, Any]:
    return {
        "backend_name": "grape",
        "project": "GRAPE for Python",
        "package": "grape-pie",
        "short_summary": "Parallel graph algorithms over MPI, compiled with Numba.",
        "functions": {name: {} for name in FUNCTIONS},
        "default_config": {"ranks": 1},
    }
