"""Telling what a graph argument is, and handing it to its reader."""

import os
import re
import sys
from itertools import chain
from pathlib import Path
from typing import Any

from grape.errors import GrapeError
from grape.reading import files
from grape.reading.columnar import as_arrow, is_table, read_parquet, read_table
from grape.reading.edge_list import read_edge_list
from grape.reading.markup import read_markup
from grape.reading.matrix_market import read_matrix_market
from grape.reading.metis import read_metis
from grape.reading.objects import read_matrix, read_networkx
from grape.reading.options import ReadOptions
from grape.reading.source import Source
from grape.reading.tagged import read_dimacs, read_tve
from grape.reading.vertex_list import read_vertices
from grape.transport.communicator import Communicator

_BY_EXTENSION = {
    ".parquet": "parquet",
    ".pq": "parquet",
    ".graphml": "graphml",
    ".gml": "gml",
    ".mtx": "mtx",
    ".gr": "dimacs",
    ".graph": "metis",
    ".metis": "metis",
    ".csv": "csv",
    ".tsv": "csv",
}
_BY_FIRST_LINES = {
    "mtx": rb"\A\s*%+MatrixMarket\s",
    "graphml": rb"\A\s*(<\?xml|<graphml|<!--)",
    "gml": rb"\A((#|Creator |Version ).*\n)*graph\s*\[",
    "dimacs": rb"\A(c.*\n)*p\s+sp\s+\d+\s+\d+",
    "tve": rb"\A\s*t[ \t]+\d+[ \t]+\d+\s+v[ \t]+0[ \t]",
}
_ONE_FILE = {"dimacs": read_dimacs, "tve": read_tve, "metis": read_metis, "mtx": read_matrix_market}


def read(graph: Any, options: ReadOptions, comm: Communicator) -> Source:
    """`graph` is a path, a NetworkX graph, a SciPy sparse matrix, an edge table, or a Source already."""
    vertices = Path(options.vertices) if options.vertices else None
    if isinstance(graph, str | os.PathLike):
        path = Path(graph)
        source = _read_file(path, options, comm)
        vertices = vertices or vertices_beside(path)
    else:
        source = graph if isinstance(graph, Source) else _read_object(graph, options, comm)
    if vertices:
        source.batches = chain(read_vertices(vertices, source, comm), source.batches)
    return source


def vertices_beside(path: Path) -> Path | None:
    plain = files.uncompressed_name(path)
    if plain.suffix.lower() != ".e":
        return None
    names = (f"{plain.stem}.{v}{packed}" for packed in ("", *files.COMPRESSIONS) for v in "vV")
    return next((found for name in names if (found := path.with_name(name)).is_file()), None)


def _read_file(path: Path, options: ReadOptions, comm: Communicator) -> Source:
    parts = files.parts_of(path)
    kind = options.format or _format_of(parts[0])
    if kind == "parquet":
        return read_parquet(path, parts, options, comm)
    if kind in ("edges", "csv"):
        return read_edge_list(path, parts, options, comm)
    if len(parts) > 1:
        raise GrapeError(f"{path}: only edge lists, CSV and Parquet can come in parts. Name one file")
    if kind in _ONE_FILE:
        return _ONE_FILE[kind](parts[0], options, comm)
    return read_markup(parts[0], kind, options, comm)


def _format_of(path: Path) -> str:
    named = _BY_EXTENSION.get(files.uncompressed_name(path).suffix.lower())
    if named == "parquet":  # also as .parquet.gzip, where it is the columns that are compressed
        return named
    with files.opened(path) as file:
        if file.read(4) == b"PAR1":
            return "parquet"
    if named in ("graphml", "csv"):
        return named
    lines = [line.strip() for line in files.head(path)[1][:65536].splitlines() if line.strip()]
    start = b"\n".join(lines)
    shown = (kind for kind, form in _BY_FIRST_LINES.items() if re.match(form, start, re.IGNORECASE))
    return next(shown, named or "edges")


def _read_object(graph: Any, options: ReadOptions, comm: Communicator) -> Source:
    # A library that was never imported cannot have made the object.
    if "networkx" in sys.modules and isinstance(graph, sys.modules["networkx"].Graph):
        return read_networkx(graph, str(graph.name or "the NetworkX graph"), options, comm)
    if hasattr(graph, "tocoo"):
        return read_matrix(graph, options, comm)
    if is_table(graph):
        return read_table(as_arrow(graph), options, comm)
    raise GrapeError(
        f"cannot read a graph from a {type(graph).__name__}. Pass a path, a NetworkX graph, "
        "a SciPy sparse matrix, or a pandas or Arrow table of edges"
    )
