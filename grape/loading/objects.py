"""Graphs whose nodes and edges have dictionaries of attributes: NetworkX's, and those parsed from documents."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import Cells, Ids, text_of
from grape.graph.ranges import share_of
from grape.graph.values import take
from grape.loading.blocks import ArrayBlock, numbered_faults
from grape.loading.describing.names import WEIGHTS, matching
from grape.loading.description import Blocks, Description, Roles
from grape.loading.following import follow
from grape.loading.options import ReadOptions
from grape.loading.source import Source, VertexBatch
from grape.mpi.communicator import Communicator

# The columns of such a graph's table of edges. Its attributes follow these.
SOURCE, TARGET, WEIGHT, DIRECTION, FIRST_ATTRIBUTE = range(5)


@dataclass(kw_only=True)
class AttributeGraph(Description):
    vertices: dict[Any, dict[Any, Any]]  # each node's attributes
    ids: Ids  # of those nodes
    edges: Sequence[tuple[Any, Any, dict[Any, Any]]]
    keys: list[str]  # of the edges' attributes
    weight_key: str | None = None
    one_way: Array | None = None  # for each edge, in a graph that has both kinds
    on_all_ranks: bool = True  # if not, the first rank has the graph, and the others none of it
    lists_vertices: bool = True

    def __post_init__(self) -> None:
        self.roles = replace(
            self.roles,
            weight=None if self.weight_key is None else WEIGHT,
            direction=None if self.one_way is None else DIRECTION,
            further={key: FIRST_ATTRIBUTE + at for at, key in enumerate(self.keys) if key != self.weight_key},
        )

    def scan(self, columns: Collection[int], comm: Communicator) -> Blocks:
        if not self.on_all_ranks:
            if comm.rank > 0:
                return
            comm = Communicator()
        mine = share_of(len(self.vertices), comm)
        attributes = self.vertices.values()
        data = {key: _cells([given.get(key) for given in attributes])[mine] for key in attribute_keys(attributes)}
        yield VertexBatch(self.ids[mine], data)
        share = share_of(len(self.edges), comm)
        position = {node: at for at, node in enumerate(self.vertices)}
        values = {column: self._column(column, share, position) for column in columns}
        yield ArrayBlock(values, numbered_faults(self.name, "edge", share.start + 1))

    def column_named(self, name: str) -> int | None:
        if name in self.keys:
            return FIRST_ATTRIBUTE + self.keys.index(name)
        if self.edges:
            raise GrapeError(f"{self.name}: no edge has the attribute {name!r}")
        return None

    def _column(self, column: int, share: slice, position: dict[Any, int]) -> Any:
        edges = self.edges[share]
        if column in (SOURCE, TARGET):
            return take(self.ids, np.fromiter((position[edge[column]] for edge in edges), np.int64, len(edges)))
        if column == WEIGHT:
            try:
                return np.array([attributes.get(self.weight_key, 1) for source, target, attributes in edges], float)
            except (TypeError, ValueError, OverflowError) as error:
                fix = "Pass --weight-column NAME or --unweighted"
                raise GrapeError(f"{self.name}: every {self.weight_key!r} must be a number: {error}. {fix}") from None
        if column == DIRECTION and self.one_way is not None:
            return self.one_way[share].astype(np.uint8)
        key = self.keys[column - FIRST_ATTRIBUTE]
        return _cells([attributes.get(key) for source, target, attributes in edges])


def read_networkx(graph: Any, name: str, options: ReadOptions, comm: Communicator) -> Source:
    """Every rank has the same graph, and takes its share."""
    return follow(describe_networkx(graph, name, options), options, comm)


def describe_networkx(graph: Any, name: str, options: ReadOptions) -> Description:
    """The weight is the attribute `weight`, as in NetworkX's own functions."""
    vertices, edges = dict(graph.nodes(data=True)), list(graph.edges(data=True))
    ids, nodes = _ids(list(vertices))
    key = options.weight_column or "weight"
    weighted = any(key in attributes for source, target, attributes in edges)
    absent = options.weight_column and edges and not weighted
    keys = attribute_keys([attributes for source, target, attributes in edges])
    others = [] if weighted else matching(keys, "|".join(WEIGHTS[:2]))
    return AttributeGraph(
        name=name,
        format="NetworkX graph",
        roles=Roles(unclear_weight=f"{name}: no edge has the attribute {key!r}" if absent else None),
        directed=graph.is_directed(),
        symmetric=not graph.is_directed(),
        repeats="keep" if graph.is_multigraph() else None,
        may_lack_ids=False,
        nodes=nodes,
        vertices=vertices,
        ids=ids,
        edges=edges,
        notes_on_weight=[
            f"no edge has a 'weight', so each weighs 1, as in NetworkX. To use {keys[at]!r}, pass it as weight_column"
            for at in others[:1]
        ],
        keys=keys,
        weight_key=key if weighted else None,
    )


def attribute_keys(dictionaries: Collection[dict[Any, Any]]) -> list[str]:
    return sorted(key for key in set().union(*dictionaries) if isinstance(key, str))


def _ids(nodes: list[Any]) -> tuple[Ids, list[Any] | None]:
    """The nodes as ids. Nodes that are neither all integers nor all text are numbered, and kept aside."""
    kinds = set(map(type, nodes))
    if kinds == {str} and not all(node.lstrip("-").isdecimal() for node in nodes):
        return text_of(nodes), None
    integers = all(kind is not bool and issubclass(kind, Integral) for kind in kinds)
    if integers and all(-(2**63) <= node < 2**63 for node in (min(nodes, default=0), max(nodes, default=0))):
        return np.array(nodes, np.int64), None
    try:
        order = sorted(range(len(nodes)), key=nodes.__getitem__)
    except TypeError:
        order = list(range(len(nodes)))
    return np.argsort(order).astype(np.int64), [nodes[position] for position in order]


def _cells(values: Sequence[Any]) -> Cells:
    if all(isinstance(value, Integral) and abs(int(value)) < 2**63 for value in values):
        return np.array(values, np.int64)
    if all(value is None or isinstance(value, Real) for value in values):
        return np.array(values, np.float64)
    return text_of(["" if value is None else str(value) for value in values])
