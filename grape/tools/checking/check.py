"""`grape check`: try a plugin on the author's graphs and on seeded small ones, and shrink the first failure."""

import random
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import networkx as nx

from grape.engine.computation import Observer
from grape.engine.observers.timeline import Timeline
from grape.errors import GrapeError, PluginError
from grape.jobs.binding import as_networkx
from grape.jobs.loading import read_graph
from grape.kernels.kernel import Mode, running
from grape.mpi.communicator import Communicator
from grape.plugin.algorithm import Algorithm
from grape.plugin.parameters import REQUIRED, Pattern, parameters_of
from grape.plugin.partitioner import Partitioner
from grape.plugin.repair import declares_repair
from grape.request import GraphRequest
from grape.tools.checking import cases
from grape.tools.checking.algorithms import try_algorithm
from grape.tools.checking.cases import Case
from grape.tools.checking.findings import DOES_NOT_END, CheckFailure, Finding
from grape.tools.checking.partitioners import configured, try_partitioner
from grape.tools.checking.reducers import try_reducer
from grape.tools.checking.reproduction import reproduction
from grape.tools.checking.request import CheckRequest, Verdict
from grape.tools.checking.subject import Subject, find_checked

LARGEST = 24  # vertices
MOST_OWN_EDGES = 100_000  # or vertices
MOST_LISTED = 3  # vertices for a parameter that takes several
SHRINKING_SECONDS = 20  # of the processor, after which the smallest case so far will do


class Kind(NamedTuple):
    """How one kind of plugin is checked."""

    variants: Callable[[Case, random.Random], Iterable[Case]]  # the cases to make of one graph
    attempt: Callable[[Subject, Case], None]  # raises a Finding
    counted_as: str


ALGORITHM = Kind(cases.with_partitions, try_algorithm, "partitions, with bounds checks")
REDUCER = Kind(lambda case, _: [case], try_reducer, "sets of random merge trees")
PARTITIONER = Kind(cases.with_counts, try_partitioner, "assignments, with bounds checks")


def check_plugin(request: CheckRequest, before_case: Callable[[str], None], observers: Sequence[Observer]) -> Verdict:
    """Gives the verdict, or raises CheckFailure. `before_case` is told how to reproduce the case that comes next."""
    subject = Subject(request, find_checked(request.algorithm), observers)
    kind, passed = _kind_of(subject), list[Case]()
    refusals: dict[Any, GrapeError] = {}  # by graph

    def attempt(case: Case) -> Finding | None:
        if subject.is_acyclic and not all(map(nx.is_directed_acyclic_graph, cases.graphs_after(case))):
            return None  # shrinking has left out the removal that made way for a new edge
        before_case(reproduction(subject, case, Finding(DOES_NOT_END)))
        try:
            kind.attempt(subject, case)
        except Finding as finding:
            return finding
        except PluginError as error:
            return Finding("it raises", str(error))
        return None

    with running(Mode.CHECKED):
        for case in _cases(subject, kind):
            if case.graph in refusals:
                continue
            try:
                finding = attempt(case)
            except GrapeError as refusal:  # the plugin does not take such a graph
                if case.graph.name:
                    raise GrapeError(f"{subject.name} refused {case.graph.name}: {refusal}") from None
                refusals[case.graph] = refusal
                continue
            if finding:
                case, finding = _shrunk(attempt, case, finding)
                steps = reproduction(subject, case, finding)
                raise CheckFailure(f"{subject.name}: {finding.title}.\n{finding.text}\n{steps}")
            passed.append(case)
    if not passed:
        raise GrapeError(f"{subject.name} refused every graph that was tried: {refusals.popitem()[1]}")
    return _verdict(subject, kind, passed, list(refusals.values()))


def _kind_of(subject: Subject) -> Kind:
    """Also refuses wrong parameters, before they could pass for a refusal of each graph."""
    if not issubclass(subject.plugin, Partitioner):
        return ALGORITHM if issubclass(subject.plugin, Algorithm) else REDUCER
    if subject.request.oracle:
        raise GrapeError("a partitioner has no one right answer, so it takes no oracle")
    configured(subject)
    return PARTITIONER


