"""An oracle for each built-in algorithm: NetworkX's function, the definition, or what must hold of any right answer.

They stand apart from the built-ins, which the engine may not import, so that they share no code. To add one, write a
function with the algorithm's name in its family's file, as for `grape.check(oracle=...)`. It names the parameters that
it needs, and gives NotImplemented for values that it cannot judge.
"""

from importlib import import_module
from inspect import getmembers, isfunction

_FAMILIES = ("centrality", "cohesion", "communities", "components", "learning", "paths", "patterns", "summaries")
ORACLES = {
    name.replace("_", "-"): function
    for family in (import_module(f"{__name__}.{name}") for name in _FAMILIES)
    for name, function in getmembers(family, isfunction)
    if function.__module__ == family.__name__ and not name.startswith("_")
}
