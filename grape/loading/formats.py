"""The formats, and how to tell which of them a file has. Imports nothing heavy."""

import codecs
import re
from typing import NamedTuple

from grape.errors import GrapeError
from grape.loading.non_graphs import refuse_if_no_graph
from grape.loading.text import files
from grape.places import Location

_START_BYTES = 1 << 16


class Format(NamedTuple):
    """`describer` names a collective function of (path, options, comm) in `readers/`, which gives a Description.

    It is imported only when a file needs it, since every rank pays for every import.
    """

    describer: str
    extensions: tuple[str, ...] = ()
    signature: bytes | None = None  # matches the file's start, without blank lines or indentation, in any case
    has_parts: bool = False  # whether a folder of such files is one graph


_XML_PROLOG = rb"(<\?[^>]*>\s*|<!--(?s:.*?)-->\s*|<!DOCTYPE[^>]*>\s*)*+"
_DOT_COMMENTS = rb"(//.*\n|#.*\n|/\*(?s:.*?)\*/\s*)*+"
_PAJEK_START = rb"(%.*\n)*\*(network\b|vertices\s+\d|(partition|vector|permutation)\b.*\n\*vertices)"
# By the name that `--format` takes. A signature counts for more than an extension.
READERS = {
    "edges": Format("edge_list:describe", has_parts=True),
    "csv": Format("edge_list:describe", (".csv", ".tsv"), has_parts=True),
    "parquet": Format("parquet:describe", (".parquet", ".pq"), rb"(?-i:PAR1)[\x00-\x08\x15]", has_parts=True),
    "dimacs": Format("tagged:describe_dimacs", (".gr",), rb"(c.*\n)*p\s+(sp|edges?|col)\s+\d+\s+\d+"),
    "metis": Format("metis:describe", (".graph", ".metis")),
    "mtx": Format("matrix_market:describe", (".mtx",), rb"%+MatrixMarket\s"),
    "tve": Format("tagged:describe_tve", (), rb"t[ \t]+\d+[ \t]+\d+\s+v[ \t]+0[ \t]"),
    "graphml": Format("xml_graphs:describe_graphml", (".graphml",), _XML_PROLOG + rb"<graphml[\s>]"),
    "gml": Format("gml:describe", (".gml",), rb"((#|Creator\s|Version\s).*\n)*graph\s*\["),
    "gexf": Format("xml_graphs:describe_gexf", (".gexf",), _XML_PROLOG + rb"<gexf[\s>]"),
    "pajek": Format("pajek:describe", (".paj", ".pajek"), _PAJEK_START),
    "dot": Format("dot:describe", (".dot", ".gv"), _DOT_COMMENTS + rb'(strict\s+)?(di)?graph\b\s*+("[^"]*"|\w*)\s*\{'),
    "json": Format("json_graphs:describe", (".json", ".cyjs"), rb'(\[\s*)?\{\s*"'),
    "adjlist": Format("neighbor_lists:describe_adjacency_list", (".adjlist",), has_parts=True),
    "sif": Format("neighbor_lists:describe_sif", (".sif",), has_parts=True),
    "nt": Format("ntriples:describe", (".nt", ".nq"), rb"(#.*\n)*(<\w+:[^>\s]*>|_:\S+) <\w+:.*\.\n", has_parts=True),
    "npz": Format("matrices:describe_npz", (".npz",)),
    "tntp": Format("tntp:describe", (".tntp",), rb"(~.*\n)*<NUMBER OF "),
}
READ_WHOLE = ("graphml", "gml", "gexf", "pajek", "dot", "json", "npz")  # by the first rank


def vertices_beside(path: Location) -> Location | None:
    """The file NAME.v that LDBC's layout has beside NAME.e."""
    plain = files.uncompressed_name(path)
    if plain.suffix.lower() != ".e":
        return None
    names = (f"{plain.stem}.{v}{packed}" for packed in ("", *files.COMPRESSIONS) for v in "vV")
    return next((beside for name in names if (beside := path.with_name(name)).is_file()), None)


def format_of(path: Location) -> str:
    extension = files.uncompressed_name(path).suffix.lower()
    named = next((name for name, known in READERS.items() if extension in known.extensions), "edges")
    start = files.first_bytes(path, _START_BYTES).removeprefix(codecs.BOM_UTF8)
    if re.match(rb"\d+\W\d", start):  # no signature starts with two numbers
        return named
    refuse_if_no_graph(path, start)
    if named == "parquet":  # also as .parquet.gzip, where it is the columns that are compressed
        return named
    if files.is_compressed(path):
        with files.opened(path) as file:
            start = file.read(_START_BYTES).removeprefix(codecs.BOM_UTF8)
    lines = b"".join(line.strip() + b"\n" for line in start.splitlines() if line.strip())
    for name, known in READERS.items():
        if known.signature and re.match(known.signature, lines, re.IGNORECASE):
            return name
    if lines.startswith(b"<?xml") and named not in ("graphml", "gexf"):
        raise GrapeError(f"{path}: this is XML, but neither GraphML nor GEXF. Export its edges as one of those")
    return named
