"""Python's and NumPy's values as JSON."""

import dataclasses
import json
import math
from typing import Any

from grape.atomic import atomic_file
from grape.options import Place


def json_ready(value: Any) -> Any:
    """Plain JSON values. JSON has no infinity or NaN, so those become the strings "inf", "-inf" and "nan"."""
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return json_ready(dataclasses.asdict(value))
    if isinstance(value, dict):
        return {str(json_ready(key)): json_ready(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [json_ready(item) for item in (sorted(value, key=repr) if isinstance(value, set | frozenset) else value)]
    if hasattr(value, "tolist"):
        return json_ready(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if value is None or isinstance(value, str | int | float) else str(value)


def write_json(place: Place, value: Any) -> None:
    with atomic_file(place) as file:
        file.write(json.dumps(json_ready(value), indent=1).encode() + b"\n")
