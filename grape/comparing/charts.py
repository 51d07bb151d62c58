"""The report's charts, as inline SVG."""

import math
from html import escape
from typing import NamedTuple

from grape.comparing.comparison import FIGURES, MARK, Drawing, Row
from grape.writing.drawing import colour, positions

WIDTH = 360
LEFT, RIGHT, TOP, BOTTOM = 80, 230, 20, 150  # where a plot's points lie. Their labels stand to the right
LINE_HEIGHT = 13
NAME_LETTERS = 16


class Point(NamedTuple):
    x: float
    y: float
    row: Row


def bars(rows: list[Row], key: str) -> str:
    most, shapes = max(row[key] for row in rows) or 1, []
    for number, row in enumerate(rows):
        y, length = 8 + 22 * number, 140 * row[key] / most
        shapes.append(_text(139, y + 12, _label(row, rows), "end"))
        shapes.append(f"<rect x=145 y={y} width={length:.1f} height=15 rx=2 fill='{_colour_of(row, rows)}'/>")
        shapes.append(_text(149 + length, y + 12, FIGURES[key].format.format(row[key])))
    return _figure(FIGURES[key].heading, WIDTH, 14 + 22 * len(rows), shapes)


def scatter(rows: list[Row], across: str, up: str) -> str:
    """Every dot has a label, and the recommended ones have a ring and lie on top."""
    shapes, points = _plot(rows, across, up)
    labels, height = _side_labels(points, [_label(row, rows) for row in rows], rows)
    shapes += labels
    for x, y, row in sorted(points, key=lambda point: bool(point.row.get("recommended"))):
        if row.get("recommended"):
            shapes.append(f"<circle class=winner cx={x:.1f} cy={y:.1f} r=8 fill=none stroke='#1f2430' />")
        shapes.append(_dot(x, y, _colour_of(row, rows), _label(row, rows), 4.5))
    return _figure(f"{FIGURES[up].heading} against the time to partition", WIDTH, height, shapes)


def lines_by_fragments(rows: list[Row], up: str) -> str:
    shapes, points = _plot(rows, "fragments", up)
    ends = []
    for name in dict.fromkeys(map(_name, rows)):
        line = sorted((point for point in points if _name(point.row) == name), key=lambda point: point.x)
        path, fill = " ".join(f"{point.x:.1f},{point.y:.1f}" for point in line), _colour_of(line[0].row, rows)
        shapes.append(f"<polyline points='{path}' fill=none stroke='{fill}'/>")
        shapes += (_dot(x, y, fill, _label(row, rows), 3) for x, y, row in line)
        ends.append(line[-1])
    labels, height = _side_labels(ends, [_short(_name(end.row)) for end in ends], rows)
    return _figure(f"{FIGURES[up].heading} by the number of fragments", WIDTH, height, shapes + labels)


def heat_maps(rows: list[Row]) -> list[str]:
    mapped, figures = [row for row in rows if row["traffic"]], []
    most = max((count for row in mapped for counts in row["traffic"] for count in counts), default=0)
    for row in mapped:
        side = 140 / len(row["traffic"])
        cells = [
            f"<rect x={b * side:.2f} y={a * side:.2f} width={side:.2f} height={side:.2f} fill='#4b2394' "
            f"fill-opacity={math.sqrt(count / most):.2f}><title>{a} has {count:,} of {b}</title></rect>"
            for a, counts in enumerate(row["traffic"])
            for b, count in enumerate(counts)
            if count
        ]
        figures.append(_figure(_label(row, rows), 140, 140, ["<rect width=140 height=140 fill='#f5f5f8'/>", *cells]))
    return figures


def drawings(drawing: Drawing, rows: list[Row]) -> list[str]:
    at, figures = (8 + 254 * positions(len(drawing.names), drawing.edges)).tolist(), []
    for row in rows:
        owner, shapes = drawing.owners[row["partitioner"], row["fragments"]], []
        for is_cut, stroke in ((False, "#dcdee5"), (True, "#70778a")):
            ends = ((*at[a], *at[b]) for a, b in drawing.edges if (owner[a] != owner[b]) == is_cut)
            path = "".join("M{:.0f} {:.0f}L{:.0f} {:.0f}".format(*line) for line in ends)
            shapes.append(f"<path d='{path}' stroke='{stroke}' stroke-width=.6 />")
        for v, name in enumerate(drawing.names):
            shapes.append(_dot(at[v][0], at[v][1], colour(owner[v]), f"{name}: fragment {owner[v]}", 3.5))
        figures.append(_figure(_label(row, rows), 270, 270, shapes))
    return figures


