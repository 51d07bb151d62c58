"""`grape check`: try a plugin on seeded small graphs, and shrink the first failure."""

import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from grape.checking import cases
from grape.checking.algorithms import try_algorithm
from grape.checking.cases import Case
from grape.checking.findings import CheckFailure, Finding
from grape.checking.partitioners import configured, try_partitioner
from grape.checking.reducers import try_reducer
from grape.checking.reproduction import reproduction
from grape.checking.subject import Subject, find_checked
from grape.compiling.kernel import Mode, running
from grape.errors import GrapeError
from grape.options import check_count
from grape.plugin.algorithm import Algorithm
from grape.plugin.parameters import bound, parameters_of
from grape.plugin.partitioner import Partitioner
from grape.plugin.repair import declares_repair

LARGEST = 24  # vertices
MOST_LISTED = 3  # vertices for a parameter that takes several


class Kind(NamedTuple):
    """How one kind of plugin is checked."""

    variants: Callable[[Case, random.Random], Iterator[Case]]  # the cases to make of one graph
    attempt: Callable[[Subject, Case], Finding | None]
    counted_as: str


ALGORITHM = Kind(cases.with_partitions, try_algorithm, "partitions, with bounds checks")
REDUCER = Kind(cases.as_it_is, try_reducer, "sets of random merge trees")
PARTITIONER = Kind(cases.with_counts, try_partitioner, "assignments, with bounds checks")


def check_plugin(
    algorithm: Any,
    parameters: dict[str, Any],
    graphs: int = 40,
    seed: int = 0,
    directed: bool | None = None,
    oracle: Callable[..., Any] | None = None,
) -> str:
    """Gives the verdict, or raises CheckFailure."""
    check_count("graphs", graphs, 1)
    subject = Subject(algorithm, find_checked(algorithm), parameters, seed, oracle)
    kind, refusals, passed = _kind_of(subject), list[GrapeError](), 0
    with running(Mode.CHECKED):
        for case in _cases(subject, kind, graphs, directed):
            try:
                finding = kind.attempt(subject, case)
            except GrapeError as refusal:  # the plugin does not take such a graph
                refusals.append(refusal)
                continue
            if finding:
                case, finding = _shrunk(subject, kind, case, finding)
                steps = reproduction(subject, case, finding)
                raise CheckFailure(f"{subject.name}: {finding.title}.\n{finding.text}\n{steps}")
            passed += 1
    if not passed:
        raise GrapeError(f"{subject.name} refused every graph that was tried: {refusals[-1]}")
    verdict = [f"{subject.name}: no fault found on {graphs} graphs in {passed} {kind.counted_as}.", _scope(subject)]
    if kind is ALGORITHM and declares_repair(subject.plugin):
        verdict.append(f"Each graph also took {cases.BATCHES} batches of updates, and the answers were a fresh run's.")
    if refusals:
        verdict.append(f"It refused {len(refusals)} more: {refusals[-1]}")
    return "\n".join(verdict)


def _kind_of(subject: Subject) -> Kind:
    """Also refuses wrong parameters, before they could pass for a refusal of each graph."""
    if issubclass(subject.plugin, Partitioner):
        if subject.oracle:
            raise GrapeError("a partitioner has no one right answer, so it takes no oracle")
        configured(subject)
        return PARTITIONER
    bound(subject.plugin, subject.parameters | _chosen_vertices(subject, [1], random.Random()))
    return ALGORITHM if issubclass(subject.plugin, Algorithm) else REDUCER


def _cases(subject: Subject, kind: Kind, graphs: int, directed: bool | None) -> Iterator[Case]:
    """The graphs grow from one vertex, unless there are too few for that. Every other one is directed."""
    generator = random.Random(subject.seed)
    for number in range(graphs):
        size = min(1 + number, generator.randint(LARGEST // 3, LARGEST)) if graphs > 8 else LARGEST
        is_directed = number % 2 == 1 if directed is None else directed
        graph = cases.random_graph(generator, size, is_directed, subject.edge_columns)
        vertices = {} if kind is PARTITIONER else _chosen_vertices(subject, list(graph), generator)
        variants = list(kind.variants(Case(graph, vertices), generator))
        yield from variants
        if kind is ALGORITHM and declares_repair(subject.plugin):
            yield replace(variants[number // 2 % len(variants)], batches=cases.random_batches(graph, generator))


def _chosen_vertices(subject: Subject, vertices: list[int], generator: random.Random) -> dict[str, int | list[int]]:
    """A vertex that the user names is no vertex of a random graph. An optional one that is not given stays None."""
    chosen = {}
    for name, parameter in parameters_of(subject.plugin).items():
        if parameter.names_vertices and subject.parameters.get(name, parameter.default) is not None:
            count = generator.randint(1, min(MOST_LISTED, len(vertices))) if parameter.is_vertex_list else 1
            chosen[name] = parameter.with_vertices(generator.sample(vertices, count))
    return chosen


def _shrunk(subject: Subject, kind: Kind, case: Case, finding: Finding) -> tuple[Case, Finding]:
    """Take things away for as long as the same kind of fault shows."""
    while True:
        for smaller in case.smaller():
            try:
                found = kind.attempt(subject, smaller)
            except GrapeError:
                continue
            if found and found.title == finding.title:
                case, finding = smaller, found
                break
        else:
            return case, finding


def _scope(subject: Subject) -> str:
    """What the verdict does and does not say."""
    if issubclass(subject.plugin, Partitioner):
        return "They were valid, balanced and repeatable. `grape compare` measures how good they are."
    if subject.has_oracle:
        return f"The answers were compared with {'the given' if subject.oracle else 'its'} oracle, and agreed."
    return (
        "The answers were compared only with each other, so they may all be wrong. To compare them with an oracle, "
        "add a method oracle(self, graph) that gives the right answer for a NetworkX graph."
    )
