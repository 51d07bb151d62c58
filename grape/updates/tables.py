"""Reading a table of updates as the graph's own table was read: its columns' roles, and then its rows."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import GrapeError
from grape.graph.cells import Cells, Ids, as_text, is_among, mask_of, parse_integers, text_of
from grape.graph.facts import Facts
from grape.graph.numbering import coded
from grape.graph.rows import Arcs
from grape.graph.values import concatenate, take, text_buffers
from grape.loading.building.adjacency import ArcList
from grape.loading.building.repeats import mirrored
from grape.loading.describing.names import distinct_names, ends_of, stated_kind
from grape.loading.describing.roles import roles_of
from grape.loading.describing.samples import Sample
from grape.loading.describing.weights import find_weight
from grape.loading.description import Block, Roles
from grape.loading.following import ids_in, undirected_rows
from grape.loading.missing_ids import MissingIdCheck, markers_of
from grape.loading.options import ReadOptions
from grape.loading.schema import Schema
from grape.loading.text.table import find_column
from grape.mpi.communicator import Communicator
from grape.updates.batch import ACTIONS, ADD, ADD_VERTEX, APPEND, REMOVE, UpdateBatch

_SECOND_KIND = "^(?:source|target):((?:source|target):)"


@dataclass
class UpdateRoles(Roles):
    batch: int | None = None
    action: int | None = None
    prefixes: list[str] | None = None
    is_like_the_graph: bool = False  # whether its ends are the columns that the graph's table had

    @property
    def columns(self) -> set[int]:
        used = (self.source, self.target, self.weight, self.direction, self.batch, self.action, *self.further.values())
        return {column for column in used if column is not None}


@dataclass(frozen=True)
class UpdateReader:
    """Reads updates for one graph. Nothing here is collective."""

    schema: Schema
    facts: Facts
    are_text: bool  # the graph's ids
    has_nodes: bool  # whether they only number Python objects, which the caller then looks up
    ignores_weights: bool

    def is_header(self, cells: list[str]) -> bool:
        """Whether it names the ends. Names such as `v1` and `u` may be ids, unless the graph's table had them."""
        if cells == self.schema.names or (_has_words(cells) and self._ends_by_name(cells)):
            return True
        return any(all(re.fullmatch(r"\D{2,}", cells[end]) for end in ends) for ends in ends_of(cells))

    def roles(self, sample: Sample) -> UpdateRoles:
        """A column that the graph's table had keeps its role, whatever these rows look like."""
        schema, names = self.schema, distinct_names(sample.names)
        further = {name: column for name in self.facts.edge_columns if (column := _column(names, name)) is not None}
        known = {*further.values(), *(self._column_like(number, names) for number in range(len(schema.names)))}
        batch, action, source, target = (_column(names, name) for name in ("batch", "action", "source", "target"))
        if batch is not None and action is not None and source is not None and target is not None:
            roles = UpdateRoles(source, target, batch=batch, action=action)
        else:
            batch, action = (None if column in known else column for column in (batch, action))
            roles = replace(self._roles_of_ends(sample, names, (batch, action)), batch=batch, action=action)
        roles.further = {name: column for name, column in further.items() if column not in (batch, action)}
        unknown = [column for column in range(len(names)) if column not in known | roles.columns]
        roles.weight = self._weight(sample, names, unknown, roles.is_like_the_graph)
        others = [names[column] for column in unknown if column != roles.weight and names[column]]
        lacking = [name for name in self.facts.edge_columns if name not in further]
        if roles.is_like_the_graph and others and lacking:
            cause = f"it has the column {others[0]!r}, and not the graph's {lacking[0]!r}. Rename it or remove it"
            raise GrapeError(f"{sample.where}: {cause}")
        return roles

    def rows(self, block: Block, roles: UpdateRoles, numbers: Array, origin: str, action: int | None) -> UpdateBatch:
        """All rows do `action`. Without one they do what the table says, or else are appended."""
        sources, targets, has_end = self._ends(block, roles)
        is_edge, weights = has_end.all(axis=0), np.full(len(numbers), np.nan)
        if roles.weight is not None:
            is_given = is_edge & _is_filled(block, roles.weight)
            weights[is_given] = (block if is_given.all() else block.where(is_given)).weights(roles.weight)
        actions = _actions(block, roles.action, action, len(numbers))
        counts = (is_edge | (has_end.any(axis=0) & (actions != REMOVE))).astype(np.int8)
        actions[~is_edge] = ADD_VERTEX
        columns = {name: _as_text(block.cells(column)) for name, column in roles.further.items()}
        batch = UpdateBatch(sources, targets, weights, actions, numbers, {0: origin}, columns)
        if roles.direction is not None:
            import pyarrow.compute as pc

            both_ways = undirected_rows(block, roles.direction, False, self.facts.directed)
            counts += both_ways & mask_of(pc.not_equal(as_text(sources), as_text(targets)))
        if np.any(counts != 1):
            batch = batch.rows_at(np.arange(len(counts)).repeat(counts))
            ends, picks = concatenate([batch.sources, batch.targets]), np.arange(2 * len(batch)).reshape(2, -1)
            second_arcs = np.cumsum(counts)[counts == 2] - 1
            picks[:, second_arcs] = picks[::-1, second_arcs]
            batch.sources, batch.targets = (take(ends, side) for side in picks)
        return batch

    def with_each_edge_once(self, batch: UpdateBatch) -> UpdateBatch:
        """Appended rows that list each edge from both ends, as the graph's did, have it once."""
        if not self.facts.listed_from_both_ends or np.any(batch.actions < APPEND):
            return batch
        ids, (sources, targets) = batch.numbered_ends()
        data = np.column_stack([batch.weights, *(coded(cells)[1] for cells in batch.columns.values())])
        indices = np.arange(len(ids), dtype=np.int32)
        *_, in_all = mirrored(ArcList([Arcs(sources, targets, data)], indices, indices, data[:0]), Communicator())
        return batch.rows_at(np.flatnonzero(sources <= targets)) if in_all else batch

    def _roles_of_ends(self, sample: Sample, names: list[str], taken: tuple[int | None, ...]) -> UpdateRoles:
        """Where the ends are not named as the graph's were, they are found as in any table."""
        if ends := self._ends_by_name(names):
            direction = self._column_like(self.schema.direction, names)
            return UpdateRoles(*ends, direction=direction, prefixes=self.schema.prefixes, is_like_the_graph=True)
        columns = [replace(column, name="") if at in taken else column for at, column in enumerate(sample.columns)]
        found = roles_of(Sample(sample.where, columns), ReadOptions(), None)
        kinds = [f"{kind}:" for end in (found.source, found.target) if (kind := stated_kind(names[end]))]
        direction = found.direction if self.facts.directed else None
        return UpdateRoles(
            found.source, found.target, direction=direction, prefixes=kinds if len({*kinds}) > 1 else None
        )

    def _weight(self, sample: Sample, names: list[str], unknown: list[int], is_like_the_graph: bool) -> int | None:
        """The graph's own column, or else one named weight, or else what any table would have among the `unknown`."""
        if (column := self._column_like(self.schema.weight, names)) is not None:
            return column
        was_passed_over = is_like_the_graph and self.schema.weight is None
        if not was_passed_over and (column := _column(names, self.schema.weight_key)) is not None:
            return column
        column, unclear = find_weight(sample, unknown)
        if unclear and not self.ignores_weights:
            raise GrapeError(f"{sample.where}: it is unclear which column is the weight. Name that one 'weight'")
        return column

    def _column_like(self, number: int | None, names: list[str]) -> int | None:
        """Where a table with these names has the graph's column of this number."""
        theirs = distinct_names(self.schema.names)
        if number is None or _has_words(names) != _has_words(theirs):
            return None
        if _has_words(names):
            return _column(names, theirs[number]) if theirs[number] else None
        is_aligned = len(names) == len(theirs) or (self.schema.source, self.schema.target) == (0, 1)
        return number if is_aligned and number < len(names) else None

    def _ends_by_name(self, names: list[str]) -> tuple[int, int] | None:
        source, target = (self._column_like(end, names) for end in (self.schema.source, self.schema.target))
        return None if source is None or target is None else (source, target)

    def _ends(self, block: Block, roles: UpdateRoles) -> tuple[Ids, Ids, Array]:
        """Sources, targets, and for each end the rows that have it. A row that lacks one has the other twice."""
        schema, columns = self.schema, (roles.source, roles.target)
        are_integers = not (self.are_text or self.has_nodes)
        form = "whole numbers" if are_integers and not schema.literal_ids else schema.untyped_ids
        check, markers = MissingIdCheck(form, schema.missing_id), markers_of(schema.missing_id)
        has_end = [~is_among(block.text(column), markers) for column in columns] if markers else []
        found = []
        for side, role in enumerate(("source", "target")):
            rows = block.where(has_end[side]) if markers else block
            ids = ids_in(rows, columns[side], role, form, check)
            if are_integers and not isinstance(ids, np.ndarray):
                ids = _integers(ids, rows)
            elif self.are_text:
                ids = _with_kind(ids, roles.prefixes[side]) if roles.prefixes else as_text(ids)
            found.append(np.array(ids.tolist(), object) if self.has_nodes else ids)
        check.finish(Communicator())
        if not markers:
            return found[0], found[1], np.ones((2, len(found[0])), np.bool_)
        has_end_of = np.array(has_end)
        ends = concatenate([text_of([""]) if self.are_text else np.zeros(1, np.int64), *found])  # the first is for none
        places = np.cumsum(has_end_of).reshape(2, -1) * has_end_of
        sources, targets = (take(ends, side) for side in np.where(has_end_of, places, places[::-1]))
        return sources, targets, has_end_of


