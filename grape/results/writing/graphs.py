"""A graph with columns on its vertices and edges, as GraphML or GEXF, which Cytoscape and Gephi open.

The text is made a block of rows at a time, as for tables, because XML libraries need an object for each element.
"""

import itertools
from collections.abc import Iterator
from typing import IO, Any

import numpy as np

from grape.errors import GrapeError
from grape.graph.cells import as_text
from grape.mpi.communicator import Communicator
from grape.options import Place
from grape.results.writing.blocks import (
    OutputBlock,
    OutputColumn,
    bytes_of,
    concatenated,
    file_of_first_rank,
    gathered_bytes,
    is_number,
    spelled_out_floats,
    text_scalar,
)

_DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}
_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"


class GraphML:
    between = b""
    tail = b"</graph>\n</graphml>\n"

    def head(self, vertex_columns: OutputBlock, edge_columns: OutputBlock, directed: bool) -> str:
        lines = ['<graphml xmlns="http://graphml.graphdrawing.org/xmlns">']
        for element, columns in (("node", vertex_columns), ("edge", edge_columns)):
            for number, (name, cells) in enumerate(columns.items()):
                described = f'attr.name="{_escaped(name)}" attr.type="{_type_name(cells)}"'
                lines.append(f'<key id="{element}{number}" for="{element}" {described}/>')
        lines.append(f'<graph edgedefault="{"directed" if directed else "undirected"}">\n')
        return _DECLARATION + "\n".join(lines)

    def vertices(self, ids: Any, columns: OutputBlock) -> Any:
        return concatenated('<node id="', ids, '">', *self._data("node", columns), "</node>\n")

    def edges(self, numbers: Any, sources: Any, targets: Any, columns: OutputBlock) -> Any:
        data = self._data("edge", columns)
        return concatenated('<edge source="', sources, '" target="', targets, '">', *data, "</edge>\n")

    def _data(self, element: str, columns: OutputBlock) -> list[Any]:
        return [
            _unless_missing(f'<data key="{element}{number}">', cells, "</data>")
            for number, cells in enumerate(columns.values())
        ]


class Gexf:
    """Version 1.2, which Gephi and NetworkX both read. An edge's weight is part of its element, and no attribute."""

    between = b"</nodes>\n<edges>\n"
    tail = b"</edges>\n</graph>\n</gexf>\n"

    def head(self, vertex_columns: OutputBlock, edge_columns: OutputBlock, directed: bool) -> str:
        lines = ['<gexf xmlns="http://www.gexf.net/1.2draft" version="1.2">']
        lines.append(f'<graph mode="static" defaultedgetype="{"directed" if directed else "undirected"}">')
        for element, columns in (("node", vertex_columns), ("edge", self._without_weight(edge_columns))):
            lines.append(f'<attributes class="{element}" mode="static">')
            for number, (name, cells) in enumerate(columns.items()):
                lines.append(f'<attribute id="{number}" title="{_escaped(name)}" type="{_type_name(cells)}"/>')
            lines.append("</attributes>")
        return _DECLARATION + "\n".join([*lines, "<nodes>\n"])

    def vertices(self, ids: Any, columns: OutputBlock) -> Any:
        return concatenated('<node id="', ids, '" label="', ids, '">', *self._values(columns), "</node>\n")

    def edges(self, numbers: Any, sources: Any, targets: Any, columns: OutputBlock) -> Any:
        attributes = self._without_weight(columns)
        weight = _unless_missing(' weight="', columns["weight"], '"') if len(attributes) < len(columns) else ""
        start = ('<edge id="', numbers, '" source="', sources, '" target="', targets, '"', weight, ">")
        return concatenated(*start, *self._values(attributes), "</edge>\n")

    def _without_weight(self, columns: OutputBlock) -> OutputBlock:
        return {name: cells for name, cells in columns.items() if name != "weight" or not is_number(cells.values)}

    def _values(self, columns: OutputBlock) -> list[Any]:
        values = [
            _unless_missing(f'<attvalue for="{number}" value="', cells, '"/>')
            for number, cells in enumerate(columns.values())
        ]
        return ["<attvalues>", *values, "</attvalues>"] if values else []


GRAPH_FORMATS: dict[str, GraphML | Gexf] = {".graphml": GraphML(), ".gexf": Gexf()}


def write_graph(
    place: Place,
    suffix: str,
    vertices: Iterator[OutputBlock],
    edges: Iterator[OutputBlock],
    directed: bool,
    comm: Communicator,
) -> None:
    """The first column of `vertices` has the ids, and the first two of `edges` the ends. Neither is empty."""
    graph_format, written = GRAPH_FORMATS[suffix], 0
    first_vertices, first_edges = next(vertices), next(edges)
    with file_of_first_rank(place, comm) as file:
        file.write(graph_format.head(_after(1, first_vertices), _after(2, first_edges), directed).encode())
        for block in itertools.chain([first_vertices], vertices):
            _write(file, graph_format.vertices(_text(next(iter(block.values()))), _after(1, block)), comm)
        file.write(graph_format.between)
        for block in itertools.chain([first_edges], edges):
            sources, targets = map(_text, itertools.islice(block.values(), 2))
            numbers = written + comm.exscan(np.array([len(sources)])) + np.arange(len(sources))
            written += comm.sum(len(sources))
            _write(file, graph_format.edges(as_text(numbers), sources, targets, _after(2, block)), comm)
        file.write(graph_format.tail)


def _write(file: IO[bytes], lines: Any, comm: Communicator) -> None:
    file.writelines(piece.data for piece in gathered_bytes(bytes_of(lines), comm))


def _after(count: int, block: OutputBlock) -> OutputBlock:
    return dict(itertools.islice(block.items(), count, None))


def _type_name(cells: OutputColumn) -> str:
    import pyarrow as pa

    if pa.types.is_boolean(cells.values.type):
        return "boolean"
    if pa.types.is_integer(cells.values.type):
        return "long"
    return "double" if is_number(cells.values) else "string"


def _unless_missing(before: str, cells: OutputColumn, after: str) -> Any:
    import pyarrow.compute as pc

    return pc.coalesce(concatenated(before, _text(cells), after), text_scalar(""))


def _escaped(name: str) -> str:
    return name.translate(str.maketrans(_ENTITIES))


def _text(cells: OutputColumn) -> Any:
    import pyarrow.compute as pc

    text = cells.values.cast("large_string")
    if is_number(cells.values):
        return spelled_out_floats(text)
    refused = text.filter(pc.match_substring_regex(text, _NOT_IN_XML))
    if len(refused):
        raise GrapeError(f"XML cannot hold the control character in {refused[0].as_py()!r}. Write .csv or .parquet")
    for character, entity in _ENTITIES.items():
        text = pc.replace_substring(text, character, entity)
    return text
