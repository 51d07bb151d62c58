"""What a check finds."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from grape.errors import GrapeError
from grape.runtime.agreement import differs


class Finding(NamedTuple):
    title: str
    text: str


class CheckFailure(GrapeError, AssertionError):
    pass


def against_oracle(
    oracle: Callable[..., Any], graph: Any, parameters: dict[str, Any], got: Callable[[Any], Any], tolerance: float
) -> Finding | None:
    """The oracle gets the parameters that it names. `got` gives the plugin's answer in the form of the oracle's."""
    named = inspect.signature(oracle).parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in named.values())
    expected = oracle(graph.copy(), **{name: value for name, value in parameters.items() if takes_any or name in named})
    text = differs(got(expected), expected, max(tolerance, 1e-9))
    return Finding("the answer is not the oracle's", f"From the plugin and from the oracle, {text}") if text else None