def _cases(subject: Subject, kind: Kind) -> Iterator[Case]:
    """The random graphs grow from one vertex, unless there are too few for that. Every other one is directed."""
    request, generator = subject.request, random.Random(subject.request.seed)
    any_choice = _chosen(subject, nx.path_graph(1), random.Random(0))
    if subject.is_acyclic and request.directed is False:
        raise GrapeError(f"{subject.name} declares acyclic=True, so its graphs are directed. Leave out --undirected")
    for own in request.own_graphs:
        graph = _own_graph(subject.reading(own, any_choice))
        if subject.is_acyclic and not nx.is_directed_acyclic_graph(graph):
            flaw = f"has the cycle {nx.find_cycle(graph)}" if graph.is_directed() else "is undirected. Pass --directed"
            raise GrapeError(f"{subject.name} declares acyclic=True, and {graph.name} {flaw}")
        yield from kind.variants(Case(graph, _chosen(subject, graph, generator)), generator)
    columns = subject.reading(GraphRequest(), any_choice).reading.edge_columns or ()
    for number in range(request.random_graphs):
        size = min(1 + number, generator.randint(LARGEST // 3, LARGEST)) if request.random_graphs > 8 else LARGEST
        is_directed = number % 2 == 1 if request.directed is None else request.directed
        graph = cases.random_graph(generator, size, is_directed, subject.is_acyclic, columns)
        variants = list(kind.variants(Case(graph, _chosen(subject, graph, generator)), generator))
        yield from variants
        if kind is ALGORITHM and declares_repair(subject.plugin):
            batches = cases.random_batches(graph, subject.is_acyclic, generator)
            yield replace(variants[number // 2 % len(variants)], batches=batches)


def _own_graph(request: GraphRequest) -> Any:
    """As NetworkX has it, so that it can be given to an oracle, and shrunk."""
    graph = read_graph(request, Timeline(Communicator()))
    facts = graph.facts
    if max(facts.vertices, facts.edges) > MOST_OWN_EDGES:
        raise GrapeError(
            f"{facts.name}: a check takes up to {MOST_OWN_EDGES:,} vertices and edges, and this has {facts.vertices:,} "
            f"and {facts.edges:,}. `grape compare --algorithm` compares the answers on a graph of any size"
        )
    return as_networkx(graph)


def _chosen(subject: Subject, graph: Any, generator: random.Random) -> dict[str, Any]:
    """Values for the parameters that name vertices, and for a pattern that is needed and not given.

    A vertex that the user names is one of their own graph, and of no random one. An optional one stays None.
    """
    chosen, given = {}, subject.request.parameters
    declared = {} if issubclass(subject.plugin, Partitioner) else parameters_of(subject.plugin)
    displaced = {parameter.instead_of for name, parameter in declared.items() if given.get(name) is not None}
    for name, parameter in declared.items():
        value = None if name in displaced else given.get(name, parameter.default)
        if parameter.kind is Pattern and value is REQUIRED:
            chosen[name] = cases.random_pattern(generator, graph)
        elif parameter.names_vertices and value is not None and not (graph.name and name in given):
            count = generator.randint(1, min(MOST_LISTED, len(graph))) if parameter.is_vertex_list else 1
            chosen[name] = parameter.with_vertices(generator.sample(list(graph), count))
    return chosen


def _shrunk(attempt: Callable[[Case], Finding | None], case: Case, finding: Finding) -> tuple[Case, Finding]:
    """Take things away for as long as the same kind of fault shows."""
    deadline, candidates = time.process_time() + SHRINKING_SECONDS, case.smaller()
    while time.process_time() < deadline and (smaller := next(candidates, None)):
        try:
            found = attempt(smaller)
        except GrapeError:
            continue
        if found and found.title == finding.title:
            case, finding, candidates = smaller, found, smaller.smaller()
    return case, finding


def _verdict(subject: Subject, kind: Kind, passed: list[Case], refusals: list[GrapeError]) -> Verdict:
    graphs, is_verified = {case.graph for case in passed}, kind is PARTITIONER or subject.verified > 0
    tried = f"{len(graphs)} {'acyclic ' * subject.is_acyclic}graph{'s' * (len(graphs) > 1)}"
    finding = "no fault found" if is_verified else "not verified, but no fault found"
    lines = [f"{subject.name}: {finding} on {tried} in {len(passed)} {kind.counted_as}."]
    if kind is PARTITIONER:
        lines.append("They were valid, balanced and repeatable. `grape compare` measures how good they are.")
    elif is_verified:
        whose = "the given" if subject.request.oracle else "its"
        lines.append(f"The answers were compared with {whose} oracle, and agreed.")
    else:
        lines.append(
            "No oracle speaks for these parameters, so the answers were compared only with each other, and may all be "
            "wrong. An oracle is a method oracle(self, graph) that gives the right answer for a NetworkX graph."
        )
    if updated := sum(bool(case.batches) for case in passed):
        lines.append(f"{updated} also took {cases.BATCHES} batches of updates, and the answers were a fresh run's.")
    if refusals:
        lines.append(f"It refused {len(refusals)} of the graphs: {refusals[-1]}")
    return Verdict("\n".join(lines), is_verified)
