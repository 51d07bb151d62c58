"""Graphviz's DOT, by recursive descent over the grammar in "DOT Language". No token is looked at twice."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from grape.errors import GrapeError
from grape.limits import check_share
from grape.loading.readers.documents import Document, check_attribute_count, describe_document
from grape.loading.text import files
from grape.places import Location

MAX_DEPTH = 100  # of subgraphs in subgraphs
_TOKEN = re.compile(
    r"""(?:[ \t\r\n\f]++ | (?://|\#)[^\r\n]*+ | /\*.*?\*/)*+
    (?: (?P<word> -?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d++)?(?![\w.\x80-\U0010ffff]) | [\w.\x80-\U0010ffff]++ )
      | "(?P<quoted> (?:[^"\\]++|\\.)*+ )"
      | (?P<mark> -> | -- | . | \Z ) )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_ANGLE_BRACKET = re.compile("[<>]")
_KEYWORDS = {"strict", "graph", "digraph", "subgraph", "node", "edge"}
_ESCAPES = {'"': '"', "\n": "", "\r\n": ""}  # any other backslash stays
_ONE_WAY = {"forward": True, "back": True, "both": False, "none": False}  # by an edge's `dir`
_ID, _END = "an id", "the end of the file"
_MANY_EDGES = 1 << 16

Attributes = dict[str, str]
Nodes = dict[str, None]  # a set that keeps its order


class _Token(NamedTuple):
    kind: str  # _ID, _END, or the keyword or mark itself
    text: str
    offset: int


@dataclass
class _Subgraph:
    nodes: Nodes
    named: dict[str, "_Subgraph"]  # those in it that a later statement can open again
    defaults: dict[str, Attributes]  # what it sets itself for a "node" and for an "edge"


def _tokens(text: str) -> Iterator[_Token]:
    offset = 0
    while found := _TOKEN.match(text, offset):
        group = str(found.lastgroup)
        spelled, begin, offset = found[group], found.start(group), found.end()
        if group == "word":
            yield _Token(spelled.lower() if spelled.lower() in _KEYWORDS else _ID, spelled, begin)
        elif group == "quoted":
            yield _Token(_ID, _unescaped(spelled) if "\\" in spelled else spelled, begin)
        elif spelled == "<" and (end := _end_of_html(text, begin)):
            offset = end
            yield _Token(_ID, text[begin:end], begin)
        else:
            yield _Token(spelled or _END, spelled, begin)


