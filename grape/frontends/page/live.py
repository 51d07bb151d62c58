"""Reporting a run's supersteps to the page as they happen."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from grape.arrays import Array
from grape.engine.assembly import table_of
from grape.engine.computation import Computation, Observer
from grape.engine.fragment_state import FragmentState
from grape.frontends.page.jobs import add_event
from grape.frontends.page.pictures import View, view_of
from grape.mpi.communicator import Communicator
from grape.plugin.column import Column
from grape.results.rows import ResultRows, flat, joined, rows_at

EVERY_SUPERSTEP_UP_TO = 200  # later ones are reported a few times a second, and without values
PAUSE_SECONDS = 0.2


class SuperstepReporter(Observer):
    """Adds an event for each superstep, with a view of the vertices if the graph is drawn, and so has `names`."""

    def __init__(self, folder: Path, comm: Communicator, names: list[str]) -> None:
        self._folder, self._comm, self._names, self._due = folder, comm, names, 0.0
        self.bytes_sent = 0  # by this rank's shuffles so far

    def is_due(self) -> bool:
        return time.perf_counter() > self._due

    def after_superstep(self, computation: Computation, due: bool) -> None:
        superstep, self.bytes_sent = computation.query.superstep, computation.query.traffic.sent
        is_early = superstep <= EVERY_SUPERSTEP_UP_TO
        if not is_early and not due:
            return
        view = self._view(computation) if is_early and self._names else None
        sent = self._comm.sum(self.bytes_sent)
        if self._comm.rank == 0:
            add_event(self._folder, {"superstep": superstep, "bytes": sent, "view": view})
        self._due = time.perf_counter() + PAUSE_SECONDS

    def _view(self, computation: Computation) -> View | None:
        """The first column as it stands. A contracted graph has other vertices, so it shows what went into each."""
        if computation.below:
            members = self._members(computation)
            labels = [str(self._names[members.index(v)]) if v >= 0 else None for v in members]
            name = f"the {computation.partition.facts.vertices:,} vertices of the contracted graph"
            return {"name": name, "values": labels, "are_labels": True}
        columns = self._by_index(computation, _first_column)
        return view_of(*columns.popitem(), self._names) if columns else None

    def _members(self, computation: Computation) -> list[int]:
        """For each vertex of the user's graph, the one that stands for it in this computation's, or -1."""
        if computation.below is None:
            return list(range(len(self._names)))
        labels: Array = self._by_index(computation.below, _labels)["label"].values
        coarse = np.where(labels >= 0, np.searchsorted(np.unique(labels[labels >= 0]), labels), -1)
        return [int(coarse[v]) if v >= 0 else -1 for v in self._members(computation.below)]

    def _by_index(self, computation: Computation, columns_of: Callable[[FragmentState], ResultRows]) -> ResultRows:
        """Collective. Empty unless every fragment has the columns."""
        states = [state for state in computation.fragments if state.g.inner]
        mine = [(state.g.index[: state.g.inner].copy(), columns_of(state)) for state in states]
        indices, batches = zip(*(part for theirs in self._comm.allgather(mine) for part in theirs), strict=True)
        if any(batch.keys() != batches[0].keys() for batch in batches):
            return {}
        return rows_at(joined(list(batches)), np.argsort(np.concatenate(indices)))


def _labels(state: FragmentState) -> ResultRows:
    assert state.contraction is not None
    return {"label": Column(state.contraction.labels[: state.g.inner])}


def _first_column(state: FragmentState) -> ResultRows:
    """Some plugins have no table until their end."""
    try:
        return dict([next(iter(flat(table_of(state) or {}).items()))])
    except Exception:
        return {}
