"""How to see a finding again: shell commands if the plugin and its parameters can be typed, and Python if not."""

import enum
import os
import shlex
from typing import Any

import networkx as nx
import numpy as np

from grape.checking.cases import Case
from grape.checking.findings import DEPENDS_ON_PARTITION, DEPENDS_ON_RANKS, Finding
from grape.checking.subject import Subject
from grape.plugin.partitioner import Partitioner, given_values

Options = dict[str, Any]
UPDATES = "case-updates.csv"


def reproduction(subject: Subject, case: Case, finding: Finding) -> str:
    size = f"{len(case.graph)} vertices, {case.graph.size()} edge(s), {case.fragments} fragment(s)"
    runs = _runs(subject, case, finding)
    if all(map(_can_be_typed, [subject.wanted, *subject.parameters.values()])):
        return "\n  ".join([f"To reproduce it ({size}):", *_files(subject, case), *_commands(subject, case, runs)])
    statements = _python(subject, case, runs)
    if case.batches:
        statements.insert(1, f"open({UPDATES!r}, 'w').write({_text(_update_rows(case))!r})")
    return "\n".join([f"To reproduce it ({size}):", *statements])


def _runs(subject: Subject, case: Case, finding: Finding) -> list[Options]:
    """The options of each run. Where the fault is a difference, the run to compare with comes first."""
    common: Options = {"seed": subject.seed} if subject.seed else {}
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


def _files(subject: Subject, case: Case) -> list[str]:
    columns = ["weight", *subject.edge_columns]
    edges = [[u, v, *(data[name] for name in columns)] for u, v, data in case.graph.edges(data=True)]
    tables = {
        "case.csv": [["source", "target", *columns], *edges],
        "case-vertices.csv": [["id", "label"], *sorted(case.graph.nodes(data="label"))],
    }
    if case.owner:
        tables["case.part"] = [[fragment] for fragment in case.assignment]
    if case.batches:
        tables[UPDATES] = _update_rows(case)
    return [f"printf '%s\\n' {shlex.join(_text(rows).splitlines())} > {name}" for name, rows in tables.items()]


def _update_rows(case: Case) -> list[list[Any]]:
    rows: list[list[Any]] = [["batch", "action", "source", "target", "weight"]]
    for number, batch in enumerate(case.batches, 1):
        for source, target, weight in batch:
            action = ["remove", source, target, ""] if weight is None else ["add", source, target, weight]
            rows.append([number, *action])
    return rows


def _text(rows: list[list[Any]]) -> str:
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def _commands(subject: Subject, case: Case, runs: list[Options]) -> list[str]:
    name, settings = os.fspath(subject.wanted), []
    for parameter, value in (subject.parameters | case.vertices).items():
        settings.append(f"{parameter}={','.join(map(str, value)) if isinstance(value, list) else value}")
    graph = [
        "case.csv",
        "--vertices",
        "case-vertices.csv",
        "--directed" if case.graph.is_directed() else "--undirected",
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
    own = given_values(subject.wanted) if isinstance(subject.wanted, Partitioner) else {}
    for name, value in (own | subject.parameters | case.vertices).items():
        if isinstance(value, nx.Graph):
            lines += _graph_statements(f"{name}_graph", value)
            parameters[name] = f"{name}_graph"
        else:
            parameters[name] = _literal(value)
    is_named = _can_be_typed(subject.wanted)
    plugin = _literal(subject.wanted) if is_named else subject.plugin.__name__
    if issubclass(subject.plugin, Partitioner):
        if is_named:
            plugin = repr(":".join([os.fspath(subject.wanted), *(f"{k}={v}" for k, v in subject.parameters.items())]))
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
        f"{name} = nx.{'DiGraph' if graph.is_directed() else 'Graph'}()",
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
