"""Graphs whose nodes and edges have dictionaries of attributes: NetworkX's, and those parsed from documents."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import numpy as np

from grape.errors import GrapeError
from grape.graph.cells import Cells, Ids, text_of
from grape.graph.ranges import share_of
from grape.graph.values import take
from grape.loading.blocks import ArrayBlock, numbered_faults
from grape.loading.describing.names import WEIGHTS, matching
from grape.loading.description import Blocks, Description, Roles
from grape.loading.options import ReadOptions
from grape.loading.source import VertexBatch
from grape.mpi.communicator import Communicator

# The columns of such a graph's table of edges. Its attributes follow these.
SOURCE, TARGET, WEIGHT, DIRECTION, FIRST_ATTRIBUTE = range(5)


@dataclass
class AttributeGraph:
    directed: bool | None  # what holds for an edge that does not say
    nodes: dict[Any, dict[Any, Any]] = field(default_factory=dict)  # the attributes of each
    edges: list[tuple[Any, Any, dict[Any, Any]]] = field(default_factory=list)
    one_way: list[bool] = field(default_factory=list)  # for each edge, where edges can say

    @cached_property
    def keys(self) -> list[str]:
        """Of the edges' attributes."""
        return attribute_keys([attributes for source, target, attributes in self.edges])

    def describe(self, name: str, format: str, ids: Ids, weight_key: str | None, comm: Communicator) -> Description:
        """`ids` are those of the nodes."""
        directed = self.directed  # unless the edges say otherwise. With both kinds, the graph is directed
        if any(self.one_way) or (self.one_way and directed):
            directed = any(self.one_way)

        def scan(columns: Collection[int]) -> Blocks:
            mine, attributes = share_of(len(self.nodes), comm), self.nodes.values()
            data = {key: _cells([given.get(key) for given in attributes])[mine] for key in attribute_keys(attributes)}
            yield VertexBatch(ids[mine], data)
            share = share_of(len(self.edges), comm)
            position = {node: at for at, node in enumerate(self.nodes)}
            values = {column: values_of(column, share, position) for column in columns}
            yield ArrayBlock(values, numbered_faults(name, "edge", share.start + 1))

        def values_of(column: int, share: slice, position: dict[Any, int]) -> Any:
            edges = self.edges[share]
            if column in (SOURCE, TARGET):
                return take(ids, np.fromiter((position[edge[column]] for edge in edges), np.int64, len(edges)))
            if column == WEIGHT:
                try:
                    return np.array([attributes.get(weight_key, 1) for source, target, attributes in edges], float)
                except (TypeError, ValueError, OverflowError) as error:
                    fix = "Pass --weight-column NAME or --unweighted"
                    raise GrapeError(f"{name}: every {weight_key!r} must be a number: {error}. {fix}") from None
            if column == DIRECTION:
                return np.array(self.one_way[share], np.uint8)
            key = self.keys[column - FIRST_ATTRIBUTE]
            return _cells([attributes.get(key) for source, target, attributes in edges])

        def column_named(key: str) -> int | None:
            if self.edges and key not in self.keys:
                raise GrapeError(f"{name}: no edge has the attribute {key!r}")
            return FIRST_ATTRIBUTE + self.keys.index(key) if self.edges else None

        roles = Roles(
            weight=None if weight_key is None else WEIGHT,
            direction=DIRECTION if directed and not all(self.one_way) else None,
            further={key: FIRST_ATTRIBUTE + at for at, key in enumerate(self.keys) if key != weight_key},
        )
        return Description(
            name=name,
            format=format,
            scan=scan,
            column_named=column_named,
            roles=roles,
            directed=directed,
            symmetric=directed is False,
            lists_vertices=True,
        )


def describe_networkx(graph: Any, name: str, options: ReadOptions, comm: Communicator) -> Description:
    """Every rank has the same graph. The weight is the attribute `weight`, as in NetworkX's own functions."""
    held = AttributeGraph(graph.is_directed(), dict(graph.nodes(data=True)), list(graph.edges(data=True)))
    ids, nodes = _ids(list(held.nodes))
    key = options.weight_column or "weight"
    weighted = any(key in attributes for source, target, attributes in held.edges)
    description = held.describe(name, "NetworkX graph", ids, key if weighted else None, comm)
    if not weighted and options.weight_column and held.edges:
        description.roles.unclear_weight = f"{name}: no edge has the attribute {key!r}"
    elif not weighted and (others := matching(held.keys, "|".join(WEIGHTS[:2]))):
        fix = f"To use {held.keys[others[0]]!r}, pass it as weight_column"
        description.notes_on_weight.append(f"no edge has a 'weight', so each weighs 1, as in NetworkX. {fix}")
    return replace(description, repeats="keep" if graph.is_multigraph() else None, may_lack_ids=False, nodes=nodes)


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
