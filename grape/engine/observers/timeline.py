"""Where the time goes: stages and supersteps, on each rank."""

import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from grape.arrays import Array
from grape.engine.computation import Computation, Observer
from grape.kernels.kernel import Kernel
from grape.mpi.communicator import Communicator

STAGES = ("load", "partition", "compile", "evaluate", "assemble", "write")
COUNT_SECONDS = 1.0  # between counts of the active vertices


class _Span(NamedTuple):
    name: str
    began: float
    seconds: float
    details: dict[str, float]


class _Reading(NamedTuple):
    seconds: float
    waited: float
    sent: int


class Timeline:
    def __init__(self, comm: Communicator) -> None:
        self.comm = comm
        self.status = "starting"  # for the progress line
        self.spans: list[_Span] = []
        self._origin = time.perf_counter()

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """All ranks leave a stage together, so that its time is the slowest rank's."""
        self.status = name
        began, compiling, waiting = time.perf_counter(), Kernel.seconds, self.comm.waited
        yield
        self.comm.barrier()
        self.record(name, began, compiling=Kernel.seconds - compiling, waiting=self.comm.waited - waiting)

    def record(self, name: str, began: float, **details: float) -> None:
        self.spans.append(_Span(name, began - self._origin, time.perf_counter() - began, details))

    def totals(self) -> dict[str, Any]:
        """Seconds by stage, with compiling taken out of each, and how unevenly the ranks were busy."""
        stages = [span for span in self.spans if span.name in STAGES]
        mine = np.array([(span.seconds, span.details["compiling"], span.details["waiting"]) for span in stages])
        # Each of these has a row for each stage, and a column for each rank.
        elapsed, compiling, waiting = self.comm.allgatherv(mine.reshape(1, -1, 3)).T if stages else np.zeros((3, 0, 1))
        seconds, busy = dict.fromkeys(STAGES, 0.0), dict[str, Array]()
        for row, span in enumerate(stages):
            seconds[span.name] += max(0.0, float(elapsed[row].max() - compiling[row].max()))
            seconds["compile"] += float(compiling[row].max())
            working = np.maximum(elapsed[row] - compiling[row] - waiting[row], 1e-9)
            busy[span.name] = busy.get(span.name, 0.0) + working
        return {
            "seconds": seconds | {"total": sum(seconds.values())},
            "imbalance": {name: float(b.max() / b.mean()) for name, b in busy.items() if name != "compile"},
            "peak_rss_mb": self.comm.max(round(1024 * peak_megabytes())) / 1024,
        }

    def trace(self) -> dict[str, Any]:
        """Chrome's trace format, with a process for each rank. Complete on rank 0 alone."""
        events: list[dict[str, Any]] = []
        for rank, spans in enumerate(self.comm.gather(self.spans, root=0)):
            place = {"pid": rank, "tid": 0}
            events.append({"ph": "M", "name": "process_name", "args": {"name": f"rank {rank}"}, **place})
            events += (
                {"ph": "X", "name": name, "ts": began * 1e6, "dur": seconds * 1e6, "args": details, **place}
                for name, began, seconds, details in spans
            )
        return {"traceEvents": events, "displayTimeUnit": "ms"}


class Profile(Observer):
    """Adds each superstep to the timeline."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline = timeline
        self._last = self._now()

    def after_superstep(self, computation: Computation, due: bool) -> None:
        last, now = self._last, self._now()
        self._timeline.record(
            f"superstep {computation.query.superstep - 1}",
            last.seconds,
            waiting=now.waited - last.waited,
            bytes=now.sent - last.sent,
            changed=len(computation.worker.changed),
        )
        self._last = self._now()

    def _now(self) -> _Reading:
        return _Reading(time.perf_counter(), self._timeline.comm.waited, self._timeline.comm.sent)


class ActiveVertices(Observer):
    """Now and then, counts the active vertices of all ranks for the progress line."""

    def __init__(self, timeline: Timeline) -> None:
        self._timeline, self._due = timeline, time.perf_counter() + COUNT_SECONDS

    def is_due(self) -> bool:
        return time.perf_counter() > self._due

    def after_superstep(self, computation: Computation, due: bool) -> None:
        if due:
            active = computation.comm.sum(len(computation.worker.changed))
            self._timeline.status = f"evaluate, superstep {computation.query.superstep:,}, {active:,} active vertices"
            self._due = time.perf_counter() + COUNT_SECONDS


def peak_megabytes() -> float:
    if sys.platform == "linux":  # getrusage would include the peak of the process that started this one
        return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
