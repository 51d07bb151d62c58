"""`grape run`, and its summary."""

import argparse

from grape.display import aligned, shown
from grape.engine.observers.timeline import Timeline
from grape.frontends.cli import flags, text
from grape.jobs.run import run_job
from grape.mpi.communicator import Communicator
from grape.options import Place
from grape.request import RUN_OPTIONS, RunRequest, options_and_parameters
from grape.results.answer import Answer

SHOWN_ROWS, SHOWN_COLUMNS, SHOWN_CHARACTERS = 5, 6, 400


def run_command(arguments: argparse.Namespace, timeline: Timeline) -> list[str]:
    options = options_and_parameters(vars(arguments), RUN_OPTIONS)[0]
    request = RunRequest.of(arguments.algorithm, arguments.graph, flags.plugin_parameters(arguments), **options)
    answer = run_job(request, timeline)
    result, stats = _result(answer, request.results.output, timeline.comm), answer.stats
    where = text.counted(stats["ranks"], "rank")
    if stats.get("partitioner"):
        where += f", {text.counted(stats['fragments'], 'fragment')} by {stats['partitioner']}"
    work = f"{text.counted(stats['supersteps'], 'superstep')}, {stats['shuffle']} shuffle: {text.traffic(stats)}"
    run = text.section("run", [f"{stats['algorithm']} on {where}", *answer.notes, work])
    return [*text.described(answer.facts), *run, *result, *text.timings(stats)]


def _result(answer: Answer, output: Place | None, comm: Communicator) -> list[str]:
    lines = []
    if answer.value is not None:
        lines.append(_shortened(shown(repr(answer.value))))
    if answer.table:
        first = answer.with_rows(answer.table.gathered(comm, first=SHOWN_ROWS), None, comm)
        lines += aligned(row[:SHOWN_COLUMNS] for row in first._first_rows())
        if answer.table.count > SHOWN_ROWS and not output:
            lines.append(f"... {answer.table.count:,} rows in all: --output FILE.csv writes them")
    if output:
        lines.append(f"written to {output}")
    return text.section("result", lines)


def _shortened(line: str) -> str:
    return line if len(line) <= SHOWN_CHARACTERS else f"{line[:SHOWN_CHARACTERS]} ... (--output FILE.json has it all)"
