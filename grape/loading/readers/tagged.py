"""Formats in which a letter starts each line: DIMACS, and t/v/e labelled graphs."""

from collections.abc import Iterator

import numpy as np

from grape.arrays import Array
from grape.loading.blocks import TextBlock
from grape.loading.description import Blocks, Description, Roles
from grape.loading.header_counts import HeaderCounts, HeaderLine
from grape.loading.options import ReadOptions
from grape.loading.source import VertexBatch
from grape.loading.text import files
from grape.loading.text.numbers import NumberColumn
from grape.loading.text.rows import Dialect, Rows, scan_rows
from grape.mpi.communicator import Communicator
from grape.places import Location

_LABELLED_VERTEX = "v ID LABEL"


def describe_dimacs(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    """`p sp` is a directed graph of the shortest paths challenge, and `p edge` an undirected one for colouring."""
    header, form = HeaderLine.of(path, ("c", "C")), "p sp|edge VERTICES EDGES"
    problem = " ".join(header.words[:2]).lower()
    if problem not in ("p sp", "p edge", "p edges", "p col"):
        raise header.unlike(form)
    vertices, edges = header.numbers(header.words[2:], 2, form)
    ids, directed = range(1, vertices + 1), problem == "p sp"
    weighted = directed or _first_edge_has_a_weight(path)
    counts = HeaderCounts(path, header.offset, vertices, edges, exact=directed)
    edge_line = f"{'a' if directed else 'e'} SOURCE TARGET{' WEIGHT' if weighted else ''}"
    blocks = scan_rows([path], header.end, Dialect(comments=b"cC"), comm)
    return Description(
        name=str(path),
        format="DIMACS",
        scan=lambda columns: _scan(blocks, counts, ids, edge_line, None if directed else "n ID WEIGHT", comm),
        roles=Roles(source=1, target=2, weight=3 if weighted else None),
        directed=directed,
        symmetric=not directed,
        id_ranges=(ids, ids),
        counts=counts,
    )


def describe_tve(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    header, form = HeaderLine.of(path, ("#", "%")), "t VERTICES EDGES"
    if header.words[0].lower() != "t":
        raise header.unlike(form)
    vertices, edges = header.numbers(header.words[1:], 2, form)
    counts = HeaderCounts(path, header.offset, vertices, edges, bytes_per_vertex=len("v 0 a"))
    blocks = scan_rows([path], header.end, Dialect(comments=b"#%"), comm)
    return Description(
        name=str(path),
        format="t/v/e",
        scan=lambda columns: _scan(blocks, counts, range(vertices), "e SOURCE TARGET", _LABELLED_VERTEX, comm),
        roles=Roles(source=1, target=2),
        lists_vertices=True,
        counts=counts,
    )


def _scan(
    blocks: Iterator[Rows],
    counts: HeaderCounts,
    ids: range,
    edge_line: str,
    vertex_line: str | None,
    comm: Communicator,
) -> Blocks:
    """t/v/e has a line for every vertex, and its lines may have further fields, which are passed over."""
    is_tve = vertex_line == _LABELLED_VERTEX
    numbers, edges, vertices = NumberColumn("weight"), 0, 0
    for rows in blocks:
        is_edge, is_vertex = (_lines_like(form, rows, may_be_wider=is_tve) for form in (edge_line, vertex_line))
        forms = " or ".join(repr(form) for form in (vertex_line, edge_line) if form)
        rows.refuse(~(is_edge | is_vertex), f"expected {forms}")
        edges += int(np.count_nonzero(is_edge))
        vertices += int(np.count_nonzero(is_vertex))
        if vertex_line and is_vertex.any():
            listed = TextBlock(rows.where(is_vertex), numbers, {1: ids})
            yield VertexBatch(listed.ids(1, "id"), {vertex_line.split()[2].lower(): listed.cells(2)})
            rows = rows.where(is_edge)
        yield TextBlock(rows, numbers, {1: ids, 2: ids})
    if is_tve:
        counts.check_vertices(comm.sum(vertices))
    edges = comm.sum(edges)
    if counts.exact or counts.edges != 2 * edges:  # `p edge` may count each edge twice
        counts.check_edges(edges)


def _lines_like(form: str | None, rows: Rows, may_be_wider: bool) -> Array:
    """Which rows are like a form such as "a SOURCE TARGET WEIGHT". Its letter may be in either case."""
    if form is None:
        return np.zeros(len(rows), np.bool_)
    width = len(form.split())
    return rows.starting_with(form[0]) & (rows.widths >= width if may_be_wider else rows.widths == width)


def _first_edge_has_a_weight(path: Location) -> bool:
    lines = (line.text.lower().split() for line in files.lines_of(*files.head(path)))
    return next((len(words) > 3 for words in lines if words[:1] == ["e"]), False)
