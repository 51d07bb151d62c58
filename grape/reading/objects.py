"""Graphs that are Python objects: NetworkX graphs and SciPy matrices. Each rank takes a share of its copy."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from grape.errors import GrapeError
from grape.reading.numbers import check_weights
from grape.reading.options import ReadOptions
from grape.reading.source import Batches, Cells, EdgeBatch, Source, VertexBatch, arrow, numbered, share_of, text_of
from grape.transport.communicator import Communicator


def read_networkx(graph: Any, name: str, options: ReadOptions, comm: Communicator) -> Source:
    nodes = list(graph)
    number = {node: position for position, node in enumerate(nodes)}
    ids, others = _ids(nodes)
    key = options.weight_column or "weight"
    edges = list(graph.edges(data=True))
    weighted = not options.unweighted and any(key in data for *_, data in edges)
    if options.weight_column and edges and not (weighted or options.unweighted):
        raise GrapeError(f"{name}: no edge has the attribute {key!r}")
    wanted = options.edge_columns
    if wanted is None:
        wanted = tuple(sorted({k for *_, data in edges for k in data if isinstance(k, str)} - {key}))
    elif missing := [k for k in wanted if edges and not any(k in data for *_, data in edges)]:
        raise GrapeError(f"{name}: no edge has the attribute {missing[0]!r}")
    share = share_of(len(edges), comm)
    edges = edges[share]

    def ends(side: int) -> Any:
        picked = np.fromiter((number[edge[side]] for edge in edges), np.int64, len(edges))
        return ids[picked] if isinstance(ids, np.ndarray) else ids.take(arrow(picked))

    batch = EdgeBatch(ends(0), ends(1), columns={k: _cells([data.get(k) for *_, data in edges]) for k in wanted})
    if weighted:
        try:
            weights = np.array([data.get(key, 1) for *_, data in edges], np.float64)
        except (TypeError, ValueError) as error:
            raise GrapeError(f"{name}: every {key!r} must be a number: {error}") from None
        batch.weights = check_weights(weights, options.negative_weights, name, share.start + 1)
    mine = share_of(len(nodes), comm)
    keys = sorted({k for _, data in graph.nodes(data=True) for k in data if isinstance(k, str)})
    columns = {k: _cells([data.get(k) for _, data in graph.nodes(data=True)])[mine] for k in keys}
    batches: Batches = iter([VertexBatch(ids[mine], columns), batch])
    directed = graph.is_directed()
    return Source(name, "NetworkX graph", batches, weighted, directed, not directed, nodes=others)


def read_matrix(matrix: Any, options: ReadOptions, comm: Communicator) -> Source:
    """Entry (i, j) is an arc from i to j. A symmetric matrix is an undirected graph."""
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1] or matrix.dtype.kind not in "biuf":
        raise GrapeError(f"an adjacency matrix must be square and real, not {matrix.shape} of {matrix.dtype}")
    entries = matrix.tocsr(copy=True).tocoo()  # adds up repeated entries, as SciPy defines them
    symmetric = (entries != entries.T).nnz == 0 and options.directed is not True
    sources, targets, weights = entries.row, entries.col, entries.data.astype(np.float64)
    if symmetric:
        sources, targets, weights = (column[entries.row <= entries.col] for column in (sources, targets, weights))
    share = share_of(len(sources), comm)
    batch = EdgeBatch(sources[share].astype(np.int64), targets[share].astype(np.int64))
    if not options.unweighted:
        batch.weights = check_weights(weights[share], options.negative_weights, "the matrix", share.start + 1)
    batches: Batches = iter([VertexBatch(numbered(matrix.shape[0], comm, first=0)), batch])
    return Source("the matrix", "sparse matrix", batches, not options.unweighted, not symmetric)


def _ids(nodes: list[Any]) -> tuple[Any, list[Any] | None]:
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
