"""Whether a variable's merge rule is idempotent, as a minimum is and a sum is not.

Under an idempotent rule a copy keeps its value and sends it again whenever it changes. Under any other, a copy hands
its part to the owner and starts anew, since a part that was sent twice would count twice.
"""

import functools
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.engine.channels.merging import merge_into
from grape.errors import GrapeError
from grape.plugin.merges import SUM
from grape.plugin.state import Variable

_PROBES = (0, 1, 2, 5)


@functools.lru_cache(64)  # the probes take milliseconds, and every run would repeat them
def is_idempotent(variable: Variable) -> bool:
    """As known or declared, and else as guessed from small numbers."""
    if variable.merge.is_built_in:
        return variable.merge is not SUM
    initial, samples = np.array(variable.initial, variable.dtype).reshape(-1)[0], _samples(variable)
    idempotent = variable.idempotent
    if idempotent is None:
        idempotent = not any(_alters(variable, x, x) for x in samples)
    if idempotent:
        return True
    if _alters(variable, initial, initial) or all(_alters(variable, x, initial) for x in samples if x != initial):
        raise GrapeError(
            f"{variable.name}: each copy starts at {initial}, which {variable.merge} would count again and again. "
            "Make `initial` the value that the merge ignores, and set the inner vertices in peval"
        )
    return False


def check_guess(variable: Variable, counted: Array) -> None:
    """Refuse to send again what the owners have `counted` already, unless that does no harm.

    A copy that held s sends merge(s, d), and its owner merges that into a value that includes s. For an associative
    and commutative rule the result is right exactly if merge(s, s) is s.
    """
    places = np.arange(len(counted), dtype=np.int32)
    altered = merge_into(counted.copy(), places, counted.copy(), variable.merge, variable.name)
    if len(altered):
        raise GrapeError(
            f"{variable.name}: {variable.merge} seemed idempotent on small numbers, but merging {counted[altered[0]]} "
            "with itself changes it, so it would count twice. Declare idempotent=False in the Variable if the rule "
            "adds up as a sum does, or idempotent=True if it picks as a minimum does"
        )


def _samples(variable: Variable) -> list[Any]:
    """Values that the rule itself gives. Others may be none that it expects, as 5 is not to a logical or."""
    probes = np.zeros(2 * len(_PROBES), variable.dtype)
    fields = [probes[name] for name in variable.dtype.names] if variable.dtype.names else [probes]
    for number, field in enumerate(fields):
        field.T[...] = (*_PROBES, *np.roll(_PROBES, number))
    results = (_merged(variable, a, b) for a, b in product(probes, repeat=2))
    return [x for x in results if x is not None and x == x]


def _alters(variable: Variable, value: Any, other: Any) -> bool:
    merged = _merged(variable, value, other)
    return merged is not None and bool(merged != value) and bool(value == value)


def _merged(variable: Variable, a: Any, b: Any) -> Any:
    with suppress(ArithmeticError), np.errstate(all="ignore"):
        merged = variable.merge.function(*np.array([a, b], variable.dtype))
        if variable.dtype.names and not isinstance(merged, np.void):
            raise GrapeError(f"{variable.merge} must return one of its two records, which it may change first")
        return np.array([merged]).astype(variable.dtype)[0]
    return None
