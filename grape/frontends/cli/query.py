"""`grape query`."""

import argparse

from grape.display import aligned
from grape.engine.observers.timeline import Timeline
from grape.frontends.cli import flags, text
from grape.jobs.query import query_job
from grape.options import QueryOptions, from_keywords


def query_command(arguments: argparse.Namespace, timeline: Timeline) -> list[str]:
    options = from_keywords(QueryOptions, vars(arguments), queries=arguments.queries)
    facts, stats, first_answers, notes = query_job(flags.graph_request(arguments), options, timeline)
    run = [
        f"{text.counted(stats['queries'], 'query', 'queries')} on {text.counted(stats['ranks'], 'rank')}",
        f"{options.replication}: {text.counted(stats['replicas'], 'replica')}, cost {stats['cost']:,.0f}",
        f"{text.size(stats['bytes_sent'])} sent, of which {stats['payload_bytes']:,} bytes of lists and requests",
        *notes,
    ]
    result = aligned([("source", "hops", "reached"), *first_answers])
    if options.output:
        result.append(f"written to {options.output}")
    return [*text.described(facts), *text.section("run", run), *text.section("result", result), *text.timings(stats)]
