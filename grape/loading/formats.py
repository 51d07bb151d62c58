"""The formats, and the way from a graph argument to its batches: tell the format, describe, follow."""

import codecs
import os
import pkgutil
import re
import sys
from collections.abc import Collection
from dataclasses import replace
from typing import Any, NamedTuple

from grape.errors import GrapeError
from grape.loading import columnar, objects
from grape.loading.describing.signatures import refuse_if_no_graph
from grape.loading.description import Blocks, Description
from grape.loading.following import follow
from grape.loading.options import ReadOptions
from grape.loading.readers.vertices import add_vertices
from grape.loading.shipment import Shipment
from grape.loading.source import Source
from grape.loading.text import files
from grape.mpi.communicator import Communicator
from grape.places import Location, path_of

_START_BYTES = 1 << 16


class Format(NamedTuple):
    """`describer` names a collective function of (path, options, comm) in `readers/`, which gives a Description.

    It is imported only when a file needs it, since every rank pays for every import.
    """

    describer: str
    extensions: tuple[str, ...] = ()
    signature: bytes | None = None  # matches the file's start, without blank lines or indentation, in any case
    has_parts: bool = False  # whether a folder of such files is one graph


_XML_PROLOG = rb"(<\?[^>]*>\s*|<!--(?s:.*?)-->\s*|<!DOCTYPE[^>]*>\s*)*+"
_DOT_COMMENTS = rb"(//.*\n|#.*\n|/\*(?s:.*?)\*/\s*)*+"
_PAJEK_START = rb"(%.*\n)*\*(network\b|vertices\s+\d|(partition|vector|permutation)\b.*\n\*vertices)"
# The keys are `options.FORMATS`. A signature counts for more than an extension.
READERS = {
    "edges": Format("edge_list:describe", has_parts=True),
    "csv": Format("edge_list:describe", (".csv", ".tsv"), has_parts=True),
    "parquet": Format("parquet:describe", (".parquet", ".pq"), rb"(?-i:PAR1)[\x00-\x08\x15]", has_parts=True),
    "dimacs": Format("tagged:describe_dimacs", (".gr",), rb"(c.*\n)*p\s+(sp|edges?|col)\s+\d+\s+\d+"),
    "metis": Format("metis:describe", (".graph", ".metis")),
    "mtx": Format("matrix_market:describe", (".mtx",), rb"%+MatrixMarket\s"),
    "tve": Format("tagged:describe_tve", (), rb"t[ \t]+\d+[ \t]+\d+\s+v[ \t]+0[ \t]"),
    "graphml": Format("xml_graphs:describe_graphml", (".graphml",), _XML_PROLOG + rb"<graphml[\s>]"),
    "gml": Format("gml:describe", (".gml",), rb"((#|Creator\s|Version\s).*\n)*graph\s*\["),
    "gexf": Format("xml_graphs:describe_gexf", (".gexf",), _XML_PROLOG + rb"<gexf[\s>]"),
    "pajek": Format("pajek:describe", (".paj", ".pajek"), _PAJEK_START),
    "dot": Format("dot:describe", (".dot", ".gv"), _DOT_COMMENTS + rb'(strict\s+)?(di)?graph\b\s*+("[^"]*"|\w*)\s*\{'),
    "json": Format("json_graphs:describe", (".json", ".cyjs"), rb'(\[\s*)?\{\s*"'),
    "adjlist": Format("neighbor_lists:describe_adjacency_list", (".adjlist",), has_parts=True),
    "sif": Format("neighbor_lists:describe_sif", (".sif",), has_parts=True),
    "nt": Format("ntriples:describe", (".nt", ".nq"), rb"(#.*\n)*(<\w+:[^>\s]*>|_:\S+) <\w+:.*\.\n", has_parts=True),
    "npz": Format("matrices:describe_npz", (".npz",)),
    "tntp": Format("tntp:describe", (".tntp",), rb"(~.*\n)*<NUMBER OF "),
}
READ_WHOLE = ("graphml", "gml", "gexf", "pajek", "dot", "json", "npz")  # by the first rank


