"""Edge lists, CSV and TSV, with the headers of SNAP and KONECT."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError, unknown
from grape.reading import files, lookalikes, tokens
from grape.reading.claims import Claim
from grape.reading.layout import SEPARATORS, Layout, detect, is_number
from grape.reading.names import USERS, matching, names_edges
from grape.reading.numbers import NumberColumn
from grape.reading.options import ReadOptions
from grape.reading.roles import Roles, edge_roles
from grape.reading.rows import Rows
from grape.reading.source import (
    MAX_VERTICES,
    Batches,
    EdgeBatch,
    Source,
    VertexBatch,
    as_text,
    numbered,
    text_of,
)
from grape.reading.table import table_rows
from grape.transport.communicator import Communicator

_SIDES = ("left", "right")  # KONECT numbers both sides of a bipartite graph from 1


class _Preamble(NamedTuple):
    format: str
    directed: bool | None = None
    bipartite: bool = False
    claim: Claim | None = None
    sizes: tuple[int, ...] = ()  # KONECT's vertex counts


def read_edge_list(path: Path, parts: list[Path], options: ReadOptions, comm: Communicator) -> Source:
    flagged = [name.casefold() for name in (options.source_column, options.target_column) if name]

    def is_header(cells: list[str]) -> bool:
        named = [name for name in flagged if not name.isdecimal()]
        return names_edges(cells) or (bool(named) and set(named) <= {cell.casefold() for cell in cells})

    layout = detect(parts[0], is_header, options.header)
    preamble = _preamble(parts[0], layout)
    source = Source(str(path), preamble.format, iter(()), False, preamble.directed, notes=layout.notes)
    source.comments = sum(not re.match(r"[#%]+(\s|$)", text) for _, text in layout.comments)
    if not layout.sample:
        if len(parts) > 1:
            list(table_rows(parts[:1], layout, Communicator()))  # it has a header at most, unless it is damaged
            return read_edge_list(path, parts[1:], options, comm)
        source.batches = _batches(source, parts, layout, Roles(0, 1, None, {}), preamble, options, comm)
        return source
    if layout.width < 2:
        cause = "an edge needs a source and a target, separated by blanks, commas, semicolons or tabs"
        raise files.fault(parts[0], layout.start, cause)
    lookalikes.refuse_other_layouts(parts[0], layout)
    names = layout.names or [""] * layout.width
    used = [column for column in range(layout.width) if layout.cells(column) or layout.names]
    used = [column for column in used if column != 1] if lookalikes.has_arrows(layout) else used
    attribute = _weight_attribute(layout, options)
    roles = edge_roles(
        names, used, layout.is_numeric, replace(options, weight_column=None) if attribute else options, path
    )
    if attribute and roles.weight is not None:
        roles.attribute = attribute
        source.notes.append(f"weights from the attribute {attribute!r}, and 1 where it is absent")
    if roles.weight is not None and not layout.names and not any(map(is_number, layout.cells(roles.weight))):
        found = layout.cells(roles.weight)[0]
        fix = "--header if this line is one, or else " * layout.doubtful + "--unweighted to ignore that column"
        raise files.fault(parts[0], layout.start, f"the weight must be a number, not {found!r}. Pass {fix}")
    source.weighted = roles.weight is not None
    first = layout.sample[0] + [""] * layout.width
    shown = (first[column] for column in (roles.source, roles.target, roles.weight) if column is not None)
    source.notes += [roles.described(names), f"first edge: {' '.join(map(repr, shown))}"]
    if options.directed is None and not preamble.directed:
        source.notes += _direction_warnings(layout, roles)
    if preamble.bipartite:
        source.notes.append("bipartite: the two sides' ids are left1, left2, ... and right1, right2, ...")
    source.batches = _batches(source, parts, layout, roles, preamble, options, comm)
    return source


def _weight_attribute(layout: Layout, options: ReadOptions) -> str | None:
    """The weight's key, if the third column holds NetworkX's dictionaries."""
    if layout.names or not "".join(layout.cells(2)[:1]).startswith("{"):
        return None
    if options.weight_column and not options.weight_column.isdecimal():
        keys = set(re.findall(r"'([^']*)':", "".join(layout.cells(2))))
        if options.weight_column not in keys:
            raise unknown("edge attribute", options.weight_column, keys)
        return options.weight_column
    found = re.search(r"""['"](weight)['"]:""", "".join(layout.cells(2)), re.IGNORECASE)
    return found[1] if found else "weight"


def _direction_warnings(layout: Layout, roles: Roles) -> list[str]:
    names = layout.names or []
    if roles.source in matching(names, USERS) and set(layout.cells(roles.source)) & set(layout.cells(roles.target)):
        return ["warning: users and items share ids, so `1 2` and `2 1` are one edge. For ratings, pass --directed"]
    if any("directed" in map(str.lower, layout.cells(column)) for column in matching(names, "type")):
        return ["warning: the column Type calls edges directed. Pass --directed to read them so"]
    return []