def _unescaped(quoted: str) -> str:
    return re.sub(r"(?s)\\(\r\n|.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), quoted)


def _end_of_html(text: str, begin: int) -> int | None:
    depth = 0
    for bracket in _ANGLE_BRACKET.finditer(text, begin):
        depth += 1 if bracket[0] == "<" else -1
        if not depth:
            return bracket.end()
    return None


class _Parser:
    """Each method reads what it is named for, from the next token on."""

    def __init__(self, path: Location) -> None:
        self._path, self._text = path, files.text(path)
        self._tokens = _tokens(self._text)
        self._next = next(self._tokens)
        self._document = Document(directed=False)
        self._is_strict = False
        self._edges: dict[object, tuple[str, str, Attributes]] = {}  # by their ends if strict, else by number
        self._open: list[_Subgraph] = []
        self._defaults: dict[str, Attributes] = {"node": {}, "edge": {}}

    def graph(self) -> Document:
        self._is_strict = self._skip("strict")
        self._document.directed = self._skip("digraph")
        if not self._document.directed:
            self._take("graph")
        if self._next.kind == _ID:
            self._id()
        self._body(_Subgraph({}, {}, {"node": {}, "edge": {}}))
        self._skip(";")
        if self._next.kind in ("strict", "graph", "digraph"):
            raise self._fault("the file has several graphs. Save one to a file of its own")
        self._take(_END)
        for source, target, attributes in self._edges.values():
            ends = (target, source) if attributes.get("dir") == "back" else (source, target)
            self._document.add_edge(*ends, attributes, _ONE_WAY.get(attributes.get("dir", "")))
        return self._document

    def _body(self, subgraph: _Subgraph) -> None:
        if len(self._open) > MAX_DEPTH:
            raise self._fault(f"subgraphs can be nested {MAX_DEPTH} deep, and no more")
        self._take("{")
        outer = self._defaults
        self._defaults = {kind: outer[kind] | subgraph.defaults[kind] for kind in outer}
        self._open.append(subgraph)
        while not self._skip("}"):
            if not self._skip(";"):
                self._statement()
        self._open.pop()
        self._defaults = outer

    def _statement(self) -> None:
        if (kind := self._next.kind) in ("graph", "node", "edge"):
            self._take(kind)
            attributes = self._attributes()
            if kind != "graph":
                self._open[-1].defaults[kind].update(attributes)
                self._defaults[kind].update(attributes)
                check_attribute_count(len(self._defaults[kind]))
            return
        first = self._id() if kind == _ID else None
        if first is not None and self._skip("="):  # an attribute of the graph
            self._id()
            return
        ends = [self._subgraph() if first is None else self._nodes(first)]
        while self._next.kind in ("->", "--"):
            self._take("->" if self._document.directed else "--")
            ends.append(self._nodes(self._id()) if self._next.kind == _ID else self._subgraph())
        attributes = self._attributes()
        if len(ends) == 1 and first is not None:
            for node in ends[0]:
                self._document.add_node(node, attributes)
        for sources, targets in zip(ends, ends[1:], strict=False):
            if sources and targets:
                self._add_edges(sources, targets, attributes)

    def _subgraph(self) -> Nodes:
        if self._next.kind not in ("subgraph", "{"):
            raise self._fault("not valid DOT: expected an id or a subgraph")
        subgraph = _Subgraph({}, {}, {"node": {}, "edge": {}})
        if self._skip("subgraph") and self._next.kind == _ID:
            subgraph = self._open[-1].named.setdefault(self._id(), subgraph)
        self._body(subgraph)
        return subgraph.nodes

    def _nodes(self, first: str) -> Nodes:
        """One node, or several with commas between. Their ports, as in `a:north`, are passed over."""
        nodes: Nodes = {first: None}
        while self._next.kind in (":", ","):
            is_port = self._take(self._next.kind) == ":"
            name = self._id()
            if not is_port:
                nodes[name] = None
        for node in nodes:
            if node not in self._document.nodes:
                self._document.add_node(node, self._defaults["node"])
        for subgraph in self._open[1:]:
            subgraph.nodes.update(nodes)
        return nodes

    def _attributes(self) -> Attributes:
        attributes = {}
        while self._skip("["):
            while not self._skip("]"):
                name = self._id()
                attributes[name] = self._id() if self._skip("=") else ""
                if self._next.kind in (",", ";"):
                    self._take(self._next.kind)
        check_attribute_count(len(attributes))
        return attributes

    def _id(self) -> str:
        pieces = [self._take(_ID)]
        while self._skip("+"):
            pieces.append(self._take(_ID))
        return "".join(pieces)

    def _add_edges(self, sources: Nodes, targets: Nodes, attributes: Attributes) -> None:
        """In a strict graph, an edge that is stated again is the same edge, and only gets the new attributes."""
        if (count := len(sources) * len(targets)) > _MANY_EDGES:  # a short line can stand for more than memory holds
            check_share(str(self._path), len(self._document.nodes) + len(self._edges) + count)
        for source in sources:
            for target in targets:
                ends = (source, target) if self._document.directed else frozenset((source, target))
                key = ends if self._is_strict else len(self._edges)
                self._edges.setdefault(key, (source, target, dict(self._defaults["edge"])))[2].update(attributes)

    def _skip(self, kind: str) -> bool:
        """Move past the next token if it is of this kind, and tell whether it was."""
        if self._next.kind != kind:
            return False
        self._next = next(self._tokens)
        return True

    def _take(self, kind: str) -> str:
        text = self._next.text
        if not self._skip(kind):
            raise self._fault(f"not valid DOT: expected {kind if kind in (_ID, _END) else repr(kind)}")
        return text

    def _fault(self, cause: str) -> GrapeError:
        offset = min(self._next.offset, len(self._text.rstrip()))
        number = self._text.count("\n", 0, offset) + 1
        return files.line_fault(self._path, number, self._text.split("\n")[number - 1].rstrip(), cause)


describe = partial(describe_document, "DOT", lambda path: _Parser(path).graph())
