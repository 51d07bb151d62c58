"""A `grape.Search` from many sources, in rounds.

Where the graph fits on each rank, each gets a copy and a share of the sources, and needs no other until the round ends.
Otherwise all ranks search on the fragments, in lanes. Either way what the searches accumulate ends up on the fragments,
and a round is a superstep there. So a checkpoint holds whole sources, and resumes in either way.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from grape.arrays import Array, distinct
from grape.engine.computation import Computation, Observer
from grape.engine.lanes import Lanes, equip, instance, seeds_of
from grape.engine.observers.contract_checks import ContractChecks
from grape.engine.observers.limit import Limit
from grape.engine.query import Query
from grape.engine.status import Status
from grape.errors import GrapeError
from grape.graph.bundle import Bundle
from grape.graph.partition import Partition
from grape.loading.building.copying import copied, fits_on_each_rank, ranks_on_host
from grape.mpi.communicator import Communicator
from grape.options import RunOptions
from grape.plugin.fragment import prepare_weights
from grape.plugin.merges import UFUNCS, identity
from grape.plugin.parameters import uninitialised
from grape.plugin.room import require_memory
from grape.plugin.search import Search, accumulators_of
from grape.random import uniform
from grape.results.rows import joined, row_count

ROUND_WORK = 1 << 27  # vertices and edges that a rank may scan in a round, which takes about a second
ROUND_SEARCHES = 1024  # at most, for a plugin in plain Python
DENSE = 8  # edges for each vertex. Such a graph is shallow, so the fragments share one search, where copies would not
TRUSTED_ROWS = 1 << 22  # from so many rows on, the number of all is projected
ROW_COPIES = 4  # while they are joined, routed and sorted


def copy_to_search(query: Query, partition: Partition, options: RunOptions, comm: Communicator) -> Partition | None:
    """This rank's copy of the graph, if the plugin is a search and is to have one. Collective."""
    if not issubclass(query.plugin, Search) or options.copy_graph is False or options.shuffle != "plain":
        return None
    facts, parameters = partition.facts, query.parameters
    plugin: Any = uninitialised(query.plugin, parameters)
    sources = len(parameters["sources"] or ()) or parameters["samples"] or facts.vertices
    is_one_wide_search = sources <= plugin.sources_at_once(facts, True) and facts.edges >= DENSE * facts.vertices
    if not (options.copy_graph or (not is_one_wide_search and fits_on_each_rank(partition, comm))):
        return None
    whole = copied(partition, comm)
    prepare_weights(whole, query.needs)
    return whole


