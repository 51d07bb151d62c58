"""`grape check`: try a plugin on seeded small graphs, and shrink the first failure."""

import random
from collections.abc import Callable
from typing import Any

from grape.checking.algorithms import try_algorithm
from grape.checking.cases import Case, partitions, random_graph
from grape.checking.findings import CheckFailure, Finding
from grape.checking.reducers import try_reducer
from grape.compiling.kernel import Mode, running
from grape.errors import GrapeError
from grape.options import check_count
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm, Plugin
from grape.plugin.parameters import REQUIRED, Vertex, bound, parameters_of

LARGEST = 24


def check_plugin(
    algorithm: Any,
    parameters: dict[str, Any],
    graphs: int = 40,
    seed: int = 0,
    directed: bool | None = None,
    oracle: Callable[..., Any] | None = None,
) -> str:
    """Gives a line on what was tried, or raises CheckFailure."""
    check_count("graphs", graphs, 1)
    plugin, name = registry.find("algorithm", algorithm, Plugin), registry.title(algorithm)
    values, chance = bound(plugin, parameters), random.Random(seed)
    # A vertex that the user names is no vertex of a random graph.
    named = [n for n, p in parameters_of(plugin).items() if p.kind is Vertex and values[n] is not None]
    values |= dict.fromkeys(named, REQUIRED)
    is_algorithm, refusals, cases = issubclass(plugin, Algorithm), list[GrapeError](), 0
    attempt: Any = try_algorithm if is_algorithm else try_reducer

    def tried(case: Case) -> Finding | None:
        nonlocal cases
        try:
            finding: Finding | None = attempt(plugin, values, case, seed, oracle)
        except GrapeError as refusal:  # the plugin does not take such a graph
            refusals.append(refusal)
            return None
        cases += 1
        return finding

    with running(Mode.CHECKED):
        for number in range(graphs):
            size = min(1 + number, chance.randint(LARGEST // 3, LARGEST)) if graphs > 8 else LARGEST
            graph = random_graph(
                chance, size, number % 2 == 1 if directed is None else directed, plugin._traits.edge_columns
            )
            vertices = {parameter: chance.choice(list(graph)) for parameter in named}
            for owner, fragments in partitions(graph, chance) if is_algorithm else [(dict.fromkeys(graph, 0), 1)]:
                case = Case(graph, vertices, owner, fragments)
                if finding := tried(case):
                    case, finding = _shrunk(case, finding, tried)
                    size_line = f"{len(case.graph)} vertices, {case.graph.size()} edge(s), {case.fragments} fragment(s)"
                    commands = "\n  ".join(case.commands(name, plugin, parameters))
                    raise CheckFailure(
                        f"{name}: {finding.title}.\n{finding.text}\nTo reproduce it ({size_line}):\n  {commands}"
                    )
    if not cases:
        raise GrapeError(f"{name} refused every graph that was tried: {refusals[-1]}")
    how = "partitions, with bounds checks" if is_algorithm else "sets of random merge trees"
    skipped = f" It refused {len(refusals)} more: {refusals[-1]}" if refusals else ""
    return f"{name}: no fault found on {graphs} graphs in {cases} {how}.{skipped}"


def _shrunk(case: Case, finding: Finding, tried: Callable[[Case], Finding | None]) -> tuple[Case, Finding]:
    while True:
        for smaller in case.smaller():
            found = tried(smaller)
            if found and found.title == finding.title:
                case, finding = smaller, found
                break
        else:
            return case, finding
