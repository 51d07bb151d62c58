"""Edge lists, CSV and TSV, with what SNAP's comments and LDBC's properties say of them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from grape.errors import GrapeError, unknown
from grape.graph.cells import is_among
from grape.loading.blocks import TextBlock
from grape.loading.describing.names import WEIGHTS, ends_of, is_about_the_row, is_like, matching
from grape.loading.describing.roles import describe_columns
from grape.loading.describing.samples import Column, Sample, form_of_ids
from grape.loading.describing.weights import find_weight
from grape.loading.description import Description, Roles
from grape.loading.header_counts import HeaderCounts
from grape.loading.options import ReadOptions
from grape.loading.readers import konect
from grape.loading.schema import Schema
from grape.loading.text import files, tokens
from grape.loading.text.files import Line
from grape.loading.text.layout import SEPARATORS, Layout, detect
from grape.loading.text.numbers import NumberColumn
from grape.loading.text.table import table_rows
from grape.mpi.communicator import Communicator
from grape.places import Location

_FEWEST_COUNTED = 4  # with fewer edges, a first row gives their number by chance
_DICTIONARY_COLUMN = 2  # where NetworkX writes an edge's attributes
_DICTIONARY_ITEM = r"""['"]([^'"]{0,100})['"]:\s*(?:np\.\w+\()?([^,)}]*)"""


def describe(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    parts, layout = _first_rows(path, options)
    separator = layout.dialect.separator
    separated_by = SEPARATORS.get(separator, repr(chr(separator)))
    description = Description(
        name=str(path),
        format="edge list" if separator == tokens.BLANKS else f"table separated by {separated_by}",
        directed=_direction_in_properties(path),
        comments=sum(not re.match(r"[#%]+(\s|$)", comment.text) for comment in layout.comments),
        notes=layout.notes,
    )
    konect_kind = konect.describe_header(description, parts[0], layout.comments)
    if not konect_kind:
        _describe_snap_comments(description, parts[0], layout.comments)
    counted_edges = None
    if layout.sample:
        _describe_rows(description, parts[0], layout, options, (0, 1) if konect_kind else None)
        if options.header is None and not layout.names and not konect_kind:
            counted_edges = _counted_edges(layout)
    weights = [] if description.roles.weight is None else layout.column(description.roles.weight)
    numbers = NumberColumn.like("weight", weights, separator, options.decimal)
    schema = description.schema
    schema.separator = options.separator_mark if separator == tokens.BLANKS else chr(separator)
    schema.decimal, schema.format, schema.header = numbers.decimal, options.format, options.header
    blocks = _text_blocks(description, parts, layout, numbers, counted_edges, comm)
    description.scan = lambda columns: blocks
    if konect_kind == "dynamic" and layout.sample and layout.width > 2:
        description.scan = lambda columns: konect.remaining_edges(blocks, description, comm)
        description.roles, description.schema = Roles(), Schema()  # its rows are not edges, nor a model for updates
        description.notes.append("edges that the file adds (+1) and later removes (-1) are left out")
    return description


def _text_blocks(
    description: Description,
    parts: list[Location],
    layout: Layout,
    numbers: NumberColumn,
    counted_edges: int | None,
    comm: Communicator,
) -> Iterator[TextBlock]:
    """`counted_edges` is how many rows follow the first, if that may hold the graph's size."""
    ends = (description.roles.source, description.roles.target)
    id_ranges = dict(zip(ends, description.id_ranges or (), strict=False))
    edges, first_row_recurs = 0, False
    for rows in table_rows(parts, layout, comm):
        block = TextBlock(rows, numbers, id_ranges, description.schema.weight_key)
        edges += len(rows)
        description.comments += rows.comments
        if layout.may_be_headed and not first_row_recurs:
            first_row_recurs = _has_an_id_of(layout.sample[0], block, ends)
        yield block
    numbers.finish(comm)
    edges = comm.sum(edges)
    if description.counts:
        description.counts.check_edges(edges)
    if counted_edges is not None and edges == 1 + counted_edges:
        cause = "this could be an edge, or the numbers of vertices and edges. Pass --header or --no-header"
        raise files.fault(parts[0], layout.start, cause)
    if layout.may_be_headed and edges > 1 and not comm.any(first_row_recurs):
        cause = "this could be a header or an edge: its names appear nowhere else. Pass --header or --no-header"
        raise files.fault(parts[0], layout.start, cause)


