"""NetworkX's communities, by `louvain` and `leiden`, with its exceptions and return types."""

from typing import Any

from grape.frontends.networkx_backend.graph import Graph, Node

DEFAULT_THRESHOLD = 1e-7


def louvain_communities(G: Graph, weight: Any, resolution: float, threshold: float, seed: Any) -> list[set[Node]]:
    if threshold > DEFAULT_THRESHOLD:
        raise NotImplementedError("stopping early at a threshold is not supported")
    return _communities(G, "louvain", weight, resolution, seed)


def leiden_communities(G: Graph, weight: Any, resolution: float, seed: Any) -> list[set[Node]]:
    return _communities(G, "leiden", weight, resolution, seed)


def _communities(G: Graph, algorithm: str, weight: Any, resolution: float, seed: Any) -> list[set[Node]]:
    """NetworkX has turned `seed` into a generator of random numbers."""
    G.decline_if_directed()
    if resolution < 0:
        raise NotImplementedError("a negative resolution is not supported")
    if not G.nonnegative_weights(weight).any() and len(G.ends[0]):  # before the seed is drawn from
        raise NotImplementedError("weights that are all zero are not supported")
    return G.groups(G.run(algorithm, weight, resolution=resolution, seed=seed.randrange(2**31))["community"])
