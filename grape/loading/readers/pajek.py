"""Pajek networks. A vertex's id is its label, if all have distinct ones.

NetworkX's parser is not used. It takes a second section, as in *Arcs and then *Edges, for more of the first, needs a
line for every vertex, merges vertices that share a label, and passes over *Arcslist.
"""

import re
from functools import partial

from grape.limits import check_share
from grape.loading.readers.documents import CHANGES_OVER_TIME, Document, describe_document
from grape.loading.text import files
from grape.places import Location

_IS_DIRECTED = {"*arcs": True, "*arcslist": True, "*matrix": True, "*edges": False, "*edgeslist": False}
_ABOUT_VERTICES = ("*partition", "*vector", "*permutation", "*cluster", "*hierarchy")  # these are passed over
_INTERVALS = r"\[[-\d,*\s]*\]"  # when a vertex or an edge exists, as in [1-5,7-*]
_WORD = rf'"[^"]*"|{_INTERVALS}|\S+'


def _parsed(path: Location) -> Document:
    parser = _Parser(str(path))
    for number, line in enumerate(re.split(r"\r\n|\n|\r", files.text(path)), 1):
        if line.strip() and not line.lstrip().startswith("%"):
            try:
                parser.take(line.strip())
            except ValueError as error:
                raise files.line_fault(path, number, line, str(error)) from None
    parser.finish_section()
    parser.document.use_as_ids("label")
    if parser.has_times:
        parser.document.notes.append(CHANGES_OVER_TIME)
    return parser.document


class _Parser:
    """Takes the lines one by one. A line that starts with a star opens a section."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.document = Document(directed=False)
        self.section = "*network"
        self.vertices: int | None = None
        self.first_mode = 0  # the number of vertices of the first kind, in a network that has two
        self.numbers: dict[str, str] = {}  # by label, since an edge may give its ends by theirs
        self.matrix: list[str] = []
        self.relation: str | None = None  # of the section's edges
        self.relation_names: dict[str, str] = {}  # by number
        self.has_times = False
        self.is_counted = False  # whether a section about the vertices has had its own *Vertices line

    def take(self, line: str) -> None:
        prefix = re.match(r"(\d+):", line) if self.section in _IS_DIRECTED else None  # as in `2: 1 3`
        relation = self.relation_names.get(prefix[1], prefix[1]) if prefix else self.relation
        written = re.findall(_WORD, line[prefix.end() :] if prefix else line)
        words = [word.strip('"') for word in written if not re.fullmatch(_INTERVALS, word)]
        self.has_times |= len(words) < len(written)
        if line.startswith("*"):
            self.finish_section()
            self._open_section(words[0].lower(), words[1:])
        elif self.section in _ABOUT_VERTICES or not words:
            return
        elif self.section == "*vertices":
            self._add_vertex(words)
        elif self.section == "*matrix":
            self.matrix += words
        elif self.section in ("*arcslist", "*edgeslist"):
            for neighbor in words[1:]:
                self._add_edge(words[0], neighbor, None, relation)
        elif self.section in ("*arcs", "*edges") and len(words) > 1:
            has_weight = len(words) > 2 and not words[2][:1].isalpha()  # a word starts the edge's style
            self._add_edge(words[0], words[1], words[2] if has_weight else None, relation)
        else:
            raise ValueError("expected a section such as '*Vertices 5', or an edge as 'SOURCE TARGET [WEIGHT]'")

    def finish_section(self) -> None:
        vertices = self.vertices or 0
        if self.section == "*vertices":
            first = 0 if "0" in self.document.nodes else 1
            for vertex in range(first, first + vertices):
                self.document.add_node(vertex, {})
            if len(self.document.nodes) > vertices:
                raise ValueError(f"the vertices above are more than the {vertices:,} that *Vertices gives")
        elif self.section == "*matrix":
            height, width = self.first_mode or vertices, vertices - self.first_mode
            if len(self.matrix) != height * width:
                raise ValueError(f"the matrix must have {height:,} rows of {width:,} numbers")
            for at, entry in enumerate(self.matrix):
                if float(entry):
                    self._add_edge(str(1 + at // width), str(1 + self.first_mode + at % width), entry, self.relation)
            self.matrix = []

    def _open_section(self, keyword: str, rest: list[str]) -> None:
        if keyword == "*vertices" and self.section in _ABOUT_VERTICES and not self.is_counted:
            self.is_counted = True
            return
        if keyword == "*network" and self.vertices is not None:
            raise ValueError("the file has several networks. Save one to a file of its own")
        if keyword == "*vertices":
            if self.vertices is not None or not rest or not all(word.isdecimal() for word in rest[:2]):
                raise ValueError("expected one line '*Vertices COUNT'")
            self.vertices = int(rest[0])
            self.first_mode = int(rest[1]) if len(rest) > 1 else 0
            check_share(self.name, self.vertices)
        elif keyword not in ("*network", *_IS_DIRECTED, *_ABOUT_VERTICES):
            raise ValueError("this kind of section is not read")
        self.section, self.is_counted, self.relation = keyword, False, None
        if relation := re.fullmatch(r":\s?(\d+)\s?(.*)", " ".join(rest)):  # as in `*Arcs :2 "likes"`
            self.relation = self.relation_names.setdefault(relation[1], relation[2] or relation[1])

    def _add_vertex(self, words: list[str]) -> None:
        if not words[0].isdecimal():
            raise ValueError("expected a vertex as 'NUMBER \"LABEL\"'")
        number = str(int(words[0]))
        self.document.add_node(number, dict(zip(["label"], words[1:], strict=False)))
        if len(words) > 1:
            self.numbers[words[1]] = number

    def _add_edge(self, source: str, target: str, weight: str | None, relation: str | None) -> None:
        ends = [str(int(end)) if end.isdecimal() else self.numbers.get(end) for end in (source, target)]
        if not all(end in self.document.nodes for end in ends):
            raise ValueError(f"an end is not among the {self.vertices or 0:,} vertices that *Vertices gives")
        self.document.add_edge(ends[0], ends[1], {"weight": weight, "relation": relation}, _IS_DIRECTED[self.section])


describe = partial(describe_document, "Pajek", _parsed)
