"""METIS graph files: line i lists the neighbours of vertex i, so each edge appears from both ends."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from grape.arrays import Array, spans
from grape.random import mix
from grape.reading import files
from grape.reading.claims import Claim, counts, header_line
from grape.reading.numbers import NumberColumn
from grape.reading.options import ReadOptions
from grape.reading.rows import Dialect, Rows, scan
from grape.reading.source import Batches, EdgeBatch, Source, VertexBatch
from grape.transport.communicator import Communicator

_MAX_VERTEX_WEIGHTS = 1000


class _Lines(NamedTuple):
    """Consecutive lines, before it is known which vertex the first one belongs to."""

    offset: int
    offsets: Array
    filled: Array
    degrees: Array
    targets: Array
    weights: Array | None
    columns: dict[str, Array]


def read_metis(path: Path, options: ReadOptions, comm: Communicator) -> Source:
    offset, start, words = header_line(path, ("%",))
    padded = words + ["0", "1"][len(words) - 2 :] if len(words) > 1 else words
    vertices, edges, code, constraints = counts(path, offset, padded, 4, "VERTICES EDGES [CODE [WEIGHTS]]")
    claim = Claim(path, offset, vertices, edges)
    claim.fits(vertices, "vertices", 1)
    if code > 111 or set(str(code)) - {"0", "1"} or constraints > _MAX_VERTEX_WEIGHTS:
        raise claim.fault("the weight code must be up to three digits, each 0 or 1")
    has_size, has_vertex_weights, has_weights = (digit == "1" for digit in f"{code:03}")
    weight_names = ["weight"] if constraints <= 1 else [f"weight{c + 1}" for c in range(constraints)]
    names = ["size"] * has_size + weight_names * has_vertex_weights
    weights = NumberColumn("weight", options.negative_weights or options.unweighted)

    def parse(rows: Rows) -> _Lines:
        filled = rows.widths > 0
        listed, step = np.maximum(rows.widths - len(names), 0), 1 + has_weights
        rows.refuse(filled & (rows.widths < len(names)), f"expected the vertex's {', '.join(names)} first")
        rows.refuse(listed % step != 0, "each neighbour must be followed by a weight")
        fields = spans(rows.rows[0] + len(names), listed)
        row_of = np.repeat(np.arange(len(rows)), listed // step)
        targets = rows.integers(rows.spans[fields[::step]], "neighbour", 1, vertices, row_of)
        values = weights.read(rows, rows.spans[fields[1::2]], row_of) if has_weights else None
        columns = {name: np.zeros(len(rows), np.int64) for name in names}
        full = rows.where(filled)
        for number, name in enumerate(names):
            columns[name][filled] = full.integers(full.column(number), f"vertex's {name}", 0, 2**63 - 1)
        return _Lines(rows.offset, rows.rows[2], filled, listed // step, targets.astype(np.int32), values, columns)

    def batches() -> Batches:
        mine = [parse(rows) for rows in scan([path], start, Dialect(comments=b"%", keep_empty=True), comm)]
        sizes = sorted(size for theirs in comm.allgather([(m.offset, len(m.degrees)) for m in mine]) for size in theirs)
        firsts = dict(zip((o for o, _ in sizes), np.cumsum([1, *(n for _, n in sizes)]).tolist(), strict=False))
        claim.compare(vertices, min(vertices, sum(n for _, n in sizes)), "vertices")
        arcs = imbalance = 0
        while mine:
            lines = mine.pop(0)
            ids = firsts[lines.offset] + np.arange(len(lines.degrees))
            if (beyond := lines.filled & (ids > vertices)).any():
                at = lines.offset + int(lines.offsets[beyond.argmax()])
                raise files.fault(path, at, f"the header claims only {vertices:,} vertices. Correct the header")
            sources, targets = np.repeat(ids, lines.degrees), lines.targets.astype(np.int64)
            arcs += len(targets) + int(np.count_nonzero(sources == targets))
            imbalance += _digest(sources, targets, lines.weights) - _digest(targets, sources, lines.weights)
            once = sources <= targets
            kept = None if lines.weights is None or options.unweighted else lines.weights[once]
            yield EdgeBatch(sources[once], targets[once], kept)
            yield VertexBatch(ids[ids <= vertices], {n: c[ids <= vertices] for n, c in lines.columns.items()})
        weights.finish(comm)
        if comm.sum(imbalance) % 2**64:
            raise claim.fault("some edge is listed from one end only, or with two weights. List it from both")
        claim.compare(edges, comm.sum(arcs) // 2, "edges")

    return Source(str(path), "METIS", batches(), has_weights and not options.unweighted, False, symmetric=True)


def _digest(sources: Array, targets: Array, weights: Array | None) -> int:
    """A sum that is the same for two sets of arcs only if the sets are, whatever their order."""
    arcs = mix(sources, targets)
    return int((arcs if weights is None else mix(arcs, weights.view(np.int64))).sum())