def _preamble(path: Path, layout: Layout) -> _Preamble:
    separator = SEPARATORS.get(layout.dialect.separator)
    name = f"table separated by {separator}" if separator else "edge list"
    texts = [text for _, text in layout.comments]
    if texts and (kind := re.fullmatch(r"%\s*(sym|asym|bip)\s+\w+.*", texts[0])):
        preamble = _Preamble("KONECT edge list", kind[1] == "asym", kind[1] == "bip")
        if len(texts) > 1 and re.fullmatch(r"%\s*\d+\s+\d+\s+\d+\s*", texts[1]):
            edges, *sizes = map(int, texts[1][1:].split())
            claim = Claim(path, layout.comments[1][0], sum(sizes) if preamble.bipartite else max(sizes), edges)
            return preamble._replace(claim=claim, sizes=tuple(sizes))
        return preamble
    preamble = _Preamble(name)
    for offset, text in layout.comments:
        if said := re.match(r"#\s*(un)?directed\b(\W+(?:false|no|0)\b)?", text, re.IGNORECASE):
            preamble = preamble._replace(format=f"SNAP {name}", directed=bool(said[1]) == bool(said[2]))
        elif counts := re.match(r"#\s*Nodes:\s*(\d+)\s+Edges:\s*(\d+)", text, re.IGNORECASE):
            # Some SNAP files count an edge once and list it twice, so only too few lines are a fault.
            preamble = preamble._replace(claim=Claim(path, offset, int(counts[1]), int(counts[2]), exact=False))
    return preamble


def _batches(
    source: Source,
    parts: list[Path],
    layout: Layout,
    roles: Roles,
    preamble: _Preamble,
    options: ReadOptions,
    comm: Communicator,
) -> Batches:
    weights = NumberColumn("weight", options.negative_weights, layout.dialect.separator)
    count, mentions, numbers = 0, 0, lookalikes.has_numbers_for_ids(layout, (roles.source, roles.target))
    for rows in table_rows(parts, layout, comm):
        count += len(rows)
        source.comments += rows.comments
        sources, targets = _ends(rows, roles, preamble)
        for role, ids in (("source", sources), ("target", targets)) if numbers else ():
            lookalikes.refuse_missing_ids(rows, ids, role)
        batch = EdgeBatch(sources, targets)
        if roles.weight is not None:
            batch.weights = _weights(rows, roles.weight, roles.attribute, weights)
        batch.columns = {name: rows.text(rows.column(column)) for name, column in roles.extras.items()}
        if layout.doubtful and not mentions:
            mentions += _mentions(batch, [layout.sample[0][roles.source], layout.sample[0][roles.target]])
        yield batch
    weights.finish(comm)
    if preamble.claim:
        preamble.claim.verify(count, comm)
    if layout.doubtful and not comm.sum(mentions):
        cause = "this could be a header or an edge: its names appear nowhere else. Pass --header or --no-header"
        raise files.fault(parts[0], layout.start, cause)
    if preamble.bipartite:
        for side, size in zip(_SIDES, preamble.sizes, strict=False):
            yield VertexBatch(as_text(numbered(size, comm), side))
    elif preamble.sizes:
        yield VertexBatch(numbered(max(preamble.sizes), comm))


def _ends(rows: Rows, roles: Roles, preamble: _Preamble) -> Iterator[Array]:
    for side, (role, column) in enumerate((("source", roles.source), ("target", roles.target))):
        if preamble.bipartite:
            most = preamble.sizes[side] if preamble.sizes else MAX_VERTICES
            yield as_text(rows.integers(rows.column(column), role, 1, most), _SIDES[side])
        elif preamble.sizes:
            yield rows.integers(rows.column(column), role, 1, max(preamble.sizes))
        else:
            yield rows.ids(column, role)


def _weights(rows: Rows, column: int, attribute: str, numbers: NumberColumn) -> Array:
    spans = rows.column(column)
    if not len(rows) or rows.data[spans[0, 0]] != tokens.BRACE:
        return numbers.read(rows, spans)
    present = np.flatnonzero(~tokens.dictionary_weights(rows.data, spans, np.frombuffer(attribute.encode(), np.uint8)))
    weights = np.ones(len(rows))
    weights[present] = numbers.read(rows, spans[present], present)
    return weights


def _mentions(batch: EdgeBatch, names: list[str]) -> int:
    """How many rows have one of the two names, apart from those that are just these two, as a repeated header is."""
    import pyarrow.compute as pc

    ends, known = [as_text(ids) for ids in (batch.sources, batch.targets)], text_of(names)
    repeats = pc.and_(pc.equal(ends[0], known[0]), pc.equal(ends[1], known[1]))
    return int(pc.and_not(pc.or_(*(pc.is_in(ids, known) for ids in ends)), repeats).true_count)


def check_comments(source: Source, marked_id: str | None, comm: Communicator) -> None:
    """An id that starts like a comment means that the skipped lines may have been edges."""
    if marked_id is not None and comm.sum(source.comments):
        raise GrapeError(
            f"{source.name}: the id {marked_id!r} starts like a comment, and lines that start so were skipped. "
            "Put such ids in double quotes, or remove the comments"
        )
