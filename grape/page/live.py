"""Reporting a run's supersteps to the page as they happen."""

import time
from pathlib import Path

from grape.page.jobs import add_event
from grape.page.pictures import numbers_in
from grape.results.batches import flat
from grape.runtime.assembly import table_of
from grape.runtime.computation import Computation, Observer
from grape.runtime.fragment_state import FragmentState
from grape.transport.communicator import Communicator

EVERY_SUPERSTEP_UP_TO = 200  # later ones are reported a few times a second, and without values
PAUSE_SECONDS = 0.2


class Live(Observer):
    """Adds an event for each superstep, with the values of the vertices if the graph is drawn."""

    def __init__(self, folder: Path, comm: Communicator, drawn_vertices: int) -> None:
        self._folder, self._comm, self._drawn_vertices, self._due = folder, comm, drawn_vertices, 0.0
        self.bytes_sent = 0  # by this rank's shuffles so far

    def is_due(self) -> bool:
        return time.perf_counter() > self._due

    def after_superstep(self, computation: Computation, due: bool) -> None:
        superstep, self.bytes_sent = computation.query.superstep, computation.query.traffic.sent
        is_early = superstep <= EVERY_SUPERSTEP_UP_TO
        if not is_early and not due:
            return
        mine: dict[int, float] = {}
        if is_early and self._drawn_vertices and computation.level == 0:  # a contracted graph has other vertices
            for fragment in computation.fragments:
                mine |= _current_values(fragment)
        sent, shares = self._comm.sum(self.bytes_sent), self._comm.gather(mine)
        if self._comm.rank == 0:
            by_index = {index: value for share in shares for index, value in share.items()}
            values = [by_index.get(index) for index in range(self._drawn_vertices)] if by_index else None
            add_event(self._folder, {"superstep": superstep, "bytes": sent, "values": values})
        self._due = time.perf_counter() + PAUSE_SECONDS


def _current_values(fragment: FragmentState) -> dict[int, float]:
    """The first column of the fragment's table as it stands, by index. Some plugins have none until their end."""
    try:
        values = numbers_in(next(iter(flat(table_of(fragment) or {}).values())))
    except Exception:
        return {}
    return dict(zip(fragment.g.index[: fragment.g.inner].tolist(), values.tolist(), strict=True))
