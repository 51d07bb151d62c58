"""Formats in which a letter starts each line: DIMACS shortest paths, and t/v/e labelled graphs."""

from pathlib import Path

from grape.reading.claims import Claim, counts, header_line
from grape.reading.numbers import NumberColumn
from grape.reading.options import ReadOptions
from grape.reading.rows import Dialect, scan
from grape.reading.source import Batches, EdgeBatch, Source, VertexBatch, numbered
from grape.transport.communicator import Communicator


def read_dimacs(path: Path, options: ReadOptions, comm: Communicator) -> Source:
    offset, start, words = header_line(path, ("c", "C"))
    is_problem = [word.lower() for word in words[:2]] == ["p", "sp"]
    vertices, edges = counts(path, offset, words[2:] * is_problem, 2, "p sp VERTICES ARCS")
    claim = Claim(path, offset, vertices, edges)

    def batches() -> Batches:
        weights, found = NumberColumn("weight", options.negative_weights), 0
        for rows in scan([path], start, Dialect(comments=b"cC"), comm):
            rows.refuse(~rows.starting_with("a") | (rows.widths != 4), "expected 'a SOURCE TARGET WEIGHT'")
            found += len(rows)
            yield EdgeBatch(
                rows.integers(rows.column(1), "source", 1, claim.vertices),
                rows.integers(rows.column(2), "target", 1, claim.vertices),
                None if options.unweighted else weights.read(rows, rows.column(3)),
            )
        weights.finish(comm)
        claim.verify(found, comm)
        yield VertexBatch(numbered(claim.vertices, comm))

    return Source(str(path), "DIMACS", batches(), weighted=not options.unweighted, directed=True)


def read_tve(path: Path, options: ReadOptions, comm: Communicator) -> Source:
    offset, start, words = header_line(path, ("#", "%"))
    is_title = words[0].lower() == "t"
    vertices, edges = counts(path, offset, words[1:] * is_title, 2, "t VERTICES EDGES")
    claim = Claim(path, offset, vertices, edges)
    claim.fits(claim.vertices, "vertices", 5)

    def batches() -> Batches:
        vertices = edges = 0
        for rows in scan([path], start, Dialect(), comm):
            is_vertex, is_edge = rows.starting_with("v"), rows.starting_with("e")
            rows.refuse(~(is_vertex | is_edge) | (rows.widths < 3), "expected 'v ID LABEL' or 'e SOURCE TARGET'")
            v, e = rows.where(is_vertex), rows.where(is_edge)
            vertices, edges = vertices + len(v), edges + len(e)
            last = claim.vertices - 1
            yield VertexBatch(v.integers(v.column(1), "id", 0, last), {"label": v.text(v.column(2))})
            yield EdgeBatch(e.integers(e.column(1), "source", 0, last), e.integers(e.column(2), "target", 0, last))
        claim.compare(claim.vertices, comm.sum(vertices), "vertices")
        claim.verify(edges, comm)

    return Source(str(path), "t/v/e", batches(), weighted=False)
