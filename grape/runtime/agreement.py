"""Whether two answers are the same, within a plugin's tolerance."""

import math
from collections.abc import Mapping
from dataclasses import is_dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from grape.runtime.answer import Gathered, flat, python_values, resolved

_FLOOR = 1e-3  # near zero, a tolerance is absolute, at this share of it


def difference(a: Gathered, b: Gathered, tolerance: float) -> str | None:
    """One place where they differ, in words."""
    if text := differs(resolved(a.value, a.ids), resolved(b.value, b.ids), tolerance):
        return text
    first, second = flat(a.table or {}), flat(b.table or {})
    if list(first) != list(second):
        return f"the columns are {list(first)} and {list(second)}"
    for name, column in first.items():
        x, y = column.values, second[name].values
        same = np.isclose(x, y, tolerance, tolerance * _FLOOR, equal_nan=True) if x.dtype.kind in "fc" else x == y
        if not same.all():
            at = int(same.argmin())
            x, y = (python_values(replace(column, values=values[at : at + 1]), a.ids)[0] for values in (x, y))
            return f"{name} of vertex {a.ids[at]!r} is {x!r} and {y!r}"
    listings = [flat(answer.listing or {}).values() for answer in (a, b)]
    rows = [sorted(zip(*(python_values(c, a.ids) for c in columns), strict=True), key=repr) for columns in listings]
    return differs(rows[0], rows[1], tolerance, "the sorted listing")


def differs(a: Any, b: Any, tolerance: float, where: str = "the result") -> str | None:
    a, b = (dict(value.todok()) if hasattr(value, "todok") else value for value in (a, b))  # SciPy's sparse arrays
    a, b = (value.tolist() if isinstance(value, np.ndarray | np.generic) else value for value in (a, b))
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        parts = ((a.get(key, "absent"), b.get(key, "absent"), key) for key in {**a, **b})
    elif isinstance(a, list | tuple) and isinstance(b, list | tuple) and len(a) == len(b):
        parts = ((x, y, number) for number, (x, y) in enumerate(zip(a, b, strict=True)))
    elif type(a) is type(b) and hasattr(a, "__dict__") and (is_dataclass(a) or a.__eq__(b) is NotImplemented):
        parts = ((value, vars(b).get(name), name) for name, value in vars(a).items())
    else:
        return None if _equal(a, b, tolerance) else f"{where} is {a!r:.200} and {b!r:.200}"
    return next(filter(None, (differs(x, y, tolerance, f"{where}[{key!r}]") for x, y, key in parts)), None)


def _equal(a: Any, b: Any, tolerance: float) -> bool:
    if float in (type(a), type(b)) and isinstance(a, Real) and isinstance(b, Real):
        return math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance * _FLOOR) or (a != a and b != b)
    return bool(a.equals(b) if hasattr(a, "equals") else a == b)
