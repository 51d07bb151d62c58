"""The outcome of a comparison, and how its figures are shown."""

import html
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from grape.display import aligned, html_table
from grape.graph.facts import Facts
from grape.tools.comparing.drawing import Drawing

Row = dict[str, Any]
MARK = "*"  # after the name of a recommended row


class Figure(NamedTuple):
    """One column of the table."""

    heading: str
    format: str
    meaning: str = ""


_SPREAD = "the median of several repeats, ± half their range"
FIGURES = {
    "partitioner": Figure("partitioner", "{}"),
    "shuffle": Figure("shuffle", "{}"),
    "fragments": Figure("fragments", "{:,}"),
    "edge_cut": Figure("edge cut", "{:,}", "edges between fragments"),
    "cut_share": Figure("of edges", "{:.1%}", "the edge cut as a share of all edges"),
    "communication_volume": Figure("volume", "{:,}", "over all vertices, the other fragments that hold a neighbour"),
    "outer_per_vertex": Figure("outer/vertex", "{:.2f}", "outer copies for each vertex: memory, and values to send"),
    "largest_fragment": Figure("largest", "{:,}", "the largest fragment's arcs and vertices, outer copies included"),
    "vertex_imbalance": Figure("vertex imb.", "{:.3f}", "the most vertices in a fragment, over the mean"),
    "edge_imbalance": Figure("edge imb.", "{:.3f}", "the same, with each vertex weighing 1 + its degree"),
    "seconds": Figure("partition s", "{:.3f}", f"seconds to decide the assignment: {_SPREAD}"),
    "supersteps": Figure("supersteps", "{:,}", "the algorithm's rounds of computing and exchanging"),
    "message_bytes": Figure("message bytes", "{:,}", "what the fragments told each other, on the same rank or not"),
    "bytes_sent": Figure("bytes sent", "{:,}", "what left the ranks, with headers; a multicast counts once"),
    "bytes_delivered": Figure("bytes delivered", "{:,}", "the same, with a multicast counted for each receiver"),
    "peak_rss_mb": Figure("peak MB", "{:,.0f}", "the most memory that any rank has used so far"),
    "evaluate_seconds": Figure("evaluate s", "{:.4f}", f"seconds to run the algorithm: {_SPREAD}"),
    "pays_after_runs": Figure(
        "pays after runs", "{:,}", "runs until it beats the best for one run; - if it does not evaluate clearly faster"
    ),
}


@dataclass
class Comparison:
    """What `grape.compare` gives. It prints as a table with the advice beneath.

    Attributes:
        facts: The graph's size, and how it was read.
        rows: A dictionary for each partitioner and count of fragments, or for each shuffle.
        recommendation: The advice, a paragraph an entry.
        drawing: A small graph's edges and assignments, for the report.
        settings: The flags that the figures hold for.

    >>> comparison = grape.compare("karate", fragments=2, partitioners=["hash", "metis"])
    >>> [row["partitioner"] for row in comparison.rows if row["recommended"]]
    ['metis']
    """

    facts: Facts
    rows: list[Row]
    recommendation: list[str]
    drawing: Drawing | None = None
    settings: list[str] = field(default_factory=list)

    @property
    def measured(self) -> list[Row]:
        """The rows that were not skipped."""
        return [row for row in self.rows if "skipped" not in row]

    def cells(self) -> list[list[str]]:
        """The headings, then the measured rows, as text."""
        keys = self._shown()
        return [[FIGURES[key].heading for key in keys], *([_cell(row, key) for key in keys] for row in self.measured)]

    def remarks(self) -> list[str]:
        """Why rows were skipped, then the advice."""
        skipped = (f"{row['partitioner']} was skipped: {row['skipped']}" for row in self.rows if "skipped" in row)
        return [*dict.fromkeys(skipped), *self.recommendation]

    def legend(self) -> list[tuple[str, str]]:
        """The table's headings, each with its meaning."""
        legend = [(FIGURES[key].heading, FIGURES[key].meaning) for key in self._shown() if FIGURES[key].meaning]
        if any(row.get("recommended") for row in self.rows):
            legend.insert(0, (MARK, "recommended"))
        return legend

    def to_pandas(self) -> Any:
        """The rows as a DataFrame, without the matrices of traffic."""
        import pandas as pd

        return pd.DataFrame([{key: value for key, value in row.items() if key != "traffic"} for row in self.rows])

    def _shown(self) -> list[str]:
        return [key for key in FIGURES if any(key in row for row in self.measured)]

    def __repr__(self) -> str:
        return "\n".join([*aligned(self.cells()), "", *aligned(self.legend()), "", *self.remarks()])

    def _repr_html_(self) -> str:
        remarks = "".join(f"<p>{html.escape(line)}</p>" for line in self.remarks())
        legend = html_table([("column", "meaning"), *self.legend()])
        return f"{html_table(self.cells())}{remarks}<details><summary>The columns</summary>{legend}</details>"


def _cell(row: Row, key: str) -> str:
    if row.get(key) is None:
        return "-"
    form = FIGURES[key].format
    text = form.format(row[key])
    if key == "partitioner" and row.get("recommended"):
        return f"{text} {MARK}"
    if f"{key}_range" not in row:
        return text
    least, most = row[f"{key}_range"]
    if key == "pays_after_runs":
        return text if least == most else f"{least:,} to {most:,}"
    return f"{text} ±{form.format((most - least) / 2)}"
