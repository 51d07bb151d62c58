"""`grape query`."""

import argparse

from grape.display import aligned
from grape.engine.observers.progress import showing_progress
from grape.engine.observers.timeline import Timeline
from grape.frontends.cli import flags, text
from grape.jobs.query import query_job
from grape.mpi.world import world
from grape.options import QueryOptions, from_keywords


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
