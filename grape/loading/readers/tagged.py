"""Formats in which a letter starts each line: DIMACS, and t/v/e labelled graphs."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from grape.arrays import Array
from grape.loading.blocks import TextBlock
from grape.loading.description import Blocks, Description, Roles
from grape.loading.header_counts import HeaderCounts, HeaderLine
from grape.loading.options import ReadOptions
from grape.loading.source import VertexBatch
from grape.loading.text import files
from grape.loading.text.numbers import NumberColumn
from grape.loading.text.rows import Dialect, Rows, scan
from grape.mpi.communicator import Communicator
from grape.places import Location


@dataclass(kw_only=True)
class TaggedLines(Description):
    counts: HeaderCounts
    start: int  # the offset of the line after the header
    comment_marks: bytes
    ids: range
    edge_line: str  # as "a SOURCE TARGET WEIGHT"
    vertex_line: str | None = None  # as "v ID LABEL"
    may_be_wider: bool = False  # whether further fields are passed over
    may_count_arcs: bool = False  # whether the header may count each edge twice

    def scan(self, columns: Collection[int], comm: Communicator) -> Blocks:
        numbers = NumberColumn("weight")
        edges = vertices = 0
        for rows in scan([self.counts.path], self.start, Dialect(comments=self.comment_marks), comm):
            is_edge, is_vertex = self._lines_like(self.edge_line, rows), self._lines_like(self.vertex_line, rows)
            forms = " or ".join(repr(form) for form in (self.vertex_line, self.edge_line) if form)
            rows.refuse(~(is_edge | is_vertex), f"expected {forms}")
            edges += int(np.count_nonzero(is_edge))
            vertices += int(np.count_nonzero(is_vertex))
            if self.vertex_line and is_vertex.any():
                listed = TextBlock(rows.where(is_vertex), numbers, {1: self.ids})
                yield VertexBatch(listed.ids(1, "id"), {self.vertex_line.split()[2].lower(): listed.cells(2)})
                rows = rows.where(is_edge)
            yield TextBlock(rows, numbers, {1: self.ids, 2: self.ids})
        if self.lists_vertices:
            self.counts.check_vertices(comm.sum(vertices))
        edges = comm.sum(edges)
        if not (self.may_count_arcs and self.counts.edges == 2 * edges):
            self.counts.check_edges(edges)

    def _lines_like(self, form: str | None, rows: Rows) -> Array:
        if form is None:
            return np.zeros(len(rows), np.bool_)
        width = len(form.split())
        return rows.starting_with(form[0]) & (rows.widths >= width if self.may_be_wider else rows.widths == width)


def describe_dimacs(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    """`p sp` is a directed graph of the shortest paths challenge, and `p edge` an undirected one for colouring."""
    header, form = HeaderLine.of(path, ("c", "C")), "p sp|edge VERTICES EDGES"
    problem = " ".join(header.words[:2]).lower()
    if problem not in ("p sp", "p edge", "p edges", "p col"):
        raise header.unlike(form)
    vertices, edges = header.numbers(header.words[2:], 2, form)
    ids, directed = range(1, vertices + 1), problem == "p sp"
    weighted = directed or _first_edge_has_a_weight(path)
    return TaggedLines(
        name=str(path),
        format="DIMACS",
        roles=Roles(source=1, target=2, weight=3 if weighted else None),
        directed=directed,
        symmetric=not directed,
        id_ranges=(ids, ids),
        counts=HeaderCounts(path, header.offset, vertices, edges, exact=directed),
        start=header.end,
        comment_marks=b"cC",
        ids=ids,
        edge_line=f"{'a' if directed else 'e'} SOURCE TARGET{' WEIGHT' if weighted else ''}",
        vertex_line=None if directed else "n ID WEIGHT",
        may_count_arcs=not directed,
    )


def describe_tve(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    header, form = HeaderLine.of(path, ("#", "%")), "t VERTICES EDGES"
    if header.words[0].lower() != "t":
        raise header.unlike(form)
    vertices, edges = header.numbers(header.words[1:], 2, form)
    return TaggedLines(
        name=str(path),
        format="t/v/e",
        roles=Roles(source=1, target=2),
        lists_vertices=True,
        counts=HeaderCounts(path, header.offset, vertices, edges, bytes_per_vertex=len("v 0 a")),
        start=header.end,
        comment_marks=b"#%",
        ids=range(vertices),
        edge_line="e SOURCE TARGET",
        vertex_line="v ID LABEL",
        may_be_wider=True,
    )


def _first_edge_has_a_weight(path: Location) -> bool:
    lines = (line.text.lower().split() for line in files.lines_of(*files.head(path)))
    return next((len(words) > 3 for words in lines if words[:1] == ["e"]), False)
