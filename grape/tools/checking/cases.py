"""Small random graphs with a partition, and smaller versions of one."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import networkx as nx

from grape.options import BALANCES

BATCHES, LARGEST_BATCH = 3, 4  # of updates, for an algorithm that repairs its answer


class Update(NamedTuple):
    source: int
    target: int
    weight: int | None  # None removes the edge


@dataclass(frozen=True)
class Case:
    graph: Any  # of NetworkX, with its nodes in the order of the ids. Only an author's own has a name
    chosen: dict[str, Any] = field(default_factory=dict)  # for the parameters that name vertices or a pattern
    fragments: int = 1
    owner: dict[Any, int] = field(default_factory=dict)  # for an algorithm
    balance: str = "edges"  # for a partitioner
    batches: tuple[tuple[Update, ...], ...] = ()

    @property
    def assignment(self) -> list[int]:
        """Each vertex's fragment, in the order of the ids."""
        return [self.owner[v] for v in self.graph]

    def __hash__(self) -> int:
        return hash(self.graph)  # NetworkX compares and hashes graphs by identity

    def smaller(self) -> Iterator["Case"]:
        """The cases that have one batch, update, fragment or named vertex less, or fewer vertices or edges."""
        for at, batch in enumerate(self.batches):
            earlier, later = self.batches[:at], self.batches[at + 1 :]
            yield replace(self, batches=earlier + later)
            for gone in range(len(batch) if len(batch) > 1 else 0):
                yield replace(self, batches=(*earlier, batch[:gone] + batch[gone + 1 :], *later))
        if self.fragments > 2:
            for gone in range(1, self.fragments):
                owner = {v: f - 1 if f >= gone else f for v, f in self.owner.items()}
                yield replace(self, owner=owner, fragments=self.fragments - 1)
        named = []
        for name, value in self.chosen.items():
            listed = value if isinstance(value, list) else [value]
            named += listed
            if len(listed) > 1:
                for gone in listed:
                    yield replace(self, chosen=self.chosen | {name: [v for v in listed if v != gone]})
        for vertices in _ever_shorter_runs([v for v in self.graph if v not in named][::-1]):
            if len(vertices) < len(self.graph):
                graph = self.graph.copy()
                graph.remove_nodes_from(vertices)
                yield replace(self, graph=graph)
        for edges in _ever_shorter_runs(list(self.graph.edges)):
            graph = self.graph.copy()
            graph.remove_edges_from(edges)
            yield replace(self, graph=graph)


def _ever_shorter_runs(items: list[Any]) -> Iterator[list[Any]]:
    """The halves of the list, then its quarters, and so on down to single items."""
    for power in reversed(range(max(len(items).bit_length() - 1, 1))):
        for start in range(0, len(items), 2**power):
            yield items[start : start + 2**power]


def random_graph(generator: random.Random, size: int, directed: bool, acyclic: bool, columns: tuple[str, ...]) -> Any:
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
    graph = nx.DiGraph() if directed or acyclic else nx.Graph()
    graph.add_nodes_from((v, {"label": generator.randrange(2)}) for v in sorted(ids.values()))
    pairs = [(ids[u], ids[v]) for u, v in shape.edges]  # each from the earlier of the shape's vertices to the later
    if not acyclic:
        if directed:
            pairs = [arc for u, v in pairs for arc in generator.choice([[(u, v)], [(v, u)], [(u, v), (v, u)]])]
        pairs += [(v, v) for v in graph if generator.random() < 0.03]
    graph.add_edges_from((u, v, {name: generator.randint(1, 9) for name in ("weight", *columns)}) for u, v in pairs)
    return graph


def random_pattern(generator: random.Random, graph: Any) -> Any:
    """A small connected graph with the graph's kind of edges, and perhaps with its labels."""
    shape = generator.choice([nx.path_graph, nx.cycle_graph])
    pattern = shape(generator.randint(2, 4), nx.DiGraph if graph.is_directed() else nx.Graph)
    if (labels := list(nx.get_node_attributes(graph, "label").values())) and generator.random() < 0.5:
        nx.set_node_attributes(pattern, {p: generator.choice(labels) for p in pattern}, "label")
    return pattern


def random_batches(graph: Any, acyclic: bool, generator: random.Random) -> tuple[tuple[Update, ...], ...]:
    """Removals, new edges and new weights, some of them zero, and new ids before and among the others."""
    graph, batches = graph.copy(), []
    for _ in range(BATCHES):
        batch = []
        for _ in range(generator.randint(1, LARGEST_BATCH)):
            edges, vertices = sorted(graph.edges), [*sorted(graph), generator.randint(-2, 3 * len(graph))]
            if edges and generator.random() < 0.5:
                source, target = generator.choice(edges)
                update = Update(source, target, generator.choice([None, None, generator.randint(1, 9)]))
            else:
                update = Update(generator.choice(vertices), generator.choice(vertices), generator.randint(0, 9))
            changed = graph.copy()
            _apply(update, changed)
            if not acyclic or nx.is_directed_acyclic_graph(changed):
                graph = changed
                batch.append(update)
        batches += [tuple(batch)] if batch else []
    return tuple(batches)


def graphs_after(case: Case) -> Iterator[Any]:
    """The graph after each batch. A removal of an edge that is not there, as shrinking may leave, is passed over."""
    graph = case.graph
    for batch in case.batches:
        graph = graph.copy()
        for update in batch:
            _apply(update, graph)
        yield graph


def _apply(update: Update, graph: Any) -> None:
    if update.weight is None:
        graph.remove_edges_from([update[:2]])
    else:
        graph.add_edge(update.source, update.target, weight=update.weight)


def with_partitions(case: Case, generator: random.Random) -> Iterator[Case]:
    """For an algorithm: in runs of ids, along a search, scattered, and with every vertex alone."""
    graph = case.graph
    for order, count in ((list(graph), 2), (list(nx.dfs_preorder_nodes(graph.to_undirected())), 3)):
        yield replace(case, fragments=count, owner={v: at * count // len(order) for at, v in enumerate(order)})
    for count in (2, 5):
        yield replace(case, fragments=count, owner={v: generator.randrange(count) for v in graph})
    if len(graph) <= 8:
        yield replace(case, fragments=len(graph) + 1, owner={v: at for at, v in enumerate(graph)})


def with_counts(case: Case, generator: random.Random) -> Iterator[Case]:
    """For a partitioner: few fragments, and perhaps more than there are vertices."""
    for count in (2, generator.randint(3, 9)):
        yield replace(case, fragments=count, balance=generator.choice(BALANCES))
