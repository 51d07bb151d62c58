"""A `grape.Repair` at work on editable fragments: taking over from a finished run, and then batch after batch."""

from dataclasses import replace
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.engine.assembly import table_of
from grape.engine.channels.wire import Writer
from grape.engine.computation import Computation
from grape.engine.evaluation import limits
from grape.engine.exchange import exchange_borders
from grape.engine.fixpoint import fixpoint
from grape.engine.fragment_state import FragmentState
from grape.engine.query import Query
from grape.engine.shuffles.plain import neighbors_of
from grape.errors import PluginError
from grape.graph.facts import Facts
from grape.kernels.kernel import compiled
from grape.options import RunOptions
from grape.plugin.algorithm import Algorithm
from grape.plugin.column import Column
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.needs import Needs
from grape.plugin.parameters import uninitialised
from grape.plugin.repair import Edits, Repair, declares_repair, has_given_up, path_variable, renew_allowance
from grape.results.agreement import agree
from grape.results.rows import ResultRows, flat, python_values, rows_at
from grape.updates.border import Links
from grape.updates.changes import renumbered
from grape.updates.editing import Applied, EditedArcs, is_unchanged
from grape.updates.graph import ChangingGraph
from grape.updates.monotone import with_trimming

ROUNDING = 1e-9  # the least tolerance with which a repair is compared with the run that it takes over from


def repair_of(query: Query) -> type[Repair] | None:
    """What repairs this query's answer, if anything does. It has the plugin's class line, but for its own keywords."""
    plugin = query.plugin
    if not declares_repair(plugin):
        return None
    if plugin._traits.skip_empty:
        raise PluginError(f"{plugin.__name__} declares a repair, so it cannot skip empty fragments: they may fill")
    repair: Any = plugin
    if "repairer" in vars(plugin):
        with blamed_on_plugin("in repairer"):
            repair = uninitialised(plugin, query.parameters).repairer()
        if repair is None:
            return None
        if not (isinstance(repair, type) and issubclass(repair, Repair)):
            raise PluginError(f"{plugin.__name__}.repairer must give a subclass of grape.Repair, or None")
    repair = with_trimming(repair) if path_variable(repair) else repair
    heir: type[Repair] = type(repair.__name__, (repair,), {}, **(vars(plugin._traits) | repair._own_traits))
    return None if heir._traits.halo else heir


class Repairing:
    """Every method is collective."""

    def __init__(self, repair: type[Repair], finished: Computation, graph: ChangingGraph) -> None:
        """`finished` ran on the graph as it is now."""
        query, traits, needs = replace(finished.query, plugin=repair, superstep=0), repair._traits, finished.query.needs
        query.needs = needs._replace(
            traits=traits,
            weights=needs.weights and repair._own_traits.get("weights") != "ignored",
            columns=tuple(dict.fromkeys((*needs.columns, *traits.edge_columns))),
        )
        self.editable = graph.editable
        self._view = self.editable.key_of(query.needs.view(self.editable.stored.facts))
        partition = self.editable.viewed(self._view, graph.partition)
        observers = limits(repair, finished.options, finished.partition)
        self.computation = Computation(query, partition, RunOptions(), observers, graph.comm)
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
        calls, needs, facts = [], self.computation.query.needs, self.computation.partition.facts
        needs.check(facts)
        edited = zip(self._states, applied.arcs[self._view], applied.vertices, applied.copies, strict=True)
        for state, arcs, vertices, copies in edited:
            state.refresh()
            renew_allowance(state.plugin, state.g)
            calls.append((state, (Edits(*_removed_and_added(arcs, needs, facts), vertices, copies),)))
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
        computation.shuffle.neighbors = neighbors_of(worker.bundle)
        worker.writer = Writer(len(computation.shuffle.neighbors))
        for channel in worker.channels.variables.values():
            channel.add_links(*links)
        worker.written = worker.bundle.owners.vertices[links.owners]
        computation.query.traffic.counting(computation.comm, computation.shuffle.carry_out, exchange_borders(worker))

    def _handed_over(self, state: FragmentState, finished: Computation) -> tuple[ResultRows, ResultRows]:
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


def _removed_and_added(arcs: EditedArcs, needs: Needs, facts: Facts) -> tuple[Any, Any]:
    """The arcs of the groups that differ in what the plugin reads, as they were and as they are."""
    weights_at, (before, after, _) = needs.weights_at(facts), arcs.groups
    read = ([] if weights_at is None else [weights_at]) + needs.places_of_columns(facts)
    former, data = before.data.take(read, axis=1), after.data.take(read, axis=1)
    return (
        _arcs_of(*arcs[:3], before.offsets, former, after.offsets, data, weights_at is not None),
        _arcs_of(*arcs[:3], after.offsets, data, before.offsets, former, weights_at is not None),
    )


@compiled
def _arcs_of(
    near: Array, far: Array, picks: Array, offsets: Array, data: Array, others: Array, other_data: Array, weighted: bool
) -> tuple[Array, Array, Array]:
    """The ends and the weight of each arc of the picked groups, unless the group is the same in the other rows."""
    room, count = 2 * len(data), 0  # an undirected edge is two arcs
    sources, targets, weights = np.empty(room, np.int32), np.empty(room, np.int32), np.empty(room)
    for i, group in enumerate(picks):
        if not is_unchanged(offsets, data, others, other_data, group):
            for arc in range(offsets[group], offsets[group + 1]):
                sources[count], targets[count], weights[count] = near[i], far[i], data[arc, 0] if weighted else 1.0
                count += 1
    return sources[:count], targets[:count], weights[:count]


def _values(batch: ResultRows) -> dict[str, Array]:
    return {name: column.values for name, column in batch.items()}


def _check_agreement(state: Any, expected: ResultRows, plugin: type[Algorithm]) -> None:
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