def _plot(rows: list[Row], across: str, up: str) -> tuple[list[str], list[Point]]:
    """Axes, with a logarithmic one across, and each row's point."""
    values = [max(row[across], 1e-4) for row in rows]
    low, high, top = min(values), max(values), max(row[up] for row in rows) or 1
    span = math.log(high / low) or 1
    points = [
        Point(LEFT + (RIGHT - LEFT) * math.log(value / low) / span, BOTTOM - (BOTTOM - TOP) * row[up] / top, row)
        for value, row in zip(values, rows, strict=True)
    ]
    axes = [
        f"<path d='M{LEFT - 10} {TOP - 10}V{BOTTOM}H{RIGHT + 10}' fill=none stroke='#aab' />",
        _text(LEFT - 16, TOP + 4, FIGURES[up].format.format(top), "end"),
        _text(LEFT - 16, BOTTOM + 3, "0", "end"),
        _text(LEFT, BOTTOM + 15, FIGURES[across].format.format(low), "middle"),
        _text(RIGHT, BOTTOM + 15, FIGURES[across].format.format(high), "middle"),
        _text((LEFT + RIGHT) / 2, BOTTOM + 30, f"{FIGURES[across].heading} (log scale)", "middle"),
    ]
    return axes, points


def _side_labels(points: list[Point], labels: list[str], rows: list[Row]) -> tuple[list[str], float]:
    """Labels in a column beside the plot, each on its own line and tied to its point. Also gives the height needed."""
    shapes, y = [], 0.0
    from_top = sorted(zip(points, labels, strict=True), key=lambda labelled: labelled[0].y)
    for number, (point, label) in enumerate(from_top):
        leaving_room = BOTTOM - LINE_HEIGHT * (len(points) - 1 - number)
        y = max(min(point.y, leaving_room), y + LINE_HEIGHT)
        path, stroke = f"M{point.x:.1f} {point.y:.1f}L{RIGHT + 18} {y:.1f}", _colour_of(point.row, rows)
        shapes.append(f"<path d='{path}' stroke='{stroke}' stroke-dasharray='1 2' />")
        shapes.append(_text(RIGHT + 21, y + 4, label))
    return shapes, max(BOTTOM + 35, y + LINE_HEIGHT)


def _figure(caption: str, width: float, height: float, shapes: list[str]) -> str:
    size = f"width={width:.0f} viewBox='0 0 {width:.0f} {height:.0f}'"
    svg = f"<svg role=img aria-label='{escape(caption)}' {size}>{''.join(shapes)}</svg>"
    return f"<figure><figcaption>{escape(caption)}</figcaption>{svg}</figure>"


def _text(x: float, y: float, text: str, anchor: str = "start") -> str:
    return f"<text x={x:.1f} y={y:.1f} text-anchor={anchor}>{escape(text)}</text>"


def _dot(x: float, y: float, fill: str, title: str, radius: float) -> str:
    return f"<circle cx={x:.1f} cy={y:.1f} r={radius} fill='{fill}'><title>{escape(title)}</title></circle>"


def _name(row: Row) -> str:
    return str(row.get("shuffle") or row["partitioner"])


def _short(name: str, letters: int = NAME_LETTERS) -> str:
    """The end of a long name, which is where paths and settings differ."""
    return name if len(name) <= letters else f"…{name[1 - letters :]}"


def _label(row: Row, rows: list[Row]) -> str:
    ending = f", k={row['fragments']}" if len({other.get("fragments") for other in rows}) > 1 else ""
    if row.get("recommended"):
        ending += f" {MARK}"
    return _short(_name(row), NAME_LETTERS + 2 - len(ending)) + ending


def _colour_of(row: Row, rows: list[Row]) -> str:
    return colour(list(dict.fromkeys(map(_name, rows))).index(_name(row)))
