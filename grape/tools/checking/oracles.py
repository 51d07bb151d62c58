"""Comparing a plugin's answer with that of a plain, sequential program."""

import inspect
import traceback
from collections.abc import Mapping
from typing import Any

from grape.errors import GrapeError
from grape.plugin import registry
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.parameters import uninitialised
from grape.results.agreement import differs
from grape.tools.checking.built_in_oracles import ORACLES
from grape.tools.checking.findings import Finding, OracleAnswer
from grape.tools.checking.subject import Subject

ROUNDING = 1e-9  # an oracle adds floats in another order
_REMINDER = " If the plugin now computes something else, change its oracle method too."


def against_oracle(
    subject: Subject, graph: Any, parameters: dict[str, Any], answer: OracleAnswer, only_validity: bool = False
) -> None:
    """An oracle gives the right answer. One that takes `answer` may also, or instead, assert what must hold of it.

    One that takes `seed` gets the run's.
    """
    own = getattr(uninitialised(subject.plugin, parameters), "oracle", None)
    # A subclass of a built-in may compute something else, so it does not inherit the oracle.
    oracle = subject.request.oracle or own or ORACLES.get(registry.name_of("algorithm", subject.plugin) or "")
    if oracle is None:
        return
    named = inspect.signature(oracle).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in named.values())
    keywords = {name: value for name, value in parameters.items() if takes_any or name in named}
    if "seed" in named.keys() - parameters.keys():
        keywords["seed"] = subject.request.seed
    judges = "answer" in named.keys() - parameters.keys()
    if only_validity and not judges:
        return
    try:
        with blamed_on_plugin("asking its oracle"):
            expected = oracle(graph.copy(), **keywords, **({"answer": answer} if judges else {}))
    except GrapeError as error:
        if not (judges and isinstance(cause := error.__cause__, AssertionError)):
            raise Finding("the oracle raises", str(error)) from None
        assertion = "".join(traceback.format_tb(cause.__traceback__, limit=-1))
        raise Finding("the oracle rejects the answer", f"This does not hold:\n{assertion}{cause}".rstrip()) from None
    if expected is NotImplemented:
        return
    if not judges or expected is not None:
        tolerance = max(subject.plugin._traits.tolerance, ROUNDING)
        if text := differs(*_paired(subject, graph, answer, expected), tolerance):
            reminder = _REMINDER if oracle is own else ""
            raise Finding("the answer is not the oracle's", f"From the plugin and from the oracle, {text}.{reminder}")
    subject.verified += 1


def _paired(subject: Subject, graph: Any, answer: OracleAnswer, expected: Any) -> tuple[Any, Any]:
    """The part of the answer that the oracle speaks of, and the oracle's, in one form."""
    value, is_dictionary = answer.value, isinstance(expected, Mapping)
    has_keys_of_value = is_dictionary and isinstance(value, Mapping) and value.keys() == expected.keys()
    if answer.table is None or has_keys_of_value or (value is not None and not is_dictionary):
        return value, expected
    is_undirected = not graph.is_directed() or subject.plugin._traits.edges == "undirected"
    if is_dictionary and answer.is_by_edge and is_undirected:
        return _with_ends_in_order(answer.table), _with_ends_in_order(expected)
    return answer.table, expected


def _with_ends_in_order(by_edge: Mapping[Any, Any]) -> Mapping[Any, Any]:
    """An undirected edge may be named from either end. If it is named from both, the two rows stay apart."""
    return {
        min(edge, edge[::-1], key=repr) if isinstance(edge, tuple) and edge[::-1] not in by_edge else edge: value
        for edge, value in by_edge.items()
    }
