"""NetworkX's shortest paths and reachability, with its exceptions and return types."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from numbers import Real
from typing import Any

import networkx as nx
import numpy as np

from grape.arrays import Array
from grape.frontends.networkx_backend.graph import Graph, Node
from grape.frontends.networkx_backend.ordering import dijkstra_order

Lengths = dict[Node, Any]
Paths = dict[Node, list[Node]]
Read = Callable[..., Any]  # `Search.lengths`, `Search.paths` or `Search.both`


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

    def lengths(self, target: Node = None) -> Any:
        """To each node that is reached, or just to `target`."""
        if target is not None:
            return self.length_to(target)
        reached = self._nearest_first()
        found = {self._G.nodes[source]: 0 for source in self._sources}
        found.update(zip(self._G.nodes_at(reached), self.length[reached].astype(self._type).tolist(), strict=True))
        return found

    def paths(self, target: Node = None) -> Any:
        """As `lengths`. Each follows the edges, so with `reverse` it ends at a source."""
        if target is not None:
            return self.route_to(target)[1]
        nodes, reached = self._G.nodes, self._nearest_first().tolist()
        predecessor = self._tree[1].tolist()
        found = {source: [nodes[source]] for source in self._sources}
        for number in reached:
            found[number] = [*found[predecessor[number]], nodes[number]]
        return {nodes[number]: path[::-1] if self._reverse else path for number, path in found.items()}

    def both(self, target: Node = None) -> tuple[Any, Any]:
        return (self.lengths(), self.paths()) if target is None else self.route_to(target)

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


def _from_sources(read: Read, G: Graph, sources: Any, target: Node = None, cutoff: Any = None, *, weight: Any) -> Any:
    return read(Search(G, list(sources), weight, cutoff=_limit(cutoff)), target)


def _from_source(read: Read, G: Graph, source: Node, target: Node = None, cutoff: Any = None, *, weight: Any) -> Any:
    return _from_sources(read, G, [source], target, cutoff, weight=weight)


def _from_each_node(read: Read, G: Graph, cutoff: Any, weight: Any) -> Iterator[tuple[Node, Any]]:
    limit = _limit(cutoff)
    G.nonnegative_weights(weight)  # it is too late to decline once the caller iterates
    return ((node, read(Search(G, [node], weight, cutoff=limit))) for node in G.nodes)


def _between_any(read: Read, G: Graph, source: Node, target: Node, weight: Any, method: str) -> Any:
    """An end that is None stands for all nodes."""
    if method not in ("dijkstra", "bellman-ford"):
        raise ValueError(f"method not supported: {method}")
    if source is None and target is None:
        return _from_each_node(read, G, None, weight)
    if source is None:
        return read(Search(G, [target], weight, reverse=True))
    # NetworkX searches from both ends in these cases, and only then refuses a target that is no node.
    if target is not None and (weight is None or (read is Search.paths and method == "dijkstra")):
        _require_both_ends(G, source, target)
    return read(Search(G, [source], weight), target)


shortest_path_length = partial(_between_any, Search.lengths)
shortest_path = partial(_between_any, Search.paths)
single_source_dijkstra_path_length = partial(_from_source, Search.lengths)
single_source_dijkstra_path = dijkstra_path = partial(_from_source, Search.paths)
single_source_dijkstra = partial(_from_source, Search.both)
multi_source_dijkstra_path_length = partial(_from_sources, Search.lengths)
multi_source_dijkstra_path = partial(_from_sources, Search.paths)
multi_source_dijkstra = partial(_from_sources, Search.both)
all_pairs_dijkstra_path_length = partial(_from_each_node, Search.lengths)
all_pairs_dijkstra_path = partial(_from_each_node, Search.paths)
all_pairs_dijkstra = partial(_from_each_node, Search.both)


def dijkstra_path_length(G: Graph, source: Node, target: Node, weight: Any) -> Any:
    return Search(G, [source], weight).length_to(target)


def bidirectional_dijkstra(G: Graph, source: Node, target: Node, weight: Any) -> tuple[Any, list[Node]]:
    _require_both_ends(G, source, target)
    return Search(G, [source], weight).route_to(target)


# Negative weights are declined, and without them Bellman and Ford's answers are Dijkstra's.
bellman_ford_path_length = dijkstra_path_length
bellman_ford_path = single_source_bellman_ford_path = dijkstra_path
single_source_bellman_ford_path_length = single_source_dijkstra_path_length
single_source_bellman_ford = single_source_dijkstra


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


def single_source_shortest_path_length(G: Graph, source: Node, cutoff: Any) -> Lengths:
    return Search(G, [source], cutoff=_levels(cutoff)).lengths()


def single_source_shortest_path(G: Graph, source: Node, cutoff: Any) -> Paths:
    return Search(G, [source], cutoff=_levels(cutoff)).paths()


def single_target_shortest_path_length(G: Graph, target: Node, cutoff: Any) -> Lengths:
    _require(G, target, message="Target {} is not in G")
    return Search(G, [target], reverse=True, cutoff=_levels(cutoff)).lengths()


def single_target_shortest_path(G: Graph, target: Node, cutoff: Any) -> Paths:
    _require(G, target, message="Target {} not in G")
    return Search(G, [target], reverse=True, cutoff=_levels(cutoff)).paths()


def bidirectional_shortest_path(G: Graph, source: Node, target: Node) -> list[Node]:
    return bidirectional_dijkstra(G, source, target, None)[1]


def all_pairs_shortest_path_length(G: Graph, cutoff: Any) -> Iterator[tuple[Node, Lengths]]:
    return all_pairs_dijkstra_path_length(G, _levels(cutoff), None)


def all_pairs_shortest_path(G: Graph, cutoff: Any) -> Iterator[tuple[Node, Paths]]:
    return all_pairs_dijkstra_path(G, _levels(cutoff), None)


def shortest_simple_paths(G: Graph, source: Node, target: Node, weight: Any) -> Iterator[list[Node]]:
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


def _reachable(G: Graph, source: Node, reverse: bool) -> set[Node]:
    _require(G, source, error=nx.NetworkXError)
    return set(G.nodes_at(np.flatnonzero(Search(G, [source], reverse=reverse).is_reached))) - {source}


def _require(
    G: Graph, *nodes: Node, error: type[Exception] = nx.NodeNotFound, message: str = "The node {} is not in the graph."
) -> None:
    """Where NetworkX's own tests pin the `message`, the caller gives that."""
    for node in nodes:
        if node not in G:
            raise error(message.format(node))


def _require_both_ends(G: Graph, source: Node, target: Node) -> None:
    _require(G, source, message="Source {} is not in G")
    _require(G, target, message="Target {} is not in G")


def _limit(cutoff: Any) -> float:
    if cutoff is None:
        return math.inf
    if not isinstance(cutoff, Real) or math.isnan(cutoff):
        raise NotImplementedError("the cutoff must be a real number")
    return float(cutoff)


def _levels(cutoff: Any) -> float:
    """NetworkX's breadth-first search starts another level while the last is below the cutoff."""
    return float(np.ceil(_limit(cutoff)))
