"""What makes two runs the same job, so that one may resume the other."""

import ast
import inspect
import os
import zlib
from pathlib import Path
from typing import Any

from grape.compiling.fingerprint import fingerprint
from grape.errors import GrapeError
from grape.fragments.store import MANIFEST, is_store
from grape.options import DEFAULT_GRAPH, PartitionOptions, Request, picked
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm
from grape.plugin.dataset import is_dataset
from grape.reading.files import parts_of
from grape.reading.formats import vertices_beside
from grape.reading.options import ReadOptions
from grape.writing.atomic import json_ready


def names_a_graph(request: Request) -> bool:
    return request.graph is None or isinstance(request.graph, str | os.PathLike)


def job_identity(plugin: type[Algorithm], request: Request) -> dict[str, Any]:
    """None stands for what a resumed run may leave open: the number of fragments, or a graph file that is gone."""
    options = {**vars(picked(ReadOptions, request.options)), **vars(picked(PartitionOptions, request.options))}
    vertices = options.pop("vertices")
    options["partitioner"] = registry.title(options["partitioner"])
    identity: dict[str, Any] = {"algorithm": _plugin_identity(plugin)}
    identity |= {f"--{name.replace('_', '-')}": "not given" if v is None else v for name, v in options.items()}
    identity["--fragments"] = options["fragments"]
    if names_a_graph(request):
        identity["graph"] = _graph_identity(os.fspath(request.graph or DEFAULT_GRAPH), vertices)
    return json_ready(identity)


def parameter_identity(parameters: dict[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if hasattr(value, "adjacency"):  # a pattern
            return f"the pattern {zlib.crc32(repr((list(value.nodes(data=True)), list(value.edges))).encode()):08x}"
        return value

    return json_ready({f"--{name.replace('_', '-')} of the plugin": plain(value) for name, value in parameters.items()})


def check_same(saved: dict[str, Any], now: dict[str, Any], folder: Path) -> None:
    for name, value in now.items():
        open_ended = value is None and name in ("graph", "--fragments")
        if name in saved and saved[name] != value and not open_ended:
            raise GrapeError(
                f"{folder}: these checkpoints are of another job: {name} was {saved[name]!r}, and is now {value!r}. "
                "Resume with what it was, or use another folder"
            )


def _plugin_identity(plugin: type[Algorithm]) -> str:
    """A declared version lets the code change for as long as its state keeps its meaning."""
    if plugin._traits.version is not None:
        return f"{plugin.__name__}, version {plugin._traits.version}"
    code = [tuple(value for value in vars(base).values() if inspect.isfunction(value)) for base in plugin.__mro__[:-3]]
    file = Path(getattr(inspect.getmodule(plugin), "__file__", None) or "")
    sources = [path.read_bytes() for path in sorted(_with_siblings(file, file.parent, set()))]
    return f"{plugin.__name__}, with source {fingerprint(tuple(sources or code))[:12]}"


def _with_siblings(file: Path, folder: Path, found: set[Path]) -> set[Path]:
    """The file, and those in its folder that it imports, however indirectly."""
    if file.suffix == ".py" and file.is_file() and file not in found:
        found.add(file)
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                base = file.parent if getattr(node, "level", 0) else folder
                for alias in node.names:
                    top = base / (getattr(node, "module", None) or alias.name).partition(".")[0]
                    for sibling in (top.with_name(f"{top.name}.py"), *top.glob("**/*.py")):
                        _with_siblings(sibling, folder, found)
    return found


def _graph_identity(name: str, vertices: Any) -> str | None:
    path = Path(name)
    if not path.exists():
        return name if is_dataset(name) else None
    parts = [path / MANIFEST] if is_store(path) else parts_of(path)
    vertices = vertices or vertices_beside(path)
    size = digest = 0
    for part in parts + (parts_of(Path(vertices)) if vertices else []):
        with part.open("rb") as file:
            while block := file.read(1 << 22):
                size, digest = size + len(block), zlib.crc32(block, digest)
    return f"{size:,} bytes with checksum {digest:08x}"
