"""`grape coding`."""

import argparse
from typing import Any

from grape.display import aligned
from grape.engine.shuffles.tradeoff import Cluster
from grape.frontends.cli import text
from grape.jobs.coding import execute
from grape.mpi.world import world
from grape.results.writing.destinations import check_writable
from grape.results.writing.json_values import write_json
from grape.results.writing.plots import check_plot, write_plot

_SCHEMES = {"cdc_fit": "CDC-fit", "split_cdc": "Split-CDC", "lower_bound": "lower bound"}
_MEASURED = "load {load:.6g}, {computations:,} computations, {bytes_sent:,} bytes, {verified:,} values verified"
_UNEVEN = "the formulas assume that N is a multiple of C(K, r) and Q of K; otherwise some values have no partner"


def coding_command(arguments: argparse.Namespace) -> None:
    cluster, comm = Cluster(arguments.servers, arguments.replicas, arguments.files, arguments.functions), world()
    budget = cluster.cdc_computations() if arguments.budget is None else arguments.budget
    cluster.check_budget(budget)
    check_plot(arguments.plot)
    check_writable([arguments.plot, arguments.json], [], comm)

    loads: dict[str, Any] = {scheme: getattr(cluster, scheme)(budget) for scheme in _SCHEMES}
    rows = [(title, loads[scheme]) for scheme, title in _SCHEMES.items()]
    lines = text.section("budget", [f"{budget:,} computations; CDC takes {cluster.cdc_computations():,}"])
    lines += text.section("load", aligned([("uncoded", float(cluster.shuffled)), *rows]))
    if arguments.execute:
        loads["measured"] = execute(cluster, budget, comm)
        measured = [_MEASURED.format(**loads["measured"])]
        if not cluster.divides_evenly:
            measured.append(_UNEVEN)
        lines += text.section("measured", measured)

    if comm.rank == 0:
        if arguments.json:
            write_json(arguments.json, loads)
        if arguments.plot:
            _plot_loads(arguments.plot, cluster, budget)
        print("\n".join(lines))


def _plot_loads(place: str, cluster: Cluster, budget: int) -> None:
    """From the least budget to a little beyond the most that any scheme can use."""
    most = max(budget, *map(cluster.cdc_computations, range(1, cluster.replicas + 1)))
    budgets = [cluster.values + (most - cluster.values) * step // 200 for step in range(211)]
    curves = {title: [*map(getattr(cluster, scheme), budgets)] for scheme, title in _SCHEMES.items()}
    title = f"K = {cluster.servers}, r = {cluster.replicas}, N = {cluster.files}, Q = {cluster.functions}"
    write_plot(place, budgets, curves, xlabel="computations", ylabel="communication load", title=title)
