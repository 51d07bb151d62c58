// The graph and the charts, as SVG. Text is only ever set as text, never parsed as markup.

const UNREACHED = "#d3d5de";
const RAMP = [[253, 214, 60], [70, 190, 120], [38, 130, 150], [70, 70, 150], [60, 10, 90]];

export function size(bytes) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(bytes, 1)) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["B", "kB", "MB", "GB"][power]}`;
}

export const short = (x) => String(Number(x.toPrecision(3)));

function shape(name, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", name);
  for (const [key, value] of Object.entries(attributes)) node.setAttribute(key, value);
  node.append(...children);
  return node;
}

function ramp(share) {
  const at = share * (RAMP.length - 1), low = Math.min(Math.floor(at), RAMP.length - 2);
  return `rgb(${RAMP[low].map((x, i) => Math.round(x + (RAMP[low + 1][i] - x) * (at - low)))})`;
}

// Each bar has a value and a name. `ends` are the labels under the first bar and the last.
export function drawBars(svg, bars, format, ends) {
  const most = Math.max(0, ...bars.map((bar) => bar.value)), step = Math.min(48, 410 / bars.length), left = 66;
  const shapes = bars.map(({ value, name }, i) => {
    const height = value ? Math.max(1, 70 * value / most) : 0;
    return shape("rect", { x: left + i * step, y: 76 - height, width: step * 0.85, height }, shape("title", {}, `${name}: ${format(value)}`));
  });
  if (bars.length > 0) shapes.push(shape("text", { x: left, y: 89 }, ends[0]));
  if (bars.length > 1) shapes.push(shape("text", { x: left + (bars.length - 0.15) * step, y: 89, "text-anchor": "end" }, ends[1]));
  const axis = shape("path", { d: `M${left - 2} 76.5H480`, stroke: "#c6c9d4" });
  svg.replaceChildren(axis, shape("text", { x: left - 6, y: 14, "text-anchor": "end" }, format(most)), ...shapes);
}

// An event has the bytes so far, and may stand for several supersteps.
export function drawChart(svg, events) {
  const bars = events.map((event, i) => {
    const before = events[i - 1] ?? { superstep: 0, bytes: 0 };
    return { value: (event.bytes - before.bytes) / Math.max(1, event.superstep - before.superstep), name: `superstep ${event.superstep}` };
  });
  drawBars(svg, bars, size, [events[0]?.superstep, events.at(-1)?.superstep]);
}

// Draws the graph once, and gives a function that colours it for one frame, and gives the legend.
export function drawGraph(svg, { names, points, edges, owner, colours, labels }, frames) {
  const at = points.map(([x, y]) => [14 + 612 * x, 14 + 402 * y]);
  const lines = (cut) => edges.filter(([a, b]) => (owner[a] !== owner[b]) === cut).map(([a, b]) => `M${at[a]}L${at[b]}`).join("");
  const dots = at.map(([cx, cy]) => shape("circle", { cx, cy, r: names.length > 150 ? 5 : 7 }, shape("title", {})));
  svg.replaceChildren(
    shape("path", { d: lines(false), stroke: "#b9bdcb" }),
    shape("path", { d: lines(true), stroke: "#b9bdcb", "stroke-dasharray": "2 3" }),
    ...dots,
  );
  const last = (frames.at(-1)?.values ?? []).filter(Number.isFinite);
  const low = Math.min(...last), high = Math.max(...last);
  const colourOf = (x) => {
    if (!Number.isFinite(x)) return UNREACHED;
    return labels ? `hsl(${x * 137.5 % 360} 55% 52%)` : ramp(Math.max(0, Math.min(1, (x - low) / (high - low || 1))));
  };
  return (by, number) => {
    const values = frames[number]?.values, before = frames[number - 1]?.values, byValue = by === "value" && values;
    dots.forEach((dot, v) => {
      dot.setAttribute("fill", byValue ? colourOf(values[v]) : colours[owner[v]]);
      dot.classList.toggle("moved", Boolean(before && before[v] !== values[v]));
      const value = values ? `: ${labels ? names[values[v]] ?? "none" : values[v]}` : "";
      dot.firstChild.textContent = `${names[v]}${value} (fragment ${owner[v]})`;
    });
    if (!byValue) return colours.slice(0, 16).map((colour, fragment) => [colour, `fragment ${fragment}`]);
    return labels || !last.length ? [] : [[ramp(0), short(low)], [ramp(0.5), short((low + high) / 2)], [ramp(1), short(high)], [UNREACHED, "infinite"]];
  };
}
