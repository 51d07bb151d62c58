"""What each rank does for a call from Python."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from grape.arrays import Array
from grape.engine.observers.progress import showing_progress
from grape.engine.observers.timeline import Timeline
from grape.frontends.python.ranks import Held
from grape.graph.facts import Facts
from grape.graph.ids import VertexIds
from grape.jobs.loading import load_fragments
from grape.jobs.run import run_job
from grape.jobs.short_runs import run_where_quicker
from grape.jobs.subgraph import Selection, subgraph_job
from grape.mpi.communicator import Communicator
from grape.options import ResultOptions
from grape.request import CompareRequest, GraphRequest, RunRequest
from grape.results.answer import Answer
from grape.results.result import Result
from grape.results.vertex_columns import with_result_columns

if TYPE_CHECKING:
    from grape.tools.comparing.comparison import Comparison


@dataclass(frozen=True)
class HeldGraph:
    """Stands in a request for a graph that the ranks hold, since `load` or `subgraph`, as `held[key]`."""

    key: str


def run(comm: Communicator, held: Held, request: RunRequest, for_another_process: bool) -> Result | None:
    """Started ranks work for another process, which hears only from the first of them."""
    request = replace(request, graph=_arrived(request.graph, held))

    def run_on(request: RunRequest, comm: Communicator) -> Result:
        timeline, options = Timeline(comm), request.results
        with showing_progress(timeline, shown=options.progress and not request.running.debug):
            answer = run_job(request, timeline)
        if options.as_column is not None:
            graph = request.graph.source
            graph.partition = with_result_columns(graph.partition, answer.table, options.as_column, comm)
        return result_of(answer, options, comm, for_another_process)

    return run_where_quicker(run_on, request, comm) if for_another_process else run_on(request, comm)


def result_of(
    answer: Answer, options: ResultOptions, comm: Communicator, for_another_process: bool, ids: VertexIds | None = None
) -> Result:
    """The part of an answer that the caller gets. `ids` has those of all vertices, if they were gathered already."""
    if options.gather:
        return answer.gathered(comm, options.listing, 0 if for_another_process else None, ids)
    return answer.with_rows(None, None, comm) if for_another_process else answer.own_rows(comm, options.listing)


def load(comm: Communicator, held: Held, request: GraphRequest, key: str) -> tuple[Facts, int]:
    timeline = Timeline(comm)
    with showing_progress(timeline):
        graph = held[key] = load_fragments(request, timeline)
    return graph.facts, graph.fragments


def subgraph(
    comm: Communicator, held: Held, request: GraphRequest, selection: Selection, key: str, has_nodes: bool
) -> tuple[Facts, int, Array | None]:
    """As `load`. A caller that has a NetworkX graph's nodes is also told which of them stay."""
    timeline = Timeline(comm)
    with showing_progress(timeline):
        held[key], kept = subgraph_job(_arrived(request, held), selection, timeline)
    return held[key].facts, held[key].fragments, np.flatnonzero(comm.gatherv(kept)) if has_nodes else None


def facts(comm: Communicator, held: Held, graph: HeldGraph) -> Facts:
    return held[graph.key].facts


def compare(comm: Communicator, held: Held, request: CompareRequest) -> "Comparison":
    from grape.tools.comparing.measure import compare_job

    timeline = Timeline(comm)
    with showing_progress(timeline):
        return compare_job(replace(request, graph=_arrived(request.graph, held)), timeline)


def _arrived(request: GraphRequest, held: Held) -> GraphRequest:
    return replace(request, source=held[request.source.key]) if isinstance(request.source, HeldGraph) else request
