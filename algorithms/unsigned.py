"""Casts for indices in hot loops. Numba checks a signed index for being negative, and an unsigned one not."""

from typing import Any

import numpy as np

u32: Any = np.uint32
u64: Any = np.uint64
