"""Trying an algorithm on one case."""

from collections.abc import Callable
from typing import Any

import numpy as np

from grape.checking.cases import Case
from grape.checking.findings import Finding, against_oracle
from grape.errors import PluginError
from grape.fragments.cutting import cut
from grape.jobs.binding import bind, reading_needs
from grape.jobs.loading import graph_of
from grape.options import RunOptions
from grape.plugin.algorithm import Algorithm
from grape.runtime.agreement import difference
from grape.runtime.answer import Gathered, resolved
from grape.runtime.conduct import Breach, watch
from grape.runtime.evaluation import evaluate
from grape.runtime.limit import NoConvergence
from grape.runtime.timeline import Timeline
from grape.runtime.worker import Query, Worker
from grape.transport.communicator import Communicator

SUPERSTEPS = 2000  # on two dozen vertices
_BREACHES = {"direction": "a value moves against its merge rule", "unreported": "a write is not reported"}


def try_algorithm(
    plugin: type[Algorithm], values: dict[str, Any], case: Case, seed: int, oracle: Callable[..., Any] | None
) -> Finding | None:
    timeline, traits = Timeline(Communicator()), plugin._traits
    graph = graph_of(case.graph, {}, timeline, reading_needs(plugin))
    parameters = bind(plugin, values | case.vertices, graph.catalog, [])
    breaches: list[Breach] = []

    def watched(workers: list[Worker]) -> None:
        watch(workers[0], graph.catalog.ids, breaches.append)

    def answer(fragments: int) -> Gathered:
        owner = np.array([case.owner[v] % fragments for v in sorted(case.graph)], np.int32)
        partition = cut(graph, owner, fragments, "check", timeline.comm)
        options = RunOptions(max_supersteps=SUPERSTEPS * (100 if traits.bounded else 1))
        evaluation = evaluate(Query(plugin, parameters, seed), partition, options, timeline, (), watched)
        return evaluation.answer.gathered(timeline.comm, listing=True)

    def compared() -> Finding | None:
        alone, cut_up = answer(1), answer(case.fragments)
        if text := difference(cut_up, answer(case.fragments), 0.0):
            return Finding("two equal runs give different answers", text)
        if not traits.partition_dependent and (text := difference(alone, cut_up, traits.tolerance)):
            hint = " If only rounding differs, declare tolerance=1e-9 in the class line." * (
                not difference(alone, cut_up, 1e-6)
            )
            return Finding(
                "the answer depends on the partition", f"With 1 fragment and with {case.fragments}, {text}.{hint}"
            )

        def like(expected: Any) -> Any:
            per_vertex = alone.table is not None and (alone.value is None or isinstance(expected, dict))
            return alone.to_dict() if per_vertex else resolved(alone.value, alone.ids)

        return against_oracle(oracle, case.graph, parameters, like, traits.tolerance) if oracle else None

    try:
        finding = compared()
    except NoConvergence as error:
        finding = Finding("it does not converge", str(error))
    except PluginError as error:
        return Finding("it raises", str(error))
    # PEval may set a variable up in any way, so a move there counts only as the likely cause of something else.
    breach = next((b for b in breaches if finding or (b.kind, b.method) != ("direction", "peval")), None)
    if breach is None:
        return finding
    return Finding(
        _BREACHES[breach.kind], f"{breach.text}." + (f" And {finding.title}. {finding.text}" if finding else "")
    )
