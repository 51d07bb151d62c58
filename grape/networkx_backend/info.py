"""What NetworkX reads when it is imported. Nothing heavy may be imported here."""

from typing import Any

FUNCTIONS = (
    "betweenness_centrality",
    "clustering",
    "connected_components",
    "core_number",
    "number_connected_components",
    "number_weakly_connected_components",
    "pagerank",
    "single_source_dijkstra_path_length",
    "single_source_shortest_path_length",
    "triangles",
    "weakly_connected_components",
)


def info() -> dict[str, Any]:
    return {
        "backend_name": "grape",
        "project": "GRAPE for Python",
        "package": "grape-pie",
        "short_summary": "Parallel graph algorithms over MPI, compiled with Numba.",
        "functions": {name: {} for name in FUNCTIONS},
        "default_config": {"ranks": 1},
    }
