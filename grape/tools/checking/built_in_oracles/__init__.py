"""An oracle for each built-in algorithm: NetworkX's function, the definition, or what must hold of any right answer.

They stand apart from the built-ins, which the engine may not import, so that they share no code. To add one, write a
function under `@oracle_of`, as for `grape.check(oracle=...)`. It names the parameters that it needs, and gives
NotImplemented for values that it cannot judge.
"""

from grape.tools.checking.built_in_oracles import (
    centrality,
    cohesion,
    communities,
    components,
    learning,
    paths,
    patterns,
    summaries,
    temporal,
)
from grape.tools.checking.built_in_oracles.registering import ORACLES

__all__ = [
    "ORACLES",
    "centrality",
    "cohesion",
    "communities",
    "components",
    "learning",
    "paths",
    "patterns",
    "summaries",
    "temporal",
]