class Searches(Computation):
    """Its own instances hold what is accumulated, and give the result."""

    def __init__(
        self,
        query: Query,
        partition: Partition,
        whole: Partition | None,
        options: RunOptions,
        observers: Sequence[Observer],
        comm: Communicator,
    ) -> None:
        super().__init__(query, partition, options, observers, comm)
        self._whole, self._sources = whole, _chosen_sources(query, partition, comm)
        plugin: Any = uninitialised(query.plugin, query.parameters)
        self._at_once = plugin.sources_at_once(partition.facts, (whole or partition).count == 1)
        lanes = -(-min(plugin.lanes, len(self._sources)) // self._at_once)
        self._lanes = Lanes(
            query,
            whole or partition,
            1 if (whole or partition).count == 1 else lanes,
            options,
            [observer for observer in observers if isinstance(observer, Limit | ContractChecks)],
            Communicator() if whole else comm,
        )
        self._rows, self._ranks_on_host = 0, ranks_on_host(comm)
        if partition.count > 1 and whole:
            self.notes.append("the graph was copied to each rank, and the sources were split among the ranks")
        elif partition.count > 1:
            self.notes += [f"the sources were searched on the fragments, {self._lanes.count * self._at_once} at a time"]
            self.notes += self._lanes.computation.notes

    def peval(self) -> Status:
        return self.next_phase()

    def next_phase(self) -> Status:
        """A round of sources."""
        plugins = list(map(instance, self.fragments))
        searched = self.comm.max(plugins[0].searched if plugins else 0)
        if searched == len(self._sources):
            for state, plugin in zip(self.fragments, plugins, strict=True):
                plugin._rows = plugin._rows and [joined(plugin._rows)]
                is_all = isinstance(self._sources, range)
                plugin.seeds = np.arange(state.g.inner) if is_all else seeds_of(state, np.asarray(self._sources))
            if not self._whole:
                self.query.superstep += self._lanes.supersteps
                self.query.message_bytes += self._lanes.computation.shuffle.message_bytes
            return Status(stop=True)
        searched = self._search_round(searched)
        if searched == len(self._sources) or self.options.checkpoint:
            self._collect()
        for plugin in plugins:
            plugin.searched = searched
        self.worker.status = Status()
        return self.finish_superstep()

    def _make_workers(self, bundle: Bundle) -> None:
        super()._make_workers(bundle)
        for state in self.worker.fragments:
            equip(state, {})

    def _reduce(self, conditions: list[bool]) -> tuple[Status, list[bool]]:
        self.worker.status.awaits_fixpoint = True
        return super()._reduce(conditions)

    def _search_round(self, first: int) -> int:
        """Gives the number of sources that are then done. A rank without a fragment could keep no rows, and rests."""
        lanes, facts, place, places = self._lanes, self.partition.facts, 0, 1
        if self._whole:
            searching = self.comm.allgatherv(np.array([bool(self.fragments)]))
            place, places = int(searching[: self.comm.rank].sum()), int(searching.sum())
        searches = min(max(ROUND_WORK // (facts.vertices + facts.edges) // lanes.count, 1), ROUND_SEARCHES)
        step = lanes.count * self._at_once
        sources = self._sources[first : first + places * searches * step]
        mine = np.array(sources[place::places] if self.fragments or not self._whole else [], np.int64)
        for begin in range(0, len(mine), step):
            batch = mine[begin : begin + step]
            if rows := lanes.search([batch[at : at + self._at_once] for at in range(0, len(batch), self._at_once)]):
                self._keep(rows, first + places * (begin + len(batch)))
        return first + len(sources)

    def _keep(self, batches: list[Any], searched: int) -> None:
        """Refuse as early as can be if the rows of all sources would not fit."""
        instance(self.fragments[0])._rows += batches
        self._rows += sum(map(row_count, batches))
        if self._rows > TRUSTED_ROWS and row_count(batches[0]):
            row_bytes = sum(column.values[0].nbytes for column in batches[0].values())
            rows = self._rows * len(self._sources) // searched
            require_memory(
                ROW_COPIES * row_bytes * rows * self._ranks_on_host,
                f"about {rows * min(self.comm.size, self.partition.count):,} rows",
                "Ask for fewer pairs at a time",
            )

    def _collect(self) -> None:
        """Move what the searches have accumulated to the fragments' own instances."""
        for name, item in accumulators_of(self.query.plugin).items():
            if not self.comm.any(any(name in accumulated for accumulated in self._lanes.accumulated())):
                continue
            merge = UFUNCS[item.merge]
            found = [getattr(state.plugin, name) for state in self._lanes.computation.fragments]
            lengths = [state.g.offsets[state.g.inner] if item.edges else state.g.inner for state in self.fragments]
            if self._whole:
                counts = self.comm.allgatherv(np.array([sum(lengths)], np.int64))
                arrived = self.query.traffic.counting(self.comm, self.comm.alltoallv, found[0], counts)[0]
                merged = merge.reduce(arrived.reshape(self.comm.size, sum(lengths), *arrived.shape[1:]), 0, item.dtype)
                parts = np.split(merged, np.cumsum(lengths, dtype=np.int64))
            else:
                parts = found
            for state, length, part in zip(self.fragments, lengths, parts, strict=False):
                own = getattr(state.plugin, name)[:length]
                merge(own, part[:length], out=own)
            for values in found:
                values[...] = identity(item.merge, item.dtype)


def _chosen_sources(query: Query, partition: Partition, comm: Communicator) -> range | Array:
    """Their indices, in order. A sample is the vertices with the smallest seeded draws."""
    sources, samples, vertex_map = query.parameters["sources"], query.parameters["samples"], partition.vertex_map
    if sources and samples is not None:
        raise GrapeError("--samples and --sources both choose the sources. Pass one of them")
    if sources:
        return distinct(np.array(vertex_map.find(sources, comm)))
    if samples is None or samples >= len(vertex_map):
        return range(len(vertex_map))

    def smallest(indices: Array) -> Array:
        kept = min(samples, len(indices))
        return indices[np.argpartition(uniform(query.seed, indices), kept - 1)[:kept]] if kept else indices

    own = vertex_map.ranges.of(comm.rank)
    return np.sort(smallest(comm.allgatherv(smallest(np.arange(own.start, own.stop)))))
