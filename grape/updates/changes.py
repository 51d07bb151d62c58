"""Which rows of an answer a batch changed."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from grape.arrays import Array, distinct
from grape.graph.vertex_map import VertexMap
from grape.mpi.communicator import Communicator
from grape.plugin.column import Column
from grape.results.rows import OLD, ResultRows, flat, row_count, rows_at, with_infinities, with_valid_ids
from grape.results.tables import VERTEX_KEYS, ResultTable, joined_as_agreed, routed

REMOVED = "removed"  # a column of the changes, where rows can go
_MISSING = {"U": "", "M": np.datetime64("NaT"), "m": np.timedelta64("NaT")}


def renumbered(batch: ResultRows, vertices: int, renumber: Callable[[Array], Array]) -> ResultRows:
    """The batch with other indices for the same vertices. What is no index below `vertices` becomes -1."""
    result = with_valid_ids(batch, vertices)
    for name, column in result.items():
        if column.ids:
            indices = column.values
            result[name] = replace(column, values=np.where(indices < 0, -1, renumber(np.maximum(indices, 0))))
    return result


class RememberedRows:
    """One fragment's rows as the last batch left them, by inner vertex."""

    def __init__(self) -> None:
        self.count = 0
        self.rows: ResultRows = {}  # with room for more

    def update(self, table: ResultRows, candidates: Array | None, vertices: int) -> tuple[Array, ResultRows]:
        """Take the present rows, and give those that changed. With candidates, no other known row has."""
        known, self.count = self.count, row_count(table)
        changed = np.arange(known, self.count)
        if known and (candidates is None or len(candidates)):
            picks = slice(known) if candidates is None else distinct(candidates[candidates < known])
            present = with_valid_ids(rows_at(table, picks), vertices)
            differs = np.any([_differ(self.rows[name].values[picks], present[name].values) for name in present], 0)
            changed = np.append(np.flatnonzero(differs) if isinstance(picks, slice) else picks[differs], changed)
        if not len(changed):
            return changed, {}
        rows = with_valid_ids(rows_at(table, changed), vertices)
        old = _as_old(rows_at(self.rows, changed[changed < known]) if known else rows_at(rows, slice(0)), len(changed))
        for name, column in rows.items():
            held = self.rows.get(name, column).values[: None if name in self.rows else 0]
            if self.count > len(held) or not np.can_cast(column.values.dtype, held.dtype):
                room = np.zeros((self.count + self.count // 8 - known, *held.shape[1:]), column.values.dtype)
                held = np.concatenate([held[:known], room])
            held[changed] = column.values
            self.rows[name] = replace(column, values=held)
        return changed, rows | old

    def padded(self, count: int, like: ResultRows) -> ResultRows:
        """The rows, and then some without values for the vertices that came since. `like` has the columns."""
        known = rows_at(self.rows or like, slice(self.count))
        return {name: _padded(known[name], count) for name in like if name not in VERTEX_KEYS}


def _padded(column: Column, count: int) -> Column:
    """The column with so many rows, of which the added ones have no value."""
    values = column.values
    missing = -1 if column.ids else _MISSING.get(values.dtype.kind, np.nan)
    return replace(column, values=np.concatenate([values, np.full((count - len(values), *values.shape[1:]), missing)]))


def _as_old(rows: ResultRows, count: int) -> ResultRows:
    """The former values of the first of so many rows. The others are new."""
    return {
        OLD + name: _padded(Column(with_infinities(column), column.ids, is_old=True), count)
        for name, column in flat(rows).items()
    }


def as_they_are(parts: list[ResultRows], keys: tuple[str, ...], comm: Communicator) -> ResultTable:
    """A table of all ranks' rows, one rank's after another's. Collective."""
    return _table(joined_as_agreed(parts, "table", comm), keys, comm)


def in_order(parts: list[ResultRows], keys: tuple[str, ...], vertex_map: VertexMap, comm: Communicator) -> ResultTable:
    """A table of all ranks' rows, by their keys. Collective."""
    rows = joined_as_agreed(parts, "table", comm)
    sorted_by = keys or _all_but_removed(rows)
    rows = _at_homes(rows, sorted_by, vertex_map, comm)
    return _table(rows_at(rows, _order(rows, sorted_by)) if rows else rows, keys, comm)


def changed_rows(
    before: ResultRows, after: ResultRows, keys: tuple[str, ...], vertex_map: VertexMap, comm: Communicator
) -> ResultRows:
    """This rank's share of the rows that came, changed or went, with the column REMOVED. Collective."""
    marked = [
        flat(rows) | {REMOVED: Column(np.full(row_count(rows), is_old))}
        for rows, is_old in ((before, True), (after, False))
        if rows
    ]
    rows = joined_as_agreed(marked, "listing", comm)
    if not rows:
        return {}
    keys = keys or _all_but_removed(rows)
    rows = _at_homes(rows, keys, vertex_map, comm)
    rows = rows_at(rows, _order(rows, (*keys, REMOVED)))
    is_old = rows[REMOVED].values
    has_same_key = ~is_old[:-1] & is_old[1:]  # as the next row, which is its former self
    is_same = has_same_key.copy()
    for name, column in rows.items():
        if name != REMOVED:
            equal = ~_differ(column.values[:-1], column.values[1:])
            is_same &= equal
            has_same_key &= equal | (name not in keys)
    kept = np.ones(len(is_old), np.bool_)
    kept[:-1] &= ~is_same
    kept[1:] &= ~has_same_key
    former = np.flatnonzero(is_old | np.append(has_same_key, False)[: len(is_old)])  # the rows that were there before
    values = {name: column for name, column in rows.items() if name not in (*keys, REMOVED)}
    old = _as_old(rows_at(values, former + ~is_old[former]), len(former) + 1)
    places = np.full(len(is_old), len(former))
    places[former] = np.arange(len(former))
    return rows_at(rows, kept) | rows_at(old, places[kept])


def _all_but_removed(rows: ResultRows) -> tuple[str, ...]:
    """A listing's rows have no keys, so each is known by all that it has."""
    return tuple(name for name in rows if name != REMOVED)


def _at_homes(rows: ResultRows, keys: tuple[str, ...], vertex_map: VertexMap, comm: Communicator) -> ResultRows:
    """Rows go to the home of the first vertex among their keys, or without one to the first rank."""
    if comm.size == 1 or not rows:
        return rows
    named = [rows[key].values for key in keys if rows[key].ids]
    homes = vertex_map.ranges.homes(named[0]) if named else np.zeros(row_count(rows), np.int32)
    return routed(rows, homes, comm)


def _order(rows: ResultRows, keys: tuple[str, ...]) -> Array:
    """The keys that are vertices come first, so that this order goes on from one home to the next."""
    ranked = sorted(keys, key=lambda key: not rows[key].ids)
    return np.lexsort([rows[key].values for key in reversed(ranked)])


def _table(rows: ResultRows, keys: tuple[str, ...], comm: Communicator) -> ResultTable:
    counts = comm.allgatherv(np.array([row_count(rows)]))
    return ResultTable(keys, int(counts.sum()), counts[: comm.rank].sum() + np.arange(row_count(rows)), rows)


def _differ(one: Array, other: Array) -> Array:
    """Which rows differ. NaN is the same as NaN, and NaT as NaT."""
    differs = one != other
    if one.dtype.kind in "fcmM" and differs.any():
        differs &= ~(np.isnan(one) & np.isnan(other))
    return differs if differs.ndim == 1 else differs.any(axis=tuple(range(1, differs.ndim)))
