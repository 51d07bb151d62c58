"""Words such as NULL that stand for no vertex. Taken for an id, one would join all the rows that have it."""

from collections import Counter

import numpy as np

from grape.reading.description import Block, Roles
from grape.reading.source import WARNING, Ids, VertexBatch, as_text, is_among, mask_of, rows_where
from grape.transport.communicator import Communicator

# What cannot be an id among numbers. Rules and totals are here too, since they end a pasted table.
NOT_A_NUMERIC_ID = r"(?i)^(#?n/?a|<na>|nan|null|none|\\N|\?|-+|-[-+]+|=+|(grand )?totals?:?)$"
# Among text they may be meant, as NA is for Namibia, so they get a warning.
_MARKERS = ("NULL", "Null", "null", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "None", r"\N", "-", "?", "")


def split_off(block: Block, roles: Roles, marker: str) -> tuple[Block, tuple[Ids, Ids]]:
    """The rows that have both ends, and the sources and targets of those whose other end is `marker` or empty."""
    no_source = is_among(block.text(roles.source), (marker, ""))
    no_target = is_among(block.text(roles.target), (marker, ""))
    lone_sources = block.where(no_target & ~no_source).ids(roles.source, "source")
    lone_targets = block.where(no_source & ~no_target).ids(roles.target, "target")
    return block.where(~no_source & ~no_target), (lone_sources, lone_targets)


def without(vertices: VertexBatch, marker: str) -> VertexBatch:
    """The listed vertices, less the one that stands for none."""
    keep = ~is_among(as_text(vertices.ids), (marker, ""))
    columns = {name: rows_where(cells, keep) for name, cells in vertices.columns.items()}
    return VertexBatch(rows_where(vertices.ids, keep), columns)


def refuse_among_numbers(block: Block, ids: Ids, role: str) -> None:
    if isinstance(ids, np.ndarray):
        return
    import pyarrow.compute as pc

    marked = mask_of(pc.match_substring_regex(ids, NOT_A_NUMERIC_ID))
    if marked.any():
        row = int(marked.argmax())
        fix = f"Correct or remove the line, or pass --missing-id '{ids[row].as_py()}'"
        raise block.fault(row, f"the {role} is missing, or this is no edge. {fix}")


def markers_in(ids: Ids) -> dict[str, int]:
    """How often each marker is among the ids."""
    if isinstance(ids, np.ndarray) or not len(ids):
        return {}
    # Looking at lengths first spares most ids the hash table.
    lengths = np.diff(np.frombuffer(ids.buffers()[1], np.int64, len(ids) + 1, 8 * ids.offset))
    candidates = rows_where(ids, lengths <= max(map(len, _MARKERS)))
    found = rows_where(candidates, is_among(candidates, _MARKERS)).value_counts()
    return {item["values"]: item["counts"] for item in found.to_pylist()}


def warnings(markers: Counter[str], comm: Communicator) -> list[str]:
    """A warning for each marker that any rank counted. Collective."""
    total = sum(comm.allgather(markers), Counter[str]())
    return [
        f"{WARNING}the id '{marker}' ends {count:,} edge(s), and joins them as one vertex. "
        f"If it means that there is none, pass --missing-id '{marker}'"
        for marker, count in sorted(total.items())
    ]
