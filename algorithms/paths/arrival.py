"""The earliest time at which each vertex can be reached from a source, by edges whose times do not fall.

Each of a pair's parallel edges counts, and an edge without a time is never taken. An edge offers its own time to its
far end if its near end is reached by then. No offer is earlier than the arrival that it comes from, so Dijkstra's
order holds, and the engine's queue keeps it across fragments. It scans each edge about once.

Under updates the engine repairs the arrivals as it does distances. Without `--start`, a batch that removes a
fragment's earliest edge also costs a pass over that fragment, to find the next.
"""

import math
from datetime import UTC, datetime

import numpy as np

import grape

from ..arcs import NO_VERTICES, inner_vertices
from ..unsigned import u32
from ..weights import NO_DATE

DATE = np.dtype("datetime64[us]")


@grape.kernel(boundscheck=False, allocates=False, forceinline=True)
def onward(arrival: float, time: float) -> float:
    return time if time >= arrival and time != NO_DATE else np.inf


@grape.kernel(boundscheck=False, allocates=False)
def earliest(times: np.ndarray) -> float:
    first = np.inf
    for time in times:
        first = min(first, onward(-np.inf, time))
    return first


@grape.kernel(boundscheck=False, allocates=False)
def first_time(g: grape.Fragment) -> float:
    first = np.inf
    for u in range(g.inner):
        first = min(first, earliest(g.weights(u)))
    return first


@grape.kernel(boundscheck=False, allocates=False)
def search(g: grape.Fragment, arrival: np.ndarray, seeds: np.ndarray, queue: grape.Waiting) -> None:
    queue.push_all(seeds)
    while queue:
        u = queue.pop()
        reached = arrival[u32(u)]
        for v, time in zip(g.neighbors(u), g.weights(u)):
            if onward(reached, time) < arrival[v]:
                arrival[v] = time
                queue.push(v)


def start_of(text: str, are_dates: bool, column: str) -> float:
    """`--start` in the units of the edges' times. A date with a zone is taken to UTC, as theirs are."""
    try:
        if are_dates:
            date = datetime.fromisoformat(text.strip())
            date = date.astimezone(UTC).replace(tzinfo=None) if date.tzinfo else date
            return float(np.datetime64(date, "us").astype(np.int64))
        if math.isfinite(number := float(text)):
            return number
    except (ValueError, OverflowError):
        pass
    wanted = "a date such as 2024-05-31 or 2024-05-31T09:30" if are_dates else "a number"
    raise grape.GrapeError(f"--start must be {wanted}, as the column {column!r} has, and not {text!r}")


def as_shown(arrivals: np.ndarray, are_dates: bool) -> np.ndarray:
    """A vertex that is not reached has infinity, or no date."""
    return np.where(arrivals < np.inf, arrivals, NO_DATE).astype(np.int64).view(DATE) if are_dates else arrivals


class Arrival(grape.Algorithm, multigraph=True, bounded=True, version=1):
    """When each vertex is first reached, by edges whose times do not fall.

    >>> calls = nx.DiGraph([(1, 2, {"time": 9}), (2, 3, {"time": 8}), (2, 4, {"time": 11})])
    >>> grape.run("arrival", calls, source=1).to_dict()
    {1: 8.0, 2: 9.0, 3: inf, 4: 11.0}
    """

    source: grape.Vertex = grape.parameter(help="where paths start")
    time_column: str = grape.parameter("time", "the edge column that has numbers or dates")
    start: str | None = grape.parameter(None, "when the source is reached; default: the graph's first time")

    _arrival = grape.Variable(np.float64, np.inf, grape.MIN, one_way=True)
    _queue = grape.Queue(_arrival)
    _departure = grape.Aggregate(np.float64, np.inf, grape.MIN)

    def uses_weights(self) -> str:
        return self.time_column

    def validate(self, graph: grape.Facts) -> None:
        if graph.repeats_rule == "sum":
            raise grape.GrapeError("arrival needs the time of every edge, which --repeats sum drops. Leave that out")

    def peval(self, g: grape.Fragment) -> None:
        has_column = self.time_column in g.facts.edge_columns  # a graph without edges may lack it
        self._are_dates = has_column and g.edge_column(self.time_column).dtype == DATE
        given = self.start
        self._departure.add(first_time(g) if given is None else start_of(given, self._are_dates, self.time_column))
        g.then(self._set_out)

    def _set_out(self, g: grape.Fragment) -> None:
        source = inner_vertices(g, [self.source]) if self._departure.value < np.inf else NO_VERTICES
        self._arrival[source] = self._departure.value
        self.inceval(g, source)

    def inceval(self, g: grape.Fragment, changed: np.ndarray) -> None:
        search(g, self._arrival, changed, self._queue)

    def repairer(self) -> type[grape.Repair]:
        return ArrivalRepair

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"arrival": as_shown(self._arrival, self._are_dates)}


class ArrivalRepair(grape.Repair):
    """Without `--start` the source is there before any time. A new first time then changes no row but the source's."""

    source: grape.Vertex
    time_column: str
    start: str | None

    _arrival = grape.Variable(np.float64, np.inf, grape.MIN, along=onward)
    _first = grape.Aggregate(np.float64, np.inf, grape.MIN)

    def alone(self, g: grape.Fragment, vertices: np.ndarray) -> np.ndarray:
        return np.where(np.isin(vertices, self._source), self._departure, np.inf)

    def take_over(self, g: grape.Fragment, table: dict[str, np.ndarray], variables: dict[str, np.ndarray]) -> None:
        self._are_dates = table["arrival"].dtype == DATE
        self._departure = -np.inf if self.start is None else start_of(self.start, self._are_dates, self.time_column)
        self._source = inner_vertices(g, [self.source])
        self._first_here = first_time(g)
        self._shown = as_shown(np.full(g.size, np.inf), self._are_dates)
        self._shown[: g.inner] = table["arrival"]
        arrivals = variables["_arrival"].copy()
        arrivals[self._source] = self._departure
        super().take_over(g, {}, {"_arrival": arrivals})

    def repair(self, g: grape.Fragment, edits: grape.Edits) -> None:
        if self.start is None:
            removed, added = (times[near < g.inner] for near, _, times in (edits.removed, edits.added))
            if earliest(removed) == self._first_here < earliest(added):
                self._first_here = first_time(g)
            self._first_here = min(self._first_here, earliest(added))
            self._first.add(self._first_here)
        super().repair(g, edits)

    def altered(self, g: grape.Fragment) -> np.ndarray:
        vertices = super().altered(g)
        assert vertices is not None
        self._shown[vertices] = as_shown(self._arrival[vertices], self._are_dates)
        if self.start is None:
            self._shown[self._source] = as_shown(np.array([self._first.value]), self._are_dates)
        return np.append(vertices, self._source)

    def table(self, g: grape.Fragment) -> dict[str, np.ndarray]:
        return {"arrival": self._shown}
