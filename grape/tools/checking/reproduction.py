"""How to see a finding again: shell commands if the plugin and its parameters can be typed, and Python if not."""

import csv
import enum
import io
import os
import shlex
from typing import Any

import networkx as nx
import numpy as np

from grape.plugin.partitioner import Partitioner, given_values
from grape.tools.checking.cases import Case
from grape.tools.checking.findings import (
    DEPENDS_ON_PARTITION,
    DEPENDS_ON_RANKS,
    DOES_NOT_CONVERGE,
    DOES_NOT_END,
    Finding,
)
from grape.tools.checking.subject import Subject

Options = dict[str, Any]
UPDATES = "case-updates.csv"
MOST_PRINTED = 400  # vertices and edges


def reproduction(subject: Subject, case: Case, finding: Finding) -> str:
    graph, request = case.graph, subject.request
    size = f"{len(graph)} vertices, {graph.size()} edge(s), {case.fragments} fragment(s)"
    if len(graph) + graph.size() > MOST_PRINTED:
        chosen = "".join(f", with {name}={value!r}" for name, value in case.chosen.items())
        return f"It shows on {graph.name}{chosen}, and is too large to print ({size})."
    lines, runs = [f"To reproduce it ({size}):"], _runs(subject, case, finding)
    if finding.title in (DOES_NOT_END, DOES_NOT_CONVERGE) and _has_directed_cycle(graph):
        lines.insert(0, "This graph has a cycle. If the plugin needs a DAG, declare acyclic=True in its class line.")
    has_pattern = any(isinstance(value, nx.Graph) for value in case.chosen.values())
    if all(map(_can_be_typed, [request.algorithm, *request.parameters.values(), *graph])) and not has_pattern:
        return "\n  ".join(["\n".join(lines), *_files(case), *_commands(subject, case, runs)])
    statements = _python(subject, case, runs)
    if case.batches:
        statements.insert(1, f"open({UPDATES!r}, 'w').write({_text(_update_rows(case))!r})")
    return "\n".join([*lines, *statements])


def _has_directed_cycle(graph: Any) -> bool:
    """An undirected edge leads both ways, so it is one."""
    return not nx.is_directed_acyclic_graph(graph.to_directed(as_view=True))


def _runs(subject: Subject, case: Case, finding: Finding) -> list[Options]:
    """The options of each run. Where the fault is a difference, the run to compare with comes first."""
    common: Options = {"seed": subject.request.seed} if subject.request.seed else {}
    if issubclass(subject.plugin, Partitioner):
        common |= {"fragments": case.fragments, "balance": case.balance}
        faulty = common | {"ranks": finding.ranks} if finding.ranks > 1 else common
        return [common, faulty] if finding.title == DEPENDS_ON_RANKS else [faulty]
    common["debug"] = True
    faulty = common | {"fragments": case.fragments} if case.owner else common
    if case.batches:
        return [faulty | {"updates": UPDATES}]
    return [common, faulty] if DEPENDS_ON_PARTITION in finding.title + finding.text else [faulty]


def _can_be_typed(value: Any) -> bool:
    return isinstance(value, str | os.PathLike | int | float) and not isinstance(value, enum.Enum)


def _files(case: Case) -> list[str]:
    tables = {
        "case.csv": _table(["source", "target"], case.graph.edges(data=True)),
        "case-vertices.csv": _table(["id"], case.graph.nodes(data=True)),
    }
    if case.owner:
        tables["case.part"] = [[fragment] for fragment in case.assignment]
    if case.batches:
        tables[UPDATES] = _update_rows(case)
    return [f"printf '%s\\n' {shlex.join(_text(rows).splitlines())} > {name}" for name, rows in tables.items()]


def _table(keys: list[str], items: Any) -> list[list[Any]]:
    """Each item is its keys, and then a dictionary of its data."""
    columns = list(dict.fromkeys(name for *_, data in items for name in data))
    return [[*keys, *columns], *([*ends, *map(data.get, columns)] for *ends, data in items)]


