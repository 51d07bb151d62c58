"""From what a user names as a graph, be it a file, a dataset or an object, to its `Source`."""

import inspect
import os
import pkgutil
import re
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from grape.errors import GrapeError, unknown
from grape.graph.ranges import share_of
from grape.limits import check_share
from grape.loading import columnar
from grape.loading.description import Description, no_rows
from grape.loading.following import follow
from grape.loading.formats import READ_WHOLE, READERS, format_of, vertices_beside
from grape.loading.objects import describe_networkx
from grape.loading.options import ReadOptions
from grape.loading.readers.vertices import add_vertices
from grape.loading.shipment import Shipment
from grape.loading.source import Batches, EdgeBatch, Source, VertexBatch, numbered
from grape.loading.text import files
from grape.mpi.communicator import Communicator
from grape.options import DEFAULT_GRAPH
from grape.places import Location, path_of
from grape.plugin import registry
from grape.plugin.dataset import Generated

_Describer = Callable[[Location, ReadOptions, Communicator], Description]


def source_of(graph: Any, options: ReadOptions, comm: Communicator) -> Source:
    """`graph` is what `describe` takes, a dataset's name, None for the default, a Shipment or a Source. Collective."""
    vertices, description = options.vertices, None
    if graph is None:
        source = _dataset(DEFAULT_GRAPH, options, comm)
        source.name = "Les Misérables"
        source.notes.append("no graph was named, so this is NetworkX's graph of the novel's characters")
    elif isinstance(graph, str) and not Path(graph).exists() and _means_a_dataset(graph):
        source = _dataset(graph, options, comm)
    elif isinstance(graph, Source):
        source = graph
    elif isinstance(graph, Shipment):
        source = graph.unpacked(comm)
    else:
        if vertices is None and isinstance(graph, str | os.PathLike):
            vertices = vertices_beside(path_of(graph))
        description = describe(graph, options, comm)
        source = follow(description, options, comm)
    if vertices is not None:
        add_vertices(source, vertices, description, options.vertex_column, comm)
    return source


def describe(graph: Any, options: ReadOptions, comm: Communicator) -> Description:
    """What a path, a NetworkX graph, a SciPy sparse matrix or a table of edges holds. Collective."""
    # These follow from the algorithm, which must not change how an input is understood.
    options = replace(options, unweighted=False, edge_columns=None, negative_weights=True)
    if isinstance(graph, str | os.PathLike):
        return _describe_file(path_of(graph), options, comm)
    # A library that was never imported cannot have made the object.
    if "networkx" in sys.modules and isinstance(graph, sys.modules["networkx"].Graph):
        return describe_networkx(graph, str(graph.name or "the NetworkX graph"), options, comm)
    if hasattr(graph, "tocoo"):
        from grape.loading.readers.matrices import describe_matrix

        return describe_matrix(graph, "the matrix", options, comm)
    if columnar.is_table(graph):
        return columnar.describe_edges(columnar.TableInMemory(columnar.as_arrow(graph), "the table"), options, comm)
    raise GrapeError(
        f"cannot read a graph from a {type(graph).__name__}. Pass a path, a NetworkX graph, "
        "a SciPy sparse matrix, or a pandas, Arrow, Polars or DuckDB table of edges"
    )


def _describe_file(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    is_delta = files.is_delta_table(path)
    parts = [path] if is_delta else files.parts_of(path)
    name = "parquet" if is_delta else options.format or format_of(parts[0])
    reader = READERS[name]
    if len(parts) > 1 and not reader.has_parts:
        raise GrapeError(f"{path}: the {name} format cannot come in parts. Name one file")
    describer: _Describer = pkgutil.resolve_name(f"grape.loading.readers.{reader.describer}")
    if name not in READ_WHOLE:
        return describer(path if reader.has_parts else parts[0], options, comm)
    whole = describer(parts[0], options, Communicator()) if comm.rank == 0 else None
    shared = comm.bcast(whole and replace(whole, scan=no_rows, column_named=None))
    return whole or shared


def is_dataset(name: str) -> bool:
    return name.partition(":")[0].lower() in registry.names("dataset")


def _means_a_dataset(name: str) -> bool:
    """For a name that no local file has. One like `kron:20` that names no dataset is refused."""
    if not is_dataset(name) and ":" in name and not Path(name).suffix and os.sep not in name:
        raise unknown("dataset", name.partition(":")[0], registry.names("dataset"))
    return is_dataset(name)


def _dataset(name: str, options: ReadOptions, comm: Communicator) -> Source:
    """`name` is as in `karate` or `kron:20`. A generator takes that size, and the seed."""
    family, colon, size = name.lower().partition(":")
    make = registry.registered("dataset", family)
    if inspect.signature(make).parameters:
        if not re.fullmatch("[1-9][0-9]{0,11}", size):
            raise GrapeError(f"{name}: give a size above 0, as in {usage(family, make)}")
        graph = make(int(size), options.seed)
    elif colon:
        raise GrapeError(f"{name}: this dataset has one size. Write {family}")
    else:
        graph = make()
    if not isinstance(graph, Generated):
        return follow(describe_networkx(graph, name, options, comm), options, comm)
    check_share(name, graph.vertices, graph.edges, comm.size)

    def batches() -> Batches:
        yield VertexBatch(numbered(graph.vertices, comm, first=0))
        for number in range(graph.blocks)[share_of(graph.blocks, comm)]:
            sources, targets, weights = graph.block(number)
            yield EdgeBatch(sources, targets, None if options.unweighted else weights)

    described = f"generated with seed {options.seed}"
    return Source(name, described, batches(), weighted=not options.unweighted, directed=False, repeats="min")


def usage(family: str, make: Any) -> str:
    return ":".join([family, *(name.upper() for name in list(inspect.signature(make).parameters)[:1])])
