"""A comparison as one HTML page, with its charts as inline SVG. It has no script and loads nothing."""

import math
from html import escape

from grape.comparing.comparison import HEADINGS, Comparison, Drawing, Row
from grape.writing.display import html_table
from grape.writing.drawing import colour, positions

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2430; max-width: 1180px; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem; margin-bottom: 0 } h2 { font-size: 1.15rem; margin: 2.2rem 0 .2rem }
p { margin: .3rem 0 } .quiet { color: #5d6575 } .scroll { overflow-x: auto }
.advice { background: #f4f0fb; border-left: 4px solid #6b3fb5; padding: .6rem 1rem; margin: 1.2rem 0 }
table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums }
th, td { padding: .35rem .6rem; text-align: right; border-bottom: 1px solid #e2e4ea } th { font-size: .85rem }
th:first-child, td:first-child { text-align: left; font-weight: 600 }
.row { display: flex; flex-wrap: wrap; gap: 1rem 1.5rem } figure { margin: .5rem 0 }
figcaption { font-size: .85rem; font-weight: 600 } svg text { font-size: 11px; fill: #3c4352 }
"""
_BARS = ("edge_cut", "message_bytes", "bytes_sent", "bytes_delivered", "evaluate_seconds", "peak_rss_mb")


def html_report(comparison: Comparison) -> str:
    facts, rows, drawing = comparison.facts, comparison.measured, comparison.drawing
    cut = [row for row in rows if "partitioner" in row]
    charts = [_bars(rows, key) for key in _BARS if any(row.get(key) for row in rows)]
    if cut:
        charts.insert(0, _scatter(cut, "seconds", "communication_volume"))
    if len({row["fragments"] for row in cut}) > 1:
        charts.append(
            _by_fragments(cut, "evaluate_seconds" if "evaluate_seconds" in cut[0] else "communication_volume")
        )
    body = [
        f"<h1>{'Shuffles' if rows and not cut else 'Partitioners'} on {escape(facts.name)}</h1>",
        f"<p class=quiet>{facts.vertices:,} vertices, {facts.edges:,} edges</p>",
        f"<div class=advice>{''.join(f'<p>{escape(line)}</p>' for line in comparison.remarks())}</div>",
        f"<div class=scroll>{html_table(comparison.cells())}</div>",
        _section("Trade-offs", "Lower is better everywhere.", charts),
        _section(
            "Traffic between fragments",
            "The outer copies that a row's fragment has of a column's vertices. Darker is more, on one scale.",
            [
                _heat_map(row, max(max(map(max, r["traffic"])) for r in cut if r["traffic"]))
                for row in cut
                if row["traffic"]
            ],
        ),
        _section("The graph by fragment", "Cut edges are dark.", _drawings(drawing, cut) if drawing else []),
    ]
    policy = "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">"
    head = f"<meta charset=utf-8><meta name=viewport content='width=device-width'>{policy}<style>{_STYLE}</style>"
    return f"<!doctype html><html lang=en>{head}<title>GRAPE: {escape(facts.name)}</title>{''.join(body)}</html>\n"


def _section(title: str, explanation: str, figures: list[str]) -> str:
    return f"<h2>{title}</h2><p class=quiet>{explanation}</p><div class=row>{''.join(figures)}</div>" * bool(figures)


def _figure(caption: str, width: float, height: float, shapes: list[str]) -> str:
    svg = f"<svg role=img aria-label='{escape(caption)}' width={width:.0f} height={height:.0f}>{''.join(shapes)}</svg>"
    return f"<figure><figcaption>{escape(caption)}</figcaption>{svg}</figure>"


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f"<text x={x:.1f} y={y:.1f} text-anchor={anchor}>{escape(text)}</text>"


def _name(row: Row) -> str:
    return str(row.get("shuffle") or row["partitioner"])


def _label(row: Row) -> str:
    return f"{_name(row)[-18:]}, k = {row['fragments']}" if "fragments" in row else _name(row)


def _colour_of(row: Row, rows: list[Row]) -> str:
    return colour(list(dict.fromkeys(map(_name, rows))).index(_name(row)))


def _bars(rows: list[Row], key: str) -> str:
    heading, form = HEADINGS[key]
    most, shapes = max(row[key] for row in rows) or 1, []
    for number, row in enumerate(rows):
        y, length = 8 + 22 * number, 150 * row[key] / most
        bar = f"<rect x=120 y={y} width={length:.1f} height=15 rx=2 fill='{_colour_of(row, rows)}'/>"
        shapes += [_text(114, y + 12, _label(row), "end"), bar, _text(124 + length, y + 12, form.format(row[key]))]
    return _figure(heading, 360, 14 + 22 * len(rows), shapes)


def _plot(rows: list[Row], across: str, up: str) -> tuple[list[str], list[tuple[float, float]]]:
    """Axes, with a logarithmic one across, and each row's point."""
    xs = [max(row[across], 1e-4) for row in rows]
    low, high, top = min(xs), max(xs), max(row[up] for row in rows) or 1
    span = math.log(high / low) or 1
    points = [(80 + 200 * math.log(x / low) / span, 150 - 130 * row[up] / top) for x, row in zip(xs, rows, strict=True)]
    axes = ["<path d='M70 10V150H350' fill=none stroke='#aab' />", _text(64, 24, HEADINGS[up][1].format(top), "end")]
    ticks = [_text(x, 165, HEADINGS[across][1].format(value), "middle") for x, value in ((80, low), (280, high))]
    return [
        *axes,
        _text(64, 153, "0", "end"),
        *ticks,
        _text(180, 180, f"{HEADINGS[across][0]} (log scale)", "middle"),
    ], points


def _dot(x: float, y: float, fill: str, title: str, radius: float = 4.5) -> str:
    return f"<circle cx={x:.1f} cy={y:.1f} r={radius} fill='{fill}'><title>{escape(title)}</title></circle>"


def _scatter(rows: list[Row], across: str, up: str) -> str:
    shapes, points = _plot(rows, across, up)
    taken: list[tuple[float, float]] = []
    for (x, y), row in zip(points, rows, strict=True):
        shapes.append(_dot(x, y, _colour_of(row, rows), _label(row)))
        if all(abs(x - a) > 50 or abs(y - b) > 10 for a, b in taken):  # the bars' colours name the others
            shapes.append(_text(x + 7, y + 4, _name(row)[-12:]))
            taken.append((x, y))
    return _figure(f"{HEADINGS[up][0]} against the time to partition", 360, 185, shapes)


def _by_fragments(rows: list[Row], up: str) -> str:
    shapes, points = _plot(rows, "fragments", up)
    for name in dict.fromkeys(map(_name, rows)):
        mine = sorted(
            ((point, row) for point, row in zip(points, rows, strict=True) if _name(row) == name), key=lambda p: p[0]
        )
        path, fill = " ".join(f"{x:.1f},{y:.1f}" for (x, y), _ in mine), _colour_of(mine[0][1], rows)
        shapes += [
            f"<polyline points='{path}' fill=none stroke='{fill}'/>",
            *(_dot(*p, fill, _label(r), 3) for p, r in mine),
        ]
    return _figure(f"{HEADINGS[up][0]} by the number of fragments", 360, 185, shapes)


def _heat_map(row: Row, most: int) -> str:
    side = 140 / len(row["traffic"])
    cells = [
        f"<rect x={b * side:.2f} y={a * side:.2f} width={side:.2f} height={side:.2f} fill='#4b2394' "
        f"fill-opacity={math.sqrt(count / most):.2f}><title>{a} has {count:,} of {b}</title></rect>"
        for a, counts in enumerate(row["traffic"])
        for b, count in enumerate(counts)
        if count
    ]
    return _figure(_label(row), 140, 140, ["<rect width=140 height=140 fill='#f5f5f8'/>", *cells])


def _drawings(drawing: Drawing, rows: list[Row]) -> list[str]:
    at, figures = (8 + 254 * positions(len(drawing.names), drawing.edges)).tolist(), []
    for row in rows:
        owner, shapes = drawing.owners[row["partitioner"], row["fragments"]], []
        for is_cut, stroke in ((False, "#dcdee5"), (True, "#70778a")):
            ends = ((*at[a], *at[b]) for a, b in drawing.edges if (owner[a] != owner[b]) == is_cut)
            path = "".join("M{:.0f} {:.0f}L{:.0f} {:.0f}".format(*line) for line in ends)
            shapes.append(f"<path d='{path}' stroke='{stroke}' stroke-width=.6 />")
        shapes += (
            _dot(at[v][0], at[v][1], colour(owner[v]), f"{name}: fragment {owner[v]}", 3.5)
            for v, name in enumerate(drawing.names)
        )
        figures.append(_figure(_label(row), 270, 270, shapes))
    return figures
