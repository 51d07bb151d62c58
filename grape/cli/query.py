"""`grape query`."""

import argparse

from grape.cli import flags, text
from grape.jobs.query import query_job
from grape.options import QueryOptions, from_keywords
from grape.runtime.progress import showing_progress
from grape.runtime.timeline import Timeline
from grape.transport.mpi import world
from grape.writing.display import aligned


def query_command(arguments: argparse.Namespace) -> None:
    options = from_keywords(QueryOptions, vars(arguments), queries=arguments.queries)
    timeline = Timeline(world())
    with showing_progress(timeline):
        facts, stats, first_answers, notes = query_job(flags.graph_request(arguments), options, timeline)
    if timeline.comm.rank > 0:
        return
    run = [
        f"{text.counted(stats['queries'], 'query', 'queries')} on {text.counted(stats['ranks'], 'rank')}",
        f"{options.replication}: {text.counted(stats['replicas'], 'replica')}, cost {stats['cost']:,.0f}",
        f"{text.size(stats['bytes_sent'])} sent, of which {stats['payload_bytes']:,} bytes of lists and requests",
        *notes,
    ]
    result = aligned([("source", "hops", "reached"), *first_answers])
    if options.output:
        result.append(f"written to {options.output}")
    lines = [*text.described(facts), *text.section("run", run), *text.section("result", result), *text.timings(stats)]
    print("\n".join(lines))
