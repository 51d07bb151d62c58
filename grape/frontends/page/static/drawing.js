// The graph and the charts, as SVG. Text is only ever set as text, never parsed as markup.

const UNREACHED = "#d3d5de";
const INK = "#1f2430", OTHERS = "#8b90a0";
const PALETTE = [
  "#6b3fb5", "#e69f00", "#009e73", "#0072b2", "#d7263d", "#f08fc0", "#56c4e9", "#8c8c2a", "#7a4420", "#a6e22e",
  "#101c54", "#c9b2f0", "#f5e050", "#0b4f3c", "#ff00d0", "#ffc49b", "#5c0a2e", "#a0f0d0", "#ff6a00", "#000000",
];
const MOST_LEVELS = 8; // numbers that take more values than this get a scale for a legend
const RAMP = [[240, 195, 30], [70, 190, 120], [38, 130, 150], [70, 70, 150], [60, 10, 90]];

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

// The distinct values with their counts, the commonest first.
function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return [...counts].sort((a, b) => b[1] - a[1]);
}

// The largest groups each get a colour of their own. If they can, they take the one that a member has in `final`.
function labelColours(values, final = []) {
  const groups = tally(values.filter((value) => value !== null)), colours = new Map(), free = new Set(PALETTE);
  const largest = groups.slice(0, PALETTE.length), others = groups.length - largest.length;
  for (const [label] of largest) {
    const wanted = final[values.indexOf(label)];
    if (free.delete(wanted)) colours.set(label, wanted);
  }
  const spare = free.values();
  for (const [label] of largest) if (!colours.has(label)) colours.set(label, spare.next().value);
  const entries = largest.map(([label, members]) => [colours.get(label), `${label} (${members})`]);
  if (others) entries.push([OTHERS, `${others} more`]);
  if (values.includes(null)) entries.push([UNREACHED, "none"]);
  return { colours: values.map((value) => (value === null ? UNREACHED : colours.get(value) ?? OTHERS)), entries };
}

// The scale is that of `final`, so that a colour means the same in every superstep.
function numberColours(values, final) {
  const finite = (final?.some(Number.isFinite) ? final : values).filter(Number.isFinite), low = Math.min(...finite), high = Math.max(...finite);
  const colourOf = (x) => (Number.isFinite(x) ? ramp(Math.max(0, Math.min(1, (x - low) / (high - low || 1)))) : UNREACHED);
  const levels = tally(values.filter(Number.isFinite)).sort((a, b) => a[0] - b[0]);
  const entries = levels.length > MOST_LEVELS
    ? [0, 0.25, 0.5, 0.75, 1].map((share) => [ramp(share), short(low + share * (high - low))])
    : levels.map(([x, members]) => [colourOf(x), `${Number.isInteger(x) ? x : short(x)} (${members})`]);
  for (const [x, members] of tally(values.filter((x) => !Number.isFinite(x)))) entries.push([UNREACHED, `${x === "nan" ? "none" : x} (${members})`]);
  return { colours: values.map(colourOf), entries };
}

function coloursOf(view, final) {
  if (!view.are_labels) return numberColours(view.values, final?.name === view.name ? final.values : undefined);
  return labelColours(view.values, final?.are_labels && !final.edges ? labelColours(final.values).colours : []);
}

// A line from one vertex to the rim of another. Opposite arcs lie side by side, and a loop is a small circle.
function edgePath([x, y], [toX, toY], radius, hasArrow) {
  const length = Math.hypot(toX - x, toY - y), [dx, dy] = [(toX - x) / length, (toY - y) / length];
  if (!length) return `M${x} ${y}a${radius} ${radius} 0 1 1 1 0`;
  if (!hasArrow) return `M${x} ${y}L${toX} ${toY}`;
  const at = (back, aside) => [toX - dx * (radius + back) - dy * (aside + 1), toY - dy * (radius + back) + dx * (aside + 1)];
  return `M${at(length - radius, 0)}L${at(1, 0)}M${at(7, 2.5)}L${at(1, 0)}L${at(7, -2.5)}Z`;
}

// The edges of a path, or all edges among the vertices of a match.
function edgesOf({ path, vertices }, edges) {
  return path ? path.slice(1).map((v, i) => [path[i], v]) : edges.filter((ends) => ends.every((v) => vertices.includes(v)));
}

// Draws one frame, and gives its legend. A view colours the vertices, or else its own edges.
export function drawGraph(svg, { names, points, edges, is_directed: isDirected, owner, views }, { view, item }, before, isByFragment) {
  const at = points.map(([x, y]) => [18 + 604 * x, 18 + 394 * y]), radius = names.length > 150 ? 5 : 7;
  const shown = isByFragment ? { name: "fragment", values: owner, are_labels: true } : view;
  const { colours = [], entries = [] } = shown ? coloursOf(shown, isByFragment ? null : views.find(({ name }) => name === view.name) ?? views[0]) : {};
  const line = ([a, b], attributes, ...title) => shape("path", { d: edgePath(at[a], at[b], radius, isDirected), ...attributes }, ...title);
  const members = item?.path ?? item?.vertices, byVertex = shown && !shown.edges, former = before?.view?.name === view?.name && before?.view?.values;
  const plain = edges.map(([a, b]) => line([a, b], { class: owner[a] === owner[b] ? "edge" : "edge cut" }));
  const coloured = (shown?.edges ?? []).map(([a, b], i) => (
    line([a, b], { class: "valued", color: colours[i] }, shape("title", {}, `${names[a]}, ${names[b]}: ${shown.values[i]}`))
  ));
  const marked = item ? edgesOf(item, edges).map((ends) => line(ends, { class: "marked", color: INK })) : [];
  const dots = at.map(([cx, cy], v) => {
    const hasRing = members ? members.includes(v) : byVertex && former && former[v] !== view.values[v];
    const title = `${names[v]}${view && !view.edges ? `: ${view.values[v] ?? "none"}` : ""} (fragment ${owner[v]})`;
    return shape("circle", { cx, cy, r: shown?.edges ? radius - 2 : radius, fill: byVertex ? colours[v] : OTHERS, class: hasRing ? "ringed" : "" }, shape("title", {}, title));
  });
  svg.classList.toggle("faint", Boolean(shown?.edges || item));
  svg.replaceChildren(...plain, ...coloured, ...marked, ...dots);
  return { title: shown?.name ?? (item ? item.name : "no values yet"), entries };
}