def _has_an_id_of(row: list[str], block: TextBlock, ends: tuple[int, int]) -> bool:
    """Rows with just the same two ends do not count, since a header can be repeated."""
    source, target = (row[end] if end < len(row) else "" for end in ends)
    sources, targets = map(block.text, ends)
    mentions = is_among(sources, (source, target)) | is_among(targets, (source, target))
    repeats = is_among(sources, [source]) & is_among(targets, [target])
    return bool((mentions & ~repeats).any())


def _first_rows(path: Location, options: ReadOptions) -> tuple[list[Location], Layout]:
    """The parts from the first one that has a row of data, and its layout."""
    flags = (options.source_column, options.target_column)
    flagged = {name.casefold() for name in flags if name and not name.isdecimal()}

    def is_header(cells: list[str]) -> bool:
        return bool(ends_of(cells)) or (bool(flagged) and flagged <= {cell.casefold() for cell in cells})

    parts = files.parts_of(path)
    layout = detect(parts[0], is_header, options.header, mark=options.separator_mark)
    while not layout.sample and len(parts) > 1:
        list(table_rows(parts[:1], layout, Communicator()))  # it has a header at most, unless it is damaged
        parts = parts[1:]
        layout = detect(parts[0], is_header, options.header, mark=options.separator_mark)
    return parts, layout


def _describe_rows(
    description: Description, path: Location, layout: Layout, options: ReadOptions, ends: tuple[int, int] | None
) -> None:
    _refuse_other_layouts(path, layout)
    description.first_row = layout.sample[0]
    names = layout.names or [""] * layout.width
    columns = [Column(name, partial(layout.column, number)) for number, name in enumerate(names)]
    sample = Sample(description.name, columns, layout.may_be_headed)
    if not layout.names and layout.column(_DICTIONARY_COLUMN)[0].startswith("{"):
        describe_columns(description, sample, replace(options, weight_column=None), ends or (0, 1))
        _describe_dictionaries(description, layout.column(_DICTIONARY_COLUMN), options.weight_column)
    else:
        describe_columns(description, sample, options, ends)
    description.untyped_ids = form_of_ids([columns[description.roles.source], columns[description.roles.target]])
    _describe_folders(description, path, options)


def _describe_folders(description: Description, part: Location, options: ReadOptions) -> None:
    """Hive takes a column out of the parts and puts it in the folders' names, which are read only with Parquet."""
    keys = [folder.partition("=")[0] for folder in part.relative_to(description.name).parts[:-1]]
    if not keys:
        return
    cause = (
        f"{description.name}: the column {', '.join(map(repr, keys))} in the folders' names is read only with Parquet"
    )
    are_ends_named = ends_of(description.names) or (options.source_column and options.target_column)
    if not (are_ends_named or all(is_about_the_row(key) or is_like(key, "day|dt|hour|week") for key in keys)):
        raise GrapeError(f"{cause}. If it is neither end, pass --source-column and --target-column")
    if options.weight_column is None and matching(keys, "|".join(WEIGHTS)):
        description.roles.unclear_weight = f"{cause}. If it is not the weight, pass --weight-column or --unweighted"


