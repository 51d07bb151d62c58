"""RDF's N-Triples and N-Quads. A triple is an arc from its subject to its object, unless that is a literal.

RDFLib makes Python objects for every triple, so Arrow's regular expressions cut the lines.
"""

from functools import partial

import numpy as np

from grape.graph.cells import arrow_text, is_among, mask_of
from grape.graph.values import rows_where
from grape.loading.blocks import ArrayBlock, faults_at
from grape.loading.description import Blocks, Description, Roles
from grape.loading.options import ReadOptions
from grape.loading.source import VertexBatch
from grape.loading.text import files, tokens
from grape.loading.text.rows import scan_blocks
from grape.mpi.communicator import Communicator
from grape.places import Location

_NODE = r'<[^>\s]+>|_:[^\s<"]*[^\s<".]'
_LITERAL = r'"(?:[^"\\]|\\.)*"(?:@[\w-]+|\^\^<[^>]*>)?'
_TRIPLE = rf"(?P<subject>{_NODE})\s*(?P<predicate><[^>\s]+>)\s*(?:(?P<object>{_NODE})|{_LITERAL})\s*(?:{_NODE})?\s*\."
_LINE = rf"^\x{{FEFF}}?\s*(?:{_TRIPLE})?\s*(?:#.*)?\s*$"


def describe(path: Location, options: ReadOptions, comm: Communicator) -> Description:
    return Description(
        name=str(path),
        format="N-Triples",
        scan=lambda columns: _triples(files.parts_of(path), comm),
        roles=Roles(further={"predicate": 2}),
        directed=True,
        lists_vertices=True,
        notes=["each triple is an arc from its subject to its object; a literal is no vertex"],
    )


def _triples(parts: list[Location], comm: Communicator) -> Blocks:
    import pyarrow.compute as pc

    for path, offset, lines in scan_blocks(parts, 0, comm):
        data = np.frombuffer(lines, np.uint8)
        starts = np.concatenate([[0], 1 + np.flatnonzero((data == tokens.LF) | (data == tokens.CR))])
        triples = pc.extract_regex(arrow_text(data, starts), _LINE)
        fault = faults_at(offset + starts, partial(files.fault, path))
        if triples.null_count:
            raise fault(int(mask_of(triples.is_null()).argmax()), "expected '<SUBJECT> <PREDICATE> <OBJECT> .'")
        subjects, predicates, objects = (pc.ascii_trim(terms, "<>") for terms in triples.flatten())
        is_arc = ~is_among(objects, [""])
        yield VertexBatch(rows_where(subjects, ~is_arc & ~is_among(subjects, [""])))
        yield ArrayBlock({0: subjects, 1: objects, 2: predicates}, fault).where(is_arc)
