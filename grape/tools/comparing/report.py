"""A comparison as one HTML page. It has no script and loads nothing."""

from html import escape

import matplotlib

from grape.display import html_table
from grape.tools.comparing import charts
from grape.tools.comparing.comparison import Comparison, Row

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2430; max-width: 1280px; margin: 2rem auto; padding: 0 1rem }
h1, p, dd, figcaption { overflow-wrap: anywhere }
h1 { font-size: 1.6rem; margin-bottom: 0 } h2 { font-size: 1.15rem; margin: 2.2rem 0 .2rem }
p { margin: .3rem 0 } .quiet { color: #5d6575 } .scroll { overflow-x: auto }
.advice { background: #f4f0fb; border-left: 4px solid #6b3fb5; padding: .6rem 1rem; margin: 1.2rem 0 }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .5rem; text-align: right; border-bottom: 1px solid #e2e4ea } th { font-size: .85rem }
td { white-space: nowrap } th:first-child, td:first-child { text-align: left; font-weight: 600 }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .1rem 1rem; font-size: .85rem }
dt { font-weight: 600 } dd { margin: 0; color: #5d6575 }
.row { display: flex; flex-wrap: wrap; gap: 1rem 1.5rem } figure { margin: .5rem 0; max-width: 100% }
figcaption { width: 0; min-width: 100%; font-size: .85rem; font-weight: 600 } svg { max-width: 100%; height: auto }
@media (max-width: 900px) {
  tr:first-child { display: none } tr { display: grid; grid-template-columns: repeat(3, 1fr); margin-bottom: .8rem }
  td { text-align: left; white-space: normal; overflow-wrap: anywhere; padding: .2rem; border: 0; font-size: .85rem }
  td:first-child { grid-column: 1 / -1; font-size: 1rem; border-bottom: 1px solid #e2e4ea }
  td::before { display: block; font-size: .75rem; color: #5d6575; content: var(--heading) }
}
"""
_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
_BARS = ("edge_cut", "message_bytes", "bytes_sent", "bytes_delivered", "evaluate_seconds", "peak_rss_mb")
_TRAFFIC = "The outer copies that a row's fragment has of a column's vertices. Darker is more, on one scale."


@matplotlib.rc_context(charts.STYLE)
def html_report(comparison: Comparison) -> str:
    facts, rows = comparison.facts, comparison.measured
    partitions = [row for row in rows if "partitioner" in row]
    drawings = charts.drawings(comparison.drawing, partitions) if comparison.drawing else []
    cells, read_as = comparison.cells(), "; ".join([facts.format, *facts.notes])
    # On a narrow screen each row is a card, in which a figure stands under its own heading.
    headings = "".join(f"td:nth-child({at}) {{ --heading: '{text}' }}" for at, text in enumerate(cells[0][1:], 2))
    head = [
        "<meta charset=utf-8><meta name=viewport content='width=device-width'>",
        f'<meta http-equiv=Content-Security-Policy content="{_POLICY}">',
        f"<style>{_STYLE}{headings}</style><title>GRAPE: {escape(facts.name)}</title>",
    ]
    body = [
        f"<h1>{'Shuffles' if rows and not partitions else 'Partitioners'} on {escape(facts.name)}</h1>",
        _definitions([("graph", facts.summary), ("read as", read_as), ("flags", " ".join(comparison.settings))]),
        f"<div class=advice>{''.join(f'<p>{escape(line)}</p>' for line in comparison.remarks())}</div>",
        f"<div class=scroll>{html_table(cells)}</div>",
        _definitions(comparison.legend()),
        _section("Trade-offs", "Lower is better everywhere.", _trade_offs(rows, partitions)),
        _section("Traffic between fragments", _TRAFFIC, charts.heat_maps(partitions)),
        _section("The graph by fragment", "Cut edges are dark.", drawings),
    ]
    return f"<!doctype html><html lang=en>{''.join(head)}{''.join(body)}</html>\n"


def _trade_offs(rows: list[Row], partitions: list[Row]) -> list[str]:
    against_time = "volume against the time to partition"
    figures = [charts.lines(partitions, "seconds", "communication_volume", against_time)] if partitions else []
    figures += [charts.bars(rows, key) for key in _BARS if any(row.get(key) for row in rows)]
    if len({row["fragments"] for row in partitions}) > 1:
        measure = "evaluate_seconds" if "evaluate_seconds" in partitions[0] else "communication_volume"
        figures.append(charts.lines(partitions, "fragments", measure, "by the number of fragments"))
    return figures


def _definitions(terms: list[tuple[str, str]]) -> str:
    return f"<dl>{''.join(f'<dt>{escape(term)}</dt><dd>{escape(text)}</dd>' for term, text in terms)}</dl>"


def _section(title: str, explanation: str, figures: list[str]) -> str:
    if not figures:
        return ""
    return f"<h2>{title}</h2><p class=quiet>{explanation}</p><div class=row>{''.join(figures)}</div>"
