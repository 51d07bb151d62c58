"""NetworkX's shortest paths and reachability, with its signatures, exceptions and return types."""

import math
from collections.abc import Iterator
from functools import cached_property
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np

from grape.arrays import Array
from grape.frontends.networkx_backend.graph import Graph, Node
from grape.frontends.networkx_backend.ordering import dijkstra_order

Lengths = dict[Node, Any]
Paths = dict[Node, list[Node]]


class Search:
    """One search from some sources: the length to each node, and the way there that NetworkX would take.

    `weight` names the edge attribute, and None counts hops. With `reverse` it goes against the edges.
    """

    def __init__(
        self, G: Graph, sources: list[Node], weight: Any = None, reverse: bool = False, cutoff: float = math.inf
    ) -> None:
        if not sources:
            raise ValueError("sources must not be empty")
        _require(G, *sources)
        self._G, self._sources = G, list(dict.fromkeys(G.numbers_of(sources)))
        self._type = np.dtype(np.int64) if weight is None else G.weights(weight).dtype
        algorithm, column = ("sssp", "distance") if G.is_weighted(weight) else ("bfs", "hops")
        self._weight, self._reverse = weight if G.is_weighted(weight) else None, reverse
        found = G.run(algorithm, weight, reverse, sources=self._sources, cutoff=max(cutoff, 0))
        self.length: Array = found[column].astype(np.float64)
        self.is_reached: Array = np.isfinite(self.length) & (self.length <= cutoff)

    def lengths(self) -> Lengths:
        reached = self._nearest_first()
        found = {self._G.nodes[source]: 0 for source in self._sources}
        found.update(zip(self._G.nodes_at(reached), self.length[reached].astype(self._type).tolist(), strict=True))
        return found

    def paths(self) -> Paths:
        nodes, reached = self._G.nodes, self._nearest_first().tolist()
        predecessor = self._tree[1].tolist()
        found = {source: [nodes[source]] for source in self._sources}
        for number in reached:
            found[number] = [*found[predecessor[number]], nodes[number]]
        return {nodes[number]: path for number, path in found.items()}

    def length_to(self, target: Node) -> Any:
        number = self._G.numbers[target] if target in self._G else None
        if number in self._sources:
            return 0
        if number is None or not self.is_reached[number]:
            raise nx.NetworkXNoPath(f"No path to {target}.")
        return self.length[number].astype(self._type).item()

    def route_to(self, target: Node) -> tuple[Any, list[Node]]:
        """The length and the path."""
        length, sources = self.length_to(target), set(self._sources)
        backwards = [self._G.numbers[target]]
        while backwards[-1] not in sources:
            backwards.append(self._tree[1][backwards[-1]])
        return length, [self._G.nodes[number] for number in reversed(backwards)]

    def _nearest_first(self) -> Array:
        """The nodes within the cutoff, but for the sources."""
        reached = self._tree[0][len(self._sources) :]
        return reached[self.is_reached[reached]]

    @cached_property
    def _tree(self) -> tuple[Array, Array]:
        """The reached nodes in NetworkX's order, and each node's predecessor."""
        G, levels = self._G, np.unique(self.length, return_inverse=True)[1]
        weights = np.empty(0) if self._weight is None else G.row_weights(self._weight, self._reverse)
        return dijkstra_order(*G.rows(self._reverse), weights, self.length, levels, np.array(self._sources))


def shortest_path(
    G: Graph, source: Node = None, target: Node = None, weight: Any = None, method: str = "dijkstra"
) -> Any:
    _check_method(method)
    if source is None and target is None:
        return all_pairs_dijkstra_path(G, weight=weight)
    if source is None:
        return _reversed(Search(G, [target], weight, reverse=True).paths())
    if target is None:
        return single_source_dijkstra_path(G, source, weight=weight)
    if weight is not None and method == "bellman-ford":
        return bellman_ford_path(G, source, target, weight)
    return bidirectional_dijkstra(G, source, target, weight)[1]


def shortest_path_length(
    G: Graph, source: Node = None, target: Node = None, weight: Any = None, method: str = "dijkstra"
) -> Any:
    _check_method(method)
    if source is None and target is None:
        return all_pairs_dijkstra_path_length(G, weight=weight)
    if source is None:
        return Search(G, [target], weight, reverse=True).lengths()
    if target is None:
        return Search(G, [source], weight).lengths()
    if weight is None:
        _require(G, target)
    return dijkstra_path_length(G, source, target, weight)


