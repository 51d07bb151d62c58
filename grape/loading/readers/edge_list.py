"""Edge lists, CSV and TSV, with what SNAP's comments and LDBC's properties say of them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from functools import partial

from grape.errors import GrapeError, unknown
from grape.graph.cells import is_among
from grape.loading.blocks import TextBlock
from grape.loading.describing.names import WEIGHTS, ends_of, is_about_the_row, is_like, matching
from grape.loading.describing.roles import TableDescription
from grape.loading.describing.samples import Column, Sample, form_of_ids
from grape.loading.describing.weights import find_weight
from grape.loading.description import Blocks, Description, Roles
from grape.loading.header_counts import HeaderCounts
from grape.loading.options import ReadOptions
from grape.loading.readers import konect
from grape.loading.schema import Schema
from grape.loading.text import files, tokens
from grape.loading.text.layout import SEPARATORS, Layout, detect
from grape.loading.text.numbers import NumberColumn
from grape.loading.text.table import table_rows
from grape.mpi.communicator import Communicator
from grape.places import Location

_FEWEST_COUNTED = 4  # with fewer edges, a first row gives their number by chance
_DICTIONARY_COLUMN = 2  # where NetworkX writes an edge's attributes
_DICTIONARY_ITEM = r"""['"]([^'"]{0,100})['"]:\s*(?:np\.\w+\()?([^,)}]*)"""


@dataclass(kw_only=True)
class EdgeList(TableDescription):
    parts: list[Location]
    layout: Layout
    decimal: str | None  # the weights' decimal mark, if the user said
    weight_key: str = "weight"  # where the weight's column holds dictionaries
    counted_edges: int | None = None  # how many rows follow the first, if that may hold the graph's size
    change_column: int | None = None  # where each row adds an edge (+1) or removes it (-1)

    def scan(self, columns: Collection[int], comm: Communicator) -> Blocks:
        if self.change_column is None:
            return self._text_blocks(comm)
        return konect.remaining_edges(self._text_blocks(comm), self, self.change_column, comm)

    def schema(self, used: Roles, options: ReadOptions) -> Schema:
        if self.change_column is not None:  # its rows are not edges
            return Description.schema(self, used, options)
        schema, separator = super().schema(used, options), self.layout.dialect.separator
        schema.separator = options.separator_mark if separator == tokens.BLANKS else chr(separator)
        schema.decimal, schema.weight_key = self._weight_reader().decimal, self.weight_key
        schema.format, schema.header = options.format, options.header
        return schema

    def notes_on_columns(self, used: Roles) -> list[str]:
        notes = super().notes_on_columns(used)
        if self.layout.sample:
            first = dict(enumerate(self.layout.sample[0]))
            shown = (first.get(column, "") for column in (used.source, used.target, used.weight) if column is not None)
            notes.append(f"first edge: {' '.join(map(repr, shown))}")
        return notes

    def _weight_reader(self) -> NumberColumn:
        weights = [] if self.roles.weight is None else self.layout.column(self.roles.weight)
        return NumberColumn.like("weight", weights, self.layout.dialect.separator, self.decimal)

    def _text_blocks(self, comm: Communicator) -> Iterator[TextBlock]:
        numbers = self._weight_reader()
        id_ranges = dict(zip((self.roles.source, self.roles.target), self.id_ranges or (), strict=False))
        edges, first_row_recurs = 0, False
        for rows in table_rows(self.parts, self.layout, comm):
            block = TextBlock(rows, numbers, id_ranges, self.weight_key, rows.comments)
            edges += len(rows)
            if self.layout.may_be_headed and not first_row_recurs:
                first_row_recurs = self._has_an_id_of_the_first_row(block)
            yield block
        numbers.finish(comm)
        edges = comm.sum(edges)
        if self.counts:
            self.counts.check_edges(edges)
        if self.counted_edges is not None and edges == 1 + self.counted_edges:
            cause = "this could be an edge, or the numbers of vertices and edges. Pass --header or --no-header"
            raise files.fault(self.parts[0], self.layout.start, cause)
        if self.layout.may_be_headed and edges > 1 and not comm.any(first_row_recurs):
            cause = "this could be a header or an edge: its names appear nowhere else. Pass --header or --no-header"
            raise files.fault(self.parts[0], self.layout.start, cause)

    def _has_an_id_of_the_first_row(self, block: TextBlock) -> bool:
        """Rows with just the same two ends do not count, since a header can be repeated."""
        first = dict(enumerate(self.layout.sample[0]))
        source, target = first.get(self.roles.source, ""), first.get(self.roles.target, "")
        sources, targets = block.text(self.roles.source), block.text(self.roles.target)
        mentions = is_among(sources, (source, target)) | is_among(targets, (source, target))
        repeats = is_among(sources, [source]) & is_among(targets, [target])
        return bool((mentions & ~repeats).any())


def describe(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    parts, layout = _first_rows(path, options)
    separator = SEPARATORS.get(layout.dialect.separator, repr(chr(layout.dialect.separator)))
    description = EdgeList(
        name=str(path),
        format="edge list" if layout.dialect.separator == tokens.BLANKS else f"table separated by {separator}",
        parts=parts,
        layout=layout,
        decimal=options.decimal,
        directed=_direction_in_properties(path),
        comments=sum(not re.match(r"[#%]+(\s|$)", comment.text) for comment in layout.comments),
        notes=layout.notes,
    )
    konect_header = konect.header_of(parts[0], layout.comments)
    if konect_header:
        konect_header.add_to(description)
    else:
        _describe_snap_comments(description)
    if layout.sample:
        _describe_rows(description, options, (0, 1) if konect_header else None)
        if konect_header and konect_header.is_dynamic and layout.width > 2:
            description.change_column = 2
            description.roles = Roles()
            description.notes.append("edges that the file adds (+1) and later removes (-1) are left out")
    return description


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


def _describe_rows(description: EdgeList, options: ReadOptions, ends: tuple[int, int] | None) -> None:
    layout = description.layout
    _refuse_other_layouts(description.parts[0], layout)
    names = layout.names or [""] * layout.width
    columns = [Column(name, partial(layout.column, number)) for number, name in enumerate(names)]
    sample = Sample(description.name, columns, layout.may_be_headed)
    if not layout.names and layout.column(_DICTIONARY_COLUMN)[0].startswith("{"):
        description.describe_columns(sample, replace(options, weight_column=None), ends or (0, 1))
        _describe_dictionaries(description, options.weight_column)
    else:
        description.describe_columns(sample, options, ends)
    if options.header is None and not layout.names and ends is None:
        description.counted_edges = _counted_edges(layout)
    description.untyped_ids = form_of_ids([columns[description.roles.source], columns[description.roles.target]])
    _describe_folders(description, options)


def _describe_folders(description: EdgeList, options: ReadOptions) -> None:
    """Hive takes a column out of the parts and puts it in the folders' names, which are read only with Parquet."""
    keys = [folder.partition("=")[0] for folder in description.parts[0].relative_to(description.name).parts[:-1]]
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


