"""A checkpoint of version 1 has one level, and the engine's part of a fragment's state in the plugin's pickle."""

from dataclasses import replace
from typing import Any

import numpy as np

from grape.arrays import Array
from grape.loading.inputs import source_of
from grape.mpi.communicator import Communicator
from grape.plugin.traits import Traits
from grape.request import GraphRequest


def manifest_as_version_2(manifest: dict[str, Any], plugin_version: int | None) -> dict[str, Any]:
    level = {name: manifest[name] for name in ("superstep", "news", "again", "stop")}
    return {
        "superstep": manifest["superstep"],
        "plugin_version": plugin_version,
        "levels": [level | {"new_phase": False, "contract": False}],
        "files": {f"fragment-{number}.pickle": crc32 for number, crc32 in manifest["crc32"].items()},
    }


def engine_arrays(pickled: dict[str, Any]) -> dict[str, Array]:
    """Also gives the pickle the lists that are offered, as later versions have them."""
    arrays = {f"variables/{name}": np.frombuffer(data, np.uint8) for name, data in pickled["variables"].items()}
    arrays |= {f"altered/{name}": vertices for name, vertices in pickled["altered"].items()}
    arrays |= {f"aggregates/{name}": np.asarray(value) for name, value in pickled["aggregates"].items()}
    for name, (_, (offsets, items), arrived) in pickled["lists"].items():
        arrays |= {f"fetched_offsets/{name}": offsets, f"fetched_items/{name}": items}
        arrays[f"just_fetched/{name}"] = np.array(arrived)
    pickled["offered"] = {name: offered for name, (offered, _, _) in pickled["lists"].items()}
    return arrays


def graph_in_memory(needed: GraphRequest, asked: GraphRequest, traits: Traits, comm: Communicator) -> GraphRequest:
    """It was read with its weights whatever the parameters were, its times as text, and ids of digits as integers."""
    reading = replace(needed.reading, unweighted=asked.reading.unweighted or traits.weights == "ignored")
    source = source_of(needed.source, reading, comm)
    source.text_ids = source.finds_times = False
    return replace(needed, source=source, reading=replace(reading, vertices=None))
