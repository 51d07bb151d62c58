"""`grape replicate`."""

import argparse
import math

from grape.display import aligned
from grape.errors import GrapeError, PluginError
from grape.extensions.replication.ledger import check_factor
from grape.extensions.replication.replay import priced, read_trace, replay
from grape.extensions.replication.strategies import Window
from grape.frontends.cli import text
from grape.mpi.communicator import Communicator
from grape.places import path_of
from grape.plugin import registry
from grape.results.writing.destinations import check_writable
from grape.results.writing.json_values import write_json
from grape.results.writing.plots import check_plot, write_plot

_BASELINES = ["never", "always", "optimal"]


def replicate_command(arguments: argparse.Namespace) -> None:
    chosen = [name.strip() for name in arguments.strategies.split(",") if name.strip()]
    check_factor(arguments.factor)
    check_plot(arguments.plot)
    check_writable([arguments.plot, arguments.json], [arguments.trace], Communicator())

    trace = read_trace(path_of(arguments.trace))
    windows = priced(trace, arguments.factor)
    costs, skipped = {}, []
    for name in dict.fromkeys([*_BASELINES, *(chosen or sorted(registry.names("strategy")))]):
        try:
            costs[name] = replay(windows, name, arguments.seed)
        except GrapeError as error:
            if chosen or isinstance(error, PluginError):
                raise
            skipped.append(f"{name} was skipped: {error}")

    if arguments.json:
        write_json(arguments.json, costs)
    if arguments.plot:
        _plot_savings(arguments.plot, trace, list(costs), arguments.factor, arguments.seed)
    rows = [("strategy", "cost", "saving", "to optimal")]
    for name, cost in costs.items():
        rows.append((name, f"{cost:,.0f}", f"{_saving(costs, name):.1%}", f"{_ratio(cost, costs['optimal']):.3f}"))
    requests = text.counted(sum(map(len, trace)), "request")
    print(f"{requests} in {text.counted(len(windows), 'window')}, factor {arguments.factor:g}")
    print("\n".join([*aligned(rows), *skipped]))
    print("The saving is against the better of never and always.")


def _plot_savings(place: str, trace: list[Window], strategies: list[str], factor: float, seed: int) -> None:
    factors = [(factor or 1) * 10 ** (step / 3) for step in range(-4, 5)]
    traces = (priced(trace, factor) for factor in factors)
    sweep = [{name: replay(windows, name, seed) for name in strategies} for windows in traces]
    shown = [name for name in strategies if name not in ("never", "always")]
    lines = {name: [100 * _saving(costs, name) for costs in sweep] for name in shown}
    saving = "saving against the better of never and always, %"
    write_plot(place, factors, lines, xscale="log", xlabel="replication cost factor", ylabel=saving)


def _ratio(cost: float, other: float) -> float:
    if other:
        return cost / other
    return math.inf if cost else 1.0


def _saving(costs: dict[str, float], name: str) -> float:
    return 1 - _ratio(costs[name], min(costs["never"], costs["always"]))
