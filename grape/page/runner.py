"""The processes that the page starts: `describe ALGORITHM FILE`, and `run FOLDER` on each rank.

Plugins are loaded only here, so an edit is picked up by the next run and a crash spares the server.
"""

import inspect
import json
import sys
import textwrap
import time
from pathlib import Path
from typing import IO, Any

import numpy as np

from grape.compiling.kernel import Kernel
from grape.errors import GrapeError
from grape.jobs.run import Report, run_job
from grape.options import Request
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm, Plugin
from grape.plugin.parameters import REQUIRED, Vertex, parameters_of
from grape.runtime.answer import flat, resolved
from grape.runtime.evaluation import table_of
from grape.runtime.fixpoint import Observer
from grape.runtime.timeline import Timeline
from grape.runtime.worker import PULSE, Seat, Worker
from grape.transport.communicator import Communicator
from grape.transport.mpi import world
from grape.writing.atomic import json_ready, write_json
from grape.writing.display import shown
from grape.writing.drawing import DRAWN_EDGES, DRAWN_VERTICES, colour, positions

EVERY_SUPERSTEP_UP_TO = 200  # later ones are reported a few times a second
SHOWN_ROWS = 100
_PARTS = {"PEval": "peval", "IncEval": "inceval", "Assemble": "assemble"}
_REDUCER_PARTS = {"Map": "map", "Merge": "merge", "Finish": "finish"}


class Live(Observer):
    """Writes a line of JSON for each superstep, with the vertices' values if the graph is small enough to draw."""

    def __init__(self, events: IO[str] | None, comm: Communicator) -> None:
        self._events, self._comm, self._due = events, comm, 0.0
        self.arcs: list[tuple[int, int]] | None = None
        self.owner: dict[int, int] = {}

    def request(self) -> int:
        return PULSE if time.perf_counter() > self._due else 0

    def after_superstep(self, workers: list[Worker], flags: int) -> None:
        worker, comm = workers[0], self._comm
        if worker.query.superstep == 1:
            self._take_graph(worker.seats)
        if worker.query.superstep > EVERY_SUPERSTEP_UP_TO and not flags & PULSE:
            return
        framed = self.arcs is not None and worker.query.superstep <= EVERY_SUPERSTEP_UP_TO
        values = {v: x for seat in worker.seats if framed for v, x in _values(seat).items()}
        everyone = comm.gather((worker.query.traffic.sent, len(worker.changed), values), root=0)
        if self._events:
            frame = {v: x for *_, theirs in everyone for v, x in theirs.items()}
            event = {
                "superstep": worker.query.superstep,
                "bytes": sum(sent for sent, *_ in everyone),
                "changed": sum(changed for _, changed, _ in everyone),
                "values": [frame.get(v) for v in range(len(self.owner))] if frame else None,
            }
            print(json.dumps(json_ready(event)), file=self._events, flush=True)
        self._due = time.perf_counter() + 0.2

    def _take_graph(self, seats: list[Seat]) -> None:
        sizes = self._comm.allgatherv(
            np.array([(s.g.inner, s.g.offsets[s.g.inner]) for s in seats], int).reshape(-1, 2)
        )
        if sizes[:, 0].sum() <= DRAWN_VERTICES and sizes[:, 1].sum() <= 2 * DRAWN_EDGES:
            rows = [
                (s.g.number, int(s.g.index[u]), s.g.index[s.g.neighbors(u)].tolist())
                for s in seats
                for u in range(s.g.inner)
            ]
            rows = [row for theirs in self._comm.allgather(rows) for row in theirs]
            self.owner = {u: fragment for fragment, u, _ in rows}
            self.arcs = sorted({(min(u, v), max(u, v)) for _, u, targets in rows for v in targets if u != v})


def _values(seat: Seat) -> dict[int, Any]:
    """The first column of the fragment's table as it stands. Some plugins have none until their end."""
    try:
        column = next(iter(flat(table_of(seat) or {}).values()))
        values = column.values.astype(np.float64)
    except Exception:
        return {}
    values[column.values == column.infinite] = np.inf
    return dict(zip(seat.g.index[: seat.g.inner].tolist(), values.tolist(), strict=True))


def run(folder: Path) -> None:
    comm, job = world(), json.loads((folder / "job.json").read_text())
    request = Request(
        job["algorithm"], job["graph"], job["options"] | {"output": folder / "result.csv"}, job["parameters"]
    )
    with (folder / "events").open("a") as events:
        live = Live(events if comm.rank == 0 else None, comm)
        report = run_job(request, Timeline(comm), [live])
    rows = report.answer.first_rows(SHOWN_ROWS, comm)
    if comm.rank == 0:
        write_json(folder / "summary.json", _summary(report, rows, live))


def _summary(report: Report, rows: list[Any], live: Live) -> dict[str, Any]:
    answer, drawing = report.answer, None
    if live.arcs is not None:
        owner = [live.owner[v] for v in range(len(live.owner))]
        drawing = {
            "names": [str(name) for name in answer.ids.objects(np.arange(len(owner)))],
            "points": positions(len(owner), live.arcs),
            "edges": live.arcs,
            "owner": owner,
            "colours": [colour(fragment) for fragment in range(max(owner) + 1)],
            "labels": bool(answer.table and answer.table.first_column_is_ids),
        }
    return {
        "stats": report.stats,
        "notes": report.facts.notes + report.notes,
        "value": repr(resolved(answer.value, answer.ids))[:2000] if answer.has_value else None,
        "rows": [[shown(cell) for cell in row] for row in rows],
        "drawing": drawing,
    }


def describe(algorithm: str) -> dict[str, Any]:
    plugin = registry.find("algorithm", algorithm, Plugin)
    is_algorithm, module = issubclass(plugin, Algorithm), inspect.getmodule(plugin)
    code = {
        title: _source(getattr(plugin, name)) for title, name in (_PARTS if is_algorithm else _REDUCER_PARTS).items()
    }
    if is_algorithm and plugin.assemble is Algorithm.assemble:  # type: ignore[attr-defined]
        code["Assemble"] = "# None is defined, so the result is a table with a row for each vertex."
    kernels = [value.function for value in vars(module).values() if isinstance(value, Kernel)]
    code |= {"Kernels": "\n".join(map(_source, kernels))} if kernels else {}
    parameters = [
        {
            "name": p.name,
            "help": p.help,
            "switch": p.kind is bool,
            "default": ("the smallest id" if p.kind is Vertex else "needed") if p.default is REQUIRED else p.default,
        }
        for p in parameters_of(plugin).values()
    ]
    return {
        "summary": registry.summary(plugin),
        "code": code | {"Whole file": _source(module)},
        "parameters": parameters,
    }


def _source(thing: Any) -> str:
    try:
        return textwrap.dedent(inspect.getsource(getattr(thing, "__wrapped__", thing)))
    except (TypeError, OSError):
        return f"merge = {thing!r}"


def main(task: str, *arguments: str) -> int:
    try:
        with world().together():
            if task == "describe":
                write_json(arguments[1], describe(arguments[0]))
            else:
                run(Path(arguments[0]))
    except GrapeError as error:
        if world().rank == 0:
            print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
