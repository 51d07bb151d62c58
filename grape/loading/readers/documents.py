"""What the formats that must be parsed whole have in common. The first rank reads all of such a file."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import Any

from grape.errors import GrapeError
from grape.graph.cells import text_of
from grape.limits import MAX_NAME_LENGTH
from grape.loading.describing.samples import Column, Sample
from grape.loading.describing.weights import Weight, find_weight
from grape.loading.description import Description
from grape.loading.objects import AttributeGraph, attribute_keys
from grape.loading.options import ReadOptions
from grape.loading.text.layout import SAMPLE_ROWS
from grape.loading.text.table import find_column
from grape.mpi.communicator import Communicator
from grape.places import Location

MAX_ATTRIBUTES = 4096  # of a graph's nodes, and of its edges. Each becomes a column with a place for all of them
CHANGES_OVER_TIME = "the graph changes over time, and is read with every vertex and edge that it ever has"


@dataclass
class Document(AttributeGraph):
    """A graph as a parser builds it. Its nodes are text."""

    text_ids: bool = False
    notes: list[str] = field(default_factory=list)

    def add_node(self, node: Any, attributes: dict[str, Any]) -> None:
        self.nodes.setdefault(str(node), {}).update(_filled(attributes))

    def add_edge(self, source: Any, target: Any, attributes: dict[str, Any], directed: bool | None = None) -> None:
        self.nodes.setdefault(str(source), {})
        self.nodes.setdefault(str(target), {})
        self.edges.append((str(source), str(target), _filled(attributes)))
        self.one_way.append(bool(self.directed if directed is None else directed))

    def use_as_ids(self, key: str) -> None:
        """Name the nodes by this attribute, if all have distinct values of it."""
        names = {node: str(attributes[key]) for node, attributes in self.nodes.items() if key in attributes}
        if len(set(names.values())) == len(self.nodes):
            self.nodes = {names[node]: attributes for node, attributes in self.nodes.items()}
            self.edges = [(names[source], names[target], attributes) for source, target, attributes in self.edges]


def check_attribute_count(count: int) -> None:
    if count > MAX_ATTRIBUTES:
        raise ValueError(f"it has more than the limit of {MAX_ATTRIBUTES:,} attributes. Save it with fewer")


def describe_document(
    format: str, parse: Callable[[Location], Document], path: Location, options: ReadOptions, comm: Communicator
) -> Description:
    try:
        document = parse(path)
        if max(map(len, document.nodes), default=0) > MAX_NAME_LENGTH:
            raise ValueError(f"an id is over the limit of {MAX_NAME_LENGTH:,} characters. Shorten it")
        check_attribute_count(len(attribute_keys(document.nodes.values())))
        check_attribute_count(len(document.keys))
    # The libraries' parsers trust a file's structure, so a damaged one can raise any of these.
    except (SyntaxError, ValueError, LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise GrapeError(f"{path}: not valid {format}: {' '.join(str(error).split())[:200]}") from None
    column, unclear = _weight(document, str(path), options.weight_column)
    weight_key = None if column is None else document.keys[column]
    description = document.describe(str(path), format, text_of(list(document.nodes)), weight_key, comm)
    description.roles.unclear_weight = unclear
    notes_on_weight = [f"weights from the attribute {weight_key!r}, or else 1"] if weight_key else []
    return replace(description, text_ids=document.text_ids, notes=document.notes, notes_on_weight=notes_on_weight)


def _weight(document: Document, name: str, flagged: str | None) -> Weight:
    if flagged and document.edges:
        return Weight(find_column(document.keys, flagged, name))
    sample = Sample(name, [Column(key, partial(_first_values, document, key)) for key in document.keys])
    weight = find_weight(sample, list(range(len(document.keys))))
    if weight == Weight() and Column("label", partial(_first_values, document, "label")).has_only_numbers:
        fix = "Pass --weight-column label if they are weights, or else --unweighted"
        return Weight(unclear=f"{name}: the edges' labels are numbers. {fix}")
    return weight


def _first_values(document: Document, key: str) -> list[str]:
    values = (str(attributes[key]) for source, target, attributes in document.edges if key in attributes)
    return list(islice(values, SAMPLE_ROWS))


def _filled(attributes: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in attributes.items() if value is not None and value != ""}
