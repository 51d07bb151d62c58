"""Finding out how a variable's merge rule behaves."""

from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from grape.errors import GrapeError
from grape.plugin.state import MAX, MIN, OR, OWNER, SUM, Variable

_PROBES = (0, 1, 2, 5)


def counts_twice(variable: Variable) -> bool:
    """Whether merging a value with itself changes it, as with a sum. Such a value must be sent only once."""
    if variable.merge in (MIN, MAX, OR, OWNER, SUM):
        return variable.merge is SUM
    initial, samples = np.array(variable.initial, variable.dtype).reshape(-1)[0], _samples(variable)
    twice = any(_alters(variable, x, x) for x in samples) if variable.idempotent is None else not variable.idempotent
    if twice and all(_alters(variable, x, initial) for x in samples if x != initial):
        raise GrapeError(
            f"{variable.name}: each copy starts at {initial}, which {variable.merge} would count again and again. "
            "Make `initial` the value that the merge ignores, and set the inner vertices in peval"
        )
    return twice


def _samples(variable: Variable) -> list[Any]:
    """Values that the rule itself gives. Others may be none that it expects, as 5 is not to a logical or."""
    probes = np.zeros(2 * len(_PROBES), variable.dtype)
    fields = [probes[name] for name in variable.dtype.names] if variable.dtype.names else [probes]
    for number, field in enumerate(fields):
        field.T[...] = (*_PROBES, *np.roll(_PROBES, number))
    return [x for a, b in product(probes, repeat=2) if (x := _merged(variable, a, b)) is not None and x == x]


def _alters(variable: Variable, value: Any, other: Any) -> bool:
    merged = _merged(variable, value, other)
    return merged is not None and bool(merged != value)


def _merged(variable: Variable, a: Any, b: Any) -> Any:
    with suppress(ArithmeticError), np.errstate(all="ignore"):
        merged = variable.merge.function(*np.array([a, b], variable.dtype))
        if variable.dtype.names and not isinstance(merged, np.void):
            raise GrapeError(f"{variable.merge} must return one of its two records, which it may change first")
        return np.array([merged]).astype(variable.dtype)[0]
    return None
