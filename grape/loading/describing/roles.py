"""Describing a table of edges, be it text, Parquet or a frame: its columns' roles, direction and kinds of vertex."""

import re
from dataclasses import dataclass, field, replace

from grape.errors import GrapeError
from grape.loading.describing import names
from grape.loading.describing.ends import find_ends
from grape.loading.describing.samples import Sample
from grape.loading.describing.weights import Weight, find_weight, named_weights
from grape.loading.description import Description, Roles
from grape.loading.options import ReadOptions
from grape.loading.schema import Schema
from grape.loading.text.table import find_column

_ARROW = r"<?[-=]+>|--|\N{RIGHTWARDS ARROW}"  # as in `1 -> 2`
_DIRECTION_WORDS = ("directed", "undirected", "mutual")
_TWO_KINDS = (
    "{}: {!r} and {!r} look like two kinds of vertex. "
    "If an id in one is another vertex than that id in the other, pass --bipartite, and otherwise --no-bipartite"
)


@dataclass(kw_only=True)
class TableDescription(Description):
    """An input whose columns are the user's own."""

    names: list[str] = field(default_factory=list)  # of all columns, and empty without a header

    def describe_columns(self, sample: Sample, options: ReadOptions, ends: tuple[int, int] | None = None) -> None:
        """Fill in all that the header and the first rows show. A format may fix the `ends`."""
        self.names = sample.names
        self.roles = roles_of(sample, options, ends)
        if self.roles.direction is not None:
            said = {cell.lower() for cell in sample.columns[self.roles.direction].cells}
            self.directed = not said.isdisjoint(names.ONE_WAY)
        elif self.directed is None and names.are_roles(self.names[self.roles.source], self.names[self.roles.target]):
            self.directed = True
        self._describe_kinds(sample)

    def column_named(self, name: str) -> int | None:
        return find_column(self.names, name, self.name) if self.names else None

    def schema(self, used: Roles, options: ReadOptions) -> Schema:
        schema = replace(super().schema(used, options), names=self.names, weight_key="weight")
        if self.names:
            schema.source, schema.target = used.source, used.target
            schema.weight, schema.direction = used.weight, used.direction
        return schema

    def notes_on_columns(self, used: Roles) -> list[str]:
        if not self.names:
            return []
        roles: dict[int | None, str] = dict.fromkeys(used.further.values(), "data")
        roles |= {used.direction: "direction", used.weight: "weight", used.source: "source", used.target: "target"}
        shown = [f"{name or column + 1} = {roles.get(column, 'unused')}" for column, name in enumerate(self.names)]
        return [f"columns: {', '.join(shown)}"]

    def _describe_kinds(self, sample: Sample) -> None:
        """A header can state that the ends are two kinds of vertex, or only hint at it."""
        source, target = sample.columns[self.roles.source], sample.columns[self.roles.target]
        stated = names.stated_kind(source.name), names.stated_kind(target.name)
        hinted = names.suggested_kind(source.name), names.suggested_kind(target.name)
        if all(stated) and stated[0] != stated[1]:
            self.bipartite = True
            self.prefixes = f"{stated[0]}:", f"{stated[1]}:"
        elif all(hinted) and hinted[0] != hinted[1]:
            self.prefixes = f"{hinted[0]}:", f"{hinted[1]}:"
            if (source.is_numeric and target.is_numeric) or source.shared_with(target):  # else no id is in both
                self.bipartite = names.are_user_and_item(source.name, target.name)
                self.unclear_kinds = None if self.bipartite else _TWO_KINDS.format(self.name, source.name, target.name)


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
