"""The tasks that the page gives to ranks. Each takes the communicator, what a rank holds, and the job's folder.

Plugins are loaded only here, so an edit is picked up by the next job, and a crash spares the server.
"""

from dataclasses import replace
from pathlib import Path
from typing import Any

from grape.checking.check import check_plugin
from grape.jobs.loading import load_fragments, read_graph
from grape.jobs.request import GraphRequest, RunRequest
from grape.jobs.run import Report, run_job
from grape.page.describing import file_preview, plugin_description
from grape.page.jobs import RESULT_FILE, add_event
from grape.page.live import Live
from grape.page.pictures import drawing_of, fragment_sizes, histogram_of, outline_of
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm, Plugin
from grape.reading.source import WARNING
from grape.runtime.answer import resolved
from grape.runtime.timeline import Timeline
from grape.transport.communicator import Communicator
from grape.writing.atomic import json_ready
from grape.writing.display import shown

SHOWN_ROWS, SHOWN_CHARACTERS = 100, 2000


def run(comm: Communicator, held: object, folder: Path, request: RunRequest) -> Any:
    """Load the graph, evaluate while reporting each superstep, and summarise the result."""
    plugin, timeline = registry.find("algorithm", request.algorithm, Plugin), Timeline(comm)
    request = replace(request, algorithm=plugin, results=replace(request.results, output=folder / RESULT_FILE))
    if not issubclass(plugin, Algorithm):  # a reducer has neither fragments nor supersteps
        return json_ready(_summary(run_job(request, timeline), comm))

    graph = load_fragments(request.graph.for_plugin(plugin), timeline)
    outline = outline_of(graph.partition, comm)

    live = Live(folder, comm, drawn_vertices=len(outline.names) if outline else 0)
    report = run_job(replace(request, graph=GraphRequest(graph)), timeline, [live])

    summary = _summary(report, comm)
    table = report.answer.table
    are_labels = bool(table and table.first_column_is_ids)
    if outline:
        rows = report.answer.first_rows(len(outline.names), comm)[1:] if table else []
        summary["drawing"] = drawing_of(outline, rows, are_labels) if comm.rank == 0 else None
    else:
        summary["fragments"] = fragment_sizes(graph.partition, comm)
        summary["sent_by_rank"] = comm.gather(live.bytes_sent)
        if comm.rank == 0 and table and not are_labels and not report.answer.listing:
            summary["histogram"] = histogram_of(folder / RESULT_FILE)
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
    print(check_plugin(algorithm, parameters))


def describe(comm: Communicator, held: object, folder: Path, algorithm: str) -> Any:
    return json_ready(plugin_description(registry.find("algorithm", algorithm, Plugin)))


def _summary(report: Report, comm: Communicator) -> dict[str, Any]:
    answer = report.answer
    rows = answer.first_rows(SHOWN_ROWS + 1, comm)  # after the headings
    return {
        "stats": report.stats,
        "value": repr(resolved(answer.value, answer.ids))[:SHOWN_CHARACTERS] if answer.has_value else None,
        "rows": [[shown(cell) for cell in row] for row in rows[: 1 + SHOWN_ROWS]],
        "has_more_rows": len(rows) > 1 + SHOWN_ROWS,
        **_sorted_notes(report.facts.notes + report.notes),
    }


def _sorted_notes(notes: list[str]) -> dict[str, list[str]]:
    return {
        "warnings": [note.removeprefix(WARNING) for note in notes if note.startswith(WARNING)],
        "notes": [note for note in notes if not note.startswith(WARNING)],
    }
