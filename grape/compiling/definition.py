"""What a kernel is compiled from."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(eq=False)
class Definition:
    function: Callable[..., Any]
    options: dict[str, Any]  # Numba's keywords
    of_engine: bool  # false for a plugin's kernel
