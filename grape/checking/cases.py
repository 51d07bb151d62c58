"""Small random graphs with a partition, and smaller versions of one."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import networkx as nx

from grape.options import BALANCES


@dataclass(frozen=True)
class Case:
    graph: Any  # a NetworkX graph on integers
    vertices: dict[str, int | list[int]] = field(default_factory=dict)  # for the parameters that name vertices
    fragments: int = 1
    owner: dict[int, int] = field(default_factory=dict)  # for an algorithm
    balance: str = "edges"  # for a partitioner

    @property
    def assignment(self) -> list[int]:
        """Each vertex's fragment, in the order of the ids."""
        return [self.owner[v] for v in sorted(self.graph)]

    def __hash__(self) -> int:
        return hash(self.graph)  # NetworkX compares and hashes graphs by identity

    def without_partition(self) -> "Case":
        return Case(self.graph, self.vertices)

    def smaller(self) -> Iterator["Case"]:
        """The cases that have one fragment, named vertex, vertex or edge less."""
        if self.fragments > 2:
            for gone in range(1, self.fragments):
                owner = {v: f - 1 if f >= gone else f for v, f in self.owner.items()}
                yield replace(self, owner=owner, fragments=self.fragments - 1)
        named: set[int] = set()
        for name, value in self.vertices.items():
            listed = value if isinstance(value, list) else [value]
            named.update(listed)
            if len(listed) > 1:
                for gone in listed:
                    yield replace(self, vertices=self.vertices | {name: [v for v in listed if v != gone]})
        if len(self.graph) > 1:
            for vertex in sorted(set(self.graph) - named, reverse=True):
                graph = self.graph.copy()
                graph.remove_node(vertex)
                yield replace(self, graph=graph)
        for edge in self.graph.edges:
            graph = self.graph.copy()
            graph.remove_edge(*edge)
            yield replace(self, graph=graph)


def random_graph(generator: random.Random, size: int, directed: bool, columns: tuple[str, ...]) -> Any:
    seed = generator.getrandbits(32)
    shapes: list[Callable[[], Any]] = [
        lambda: nx.gnm_random_graph(size, size, seed),
        lambda: nx.gnm_random_graph(size, 2 * size, seed),
        lambda: nx.gnm_random_graph(size, 4 * size, seed),
        lambda: nx.path_graph(size),
        lambda: nx.grid_2d_graph(max(size // 4, 1), min(size, 4)),
        lambda: nx.random_labeled_tree(size, seed=seed),
    ]
    shape = generator.choice(shapes)()
    ids = dict(zip(shape, generator.sample(range(1, 3 * size + 1), len(shape)), strict=True))
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from((v, {"label": generator.randrange(2)}) for v in sorted(ids.values()))
    pairs = [(ids[u], ids[v]) for u, v in shape.edges]
    if directed:
        pairs = [arc for u, v in pairs for arc in generator.choice([[(u, v)], [(v, u)], [(u, v), (v, u)]])]
    pairs += [(v, v) for v in graph if generator.random() < 0.03]
    graph.add_edges_from((u, v, {name: generator.randint(1, 9) for name in ("weight", *columns)}) for u, v in pairs)
    return graph


def with_partitions(case: Case, generator: random.Random) -> Iterator[Case]:
    """For an algorithm: in runs of ids, along a search, scattered, and with every vertex alone."""
    graph = case.graph
    for order, count in ((sorted(graph), 2), (list(nx.dfs_preorder_nodes(graph.to_undirected())), 3)):
        yield replace(case, fragments=count, owner={v: at * count // len(order) for at, v in enumerate(order)})
    for count in (2, 5):
        yield replace(case, fragments=count, owner={v: generator.randrange(count) for v in graph})
    if len(graph) <= 8:
        yield replace(case, fragments=len(graph) + 1, owner={v: at for at, v in enumerate(graph)})


def with_counts(case: Case, generator: random.Random) -> Iterator[Case]:
    """For a partitioner: few fragments, and perhaps more than there are vertices."""
    for count in (2, generator.randint(3, 9)):
        yield replace(case, fragments=count, balance=generator.choice(BALANCES))


def as_it_is(case: Case, generator: random.Random) -> Iterator[Case]:
    """For a reducer, which sees no fragments."""
    yield case
