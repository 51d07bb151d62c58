"""One plugin on one partition, from the fragments to the answer."""

import sys
from collections.abc import Iterator, Sequence
from types import FunctionType
from weakref import WeakKeyDictionary

from grape.engine.assembly import assemble, partial_results
from grape.engine.channels.bundled import Channels
from grape.engine.computation import Computation, Observer
from grape.engine.fixpoint import conclude, fixpoint
from grape.engine.observers.limit import Limit, default_limit
from grape.engine.observers.timeline import ActiveVertices, Profile, Timeline
from grape.engine.query import Query
from grape.engine.replicas import kind_of_computation
from grape.engine.searches import Searches, copy_to_search
from grape.graph.bundle import Bundle, bundle_of
from grape.graph.partition import Partition
from grape.kernels.kernel import Kernel, Mode, recheck_globals
from grape.options import RunOptions
from grape.plugin.algorithm import Algorithm
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.fragment import prepare_weights, weight_type
from grape.plugin.search import Search
from grape.results.answer import Answer

_loaded = WeakKeyDictionary[type, set[object]]()  # for each plugin, the weight types and modes whose kernels are there


def evaluate(
    query: Query, partition: Partition, options: RunOptions, timeline: Timeline, observers: Sequence[Observer] = ()
) -> tuple[Answer, Computation]:
    """Run a plugin to its fixpoint, and assemble its answer. A repair can take over from the finished computation."""
    comm = timeline.comm
    with timeline.stage("partition"):
        seen = query.view_of(partition, comm)
        prepare_weights(seen, query.needs)
        bundle = bundle_of(seen, comm)
        whole = copy_to_search(query, seen, options, comm)
    with timeline.stage("compile"):
        _load_kernels(query, bundle, seen)
        recheck_globals()  # PEval may set one before it calls a kernel
    with timeline.stage("evaluate"):
        observers = [*limits(query.plugin, options, partition), *observers, ActiveVertices(timeline)]
        if options.profile:
            observers.append(Profile(timeline))
        computation: Computation
        if issubclass(query.plugin, Search):
            computation = Searches(query, seen, whole, options, observers, comm)
        else:
            computation = kind_of_computation(options)(query, seen, options, observers, comm)
        fixpoint(computation)
        conclude(computation)
        results = partial_results(computation)
    with timeline.stage("assemble"):
        answer = assemble(computation, results, partition.facts)
    answer.stats = {"fragments": partition.count, "partitioner": partition.partitioner, "supersteps": query.superstep}
    answer.stats["bytes_sent"], answer.stats["bytes_delivered"] = query.traffic.totals(comm)
    answer.notes = list(computation.notes)
    return answer, computation


def limits(plugin: type[Algorithm], options: RunOptions, partition: Partition) -> list[Observer]:
    """A plugin that stops by itself has no limit on its supersteps, unless the user sets one."""
    if plugin._traits.bounded and not options.max_supersteps:
        return []
    return [Limit(options.max_supersteps or default_limit(partition.facts.vertices))]


def _load_kernels(query: Query, bundle: Bundle, partition: Partition) -> None:
    """Compile or load the kernels that are known beforehand, so that the supersteps' times do not include that."""
    weights, loaded = weight_type(partition, query.needs), _loaded.setdefault(query.plugin, set())
    if (weights, Kernel.mode) in loaded:
        return
    loaded.add((weights, Kernel.mode))
    with blamed_on_plugin("starting"):
        Channels(query.plugin, query.parameters, bundle, partition).load_kernels()
    if Kernel.mode is Mode.INTERPRETED:
        return
    for kernel in _kernels_of(query.plugin):
        kernel.dispatcher().preload(weights)


def _kernels_of(plugin: type[Algorithm]) -> Iterator[Kernel]:
    """Those in its classes' modules, and in the modules of its package to which imported functions lead."""
    package = plugin.__module__.partition(".")[0] + "."
    modules = list({base.__module__ for base in plugin.__mro__ if base not in Algorithm.__mro__})
    for module in modules:  # which grows
        for value in list(getattr(sys.modules.get(module), "__dict__", {}).values()):
            if isinstance(value, Kernel):
                yield value
            elif isinstance(value, FunctionType) and (home := value.__module__).startswith(package):
                modules += {home}.difference(modules)
