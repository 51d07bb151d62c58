"""TNTP road networks: metadata in angle brackets, a header after `~`, and then one link a line."""

import re
from functools import partial
from itertools import islice

from grape.errors import GrapeError
from grape.loading.blocks import TextBlock
from grape.loading.describing.names import matching
from grape.loading.describing.roles import describe_columns
from grape.loading.describing.samples import Column, Sample
from grape.loading.description import Blocks, Description
from grape.loading.header_counts import HeaderCounts
from grape.loading.options import ReadOptions
from grape.loading.text import files
from grape.loading.text.layout import SAMPLE_ROWS, column_of
from grape.loading.text.numbers import NumberColumn
from grape.loading.text.rows import Dialect, scan_blocks, well_formed
from grape.mpi.communicator import Communicator
from grape.places import Location

_STANDARD_NAMES = "init_node term_node capacity length free_flow_time b power speed toll link_type"
_SOURCES, _TARGETS = "(init|tail|from)(node)?", "(term|head|to)(node)?"
_ANY_ID = range(2**63 - 1)


def describe(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    lines = (line for line in files.lines_of(*files.head(path)) if line.text.strip())
    metadata: dict[str, int] = {}
    comment, links, links_offset = "", [], 0
    for line in lines:
        stated = re.match(r"\s*<([^>]*)>\s*(\d{1,99})?", line.text)
        if stated:
            metadata[stated[1].upper()] = int(stated[2] or 0)
            links_offset = line.offset if stated[1].upper() == "NUMBER OF LINKS" else links_offset
        elif line.text.lstrip().startswith("~"):
            comment = line.text
        else:
            links = [line, *islice(lines, SAMPLE_ROWS)]
            break
    if "NUMBER OF LINKS" not in metadata or not links:
        raise GrapeError(f"{path}: of TNTP's files only the network is a graph. It has <NUMBER OF LINKS>, and links")
    rows = [line.text.replace(";", " ").split() for line in links if not line.text.lstrip().startswith("~")]
    names = _names(comment, len(rows[0]))
    counts = HeaderCounts(path, links_offset, metadata.get("NUMBER OF NODES", 0), metadata["NUMBER OF LINKS"], False)
    description = Description(name=str(path), format="TNTP", directed=True, counts=counts)
    description.scan = lambda columns: _links(description, counts, links[0].offset, comm)
    sample = Sample(str(path), [Column(name, partial(column_of, rows, at)) for at, name in enumerate(names)])
    if len(names) < 2:
        raise files.fault(path, links[0].offset, "a link must start with its two nodes")
    describe_columns(description, sample, options, (matching(names, _SOURCES)[0], matching(names, _TARGETS)[0]))
    if (zones := metadata.get("FIRST THRU NODE", 1) - 1) > 0 and not options.through_zones:
        raise GrapeError(
            f"{path}: the file bars traffic through its zones, the nodes 1 to {zones:,}, and a graph cannot. "
            "To let paths pass through them, pass --through-zones"
        )
    return description


def _links(description: Description, counts: HeaderCounts, start: int, comm: Communicator) -> Blocks:
    numbers, ends = NumberColumn("weight"), (description.roles.source, description.roles.target)
    links, are_numbered, width = 0, True, len(description.names)
    for path, offset, lines in scan_blocks([counts.path], start, comm):
        rows = well_formed(path, offset, lines.replace(b";", b" "), Dialect(comments=b"~"))
        rows.refuse(rows.widths < width, f"a link must have {width} fields")
        block = TextBlock(rows, numbers, dict.fromkeys(ends, _ANY_ID))
        links += len(rows)
        for column in ends:
            ids = block.ids(column, "node")
            are_numbered &= bool(((ids >= 1) & (ids <= counts.vertices)).all())
        yield block
    counts.check_edges(comm.sum(links))
    # Most networks number their nodes from 1, and then some may be in no link. Others keep a map's ids.
    if not comm.any(not are_numbered):
        nodes = range(1, counts.vertices + 1)
        yield from description.numbered_vertices((nodes, nodes), comm)


def _names(comment: str, width: int) -> list[str]:
    """The header's names if they can be told apart, and else the standard ones."""
    header = comment.strip("~; \t")
    for separator in ("\t", "  ", None):
        names = [name.strip() for name in header.split(separator) if name.strip()]
        if len(names) == width and matching(names, _SOURCES) and matching(names, _TARGETS):
            return names
    return _STANDARD_NAMES.split()[:width]