def has_path(G: Graph, source: Node, target: Node) -> bool:
    _require(G, source, target)
    return bool(Search(G, [source]).is_reached[G.numbers[target]])


def descendants(G: Graph, source: Node) -> set[Node]:
    return _reachable(G, source, reverse=False)


def ancestors(G: Graph, source: Node) -> set[Node]:
    return _reachable(G, source, reverse=True)


def descendants_at_distance(G: Graph, source: Node, distance: int) -> set[Node]:
    _require(G, source, error=nx.NetworkXError)
    search = Search(G, [source])
    return set(G.nodes_at(np.flatnonzero(search.is_reached & (search.length == distance))))


def single_source_shortest_path_length(G: Graph, source: Node, cutoff: Any = None) -> Lengths:
    return Search(G, [source], cutoff=_levels(cutoff)).lengths()


def single_source_shortest_path(G: Graph, source: Node, cutoff: Any = None) -> Paths:
    return Search(G, [source], cutoff=_levels(cutoff)).paths()


def single_target_shortest_path_length(G: Graph, target: Node, cutoff: Any = None) -> Lengths:
    _require(G, target, message="Target {} is not in G")
    return Search(G, [target], reverse=True, cutoff=_levels(cutoff)).lengths()


def single_target_shortest_path(G: Graph, target: Node, cutoff: Any = None) -> Paths:
    _require(G, target, message="Target {} not in G")
    return _reversed(Search(G, [target], reverse=True, cutoff=_levels(cutoff)).paths())


def bidirectional_shortest_path(G: Graph, source: Node, target: Node) -> list[Node]:
    return bidirectional_dijkstra(G, source, target, None)[1]


def all_pairs_shortest_path_length(G: Graph, cutoff: Any = None) -> Iterator[tuple[Node, Lengths]]:
    return all_pairs_dijkstra_path_length(G, _levels(cutoff), None)


def all_pairs_shortest_path(G: Graph, cutoff: Any = None) -> Iterator[tuple[Node, Paths]]:
    return all_pairs_dijkstra_path(G, _levels(cutoff), None)


def dijkstra_path_length(G: Graph, source: Node, target: Node, weight: Any = "weight") -> Any:
    return Search(G, [source], weight).length_to(target)


def dijkstra_path(G: Graph, source: Node, target: Node, weight: Any = "weight") -> list[Node]:
    return Search(G, [source], weight).route_to(target)[1]


def bidirectional_dijkstra(G: Graph, source: Node, target: Node, weight: Any = "weight") -> tuple[Any, list[Node]]:
    _require(G, source, message="Source {} is not in G")
    _require(G, target, message="Target {} is not in G")
    return Search(G, [source], weight).route_to(target)


def single_source_dijkstra_path_length(G: Graph, source: Node, cutoff: Any = None, weight: Any = "weight") -> Lengths:
    return Search(G, [source], weight, cutoff=_limit(cutoff)).lengths()


def single_source_dijkstra_path(G: Graph, source: Node, cutoff: Any = None, weight: Any = "weight") -> Paths:
    return Search(G, [source], weight, cutoff=_limit(cutoff)).paths()


def single_source_dijkstra(
    G: Graph, source: Node, target: Node = None, cutoff: Any = None, weight: Any = "weight"
) -> tuple[Any, Any]:
    return multi_source_dijkstra(G, [source], target, cutoff, weight)


def multi_source_dijkstra_path_length(G: Graph, sources: Any, cutoff: Any = None, weight: Any = "weight") -> Lengths:
    return Search(G, list(sources), weight, cutoff=_limit(cutoff)).lengths()


def multi_source_dijkstra_path(G: Graph, sources: Any, cutoff: Any = None, weight: Any = "weight") -> Paths:
    return Search(G, list(sources), weight, cutoff=_limit(cutoff)).paths()


def multi_source_dijkstra(
    G: Graph, sources: Any, target: Node = None, cutoff: Any = None, weight: Any = "weight"
) -> tuple[Any, Any]:
    search = Search(G, list(sources), weight, cutoff=_limit(cutoff))
    return (search.lengths(), search.paths()) if target is None else search.route_to(target)


