"""Describing a table of edges, be it text, Parquet or a frame: its columns' roles, direction and kinds of vertex."""

import re
from functools import partial

from grape.errors import GrapeError
from grape.loading.describing import names
from grape.loading.describing.ends import find_ends
from grape.loading.describing.samples import Column, Sample
from grape.loading.describing.weights import Weight, find_weight, named_weights
from grape.loading.description import Description, Roles
from grape.loading.options import ReadOptions
from grape.loading.text.table import find_column

_ARROW = r"<?[-=]+>|--|\N{RIGHTWARDS ARROW}"  # as in `1 -> 2`
_DIRECTION_WORDS = ("directed", "undirected", "mutual")
_TWO_KINDS = (
    "{}: {!r} and {!r} look like two kinds of vertex. "
    "If an id in one is another vertex than that id in the other, pass --bipartite, and otherwise --no-bipartite"
)


def describe_columns(
    description: Description, sample: Sample, options: ReadOptions, ends: tuple[int, int] | None = None
) -> None:
    """Fill in all that the header and the first rows show. A format may fix the `ends`."""
    description.names = description.schema.names = sample.names
    description.column_named = partial(find_column, sample.names, where=sample.where)
    description.roles = roles = roles_of(sample, options, ends)
    source, target = sample.columns[roles.source], sample.columns[roles.target]
    if roles.direction is not None:
        said = {cell.lower() for cell in sample.columns[roles.direction].cells}
        description.directed = not said.isdisjoint(names.ONE_WAY)
    elif description.directed is None and names.are_roles(source.name, target.name):
        description.directed = True
    _describe_kinds(description, source, target)


def _describe_kinds(description: Description, source: Column, target: Column) -> None:
    """A header can state that the ends are two kinds of vertex, or only hint at it."""
    stated = names.stated_kind(source.name), names.stated_kind(target.name)
    hinted = names.suggested_kind(source.name), names.suggested_kind(target.name)
    if all(stated) and stated[0] != stated[1]:
        description.bipartite = True
        description.prefixes = f"{stated[0]}:", f"{stated[1]}:"
    elif all(hinted) and hinted[0] != hinted[1]:
        description.prefixes = f"{hinted[0]}:", f"{hinted[1]}:"
        if (source.is_numeric and target.is_numeric) or source.shared_with(target):  # else no id is in both
            description.bipartite = names.are_user_and_item(source.name, target.name)
            if not description.bipartite:
                description.unclear_kinds = _TWO_KINDS.format(description.name, source.name, target.name)


def roles_of(sample: Sample, options: ReadOptions, fixed_ends: tuple[int, int] | None) -> Roles:
    source, target, flagged_weight = (
        None if flag is None else find_column(sample.names, flag, sample.where)
        for flag in (options.source_column, options.target_column, options.weight_column)
    )
    if fixed_ends and source is None and target is None:
        source, target = fixed_ends
    candidates = _candidates(sample)
    if flagged_weight is not None:
        not_ends = [flagged_weight]
    else:
        not_ends = named_weights(sample, candidates) if len(candidates) > 2 else []
    source, target = find_ends(sample, [column for column in candidates if column not in not_ends], source, target)
    if len({source, target, flagged_weight}) < 3:
        raise GrapeError(f"{sample.where}: the source, the target and the weight each need a column of their own")
    rest = [column for column in candidates if column not in (source, target)]
    spelled = names.distinct_names(sample.names)
    further = {spelled[column]: column for column in rest if spelled[column]}
    direction = _direction(sample, rest)
    rest = [column for column in rest if column != direction]
    if not sample.has_header:  # text between the ends is the relation, as in `a likes b`
        rest = [c for c in rest if sample.columns[c].is_numeric or not min(source, target) < c < max(source, target)]
    weight = find_weight(sample, rest) if flagged_weight is None else Weight(flagged_weight)
    return Roles(source, target, weight.column, weight.unclear, direction, further)


def _candidates(sample: Sample) -> list[int]:
    """The columns that could have a role: under a header those with a name, and else those with values."""
    if sample.has_header:
        return [number for number, name in enumerate(sample.names) if name and not names.is_ignored(name)]
    filled = [number for number, column in enumerate(sample.columns) if any(column.cells)]
    if len(filled) > 2 and all(re.fullmatch(_ARROW, cell) for cell in sample.columns[filled[1]].cells):
        del filled[1]
    return filled


def _direction(sample: Sample, candidates: list[int]) -> int | None:
    """The column that says of each edge whether it is directed, as Gephi's `Type` does."""
    for number in candidates:
        column = sample.columns[number]
        if column.name and not names.is_like(column.name, names.DIRECTIONS):
            continue
        words = (*names.ONE_WAY, *names.BOTH_WAYS) if names.is_like(column.name, "directed") else _DIRECTION_WORDS
        # Among the relations of a film graph, `directed` is only one of several.
        if 5 * sum(cell.lower() in words for cell in column.cells) >= 4 * sum(map(bool, column.cells)) > 0:
            return number
    return None