def _column(names: list[str], wanted: str) -> int | None:
    with suppress(GrapeError):
        return find_column(names, wanted, "")
    return None


def _has_words(names: list[str]) -> bool:
    """pandas numbers the columns of a table without a header."""
    return any(name and not name.isdecimal() for name in names)


def _is_filled(block: Block, column: int) -> Array:
    cells = block.cells(column)
    return ~np.isnan(cells) if isinstance(cells, np.ndarray) else ~is_among(cells, [""])


def _actions(block: Block, column: int | None, given: int | None, count: int) -> Array:
    actions = np.full(count, -1 if given is None else given, np.int8)
    if column is None:
        return actions if given is not None else np.full(count, APPEND, np.int8)
    import pyarrow.compute as pc

    said = pc.utf8_lower(block.text(column))
    for word, action in ACTIONS.items():
        rows = is_among(said, [word])
        if given is None:
            actions[rows] = action
        elif rows.any() and action != (ADD if given == APPEND else given):
            raise block.fault(int(rows.argmax()), f"its action is {word!r}. Pass such rows as {word}=")
    for row in np.flatnonzero(actions < 0)[:1].tolist():
        raise block.fault(row, f"the action must be add, remove or set, not {said[row].as_py()!r}")
    return actions


def _integers(ids: Any, block: Block) -> Array:
    data, starts = text_buffers(ids)
    integers, spans = np.empty(len(ids), np.int64), np.column_stack([starts[:-1], starts[1:]]).astype(np.int32)
    if (row := parse_integers(data, spans, True, integers)) < len(ids):
        raise block.fault(row, f"the graph's ids are 64-bit integers, and {ids[row].as_py()!r} is not one")
    return integers


def _with_kind(ids: Any, prefix: str) -> Any:
    """A result's edges have the columns source and target too, and their ids have a kind already."""
    import pyarrow.compute as pc

    return pc.replace_substring_regex(as_text(ids, prefix), _SECOND_KIND, r"\1")


def _as_text(cells: Cells) -> Any:
    import pyarrow.compute as pc

    text = as_text(cells).fill_null("")
    return pc.replace_substring_regex(text, "^nan$", "") if isinstance(cells, np.ndarray) else text