def _update_rows(case: Case) -> list[list[Any]]:
    rows: list[list[Any]] = [["batch", "action", "source", "target", "weight"]]
    for number, batch in enumerate(case.batches, 1):
        for source, target, weight in batch:
            action = ["remove", source, target, ""] if weight is None else ["add", source, target, weight]
            rows.append([number, *action])
    return rows


def _text(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def _commands(subject: Subject, case: Case, runs: list[Options]) -> list[str]:
    name, settings = os.fspath(subject.request.algorithm), []
    for parameter, value in (subject.request.parameters | case.chosen).items():
        settings.append(f"{parameter}={_text([value]).strip() if isinstance(value, list) else value}")
    graph = [
        "case.csv",
        "--vertices",
        "case-vertices.csv",
        "--directed" if case.graph.is_directed() else "--undirected",
        *(["--repeats", "keep"] if case.graph.is_multigraph() else []),
    ]
    commands = []
    for options in runs:
        if issubclass(subject.plugin, Partitioner):
            words = ["grape", "partition", *graph, "--partitioner", ":".join([name, *settings])]
            words += ["--assignment", f"case-on-{options.get('ranks', 1)}.csv"]
        else:
            words = ["grape", "run", name, *graph, *(word for setting in settings for word in ("--param", setting))]
            if "fragments" in options:
                words += ["--partitioner", "case.part"]
        for option, value in options.items():
            words += [f"--{option}"] if value is True else [f"--{option}", str(value)]
        commands.append(shlex.join(words))
    return commands


def _python(subject: Subject, case: Case, runs: list[Options]) -> list[str]:
    """Statements to paste where the plugin's class is defined, so that they run it as it is after each edit."""
    lines = ["import grape, networkx as nx", *_graph_statements("graph", case.graph)]
    parameters = {}
    own = given_values(subject.request.algorithm) if isinstance(subject.request.algorithm, Partitioner) else {}
    for name, value in (own | subject.request.parameters | case.chosen).items():
        if isinstance(value, nx.Graph):
            lines += _graph_statements(f"{name}_graph", value)
            parameters[name] = f"{name}_graph"
        else:
            parameters[name] = _literal(value)
    is_named = _can_be_typed(subject.request.algorithm)
    plugin = _literal(subject.request.algorithm) if is_named else subject.plugin.__name__
    if issubclass(subject.plugin, Partitioner):
        if is_named:
            settings = (f"{name}={value}" for name, value in subject.request.parameters.items())
            plugin = repr(":".join([os.fspath(subject.request.algorithm), *settings]))
        elif parameters:
            plugin += f"({', '.join(f'{name}={value}' for name, value in parameters.items())})"
        return lines + [f"print(grape.compare(graph, partitioners=[{plugin}], {_keywords(run)}))" for run in runs]
    if case.owner:
        lines += ["class Given(grape.Partitioner):", f"    def assign(self, g): return {case.assignment}", ""]
    params = ", ".join(f"{name!r}: {value}" for name, value in parameters.items())
    for options in runs:
        partitioner = ", partitioner=Given" if "fragments" in options else ""
        lines.append(f"print(grape.run({plugin}, graph, params={{{params}}}, {_keywords(options)}{partitioner}))")
    return lines


def _graph_statements(name: str, graph: Any) -> list[str]:
    return [
        f"{name} = nx.{type(graph).__name__}()",
        f"{name}.add_nodes_from({list(graph.nodes(data=True))})",
        f"{name}.add_edges_from({list(graph.edges(data=True))})",
    ]


def _literal(value: Any) -> str:
    """Python for a value. A parameter of one of these types also takes the plainer form."""
    if isinstance(value, enum.Enum):
        return repr(value.name)
    if isinstance(value, os.PathLike) or (isinstance(value, float) and not np.isfinite(value)):
        return repr(str(value))
    return repr(value.tolist() if isinstance(value, np.ndarray | np.generic) else value)


def _keywords(options: Options) -> str:
    return ", ".join(f"{name}={value!r}" for name, value in options.items())
