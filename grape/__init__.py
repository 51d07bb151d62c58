"""GRAPE: plug in a sequential graph algorithm, and run it in parallel.

Names are imported at their first use, so that `grape --help` and `import networkx` load no NumPy or Numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grape.errors import GrapeError, GrapeWarning, NoConvergence, PluginError
    from grape.extensions.replication.strategies import Strategy
    from grape.frontends.python.functions import check, compare, load, run
    from grape.frontends.python.loaded import LoadedGraph
    from grape.frontends.python.standing import StandingQuery
    from grape.graph.facts import Facts
    from grape.kernels.bucket_queue import BucketQueue
    from grape.kernels.frontier import Frontier
    from grape.kernels.kernel import kernel
    from grape.kernels.primitives import prefetch
    from grape.plugin.algorithm import Algorithm
    from grape.plugin.column import Column
    from grape.plugin.dataset import Generated
    from grape.plugin.fragment import Fragment
    from grape.plugin.merges import MAX, MIN, OR, OWNER, SUM
    from grape.plugin.parameters import Pattern, Vertex, parameter
    from grape.plugin.partitioner import Partitioner, Unpartitioned
    from grape.plugin.reducer import Edges, Reducer, Vertices
    from grape.plugin.repair import Edits, Repair
    from grape.plugin.room import require_memory
    from grape.plugin.search import Accumulator, Search
    from grape.plugin.state import Aggregate, Lists, Messages, Queue, Variable, Waiting
    from grape.random import uniform
    from grape.results.result import Result

_HOMES = {
    "frontends.python.functions": "check compare load run",
    "frontends.python.loaded": "LoadedGraph",
    "results.result": "Result",
    "frontends.python.standing": "StandingQuery",
    "plugin.repair": "Edits Repair",
    "plugin.room": "require_memory",
    "random": "uniform",
    "kernels.kernel": "kernel",
    "kernels.primitives": "prefetch",
    "kernels.bucket_queue": "BucketQueue",
    "kernels.frontier": "Frontier",
    "errors": "GrapeError GrapeWarning NoConvergence PluginError",
    "graph.facts": "Facts",
    "plugin.algorithm": "Algorithm",
    "plugin.column": "Column",
    "plugin.dataset": "Generated",
    "plugin.fragment": "Fragment",
    "plugin.parameters": "Pattern Vertex parameter",
    "plugin.partitioner": "Partitioner Unpartitioned",
    "plugin.reducer": "Edges Reducer Vertices",
    "plugin.merges": "MAX MIN OR OWNER SUM",
    "plugin.search": "Accumulator Search",
    "plugin.state": "Aggregate Lists Messages Queue Variable Waiting",
    "extensions.replication.strategies": "Strategy",
}
__all__ = [
    "MAX", "MIN", "OR", "OWNER", "SUM", "Accumulator", "Aggregate", "Algorithm", "BucketQueue", "Column", "Edges",
    "Edits", "Facts", "Fragment", "Frontier", "Generated", "GrapeError", "GrapeWarning", "Lists", "LoadedGraph",
    "Messages", "NoConvergence", "Partitioner", "Pattern", "PluginError", "Queue", "Reducer", "Repair", "Result",
    "Search", "StandingQuery", "Strategy", "Unpartitioned", "Variable", "Vertex", "Vertices", "Waiting", "check",
    "compare", "kernel", "load", "parameter", "prefetch", "require_memory", "run", "uniform",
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
