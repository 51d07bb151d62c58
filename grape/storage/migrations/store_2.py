"""A store of version 2 says only in its notes what was assumed of its direction and its repeats."""

from typing import Any


def as_version_3(manifest: dict[str, Any]) -> dict[str, Any]:
    facts = manifest["facts"]
    lost = [note for note in facts["notes"] if "merged to the least" in note]
    facts["notes"] = [note for note in facts["notes"] if note not in lost]
    facts["differing"] = ["weight"] if lost else []
    facts["repeats_rule"] = "keep" if facts.get("multigraph") else None
    facts["direction_is_known"] = "undirected, since --directed was not given" not in facts["notes"]
    return manifest | {"order_is_stated": False}
