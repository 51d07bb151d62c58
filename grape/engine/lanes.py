"""Searches side by side. Each has a *lane*: its own instances and values on all fragments.

To the exchange the lanes are one graph in several unconnected pieces, so a superstep serves them all.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from grape.arrays import Array, starts_of
from grape.engine.computation import Computation, Observer
from grape.engine.fixpoint import fixpoint
from grape.engine.fragment_state import FragmentState
from grape.engine.query import Query
from grape.engine.replicas import kind_of_computation
from grape.engine.worker import Worker
from grape.errors import PluginError
from grape.graph.bundle import Bundle, Side, bundle_of
from grape.graph.numbering import check_local_count
from grape.graph.partition import Partition
from grape.mpi.communicator import Communicator
from grape.options import RunOptions
from grape.plugin.column import Column
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.merges import SUM, refuse_nan
from grape.plugin.room import require_memory
from grape.plugin.state import Aggregate, declared
from grape.results.rows import ResultRows, batch_of, row_count

LANE_BYTES = 48  # for each vertex, in the built-ins
SCATTERED = 16  # writing to a listed vertex takes as long as to this many in a row
NO_SOURCES = np.empty(0, np.int64)


class Lanes:
    """Every method is collective."""

    def __init__(
        self,
        query: Query,
        partition: Partition,
        count: int,
        options: RunOptions,
        observers: Sequence[Observer],
        comm: Communicator,
    ) -> None:
        self.count, self.supersteps = count, 0
        self._aggregates = {name: item for name, item in declared(query.plugin).items() if isinstance(item, Aggregate)}
        own = {f"{name} {lane}": item for name, item in self._aggregates.items() for lane in range(1, count)}
        plugin: Any = type(query.plugin.__name__, (query.plugin,), {}) if own else query.plugin
        for name, item in own.items():
            setattr(plugin, name, item)
        side_by_side = replace(partition)
        side_by_side.derived |= partition.derived | {Bundle: _repeated(bundle_of(partition, comm), count)}
        self.computation = kind_of_computation(options)(
            replace(query, plugin=plugin), side_by_side, options, [*observers, _NoEarlyEnd()], comm
        )
        self._initial = {name: channel.value for name, channel in self.computation.worker.channels.aggregates.items()}
        self.computation.on_each_worker(self._prepare)

    def accumulated(self) -> list[dict[str, Array]]:
        """The accumulators of each of this rank's fragments that has an instance."""
        states = self.computation.fragments
        return [instance(state)._accumulated for state in states[: len(states) // self.count]]

    def search(self, groups: Sequence[Array]) -> list[ResultRows]:
        """Search from each group of sources in a lane, and give this rank's rows."""
        computation, rows = self.computation, list[ResultRows]()
        computation.status, computation.query.superstep = None, 0
        computation.on_each_worker(self._seed, groups)
        fixpoint(computation)
        computation.on_each_worker(self._finish, rows)
        computation.on_each_worker(self._reset)
        self.supersteps += computation.query.superstep
        return rows

    def _lane_of(self, state: FragmentState, worker: Worker) -> int:
        return state.place * self.count // len(worker.bundle.fragments)

    def _prepare(self, worker: Worker) -> None:
        shared: dict[int, dict[str, Array]] = {}
        for state in worker.fragments:
            equip(state, shared.setdefault(state.g.number, {}))
            if lane := self._lane_of(state, worker):
                state.parts.update({name: worker.channels.aggregates[f"{name} {lane}"] for name in self._aggregates})
        worker.call_each("prepare", [(state, ()) for state in worker.fragments])

    def _seed(self, worker: Worker, groups: Sequence[Array]) -> None:
        worker.superstep = 0
        for state in worker.fragments:
            lane, plugin = self._lane_of(state, worker), instance(state)
            plugin.origins = groups[lane] if lane < len(groups) else NO_SOURCES
            plugin.seeds = seeds_of(state, plugin.origins)

    def _finish(self, worker: Worker, rows: list[ResultRows]) -> None:
        busy = [state for state in worker.fragments if len(instance(state).origins)]
        for state, table in zip(busy, worker.call_each("finish", [(state, ()) for state in busy]), strict=True):
            if table is not None and worker is self.computation.worker:
                with blamed_on_plugin("in finish"):
                    batch = {name: replace(c, values=c.values.copy()) for name, c in batch_of(table).items()}
                    rows.append({"source": Column(np.full(row_count(batch), instance(state).origins.item()))} | batch)

    def _reset(self, worker: Worker) -> None:
        channels, is_shared = worker.channels, self.computation.partition.count > 1
        for state in worker.fragments:
            written = _written(state)
            for name, channel in channels.variables.items():
                if channel.in_use:
                    values = channel.values[state.begin : state.end]
                    refuse_nan(name, channel.variable.merge, values[written])
                    values[written] = channel.variable.initial
                    if channel.variable.merge is SUM:
                        values[state.g.inner :] = 0
            for name in channels.queues if is_shared else ():
                state.parts.pop(name, None)  # it would take the next search for work that is done again
        for channel in channels.variables.values():
            if channel.in_use and is_shared:
                channel.assume_agreement(channel.values)
        for name, value in self._initial.items():
            channels.aggregates[name].value = value


def instance(state: FragmentState) -> Any:
    """The `Search`, whose private members are the engine's."""
    return state.plugin


def seeds_of(state: FragmentState, sources: Array) -> Array:
    """The fragment's inner vertices among these indices."""
    found = state.g.local(sources)
    return found[(found >= 0) & (found < state.g.inner)]


def equip(state: FragmentState, accumulated: dict[str, Array]) -> None:
    plugin = instance(state)
    plugin._size, plugin._arcs, plugin._accumulated, plugin._rows = state.g.size, len(state.g.targets), accumulated, []


def _written(state: FragmentState) -> Array | slice:
    """Where a search may have left values. This clears what it has `reached`."""
    reached, g = vars(state.plugin).get("reached"), state.g
    if reached is None:
        return slice(None)
    written: Array | slice = slice(None)
    if len(reached) * SCATTERED < g.size:
        written = np.concatenate((reached.vertices(), g.border), dtype=np.intp)
    reached.clear()
    return written


def _repeated(bundle: Bundle, times: int) -> Bundle:
    size = int(bundle.bases[-1])
    check_local_count(size * times)
    require_memory(LANE_BYTES * size * times, "the searches", "Lower --lanes")

    def repeated(side: Side) -> Side:
        vertices = side.vertices[:, np.newaxis] + size * np.arange(times)
        return Side.of(vertices.ravel(), np.diff(side.starts) * times, size * times)

    if times == 1:
        return bundle
    bases = starts_of(np.tile(np.diff(bundle.bases), times))
    return Bundle(bundle.number, bundle.fragments * times, bases, repeated(bundle.copies), repeated(bundle.owners))


class _NoEarlyEnd(Observer):
    def after_superstep(self, computation: Computation, due: bool) -> None:
        if computation.status and (computation.status.stop or computation.status.contract):
            raise PluginError("a grape.Search cannot call g.stop or g.contract, which would reach other sources too")