def all_pairs_dijkstra_path_length(
    G: Graph, cutoff: Any = None, weight: Any = "weight"
) -> Iterator[tuple[Node, Lengths]]:
    return ((node, search.lengths()) for node, search in _from_each_node(G, weight, _limit(cutoff)))


def all_pairs_dijkstra_path(G: Graph, cutoff: Any = None, weight: Any = "weight") -> Iterator[tuple[Node, Paths]]:
    return ((node, search.paths()) for node, search in _from_each_node(G, weight, _limit(cutoff)))


def all_pairs_dijkstra(G: Graph, cutoff: Any = None, weight: Any = "weight") -> Iterator[tuple[Node, Any]]:
    searches = _from_each_node(G, weight, _limit(cutoff))
    return ((node, (search.lengths(), search.paths())) for node, search in searches)


def shortest_simple_paths(G: Graph, source: Node, target: Node, weight: Any = None) -> Iterator[list[Node]]:
    """Equally long paths may come in another order than NetworkX's."""
    G.nonnegative_weights(weight)  # it is too late to decline once the caller iterates

    def paths() -> Iterator[list[Node]]:
        _require(G, source, message="source node {} not in graph")
        _require(G, target, message="target node {} not in graph")
        ends, given = {"source": G.numbers[source], "target": G.numbers[target]}, set[tuple[int, ...]]()
        while True:  # each run asks for four times as many
            k = max(4 * len(given), 1)
            steps = G.run("route", weight, False, k=k, **ends)
            routes = list(map(tuple, np.split(steps["vertex"], np.flatnonzero(steps["step"] == 0))[1:]))
            if not routes:
                raise nx.NetworkXNoPath(f"No path between {source} and {target}.")
            yield from (G.nodes_at(np.array(route)) for route in routes if route not in given)
            if len(routes) < k:
                return
            given.update(routes)

    return paths()


# Negative weights are declined, and without them Bellman and Ford's answers are Dijkstra's.
bellman_ford_path = dijkstra_path
bellman_ford_path_length = dijkstra_path_length


def single_source_bellman_ford_path_length(G: Graph, source: Node, weight: Any = "weight") -> Lengths:
    return single_source_dijkstra_path_length(G, source, weight=weight)


def single_source_bellman_ford_path(G: Graph, source: Node, weight: Any = "weight") -> Paths:
    return single_source_dijkstra_path(G, source, weight=weight)


def single_source_bellman_ford(G: Graph, source: Node, target: Node = None, weight: Any = "weight") -> tuple[Any, Any]:
    return single_source_dijkstra(G, source, target, weight=weight)


def _from_each_node(G: Graph, weight: Any, cutoff: float) -> Iterator[tuple[Node, Search]]:
    G.nonnegative_weights(weight)  # it is too late to decline once the caller iterates
    return ((node, Search(G, [node], weight, cutoff=cutoff)) for node in G.nodes)


def _reachable(G: Graph, source: Node, reverse: bool) -> set[Node]:
    _require(G, source, error=nx.NetworkXError)
    return set(G.nodes_at(np.flatnonzero(Search(G, [source], reverse=reverse).is_reached))) - {source}


def _reversed(paths: Paths) -> Paths:
    return {node: path[::-1] for node, path in paths.items()}


def _require(
    G: Graph, *nodes: Node, error: type[Exception] = nx.NodeNotFound, message: str = "The node {} is not in the graph."
) -> None:
    """Where NetworkX's own tests pin the `message`, the caller gives that."""
    for node in nodes:
        if node not in G:
            raise error(message.format(node))


def _check_method(method: str) -> None:
    if method not in ("dijkstra", "bellman-ford"):
        raise ValueError(f"method not supported: {method}")


def _limit(cutoff: Any) -> float:
    if cutoff is None:
        return math.inf
    if not isinstance(cutoff, Real) or math.isnan(cutoff):
        raise NotImplementedError("the cutoff must be a real number")
    return float(cutoff)


def _levels(cutoff: Any) -> float:
    """NetworkX's breadth-first search starts another level while the last is below the cutoff."""
    return float(np.ceil(_limit(cutoff)))
