"""`grape compare`."""

import argparse

from grape.atomic import atomic_file
from grape.engine.observers.timeline import Timeline
from grape.errors import GrapeError
from grape.frontends.cli import flags, text
from grape.jobs.loading import input_files
from grape.request import CompareRequest
from grape.results.writing.destinations import check_writable
from grape.results.writing.json_values import write_json
from grape.results.writing.tables import checked_suffix
from grape.tools.comparing.measure import compare_job


def compare_command(arguments: argparse.Namespace, timeline: Timeline) -> list[str]:
    request, json, report = _request(arguments), arguments.json, arguments.report
    if report:
        checked_suffix(report, (".html", ".htm"))
    check_writable([json, report], [*input_files(request.graph), *request.partitioners], timeline.comm)
    comparison = compare_job(request, timeline)
    if not comparison.measured:
        raise GrapeError(" ".join(comparison.remarks()))
    if timeline.comm.rank == 0:
        if json:
            write_json(json, comparison.rows)
        if report:
            from grape.tools.comparing.report import html_report

            with atomic_file(report) as file:
                file.write(html_report(comparison).encode(errors="replace"))
    return [*text.described(comparison.facts), "", str(comparison)]


def _request(arguments: argparse.Namespace) -> CompareRequest:
    words = vars(arguments).pop("fragments")
    if arguments.graph is None:
        if len(words) < 2:
            raise GrapeError("name the graph to compare on. See `grape compare --help`")
        arguments.graph = words.pop()  # --fragments takes all the words that follow it
    counts = _listed(",".join(words))
    if not all(map(str.isdecimal, counts)):
        raise GrapeError(f"--fragments takes whole numbers, as in 4 or 2,4,8, not {' '.join(counts)!r}")
    return CompareRequest(
        graph=flags.graph_request(arguments),
        algorithm=arguments.algorithm,
        parameters=flags.plugin_parameters(arguments),
        fragments=tuple(map(int, counts)),
        partitioners=tuple(_listed(arguments.partitioners)),
        shuffles=arguments.shuffles,
        replicas=arguments.replicas,
    )


def _listed(words: str) -> list[str]:
    return list(dict.fromkeys(word.strip() for word in words.split(",") if word.strip()))
