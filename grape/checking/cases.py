"""Small random graphs with a partition, smaller versions of one, and the commands that reproduce one."""

import random
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx

from grape.plugin.algorithm import Plugin


@dataclass(frozen=True)
class Case:
    graph: Any  # a NetworkX graph on integers
    vertices: dict[str, int]  # the values chosen for the parameters that name a vertex
    owner: dict[int, int]
    fragments: int = 1

    def smaller(self) -> Iterator["Case"]:
        if self.fragments > 2:
            for gone in range(1, self.fragments):
                yield replace(
                    self, owner={v: f - (f >= gone) for v, f in self.owner.items()}, fragments=self.fragments - 1
                )
        for vertex in (
            sorted(set(self.graph) - set(self.vertices.values()), reverse=True) if len(self.graph) > 1 else ()
        ):
            yield replace(self, graph=self.graph.subgraph(set(self.graph) - {vertex}).copy())
        for edge in self.graph.edges:
            graph = self.graph.copy()
            graph.remove_edge(*edge)
            yield replace(self, graph=graph)

    def commands(self, algorithm: str, plugin: type[Plugin], parameters: dict[str, Any]) -> list[str]:
        columns = ["weight", *plugin._traits.edge_columns]
        edges = [[u, v, *(data[name] for name in columns)] for u, v, data in self.graph.edges(data=True)]
        files = {
            "case.e": [["source", "target", *columns], *edges],
            "case.v": [["id", "label"], *sorted(self.graph.nodes(data="label"))],
            "case.part": [[self.owner[v]] for v in sorted(self.graph)],
        }
        texts = {name: "".join(" ".join(map(str, row)) + r"\n" for row in rows) for name, rows in files.items()}
        words = ["grape", "run", algorithm, "case.e", "--directed" if self.graph.is_directed() else "--undirected"]
        words += (word for pair in (parameters | self.vertices).items() for word in ("--param", "{}={}".format(*pair)))
        words += ["--partitioner", "case.part", "--fragments", str(self.fragments), "--debug"]
        return [*(f"printf {shlex.quote(text)} > {name}" for name, text in texts.items()), shlex.join(words)]


def random_graph(chance: random.Random, size: int, directed: bool, columns: tuple[str, ...]) -> Any:
    seed = chance.getrandbits(32)
    shapes: list[Callable[[], Any]] = [
        lambda: nx.gnm_random_graph(size, size, seed),
        lambda: nx.gnm_random_graph(size, 2 * size, seed),
        lambda: nx.gnm_random_graph(size, 4 * size, seed),
        lambda: nx.path_graph(size),
        lambda: nx.grid_2d_graph(max(size // 4, 1), min(size, 4)),
        lambda: nx.random_labeled_tree(size, seed=seed),
    ]
    shape = chance.choice(shapes)()
    ids = dict(zip(shape, chance.sample(range(1, 3 * size + 1), len(shape)), strict=True))
    graph = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from((v, {"label": chance.randrange(2)}) for v in sorted(ids.values()))
    pairs = [(ids[u], ids[v]) for u, v in shape.edges]
    if directed:
        pairs = [arc for u, v in pairs for arc in chance.choice([[(u, v)], [(v, u)], [(u, v), (v, u)]])]
    pairs += [(v, v) for v in graph if chance.random() < 0.03]
    graph.add_edges_from((u, v, {name: chance.randint(1, 9) for name in ("weight", *columns)}) for u, v in pairs)
    return graph


def partitions(graph: Any, chance: random.Random) -> Iterator[tuple[dict[int, int], int]]:
    """Scattered, in runs of ids, along a search, and with every vertex alone."""
    for order, fragments in ((sorted(graph), 2), (list(nx.dfs_preorder_nodes(graph.to_undirected())), 3)):
        yield {v: at * fragments // len(order) for at, v in enumerate(order)}, fragments
    for fragments in (2, 5):
        yield {v: chance.randrange(fragments) for v in graph}, fragments
    if len(graph) <= 8:
        yield {v: at for at, v in enumerate(graph)}, len(graph) + 1
