"""Trying an algorithm on one case."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from grape.checking.cases import Case
from grape.checking.findings import DEPENDS_ON_PARTITION, NOT_REPEATABLE, RAISES, Finding
from grape.checking.oracles import against_oracle
from grape.checking.subject import Subject, loaded
from grape.errors import NoConvergence, PluginError
from grape.fragments.cutting import cut
from grape.jobs.resident import ResidentGraph
from grape.options import RunOptions
from grape.results.agreement import difference
from grape.results.answer import Gathered
from grape.runtime.contract_checks import ContractChecks, Violation
from grape.runtime.query import Query
from grape.runtime.timeline import Timeline
from grape.transport.communicator import Communicator

SUPERSTEPS = 2000  # far more than two dozen vertices need
BOUNDED_SUPERSTEPS = 200_000  # for a plugin that declares that it stops by itself
ROUNDING = 1e-6
_VIOLATIONS = {"direction": "a value moves against its merge rule", "unreported": "a write is not reported"}
_WHERE_TO_LOOK = (
    "One fragment needs no IncEval and no merge, so look there. IncEval must carry on from every vertex in `changed`, "
    "and each variable's merge rule must keep the right one of two copies' values. Also, PEval sees only the edges "
    "of the inner vertices, and must not count an outer vertex as its own."
)


def try_algorithm(subject: Subject, case: Case) -> Finding | None:
    trial = _Trial(subject, case)
    try:
        finding = trial.compare_answers()
    except NoConvergence as error:
        finding = Finding("it does not converge", str(error))
    except PluginError as error:
        return Finding(RAISES, str(error))
    for violation in trial.violations:
        if finding:
            return Finding(_VIOLATIONS[violation.kind], f"{violation.text}. And {finding.title}. {finding.text}")
        # PEval may set a variable up in any way, so a move there counts only as the likely cause of something else.
        if (violation.kind, violation.method) != ("direction", "peval"):
            return Finding(_VIOLATIONS[violation.kind], f"{violation.text}.")
    return finding


class _Trial:
    """The runs of one case, and the violations of the plugin's contract that they showed."""

    def __init__(self, subject: Subject, case: Case) -> None:
        self.subject, self.case, self.traits = subject, case, subject.plugin._traits
        self.timeline = Timeline(Communicator())
        self.graph, self.parameters = loaded(subject, case, self.timeline)
        self.violations: list[Violation] = []

    def compare_answers(self) -> Finding | None:
        count = self.case.fragments
        whole, divided = self._answer(1), self._answer(count)
        if text := difference(divided, self._answer(count), 0.0):
            return Finding(NOT_REPEATABLE, text)
        if not self.traits.partition_dependent and (text := difference(whole, divided, self.traits.tolerance)):
            only_rounding = not difference(whole, divided, ROUNDING)
            hint = "If only rounding differs, declare tolerance=1e-9 in the class line."
            hint = hint if only_rounding else _WHERE_TO_LOOK
            return Finding(DEPENDS_ON_PARTITION, f"With 1 fragment and with {count}, {text}.\n{hint}")
        return against_oracle(self.subject, self.case.graph, self.parameters, lambda right: self._paired(whole, right))

    def _answer(self, fragments: int) -> Gathered:
        comm, owner = self.timeline.comm, np.array(self.case.assignment, np.int32) % fragments
        resident = ResidentGraph(cut(self.graph, owner, fragments, "check", comm), comm)
        options = RunOptions(max_supersteps=BOUNDED_SUPERSTEPS if self.traits.bounded else SUPERSTEPS)
        query = Query(self.subject.plugin, self.parameters, self.subject.seed)
        checks = ContractChecks(self.violations.append)
        return resident.evaluate(query, options, self.timeline, [checks]).answer.gathered(comm, listing=True)

    def _paired(self, answer: Gathered, expected: Any) -> tuple[Any, Any]:
        """The part of the answer that the oracle speaks of, and the oracle's."""
        value = answer.value
        is_dictionary = isinstance(expected, Mapping)
        has_keys_of_value = is_dictionary and isinstance(value, Mapping) and value.keys() == expected.keys()
        if answer.table is None or has_keys_of_value or (value is not None and not is_dictionary):
            return value, expected
        is_undirected = not self.case.graph.is_directed() or self.traits.edges == "undirected"
        if is_dictionary and len(answer.keys) == 2 and is_undirected:
            return _with_ends_in_order(answer.to_dict()), _with_ends_in_order(expected)
        return answer.to_dict(), expected


def _with_ends_in_order(by_edge: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """An undirected edge may be named from either end. If it is named from both, the two rows stay apart."""
    return {
        edge[::-1] if isinstance(edge, tuple) and edge[::-1] < edge and edge[::-1] not in by_edge else edge: value
        for edge, value in by_edge.items()
    }