def _describe_dictionaries(description: EdgeList, flagged: str | None) -> None:
    """Find the weight among the keys of dictionaries such as {'weight': 2}."""
    values: dict[str, list[str]] = {}
    for key, value in re.findall(_DICTIONARY_ITEM, "".join(description.layout.column(_DICTIONARY_COLUMN))):
        values.setdefault(key, []).append(value)
    keys = list(values)
    if flagged and not flagged.isdecimal():
        if flagged not in keys:
            raise unknown("edge attribute", flagged, keys)
        description.weight_key = flagged
    elif keys:
        sample = Sample(description.name, [Column(key, values[key].copy) for key in keys])
        weight = find_weight(sample, list(range(len(keys))))
        description.roles.unclear_weight = weight.unclear
        if weight.column is not None:
            description.weight_key = keys[weight.column]
    description.notes_on_weight.append(f"weights from the attribute {description.weight_key!r}, or else 1")


def _describe_snap_comments(description: EdgeList) -> None:
    for comment in description.layout.comments:
        direction = re.match(r"#\s*(?P<un>un)?directed\b(?P<no>\W+(false|no|0)\b)?", comment.text, re.IGNORECASE)
        if direction:
            description.format = f"SNAP {description.format.removeprefix('SNAP ')}"
            description.directed = bool(direction["un"]) == bool(direction["no"])
        counts = re.match(r"#\s*Nodes:\s*(\d{1,99})\s+Edges:\s*(\d{1,99})", comment.text, re.IGNORECASE)
        if counts:
            # Some SNAP files count an edge once and list it twice, so only too few lines are a fault.
            vertices, edges = int(counts[1]), int(counts[2])
            description.counts = HeaderCounts(description.parts[0], comment.offset, vertices, edges, exact=False)


def _direction_in_properties(path: Location) -> bool | None:
    """What NAME.properties beside NAME.e says, in LDBC's layout."""
    plain = files.uncompressed_name(path)
    if plain.suffix.lower() != ".e" or not plain.with_suffix(".properties").is_file():
        return None
    properties = files.content(plain.with_suffix(".properties")).decode("latin-1")  # as Java defines them
    said = dict(re.findall(r"(?im)^[ \t]*graph\.(\S+)\.directed *[=:] *(true|false)[ \t\r]*$", properties))
    value = next(iter(said.values())) if len(said) == 1 else said.get(plain.stem)
    return None if value is None else value.lower() == "true"
