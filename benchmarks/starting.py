"""Seconds of a command with an empty kernel cache, over a warm run's and over the floor.

The floor is the time to import NumPy, Numba and mpi4py and call one cached kernel.
"""

import itertools
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness import Run, Table, compared, execute, median, parser_for, race
from grape.mpi.launcher import mpirun

GRAPE = (sys.executable, "-m", "grape")
FLOOR = "import numba, numpy\nfrom mpi4py import MPI\nnumba.njit(cache=True)(lambda a: a.sum())(numpy.ones(3))\n"


def report(folder: Path, graph: Path | None, repeats: int) -> None:
    numbers, plugin, table = itertools.count(), folder / "mine.py", Table()

    def warm(command: list[Any], cache: str = "warm") -> Run:
        return Run(execute(command, folder, GRAPE_CACHE_DIR=cache)[1])

    def cold(command: list[Any]) -> Run:
        return warm(command, f"empty-{next(numbers)}")

    def edited(command: list[Any]) -> Run:
        """With one more constant in the plugin's first kernel."""
        head, signature, body = plugin.read_text().partition("@grape.kernel")
        plugin.write_text(head + signature + body.replace(":\n", f":\n    _ = {next(numbers)}\n", 1))
        return warm(command)

    (folder / "floor.py").write_text(FLOOR)
    execute([*GRAPE, "new", plugin], folder)
    commands = [
        ("run sssp", cold, [*GRAPE, "run", "sssp"]),
        ("the same on 8 ranks", cold, [*mpirun(8), *GRAPE, "run", "sssp"]),
        *([("on the graph, on 2", cold, [*mpirun(2), *GRAPE, "run", "sssp", str(graph.resolve())])] if graph else []),
        ("check of a plugin", cold, [*GRAPE, "check", plugin.name]),
        ("a run after an edit", edited, [*GRAPE, "run", plugin.name]),
    ]
    for name, first, command in commands:
        floor = partial(warm, [sys.executable, "floor.py"])
        runs = race({"first": partial(first, command), "warm": partial(warm, command), "floor": floor}, repeats)
        floor_seconds = median(runs.pop("floor"))
        floors = {"floor": floor_seconds, "floors": median(runs["first"]) / floor_seconds}
        table.add({"command": name} | compared(runs) | floors)


if __name__ == "__main__":
    parser = parser_for(__doc__, repeats=3)
    parser.add_argument("graph", nargs="?", type=Path, help="a large file")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="grape-") as scratch:
        report(Path(scratch), arguments.graph, arguments.repeats)
