"""`grape query` and `grape replicate`."""

import argparse
import math
from pathlib import Path

from grape.cli import flags, text
from grape.errors import GrapeError, PluginError
from grape.jobs.bridge import given_of
from grape.jobs.query import query_job
from grape.options import QueryOptions, from_keywords
from grape.plugin import registry
from grape.replication.ledger import check_factor
from grape.replication.replay import read_trace, replay
from grape.runtime.progress import showing_progress
from grape.runtime.timeline import Timeline
from grape.transport.mpi import world
from grape.writing.atomic import check_writable, write_json
from grape.writing.display import aligned
from grape.writing.plots import check_plot, write_plot

_BASELINES = ["never", "always", "optimal"]


def query_command(arguments: argparse.Namespace) -> None:
    options = from_keywords(QueryOptions, vars(arguments), queries=arguments.queries)
    graph, timeline = flags.graph_request(arguments), Timeline(world())
    with showing_progress(timeline):
        old = "GraphRequest" not in str(query_job.__annotations__)  # BRIDGE
        facts, stats, first, notes = query_job(
            *((graph.source, given_of(graph)) if old else (graph,)), options, timeline
        )
    if timeline.comm.rank == 0:
        work = f"{text.counted(stats['queries'], 'query', 'queries')} on {text.counted(stats['ranks'], 'rank')}"
        spent = (
            f"{text.size(stats['bytes_sent'])} sent, of which {stats['payload_bytes']:,} bytes of lists and requests"
        )
        replicas = f"{options.replication}: {text.counted(stats['replicas'], 'replica')}, cost {stats['cost']:,.0f}"
        written = [f"written to {options.output}"] * bool(options.output)
        result = text.section("result", [*aligned([("source", "hops", "reached"), *first]), *written])
        run = text.section("run", [work, replicas, spent, *notes])
        print("\n".join([*text.described(facts), *run, *result, *text.timings(stats)]))


def replicate_command(arguments: argparse.Namespace) -> None:
    if world().rank > 0:  # a replay is one process's work
        return
    factor, seed = getattr(arguments, "factor", 1.0), getattr(arguments, "seed", 0)
    plot, json = getattr(arguments, "plot", None), getattr(arguments, "json", None)
    chosen = [name.strip() for name in getattr(arguments, "strategies", "").split(",") if name.strip()]
    check_factor(factor)
    check_plot(plot)
    check_writable([plot, json], [arguments.trace], world())
    trace = read_trace(Path(arguments.trace))
    windows, costs, skipped = trace.priced(factor), {}, []
    for name in dict.fromkeys([*_BASELINES, *(chosen or sorted(registry.names("strategy")))]):
        try:
            costs[name] = replay(windows, name, seed)
        except GrapeError as error:
            if chosen or isinstance(error, PluginError):
                raise
            skipped.append(f"{name} was skipped: {error}")
    if json:
        write_json(json, costs)
    if plot:
        factors = [(factor or 1) * 10 ** (step / 3) for step in range(-4, 5)]
        sweep = [{name: replay(priced, name, seed) for name in costs} for priced in map(trace.priced, factors)]
        lines = {name: [100 * _saving(at, name) for at in sweep] for name in list(costs)[2:]}
        saving = "saving against the better of never and always, %"
        write_plot(plot, factors, lines, xscale="log", xlabel="replication cost factor", ylabel=saving)
    rows = [
        (n, f"{c:,.0f}", f"{_saving(costs, n):.1%}", f"{_ratio(c, costs['optimal']):.3f}") for n, c in costs.items()
    ]
    print(
        f"{text.counted(len(trace.partitions), 'request')} in {text.counted(len(windows), 'window')}, factor {factor:g}"
    )
    print("\n".join([*aligned([("strategy", "cost", "saving", "to optimal"), *rows]), *skipped]))
    print("The saving is against the better of never and always.")


def _ratio(cost: float, other: float) -> float:
    return cost / other if other else math.inf if cost else 1.0


def _saving(costs: dict[str, float], name: str) -> float:
    return 1 - _ratio(costs[name], min(costs["never"], costs["always"]))
