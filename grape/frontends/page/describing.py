"""A plugin's code and parameters, and a file's first rows, as the page shows them."""

import inspect
import re
import textwrap
from pathlib import Path
from typing import Any

from grape.display import aligned
from grape.frontends.page.fields import field
from grape.kernels.kernel import Kernel
from grape.plugin import registry
from grape.plugin.algorithm import Algorithm
from grape.plugin.parameters import parameters_of
from grape.plugin.traits import Plugin

FIRST_ROWS, FIRST_BYTES = 5, 1 << 14
_ALGORITHM_METHODS = {"PEval": "peval", "IncEval": "inceval", "Assemble": "assemble"}
_REDUCER_METHODS = {"Map": "map", "Merge": "merge", "Finish": "finish"}

Listing = list[tuple[int | None, str]]  # lines of code, each with its number in its file


def plugin_description(plugin: type[Plugin]) -> dict[str, Any]:
    module = inspect.getmodule(plugin)
    methods = _ALGORITHM_METHODS if issubclass(plugin, Algorithm) else _REDUCER_METHODS
    listings = {title: _listing(getattr(plugin, name)) for title, name in methods.items()}
    if issubclass(plugin, Algorithm) and plugin.assemble is Algorithm.assemble:
        listings["Assemble"] = [(None, "# None is defined, so the result is the plugin's table.")]
    if issubclass(plugin, Algorithm) and plugin.inceval is Algorithm.inceval:
        listings["IncEval"] = [(None, "# None is defined. PEval names the step that follows it: see the whole file.")]
    for kernel in vars(module).values():
        if isinstance(kernel, Kernel):
            listings.setdefault("Kernels", []).extend([*_listing(kernel), (None, "")])
    listings["Whole file"] = _listing(module)
    return {
        "summary": registry.summary(plugin),
        "code": {title: "\n".join(line for _, line in listing) for title, listing in listings.items()},
        "lines": {title: [number for number, _ in listing] for title, listing in listings.items()},
        "parameters": [field(parameter) for parameter in parameters_of(plugin).values()],
    }


def _listing(thing: Any) -> Listing:
    try:
        lines, first = inspect.getsourcelines(thing)
    except (TypeError, OSError):  # such as a NumPy function
        return [(None, f"merge = {thing!r}")]
    return list(enumerate(textwrap.dedent("".join(lines)).rstrip("\n").split("\n"), max(first, 1)))


def file_preview(path: Path) -> dict[str, list[str]]:
    """The first rows as they stand, and the names that their columns may go by. A file that is no table has neither."""
    import pyarrow
    from pyarrow import parquet

    try:
        with pyarrow.input_stream(path) as stream:  # unpacks by the extension
            start = stream.read(FIRST_BYTES)
        if start.startswith(b"PAR1"):
            table = parquet.ParquetFile(path)
            batch = next(table.iter_batches(FIRST_ROWS), None)
            rows = [list(row.values()) for row in batch.to_pylist()] if batch else []
            columns = table.schema_arrow.names
            return {"first_rows": aligned([columns, *rows]), "columns": columns}
    except (OSError, pyarrow.ArrowException):  # the reader will say what is wrong
        start = b""
    if b"\0" in start or not start.strip():
        return {"first_rows": [], "columns": []}
    lines = [line[:200] for line in start.decode("utf-8-sig", "replace").splitlines()[:FIRST_ROWS]]
    return {"first_rows": lines, "columns": [name.strip('" ') for name in re.split(r"[,;\t|]", lines[0])]}