def read(graph: Any, options: ReadOptions, comm: Communicator) -> Source:
    """`graph` is a path, a NetworkX graph, a SciPy sparse matrix, an edge table, a Shipment or a Source. Collective."""
    vertices = options.vertices
    if vertices is None and isinstance(graph, str | os.PathLike):
        vertices = vertices_beside(path_of(graph))
    description = None
    if isinstance(graph, Source):
        source = graph
    elif isinstance(graph, Shipment):
        source = graph.unpacked(comm)
    else:
        description = describe(graph, options, comm)
        source = follow(description, options, comm)
    if vertices is not None:
        add_vertices(source, vertices, description, options.vertex_column, comm)
    return source


def describe(graph: Any, options: ReadOptions, comm: Communicator) -> Description:
    """What the input holds. Collective."""
    # These follow from the algorithm, which must not change how an input is understood.
    options = replace(options, unweighted=False, edge_columns=None, negative_weights=True)
    if isinstance(graph, str | os.PathLike):
        return _describe_file(path_of(graph), options, comm)
    # A library that was never imported cannot have made the object.
    if "networkx" in sys.modules and isinstance(graph, sys.modules["networkx"].Graph):
        return objects.describe_networkx(graph, str(graph.name or "the NetworkX graph"), options, comm)
    if hasattr(graph, "tocoo"):
        from grape.loading.readers.matrices import describe_matrix

        return describe_matrix(graph, "the matrix", options, comm)
    if columnar.is_table(graph):
        return columnar.describe_edges(columnar.TableInMemory(columnar.as_arrow(graph), "the table"), options, comm)
    raise GrapeError(
        f"cannot read a graph from a {type(graph).__name__}. Pass a path, a NetworkX graph, "
        "a SciPy sparse matrix, or a pandas, Arrow, Polars or DuckDB table of edges"
    )


def vertices_beside(path: Location) -> Location | None:
    """The file NAME.v that LDBC's layout has beside NAME.e."""
    plain = files.uncompressed_name(path)
    if plain.suffix.lower() != ".e":
        return None
    names = (f"{plain.stem}.{v}{packed}" for packed in ("", *files.COMPRESSIONS) for v in "vV")
    return next((beside for name in names if (beside := path.with_name(name)).is_file()), None)


def _describe_file(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    is_delta = files.is_delta_table(path)
    parts = [path] if is_delta else files.parts_of(path)
    name = "parquet" if is_delta else options.format or format_of(parts[0])
    reader = READERS[name]
    if len(parts) > 1 and not reader.has_parts:
        raise GrapeError(f"{path}: the {name} format cannot come in parts. Name one file")
    describer = pkgutil.resolve_name(f"grape.loading.readers.{reader.describer}")
    if name not in READ_WHOLE:
        return describer(path if reader.has_parts else parts[0], options, comm)
    whole = describer(parts[0], options, Communicator()) if comm.rank == 0 else None
    shared = comm.bcast(whole and replace(whole, scan=_no_rows, column_named=None))
    return whole or shared


def _no_rows(columns: Collection[int]) -> Blocks:
    return iter(())


def format_of(path: Location) -> str:
    extension = files.uncompressed_name(path).suffix.lower()
    named = next((name for name, known in READERS.items() if extension in known.extensions), "edges")
    start = files.first_bytes(path, _START_BYTES).removeprefix(codecs.BOM_UTF8)
    if re.match(rb"\d+\W\d", start):  # no signature starts with two numbers
        return named
    refuse_if_no_graph(path, start)
    if named == "parquet":  # also as .parquet.gzip, where it is the columns that are compressed
        return named
    if files.is_compressed(path):
        with files.opened(path) as file:
            start = file.read(_START_BYTES).removeprefix(codecs.BOM_UTF8)
    lines = b"".join(line.strip() + b"\n" for line in start.splitlines() if line.strip())
    for name, known in READERS.items():
        if known.signature and re.match(known.signature, lines, re.IGNORECASE):
            return name
    if lines.startswith(b"<?xml") and named not in ("graphml", "gexf"):
        raise GrapeError(f"{path}: this is XML, but neither GraphML nor GEXF. Export its edges as one of those")
    return named
