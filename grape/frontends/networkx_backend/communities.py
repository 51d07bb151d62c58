"""NetworkX's communities, by `louvain` and `leiden`, with its signatures, exceptions and return types."""

from typing import Any

from grape.frontends.networkx_backend.declining import decline_if_directed, decline_if_given
from grape.frontends.networkx_backend.graph import Graph, Node

DEFAULT_THRESHOLD = 1e-7


def louvain_communities(
    G: Graph,
    weight: Any = "weight",
    resolution: float = 1,
    threshold: float = DEFAULT_THRESHOLD,
    max_level: None = None,
    seed: Any = None,
) -> list[set[Node]]:
    if threshold > DEFAULT_THRESHOLD:
        raise NotImplementedError("stopping early at a threshold is not supported")
    return _communities(G, "louvain", weight, resolution, max_level, seed)


def leiden_communities(
    G: Graph, weight: Any = "weight", resolution: float = 1, max_level: None = None, seed: Any = None
) -> list[set[Node]]:
    return _communities(G, "leiden", weight, resolution, max_level, seed)


def _communities(
    G: Graph, algorithm: str, weight: Any, resolution: float, max_level: None, seed: Any
) -> list[set[Node]]:
    """NetworkX has turned `seed` into a generator of random numbers."""
    decline_if_directed(G)
    decline_if_given(max_level=max_level)
    if resolution < 0:
        raise NotImplementedError("a negative resolution is not supported")
    if not len(G):
        return []
    if not G.nonnegative_weights(weight).any() and len(G.ends[0]):  # before the seed is drawn from
        raise NotImplementedError("weights that are all zero are not supported")
    return G.groups(G.run(algorithm, weight, resolution=resolution, seed=seed.randrange(2**31))["community"])
