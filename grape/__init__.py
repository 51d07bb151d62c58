"""GRAPE: plug in a sequential graph algorithm, and run it in parallel.

Names are imported at their first use, so that `grape --help` and `import networkx` load no NumPy or Numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grape.api.functions import check, compare, load, run
    from grape.api.loaded import LoadedGraph
    from grape.api.result import Result
    from grape.api.standing import StandingQuery
    from grape.compiling.kernel import kernel
    from grape.compiling.primitives import prefetch
    from grape.containers.bucket_queue import BucketQueue
    from grape.containers.frontier import Frontier
    from grape.errors import GrapeError, GrapeWarning, NoConvergence, PluginError
    from grape.fragments.facts import Facts
    from grape.plugin.algorithm import Algorithm, Column
    from grape.plugin.dataset import Generated
    from grape.plugin.fragment import Fragment
    from grape.plugin.merges import MAX, MIN, OR, OWNER, SUM
    from grape.plugin.parameters import Pattern, Vertex, parameter
    from grape.plugin.partitioner import Partitioner, Unpartitioned
    from grape.plugin.reducer import Edges, Reducer, Vertices
    from grape.plugin.repair import Edits, Repair
    from grape.plugin.room import require_memory
    from grape.plugin.state import Aggregate, Lists, Messages, Variable
    from grape.random import uniform
    from grape.replication.strategies import Strategy

_HOMES = {
    "api.functions": "check compare load run",
    "api.loaded": "LoadedGraph",
    "api.result": "Result",
    "api.standing": "StandingQuery",
    "plugin.repair": "Edits Repair",
    "plugin.room": "require_memory",
    "random": "uniform",
    "compiling.kernel": "kernel",
    "compiling.primitives": "prefetch",
    "containers.bucket_queue": "BucketQueue",
    "containers.frontier": "Frontier",
    "errors": "GrapeError GrapeWarning NoConvergence PluginError",
    "fragments.facts": "Facts",
    "plugin.algorithm": "Algorithm Column",
    "plugin.dataset": "Generated",
    "plugin.fragment": "Fragment",
    "plugin.parameters": "Pattern Vertex parameter",
    "plugin.partitioner": "Partitioner Unpartitioned",
    "plugin.reducer": "Edges Reducer Vertices",
    "plugin.merges": "MAX MIN OR OWNER SUM",
    "plugin.state": "Aggregate Lists Messages Variable",
    "replication.strategies": "Strategy",
}
__all__ = [
    "MAX", "MIN", "OR", "OWNER", "SUM", "Aggregate", "Algorithm", "BucketQueue", "Column", "Edges", "Edits", "Facts",
    "Fragment", "Frontier", "Generated", "GrapeError", "GrapeWarning", "Lists", "LoadedGraph", "Messages",
    "NoConvergence", "Partitioner", "Pattern", "PluginError", "Reducer", "Repair", "Result", "StandingQuery",
    "Strategy", "Unpartitioned", "Variable", "Vertex", "Vertices", "check", "compare", "kernel", "load", "parameter",
    "prefetch", "require_memory", "run", "uniform",
]  # fmt: skip


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names.split():
                globals()[name] = getattr(importlib.import_module(f"grape.{home}"), name)
                return globals()[name]
        raise AttributeError(f"module 'grape' has no attribute {name!r}")