def _counted_edges(layout: Layout) -> int | None:
    """The M of a first row that could be `N M` or `N N M`, with no id below it above N."""
    first, *below = layout.sample
    ids = [cell for row in below for cell in row[:2]]
    if len(below) < _FEWEST_COUNTED or len(first) > 3 or len(set(first[:-1])) != 1:
        return None
    if not all(cell.isdecimal() and len(cell) < 20 for cell in first + ids) or max(map(int, ids)) > int(first[0]):
        return None
    return int(first[-1])


def _refuse_other_layouts(path: Location, layout: Layout) -> None:
    lists = "If each line has a vertex and then its neighbours, pass --format adjlist"
    firsts = layout.column(0)
    if layout.width < 2:
        cause = "an edge needs a source and a target. Put a blank or a comma between them, or pass --separator"
    elif layout.names:
        return
    elif all(re.fullmatch(r"[(\[]\d+", cell) for cell in firsts):
        cause = "the brackets would become part of the ids. Write one edge a line, as its two ids"
    elif all(cell.endswith(":") for cell in firsts):
        cause = f"the colon would become part of the id. {lists}"
    elif _is_ragged(layout):
        cause = f"lines have different numbers of fields, so this is no list of edges. {lists}"
    else:
        return
    raise files.fault(path, layout.start, cause)


def _is_ragged(layout: Layout) -> bool:
    """Whether the rows have no usual width. A few odd ones are refused later, by their lines."""
    widths = [len(row) for row in layout.sample]
    odd = sum(width != layout.width for width in widths)
    return layout.dialect.separator == tokens.BLANKS and len(set(widths)) > 2 and 3 * odd > len(widths)


def _describe_dictionaries(description: Description, cells: list[str], flagged: str | None) -> None:
    """Find the weight among the keys of dictionaries such as {'weight': 2}."""
    values: dict[str, list[str]] = {}
    for key, value in re.findall(_DICTIONARY_ITEM, "".join(cells)):
        values.setdefault(key, []).append(value)
    keys = list(values)
    if flagged and not flagged.isdecimal():
        if flagged not in keys:
            raise unknown("edge attribute", flagged, keys)
        description.schema.weight_key = flagged
    elif keys:
        sample = Sample(description.name, [Column(key, values[key].copy) for key in keys])
        weight = find_weight(sample, list(range(len(keys))))
        description.roles.unclear_weight = weight.unclear
        if weight.column is not None:
            description.schema.weight_key = keys[weight.column]
    description.notes_on_weight.append(f"weights from the attribute {description.schema.weight_key!r}, or else 1")


def _describe_snap_comments(description: Description, path: Location, comments: list[Line]) -> None:
    for comment in comments:
        direction = re.match(r"#\s*(?P<un>un)?directed\b(?P<no>\W+(false|no|0)\b)?", comment.text, re.IGNORECASE)
        if direction:
            description.format = f"SNAP {description.format.removeprefix('SNAP ')}"
            description.directed = bool(direction["un"]) == bool(direction["no"])
        counts = re.match(r"#\s*Nodes:\s*(\d{1,99})\s+Edges:\s*(\d{1,99})", comment.text, re.IGNORECASE)
        if counts:
            # Some SNAP files count an edge once and list it twice, so only too few lines are a fault.
            vertices, edges = int(counts[1]), int(counts[2])
            description.counts = HeaderCounts(path, comment.offset, vertices, edges, exact=False)


def _direction_in_properties(path: Location) -> bool | None:
    """What NAME.properties beside NAME.e says, in LDBC's layout."""
    plain = files.uncompressed_name(path)
    if plain.suffix.lower() != ".e" or not plain.with_suffix(".properties").is_file():
        return None
    properties = files.content(plain.with_suffix(".properties")).decode("latin-1")  # as Java defines them
    said = dict(re.findall(r"(?im)^[ \t]*graph\.(\S+)\.directed *[=:] *(true|false)[ \t\r]*$", properties))
    value = next(iter(said.values())) if len(said) == 1 else said.get(plain.stem)
    return None if value is None else value.lower() == "true"
