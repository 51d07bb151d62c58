"""A `grape.Repair` at work on editable fragments: taking over from a finished run, and then batch after batch."""

import functools
from dataclasses import replace
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.errors import PluginError
from grape.options import RunOptions
from grape.plugin.algorithm import Algorithm, Column
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.parameters import uninitialised, uses_weights
from grape.plugin.repair import Repair, declares_repair, has_given_up, path_variable, renew_allowance
from grape.results.agreement import agree
from grape.results.batches import Batch, flat, python_values, rows_at
from grape.runtime.assembly import table_of
from grape.runtime.computation import Computation, bundle_for
from grape.runtime.exchange import exchange_borders
from grape.runtime.fixpoint import fixpoint
from grape.runtime.fragment_state import FragmentState
from grape.runtime.limit import Limit, default_limit
from grape.runtime.query import Query
from grape.shuffles.plain import neighbors_of
from grape.updates.border import Links
from grape.updates.changes import renumbered
from grape.updates.fragment import OUT
from grape.updates.monotone import with_trimming
from grape.updates.partition import Applied, EditablePartition
from grape.updates.view import RepairedFragment, rows_for

ROUNDING = 1e-9  # the least tolerance with which a repair is compared with the run that it takes over from


def repair_of(query: Query) -> type[Repair] | None:
    """What repairs this query's answer, if anything does."""
    plugin = query.plugin
    if not declares_repair(plugin):
        return None
    if plugin._traits.skip_empty:
        raise PluginError(f"{plugin.__name__} declares a repair, so it cannot skip empty fragments: they may fill")
    if "repairer" not in vars(plugin):
        return with_trimming(plugin)
    with blamed_on_plugin("in repairer"):
        repair = uninitialised(plugin, query.parameters).repairer()
    if repair is not None and not (isinstance(repair, type) and issubclass(repair, Repair)):
        raise PluginError(f"{plugin.__name__}.repairer must give a subclass of grape.Repair, or None")
    if repair and (repair._traits.halo or repair._traits.edge_columns):
        raise PluginError(f"{repair.__name__} is a grape.Repair, which has neither a halo nor edge columns")
    return with_trimming(repair) if repair and path_variable(repair) else repair


class Repairing:
    """Every method is collective."""

    def __init__(self, repair: type[Repair], finished: Computation, editable: EditablePartition) -> None:
        """`finished` ran on the graph as it is now."""
        comm, query = finished.comm, finished.query
        view = rows_for(repair._traits, editable.facts)
        if comm.any(view != OUT and any(view not in fragment.rows for fragment in editable.fragments)):
            viewed = bundle_for(repair._traits, finished.partition, comm).fragments
            for fragment, arrays in zip(editable.fragments, viewed, strict=True):
                fragment.add_view(view, arrays)
        fragment_type = functools.partial(RepairedFragment, weighted=uses_weights(query.plugin, query.parameters))
        query = replace(query, plugin=repair, superstep=0, fragment_type=fragment_type)
        self.computation = Computation(
            query, editable, RunOptions(), _limits(repair, finished), comm, bundle=editable.bundle
        )
        self._states: list[Any] = self.computation.fragments

    def take_over(self, finished: Computation) -> bool:
        """Says whether the repair is ready. Its answer must then be that of the finished run."""
        given = {state.g.number: self._handed_over(state, finished) for state in finished.fragments}
        calls = [(state, tuple(map(_values, given[state.g.number]))) for state in self._states]
        if not self._run("take_over", calls):
            return False
        with blamed_on_plugin("in table"):
            for state in self._states:
                if state.g.inner:
                    _check_agreement(state, given[state.g.number][0], finished.query.plugin)
        return True

    def repair(self, applied: Applied) -> bool:
        """Says whether the answer is current, or else the repair was given up."""
        if applied.links:
            self._link(applied.links)
        calls = []
        for state, *edits in zip(self._states, applied.arcs, applied.vertices, applied.copies, strict=True):
            state.g.refresh()
            renew_allowance(state.plugin, state.g)
            calls.append((state, (state.g.edits_of(*edits),)))
        return self._run("repair", calls)

    def _run(self, method: str, calls: list[Any]) -> bool:
        computation = self.computation
        computation.query.superstep = computation.worker.superstep = 0
        computation.worker.call_each(method, calls)
        computation.finish_superstep()
        fixpoint(computation)
        if computation.status and computation.status.stop:
            return not computation.comm.any(any(has_given_up(state.plugin) for state in self._states))
        return True

    def _link(self, links: Links) -> None:
        """An exchange that brings the new copies their owners' values."""
        computation, worker = self.computation, self.computation.worker
        computation.shuffle.neighbors = [neighbors_of(worker.bundle)]
        for channel in worker.channels.variables.values():
            channel.add_links(*links)
        worker.written = worker.bundle.owners.vertices[links.owners]
        computation.query.traffic.counting(computation.comm, exchange_borders, [worker], computation.shuffle)

    def _handed_over(self, state: FragmentState, finished: Computation) -> tuple[Batch, Batch]:
        """A fragment's table and its variables, with the indices that the editable fragments have."""
        variables = {
            name: Column(np.asarray(state.parts[name])[: state.g.inner], ids=channel.variable.holds_vertices)
            for name, channel in finished.worker.channels.variables.items()
            if channel.in_use or channel.variable.along or not state.g.inner
        }
        with blamed_on_plugin("in table"):
            table = table_of(state) or {}
        renumber = self.computation.partition.vertex_map.indices_at
        spaced = renumbered(variables, state.g.vertices, renumber)
        for name, column in variables.items():
            if column.ids:  # what is no vertex, such as the initial value, stays as it is
                np.copyto(spaced[name].values, column.values, where=spaced[name].values < 0)
        return renumbered(table, state.g.vertices, renumber), spaced


def _limits(repair: type[Repair], finished: Computation) -> list[Limit]:
    asked = finished.options.max_supersteps
    if repair._traits.bounded and not asked:
        return []
    return [Limit(asked or default_limit(finished.partition.facts.vertices))]


def _values(batch: Batch) -> dict[str, Array]:
    return {name: column.values for name, column in batch.items()}


def _check_agreement(state: Any, expected: Batch, plugin: type[Algorithm]) -> None:
    bound = len(state.g._partition.vertex_map)
    found, expected = flat(renumbered(table_of(state) or {}, bound, lambda indices: indices)), flat(expected)
    hint = "It must give the run's answer"
    if variable := path_variable(plugin):
        hint = (
            f"`alone` and `along` must describe what peval and inceval do to {variable.name}, down the out-edges. "
            "A variable that holds g.index must have the type grape.Vertex"
        )
    if list(found) != list(expected):
        raise PluginError(f"{plugin.__name__} has the columns {list(expected)}, and its repair {list(found)}. {hint}")
    for name, column in expected.items():
        same = agree(column.values, found[name].values, max(plugin._traits.tolerance, ROUNDING))
        if not same.all():
            at = slice(int(same.argmin()), int(same.argmin()) + 1)
            values = [rows_at(rows, at)[name] for rows in (expected, found)]
            shown = (
                "" if column.ids else " ({} and {})".format(*(python_values(v, state.arrays.ids)[0] for v in values))
            )
            raise PluginError(f"{plugin.__name__} and its repair disagree on {name} before any update{shown}. {hint}")
