"""Files that cannot be read as a graph, known by how they start, whatever their name."""

import re

from grape.errors import GrapeError
from grape.loading.text import files
from grape.places import Location

_DOWNLOAD_AGAIN = "Download the file itself again"
_EXPORT = "Export its edges as CSV or GraphML"
# How the file starts, what it is, and what to do. A repeat with a + after it never gives back what it took.
_BY_START = [
    (
        rb"(?is)\s*(<\?xml[^>]*>\s*)?(<!--.*?-->\s*)*+<(!doctype html|html|head|body)[\s>]",
        "a web page",
        _DOWNLOAD_AGAIN,
    ),
    (rb"(?i)\s*(<\?xml[^>]*>\s*)?<error>", "a server's error message", _DOWNLOAD_AGAIN),
    (
        rb"(?i)\s*([45]\d\d:? )?(not found|forbidden|unauthorized|access denied|too many requests)\.?\s*\Z",
        "a server's error message",
        _DOWNLOAD_AGAIN,
    ),
    (rb"version https://git-lfs", "a Git LFS pointer", "Fetch its content with `git lfs pull`"),
    (rb"/annex/objects/", "a git-annex pointer", "Fetch its content with `git annex get`"),
    (rb"%PDF-", "a PDF document", _EXPORT),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|(?s:\s*<\?xml.{0,400})?<svg\s", "an image", _EXPORT),
]
_UNREAD_BY_START = [
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb"\x80[\x02-\x05]", "a Python pickle", "Load it in Python, and pass the graph to grape.run"),
    (rb"\x93NUMPY", "a NumPy array", "Save it with numpy.savetxt, or as a matrix with scipy.sparse.save_npz"),
    (rb"MATLAB \d", "a MATLAB file", "Save its matrix as Matrix Market"),
    (rb"(?i)(\s*#.*\n)*+\s*(@prefix|@base|prefix)\s++[^\s<]*+\s*<", "RDF in Turtle", "Convert it to N-Triples"),
    (rb'\{".*\}\r?\n\{"', "JSON Lines", "Save it as CSV or Parquet"),
    (rb"(?i)\s*nodedef>", "a GDF file", _EXPORT),
    (rb"(?i)\s*dl[\s,]+(n|nr)\s*=", "a UCINET DL file", _EXPORT),
    (rb"(\s*#.*\n)*+\s*LEDA\.GRAPH", "a LEDA graph", _EXPORT),
    (rb"\s*\(tlp\s", "a Tulip file", _EXPORT),
]
_UNREAD_BY_EXTENSION = dict.fromkeys((".zip", ".xz", ".7z", ".tar", ".tgz"), "Unpack it first")
_UNREAD_BY_EXTENSION |= dict.fromkeys((".xlsx", ".xls", ".ods"), "Save it as CSV")


def refuse_if_no_graph(path: Location, start: bytes) -> None:
    """`start` is the file's first bytes."""
    for pattern, what, fix in _BY_START:
        if re.match(pattern, start):
            raise GrapeError(f"{path}: this is {what}, and not a graph. {fix}")
    for pattern, what, fix in _UNREAD_BY_START:
        if re.match(pattern, start):
            raise GrapeError(f"{path}: this is {what}, which is not read. {fix}")
    advice = _UNREAD_BY_EXTENSION.get(files.uncompressed_name(path).suffix.lower())
    if advice:
        raise GrapeError(f"{path}: this kind of file is not read. {advice}")
    if start.startswith(b"\x1f\x8b") and not files.is_compressed(path):
        raise GrapeError(f"{path}: this file is compressed by gzip. Add .gz to its name")
