"""The loop of "Parallelizing Sequential Graph Computations": PEval, then IncEval until nothing changes."""

from grape.engine.computation import Computation
from grape.engine.contraction import contract, expand
from grape.plugin.algorithm import defines
from grape.plugin.merges import refuse_nan


def fixpoint(computation: Computation) -> None:
    """Each step is a superstep: the plugin's calls, the exchange of what changed, and the status of all ranks."""
    status = computation.status or computation.peval()  # a resumed run has a status already
    while not status.stop:
        if status.contract:
            coarse = contract(computation)
            if coarse:
                fixpoint(coarse)
                conclude(coarse)
            status = expand(computation, coarse)
        elif status.news or status.again:
            status = computation.inceval(everywhere=status.again)
        elif status.awaits_fixpoint or defines(computation.query.plugin, "next_phase"):
            status = computation.next_phase()
        else:
            break
    computation.worker.steps.clear()  # a repair's next batch starts without any


def conclude(computation: Computation) -> None:
    """What follows the fixpoint of a run. It takes a pass over the variables."""
    computation.query.message_bytes += computation.shuffle.message_bytes
    for name, channel in computation.worker.channels.variables.items():
        if channel.in_use:
            refuse_nan(name, channel.variable.merge, channel.values)
