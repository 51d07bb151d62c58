"""The outcome of a comparison, and how its figures are shown."""

import html
from dataclasses import dataclass, field
from typing import Any

from grape.fragments.graph import Facts
from grape.writing.display import aligned, html_table

Row = dict[str, Any]
HEADINGS = {
    "partitioner": ("partitioner", "{}"),
    "shuffle": ("shuffle", "{}"),
    "fragments": ("fragments", "{:,}"),
    "edge_cut": ("edge cut", "{:,}"),
    "cut_share": ("of edges", "{:.1%}"),
    "communication_volume": ("volume", "{:,}"),
    "outer_per_vertex": ("outer/vertex", "{:.2f}"),
    "vertex_imbalance": ("vertex imb.", "{:.3f}"),
    "edge_imbalance": ("edge imb.", "{:.3f}"),
    "seconds": ("partition s", "{:.3f}"),
    "supersteps": ("supersteps", "{:,}"),
    "message_bytes": ("message bytes", "{:,}"),
    "bytes_sent": ("bytes sent", "{:,}"),
    "bytes_delivered": ("bytes delivered", "{:,}"),
    "peak_rss_mb": ("peak MB", "{:,.0f}"),
    "evaluate_seconds": ("evaluate s", "{:.4f}"),
    "pays_after_runs": ("pays after runs", "{:,}"),
}


@dataclass
class Drawing:
    """A small graph, with each vertex's fragment for each row."""

    names: list[str]
    edges: list[tuple[int, int]]
    owners: dict[tuple[str, int], list[int]] = field(default_factory=dict)


@dataclass
class Comparison:
    """`rows` has a dictionary for each partitioner and count of fragments, or for each shuffle."""

    facts: Facts
    rows: list[Row]
    recommendation: list[str]
    drawing: Drawing | None = None

    @property
    def measured(self) -> list[Row]:
        return [row for row in self.rows if "skipped" not in row]

    def cells(self) -> list[list[str]]:
        """The headings, then the measured rows, as text."""
        shown = {key: form for key, form in HEADINGS.items() if any(key in row for row in self.measured)}
        rows = [
            ["-" if row.get(key) is None else form.format(row[key]) for key, (_, form) in shown.items()]
            for row in self.measured
        ]
        return [[heading for heading, _ in shown.values()], *rows]

    def remarks(self) -> list[str]:
        skipped = (f"{row['partitioner']} was skipped: {row['skipped']}" for row in self.rows if "skipped" in row)
        return [*dict.fromkeys(skipped), *self.recommendation]

    def to_pandas(self) -> Any:
        import pandas as pd

        return pd.DataFrame([{key: value for key, value in row.items() if key != "traffic"} for row in self.rows])

    def __repr__(self) -> str:
        return "\n".join([*aligned(self.cells()), *self.remarks()])

    def _repr_html_(self) -> str:
        return html_table(self.cells()) + "".join(f"<p>{html.escape(line)}</p>" for line in self.remarks())
