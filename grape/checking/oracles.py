"""Comparing a plugin's answer with that of a plain, sequential program."""

import inspect
from collections.abc import Callable
from typing import Any

from grape.checking.findings import Finding
from grape.checking.subject import Subject
from grape.errors import PluginError
from grape.plugin.faults import blamed_on_plugin
from grape.plugin.parameters import uninitialised
from grape.results.agreement import differs

ROUNDING = 1e-9  # an oracle adds floats in another order


def against_oracle(
    subject: Subject, graph: Any, parameters: dict[str, Any], paired: Callable[[Any], tuple[Any, Any]]
) -> Finding | None:
    """`paired` takes the oracle's answer, and gives the plugin's and the oracle's in one form."""
    if not subject.has_oracle:
        return None
    oracle = subject.oracle or uninitialised(subject.plugin, parameters).oracle
    named = inspect.signature(oracle).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in named.values())
    keywords = {name: value for name, value in parameters.items() if takes_any or name in named}
    try:
        with blamed_on_plugin("asking its oracle"):
            expected = oracle(graph.copy(), **keywords)
    except PluginError as error:
        return Finding("the oracle raises", str(error))
    found, expected = paired(expected)
    text = differs(found, expected, max(subject.plugin._traits.tolerance, ROUNDING))
    if text is None:
        return None
    reminder = "" if subject.oracle else " If the plugin now computes something else, change its oracle method too."
    return Finding("the answer is not the oracle's", f"From the plugin and from the oracle, {text}.{reminder}")
