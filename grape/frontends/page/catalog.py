"""What the page offers. A folder's plugins are found by parsing its files: listing them must not run them."""

import ast
import re
from contextlib import suppress
from pathlib import Path

import grape
from grape.errors import GrapeError
from grape.loading.formats import READERS
from grape.loading.inputs import usage
from grape.loading.text.files import uncompressed_name
from grape.plugin import registry

_GRAPH_EXTENSIONS = {extension for known in READERS.values() for extension in known.extensions}
_GRAPH_EXTENSIONS |= {".e", ".v", ".txt", ".edges", ".edgelist", ".net", ".col"}  # their contents tell the format
_DATASET_SIZES = {"kron": (6, 16, 20), "road": (14, 300, 1400)}
_BASES = {"algorithm": ("Algorithm", "Reducer"), "partitioner": ("Partitioner",)}


def catalog_of(folder: Path, uploads: list[str]) -> dict[str, dict[str, list[str]]]:
    """The algorithms, graphs and partitioners, each in groups."""
    files = sorted(path for path in folder.iterdir() if path.is_file() and not path.name.startswith("."))
    scripts = [path for path in files if path.suffix == ".py"]
    return {
        "algorithms": {
            "This folder": _plugins_in(scripts, "algorithm"),
            "Built in": sorted(registry.names("algorithm")),
        },
        "graphs": {
            "Datasets": _datasets(),
            "This folder": [f"./{path.name}" for path in files if _is_graph(path)],
            "Uploaded": uploads,
        },
        "partitioners": {
            "Built in": sorted(registry.names("partitioner")),
            "This folder": _plugins_in(scripts, "partitioner"),
        },
    }


def partitioner_summaries() -> dict[str, str]:
    """A line on each installed partitioner. One that cannot be loaded says why when it is run."""
    summaries = {}
    for name in registry.names("partitioner"):
        with suppress(GrapeError):
            summaries[name] = registry.summary(registry.registered("partitioner", name))
    return summaries


def _is_graph(path: Path) -> bool:
    return uncompressed_name(path).suffix.lower() in _GRAPH_EXTENSIONS


def _datasets() -> list[str]:
    offered = []
    for name in sorted(registry.names("dataset"), key=lambda name: (name != "lesmis", name in _DATASET_SIZES, name)):
        needs_size = usage(name, registry.registered("dataset", name)) != name
        offered += [f"{name}:{size}" for size in _DATASET_SIZES.get(name, ())] if needs_size else [name]
    return offered


def _plugins_in(scripts: list[Path], kind: str) -> list[str]:
    """FILE.py for a file with one plugin, and FILE.py:Class for each of several."""
    bases_by_class: dict[str, set[str]] = {}
    unparsed = set()
    for path in scripts:
        try:
            bases_by_class |= _classes_in(path)
        except (SyntaxError, ValueError):
            # A plugin with a typing error stays on offer, so that the error can be shown.
            if re.search(rf"class .*\b({'|'.join(_BASES[kind])})\b".encode(), path.read_bytes()):
                unparsed.add(path)
        except OSError:
            continue

    plugins = {f"grape.{base}" for base in _BASES[kind]}
    plugins |= {f"{entry.module}.{entry.attr}" for entry in registry.names(kind).values()}
    if kind == "algorithm":  # a misspelt base is offered too, so that the error can be shown
        bases = {base for some in bases_by_class.values() for base in some}
        plugins |= {base for base in bases if base.startswith("grape.") and base[6:] not in grape.__all__}
    while derived := {name for name, bases in bases_by_class.items() if bases & plugins} - plugins:
        plugins |= derived
    plugins -= {name for name, bases in bases_by_class.items() if "grape.Repair" in bases}

    offered = []
    for path in scripts:
        own = [name for name in bases_by_class if name in plugins and name.rpartition(".")[0] == path.stem]
        if len(own) == 1 or path in unparsed:
            offered.append(f"./{path.name}")
        else:
            offered += [f"./{path.name}:{name.rpartition('.')[2]}" for name in own]
    return offered


def _classes_in(path: Path) -> dict[str, set[str]]:
    """The file's classes and their bases, all by full name, as in {"mine.Hops": {"grape.Algorithm"}}."""
    tree = ast.parse(path.read_bytes())
    full_names = {base: f"grape.{base}" for bases in _BASES.values() for base in bases}  # as after `import *`
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            full_names |= {alias.asname: alias.name for alias in node.names if alias.asname}
        elif isinstance(node, ast.ImportFrom):
            full_names |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}
    classes = {}
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            parts = [ast.unparse(base).partition(".") for base in node.bases]
            classes[f"{path.stem}.{node.name}"] = {full_names.get(top, top) + dot + rest for top, dot, rest in parts}
            full_names[node.name] = f"{path.stem}.{node.name}"
    return classes
