"""What makes two runs the same job, so that one may resume the other."""

import ast
import inspect
import os
import re
import zlib
from pathlib import Path
from typing import Any

from grape.address import Address
from grape.errors import GrapeError
from grape.kernels.fingerprint import fingerprint
from grape.loading.formats import vertices_beside
from grape.loading.inputs import is_dataset
from grape.loading.options import ReadOptions
from grape.loading.text.files import DELTA_LOG, is_delta_table, parts_of
from grape.mpi.communicator import Communicator
from grape.options import DEFAULT_GRAPH, PartitionOptions, UpdateOptions, flag_of
from grape.places import Location, path_of
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm, defines
from grape.plugin.parameters import REQUIRED, parameters_of
from grape.request import GraphRequest
from grape.results.writing.json_values import json_ready
from grape.storage.migrations.built_ins import is_built_in
from grape.storage.sealed import file_checksum
from grape.storage.store import MANIFEST, is_store

_VERTEX_FILE = "vertex file"


def is_named(graph: GraphRequest) -> bool:
    """Whether it is all in files or a dataset, and not in memory."""
    return all(part is None or isinstance(part, str | os.PathLike) for part in (graph.source, graph.reading.vertices))


def in_memory(digest: int) -> str:
    return f"in memory, with checksum {digest:x}"


def saved_version(saved: dict[str, Any]) -> int | None:
    declared = re.search(r", version (-?\d+)$", saved.get("algorithm", ""))
    return int(declared[1]) if declared else None


class Identity:
    """A job's `entries`: its plugin, graph, options and parameters, as they stand in job.json."""

    def __init__(
        self, plugin: type[Algorithm], graph: GraphRequest, updating: UpdateOptions, comm: Communicator
    ) -> None:
        self._plugin, self._graph = plugin, graph
        # What a job meant that was saved before an option or a parameter existed.
        defaults = {name: p.default for name, p in parameters_of(plugin).items() if p.default is not REQUIRED}
        self._defaults = _option_entries(ReadOptions(), PartitionOptions()) | _parameter_entries(defaults)
        self._defaults |= _update_entries(UpdateOptions())
        entries = {}
        if comm.rank == 0:
            entries = {"algorithm": _plugin_identity(plugin), **_option_entries(graph.reading, graph.partitioning)}
            entries |= _update_entries(updating)
            if is_named(graph):
                entries["graph"] = _graph_identity(os.fspath(graph.source or DEFAULT_GRAPH), graph.reading.vertices)
                entries[_VERTEX_FILE] = graph.reading.vertices and os.fspath(graph.reading.vertices)
        self.entries: dict[str, Any] = comm.bcast(entries)

    def complete(self, parameters: dict[str, Any], fragments: int, digest: int | None) -> None:
        """Add what is known once the graph is loaded. `digest` is the checksum of one that is in memory."""
        self.entries |= _parameter_entries(parameters) | {"--fragments": fragments}
        if digest is not None:
            self.entries["graph"] = in_memory(digest)

    def check_against(self, saved: dict[str, Any], folder: Path) -> None:
        """A resumed run may leave the number of fragments open, and its graph's file may be gone."""
        then = self._defaults | saved
        if self._can_upgrade(saved_version(saved)) and saved["algorithm"].startswith(f"{self._plugin.__name__},"):
            del then["algorithm"]
        for name, value in self.entries.items():
            is_open = name == _VERTEX_FILE or (value is None and name in ("graph", "--fragments"))
            if name in then and then[name] != value and not is_open:
                raise _another_job(folder, name, then[name], value)

    def check_names(self, saved: dict[str, Any], saved_graph: str, folder: Path) -> None:
        """A file that is gone cannot be known by its checksum, so it must have the name that it had."""
        if self.entries["graph"] is not None:
            return
        names = {"graph": (saved_graph, self._graph.source)}
        if _VERTEX_FILE in saved:
            names[_VERTEX_FILE] = saved[_VERTEX_FILE], self.entries[_VERTEX_FILE]
        for what, (then, now) in names.items():
            if os.path.abspath(then or "") != os.path.abspath(now or ""):
                raise GrapeError(f"{self._graph.source}: no such file. {_another_job(folder, what, then, now)}")

    def check_upgrade(self, version: int | None, folder: Path) -> None:
        if not self._can_upgrade(version):
            raise _another_job(folder, "the plugin's version", version, self._plugin._traits.version)

    def _can_upgrade(self, version: int | None) -> bool:
        current = self._plugin._traits.version
        is_older = version is not None and current is not None and version < current
        return is_older and (defines(self._plugin, "upgrade") or is_built_in(self._plugin))


def _another_job(folder: Path, name: str, then: Any, now: Any) -> GrapeError:
    return GrapeError(
        f"{folder}: these checkpoints are of another job: {name} was {then!r}, and is now {now!r}. "
        "Resume with what it was, or use another folder"
    )


def _option_entries(reading: ReadOptions, partitioning: PartitionOptions) -> dict[str, Any]:
    options = {**vars(reading), **vars(partitioning)}
    del options["vertices"]  # it is in the graph's checksum
    del options["needs_direction"], options["two_sided"], options["default_repeats"]  # they follow from the plugin
    options["partitioner"] = registry.title(partitioning.partitioner)
    entries = {flag_of(name): "not given" if value is None else value for name, value in options.items()}
    return json_ready(entries | {"--fragments": partitioning.fragments})


def _update_entries(options: UpdateOptions) -> dict[str, str]:
    """With --save, the graph is read with all its weights and columns."""
    return {flag_of(name): "not given" if getattr(options, name) is None else "given" for name in ("updates", "save")}


def _parameter_entries(parameters: dict[str, Any]) -> dict[str, Any]:
    def plain(value: Any) -> Any:
        if hasattr(value, "adjacency"):  # a pattern
            return f"the pattern {zlib.crc32(repr((list(value.nodes(data=True)), list(value.edges))).encode()):08x}"
        return value

    return json_ready({f"{flag_of(name)} of the plugin": plain(value) for name, value in parameters.items()})


def _plugin_identity(plugin: type[Algorithm]) -> str:
    """A declared version lets the code change for as long as its state keeps its meaning."""
    if plugin._traits.version is not None:
        return f"{plugin.__name__}, version {plugin._traits.version}"
    own_classes = [base for base in plugin.__mro__ if base not in Algorithm.__mro__]
    code = [tuple(value for value in vars(base).values() if inspect.isfunction(value)) for base in own_classes]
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
    """A file at an address is known by its size and time, since a checksum would have one rank fetch all of it."""
    path = path_of(name)
    if not path.exists():
        return name if is_dataset(name) else None
    vertices = vertices or vertices_beside(path)
    size = digest = 0
    for part in _files_of(path) + (_files_of(path_of(vertices)) if vertices else []):
        size += part.stat().st_size
        if isinstance(part, Address):
            digest = zlib.crc32(f"{part.name} {int(part.stat().st_mtime)}".encode(), digest)
        else:
            digest = file_checksum(part, digest)
    return f"{size:,} bytes with checksum {digest:08x}"


def _files_of(path: Location) -> list[Location]:
    """Those that change whenever the graph does."""
    if is_delta_table(path):
        return [max((entry for entry in (path / DELTA_LOG).iterdir() if entry.suffix == ".json"), key=str)]
    return [path / MANIFEST] if isinstance(path, Path) and is_store(path) else parts_of(path)
