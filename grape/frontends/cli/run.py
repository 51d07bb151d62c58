"""`grape run`, and its summary."""

import argparse

from grape.display import aligned, shown
from grape.engine.observers.progress import showing_progress
from grape.engine.observers.timeline import Timeline
from grape.frontends.cli import flags, text
from grape.jobs.run import run_job
from grape.mpi.communicator import Communicator
from grape.mpi.world import world
from grape.options import Place
from grape.results.answer import Answer

SHOWN_ROWS, SHOWN_COLUMNS, SHOWN_CHARACTERS = 5, 6, 400


def run_command(arguments: argparse.Namespace) -> None:
    request, timeline = flags.run_request(arguments), Timeline(world())
    with showing_progress(timeline, shown=not request.running.debug):
        answer = run_job(request, timeline)
    result = _result(answer, request.results.output, timeline.comm)
    if timeline.comm.rank == 0:
        stats = answer.stats
        where = f"{text.counted(stats['ranks'], 'rank')}"
        if stats.get("partitioner"):
            where += f", {text.counted(stats['fragments'], 'fragment')} by {stats['partitioner']}"
        work = f"{text.counted(stats['supersteps'], 'superstep')}, {stats['shuffle']} shuffle: {text.traffic(stats)}"
        run = text.section("run", [f"{stats['algorithm']} on {where}", *answer.notes, work])
        print("\n".join([*text.described(answer.facts), *run, *result, *text.timings(stats)]))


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
