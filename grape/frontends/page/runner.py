"""The tasks that the page gives to ranks. Each takes the communicator, what a rank holds, and the job's folder.

Plugins are loaded only on ranks, so an edit is picked up by the next job, and a crash spares the server.
"""

import re
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from grape.engine.observers.timeline import Timeline
from grape.frontends.page.describing import file_preview, plugin_description
from grape.frontends.page.jobs import RESULT_FILE, Work, add_event
from grape.frontends.page.live import SuperstepReporter
from grape.frontends.page.pictures import drawing_of, fragment_sizes, histogram_of
from grape.frontends.page.shown_rows import ListingSample, shown_answer
from grape.graph.facts import Facts
from grape.jobs.loading import load_fragments, parameter_values, read_graph
from grape.jobs.run import run_job
from grape.mpi.communicator import Communicator
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm
from grape.plugin.traits import Plugin
from grape.request import GraphRequest, RunRequest
from grape.results.answer import Answer
from grape.results.output import write_answer
from grape.results.writing.json_values import json_ready
from grape.tools.comparing.drawing import Drawing

LOADING_SECONDS = 120  # after which a file that is only being described is ended


def task(function: Callable[..., Any], *arguments: Any) -> Work:
    return lambda ranks, folder: ranks.call(function, folder, *arguments)


def file_of(algorithm: str) -> str | None:
    return re.sub(r":\w+$", "", algorithm) if algorithm.startswith("./") else None


def run(comm: Communicator, held: object, folder: Path, request: RunRequest) -> Any:
    """Load the graph, evaluate while reporting each superstep, and summarise the result."""
    plugin, timeline = registry.find("algorithm", request.algorithm, Plugin), Timeline(comm)
    request = replace(request, algorithm=plugin)
    if not issubclass(plugin, Algorithm):  # a reducer has neither fragments nor supersteps
        return json_ready(_summary(run_job(request, timeline), request, ListingSample(0), folder, comm))

    graph = load_fragments(request.graph.for_plugin(plugin, parameter_values(plugin, request)), timeline)
    drawn = Drawing.fits(graph.facts) and Drawing.of(read_graph(GraphRequest(graph), Timeline(comm)), comm)
    names = drawn.names if drawn else []

    live, sample = SuperstepReporter(folder, comm, names), ListingSample(len(names))
    answer = run_job(replace(request, graph=GraphRequest(graph)), timeline, [live])

    summary = _summary(answer, request, sample, folder, comm)
    if drawn:
        summary["drawing"] = drawing_of(drawn, graph.partition, answer, sample, comm)
    else:
        summary["fragments"] = fragment_sizes(graph.partition, comm)
        summary["sent_by_rank"] = comm.gather(live.bytes_sent)
        summary["histogram"] = histogram_of(answer, comm)
    return json_ready(summary)


def read(comm: Communicator, held: object, folder: Path, request: GraphRequest) -> dict[str, Any]:
    """How a file is read. Its first rows go out as an event, so that they show even if it is refused."""
    add_event(folder, file_preview(Path(request.source)))
    facts = read_graph(request, Timeline(comm)).facts
    headline = f"{facts.format}: {facts.vertices:,} vertices, {facts.edges:,} edges, {_as_read(facts)}"
    return {"headline": headline, "notes": facts.notes}


def describe(comm: Communicator, held: object, folder: Path, algorithm: str) -> Any:
    """A file's text goes out as an event, so that it shows even if it cannot be loaded."""

    def give_up(*_: object) -> None:
        raise TimeoutError(f"it was still loading after {LOADING_SECONDS} s")

    signal.signal(signal.SIGALRM, give_up)  # its tab may be gone, and with it the button that stops it
    signal.alarm(LOADING_SECONDS)
    with suppress(OSError):
        add_event(folder, {"text": Path(file_of(algorithm) or "").read_text("utf-8-sig", "replace")})
    return json_ready(plugin_description(registry.find("algorithm", algorithm, Plugin)))


def _summary(
    answer: Answer, request: RunRequest, sample: ListingSample, folder: Path, comm: Communicator
) -> dict[str, Any]:
    """Also writes the result, and fills `sample` on the way."""
    output = replace(request.results, output=folder / RESULT_FILE)
    notes = answer.facts.notes + answer.notes + write_answer(sample.tapping(answer), output, comm)
    return {
        "stats": answer.stats,
        "as_read": _as_read(answer.facts),
        **shown_answer(answer, sample, comm),
        "notes": [note.replace(f"{folder}/", "") for note in notes],
    }


def _as_read(facts: Facts) -> str:
    weights = f"weights {facts.lightest:g} to {facts.heaviest:g}" if facts.weighted else "no weights"
    return f"{'directed' if facts.directed else 'undirected'}, {weights}"
