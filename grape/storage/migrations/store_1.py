"""A store of version 1 has the vertices and the fragments' weights in one file, and words in the manifest."""

from pathlib import Path
from typing import Any

import numpy as np

from grape.graph.columns import FLOAT, INTEGER, TEXT
from grape.storage.array_files import map_arrays


def as_version_2(manifest: dict[str, Any], folder: Path) -> dict[str, Any]:
    entry = manifest["files"]["vertices.bin"]
    arrays = map_arrays(folder / manifest["data"] / "vertices.bin", entry)
    entry |= {"table": "vertices", "rows": [0, manifest["facts"]["vertices"]]}
    for which in ("vertex_columns", "edge_columns"):
        manifest[which] = [
            (name, TEXT if words else INTEGER if is_integral else FLOAT, words)
            for name, is_integral, words in manifest[which]
        ]
    return manifest | {"sizes": np.diff(arrays["starts"]).tolist(), "weights": arrays["weights"].tolist()}
