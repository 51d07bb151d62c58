"""Formats with a vertex and then its neighbours on each line: adjacency lists, and Cytoscape's SIF."""

import re
from collections.abc import Collection
from itertools import islice, starmap
from typing import NamedTuple

import numpy as np

from grape.arrays import spans
from grape.graph.values import take
from grape.limits import MAX_NAME_LENGTH
from grape.loading.blocks import ArrayBlock, faults_at
from grape.loading.describing.names import ends_of, is_like
from grape.loading.describing.samples import Column, form_of_ids
from grape.loading.description import Blocks, Description
from grape.loading.options import ReadOptions
from grape.loading.schema import IdForm
from grape.loading.source import VertexBatch
from grape.loading.spellings import as_meant
from grape.loading.text import files, tokens
from grape.loading.text.files import Line
from grape.loading.text.layout import SAMPLE_ROWS
from grape.loading.text.rows import Dialect, Rows, scan_blocks, well_formed
from grape.mpi.communicator import Communicator
from grape.places import Location

_INTERACTION = 2  # the column of the table of edges that has SIF's second field
_INTERACTIONS = "(interaction|relation(ship)?|edge|predicate)?(type)?"  # what a header calls that field
_TOO_LONG = f"a name can have {MAX_NAME_LENGTH:,} bytes, and no more. Shorten it"
_ONLY_IDS = "neighbours must be ids, with one kind of separator. Write weights as an edge list, and pass --format edges"


class _Syntax(NamedTuple):
    dialect: Dialect
    first_neighbor: int  # its field, from 0
    has_colons: bool = False  # as in `a: b c`

    def rows_of(self, path: Location, offset: int, lines: bytes) -> Rows:
        if self.has_colons:
            lines = re.sub(rb":(?=\s)", bytes([self.dialect.separator or tokens.SPACE]), lines)
        return well_formed(path, offset, lines, self.dialect)


def describe_adjacency_list(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    parts = files.parts_of(path)
    lines = _first_lines(parts[0])
    numbered = len(lines) > 1 and all(re.fullmatch(r"[-\d\s,;:\"]+", line.text) for line in lines[1:])
    has_header = (
        numbered and not re.search(r"\d", lines[0].text.split()[0]) if options.header is None else options.header
    )
    body = lines[1:] if has_header else lines
    lists = [line.text.strip() for line in body if re.search(r"\S[\s,;]+\S", line.text)]
    marks = ",;" if numbered else "\t;,"  # among names, a tab lets them have spaces
    usual = (mark for mark in marks if 3 * sum(mark in text for text in lists) > len(lists))
    has_colons = bool(body) and all(re.match(r"[^:]*:(\s|$)", line.text) for line in body)
    syntax = _Syntax(Dialect(tokens.separator_of(options.separator_mark or next(usual, " "))), 1, has_colons)
    start = lines[0].end if has_header and lines else 0
    description = _described(str(path), "adjacency list", parts, start, body, syntax, comm)
    description.notes = [f"took {lines[0].text[:60]!r} for a header"] if start else []
    return description


def describe_sif(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    """Tabs separate the fields if the file has any, and blanks otherwise. SIF has no header, but people add one."""
    parts = files.parts_of(path)
    lines = _first_lines(parts[0])
    mark = options.separator_mark or ("\t" if any("\t" in line.text.strip() for line in lines) else " ")
    first = lines[0].text.split(None if mark == " " else mark) if lines else []
    is_named = len(first) == 3 and bool(ends_of(first)) and is_like(first[1], _INTERACTIONS)
    has_header = bool(lines) and (is_named if options.header is None else options.header)
    start, body = (lines[0].end, lines[1:]) if has_header else (0, lines)
    syntax = _Syntax(Dialect(tokens.separator_of(mark), b"#"), first_neighbor=2)
    description = _described(str(path), "SIF", parts, start, body, syntax, comm)
    description.roles.further["interaction"] = _INTERACTION
    return description


def _described(
    name: str, format: str, parts: list[Location], start: int, body: list[Line], syntax: _Syntax, comm: Communicator
) -> Description:
    """The lists begin at the offset `start`, with the lines of `body`."""
    description = Description(name=name, format=format, untyped_ids=_form_of_ids(parts[0], body, syntax))

    def scan(columns: Collection[int]) -> Blocks:
        first_neighbor = syntax.first_neighbor
        for rows in starmap(syntax.rows_of, scan_blocks(parts, start, comm)):
            description.comments += rows.comments
            rows.refuse((rows.widths > 1) & (rows.widths <= first_neighbor), "expected 'SOURCE TYPE TARGET ...'")
            for field in range(first_neighbor):
                rows.refuse(np.diff(rows.column(field))[:, 0] > MAX_NAME_LENGTH, _TOO_LONG)
            vertices = as_meant(rows.ids(0, "vertex"), description.untyped_ids)
            degrees = np.maximum(rows.widths - first_neighbor, 0)
            fields = rows.spans[spans(rows.first_spans + first_neighbor, degrees)]
            filled = fields[:, 0] < fields[:, 1]
            row_of = np.repeat(np.arange(len(rows)), degrees)[filled]
            edges = {0: take(vertices, row_of), 1: rows.ids_at(fields[filled])}
            if _INTERACTION in columns:
                edges[_INTERACTION] = take(rows.text(rows.column(1)), row_of)
            yield VertexBatch(description.of_kind(vertices, side=0))
            yield ArrayBlock(edges, faults_at(row_of, rows.fault))

    description.scan = scan
    return description


def _first_lines(path: Location) -> list[Line]:
    lines = files.lines_of(*files.head(path))
    return list(islice((line for line in lines if line.text.lstrip()[:1] not in "#%"), SAMPLE_ROWS))


def _form_of_ids(path: Location, lines: list[Line], syntax: _Syntax) -> IdForm:
    """Refuses lists in which weights or attributes stand among the neighbours, which would give ids such as 0.5."""
    vertices, suspects = [], []
    for line in lines:
        rows = syntax.rows_of(path, line.offset, line.text.encode() + b"\n")
        cells = rows.cells(0) if len(rows) else []
        if syntax.dialect.separator == tokens.BLANKS and "\N{NO-BREAK SPACE}" in line.text:
            raise files.fault(path, line.offset, "a no-break space may or may not separate ids. Use a plain one")
        vertices += cells[:1]
        neighbors = cells[syntax.first_neighbor :]
        if any(re.fullmatch(r"\{.*|\d+([\s,;:]+[\d.]+)+", cell) for cell in cells[:1] + neighbors):
            raise files.fault(path, line.offset, _ONLY_IDS)
        if any(re.fullmatch(r"-?\d+\.\d+", cell) for cell in neighbors):
            suspects.append(line)
    if suspects and not any("." in vertex for vertex in vertices):
        raise files.fault(path, suspects[0].offset, _ONLY_IDS)
    return form_of_ids([Column("", vertices.copy)])
