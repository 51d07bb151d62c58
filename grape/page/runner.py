"""The tasks that the page gives to ranks. Each takes the communicator, what a rank holds, and the job's folder.

Plugins are loaded only here, so an edit is picked up by the next job, and a crash spares the server.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from grape.checking.check import check_plugin
from grape.checking.request import CheckRequest, Watch
from grape.jobs.loading import load_fragments, read_graph
from grape.jobs.request import GraphRequest, RunRequest
from grape.jobs.run import Report, run_job, warnings_among
from grape.page.describing import file_preview, plugin_description
from grape.page.jobs import RESULT_FILE, add_event
from grape.page.live import Live
from grape.page.pictures import drawing_of, fragment_sizes, histogram_of, outline_of
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm, Plugin
from grape.plugin.parameters import bound
from grape.reading.source import WARNING
from grape.runtime.timeline import Timeline
from grape.transport.communicator import Communicator
from grape.writing.display import shown
from grape.writing.json_values import json_ready

SHOWN_ROWS, SHOWN_CHARACTERS = 100, 2000


def run(comm: Communicator, held: object, folder: Path, request: RunRequest) -> Any:
    """Load the graph, evaluate while reporting each superstep, and summarise the result."""
    plugin, timeline = registry.find("algorithm", request.algorithm, Plugin), Timeline(comm)
    request = replace(request, algorithm=plugin, results=replace(request.results, output=folder / RESULT_FILE))
    if not issubclass(plugin, Algorithm):  # a reducer has neither fragments nor supersteps
        return json_ready(_summary(run_job(request, timeline), comm))

    graph = load_fragments(request.graph.for_plugin(plugin, bound(plugin, request.parameters)), timeline)
    outline = outline_of(graph.partition, comm)

    live = Live(folder, comm, drawn_vertices=len(outline.names) if outline else 0)
    report = run_job(replace(request, graph=GraphRequest(graph)), timeline, [live])

    summary = _summary(report, comm)
    if outline:
        summary["drawing"] = drawing_of(outline, report.answer, comm)
    else:
        summary["fragments"] = fragment_sizes(graph.partition, comm)
        summary["sent_by_rank"] = comm.gather(live.bytes_sent)
        summary["histogram"] = histogram_of(report.answer, comm)
    return json_ready(summary)


def read(comm: Communicator, held: object, folder: Path, request: GraphRequest) -> dict[str, Any]:
    """How a file is read. Its first rows go out as an event, so that they show even if it is refused."""
    add_event(folder, file_preview(Path(request.source)))
    facts = read_graph(request, Timeline(comm)).facts
    direction = "directed" if facts.directed else "undirected"
    weights = f"weights {facts.lightest:g} to {facts.heaviest:g}" if facts.weighted else "no weights"
    headline = f"{facts.format}: {facts.vertices:,} vertices, {facts.edges:,} {direction} edges, {weights}"
    return {"headline": headline, **_sorted_notes(facts.notes)}


def check(comm: Communicator, held: object, folder: Path, algorithm: str, parameters: dict[str, Any]) -> None:
    print(check_plugin(CheckRequest(algorithm, parameters), Watch()).text)


def describe(comm: Communicator, held: object, folder: Path, algorithm: str) -> Any:
    return json_ready(plugin_description(registry.find("algorithm", algorithm, Plugin)))


def _summary(report: Report, comm: Communicator) -> dict[str, Any]:
    answer = report.answer
    rows = answer.first_rows(SHOWN_ROWS + 1, comm)  # after the headings
    return {
        "stats": report.stats,
        "value": None if answer.value is None else repr(answer.value)[:SHOWN_CHARACTERS],
        "rows": [[shown(cell) for cell in row] for row in rows[: 1 + SHOWN_ROWS]],
        "has_more_rows": len(rows) > 1 + SHOWN_ROWS,
        **_sorted_notes(report.facts.notes + report.notes),
    }


def _sorted_notes(notes: list[str]) -> dict[str, list[str]]:
    return {
        "warnings": warnings_among(notes),
        "notes": [note for note in notes if not note.startswith(WARNING)],
    }
